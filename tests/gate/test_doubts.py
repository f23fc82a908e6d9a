"""Approval needs everything to be known to be fine."""

import pytest

import jevcal
from jevcal.base.reasons import Reason
from jevcal.gate import grading
from jevcal.model.doubts import Harmless
from support import ANYTIME, Git, answer, cli, codes, make_suite


def diff(path, mode=100644, line="b"):
    header = (
        f"diff --git a/{path} b/{path}\nindex 1111111..2222222 {mode}\n--- a/{path}\n+++ b/{path}"
    )
    return f"good\n\n{header}\n@@ -1 +1 @@\n-a\n+{line}\n"


def graded(suite, server, state):
    found = jevcal.grade(suite, state, base_url=server.url)
    return found.verdict, found.approved, codes(found.notes)


@pytest.mark.parametrize(
    ("state", "code"),
    [
        (diff("lib", 160000), "pointer_files"),
        (diff("link", 120000), "pointer_files"),
        (diff("odd", 170000), "pointer_files"),
        (diff("model.bin", line=f"oid sha256:{'a' * 64}"), "pointer_files"),
        (diff(".github/workflows/gate.yml"), "gate_edited"),
        (diff("docs/CODEOWNERS"), "gate_edited"),
        (diff("elsewhere/thresholds.toml"), "gate_edited"),
        (diff("model.pkl.dvc"), "pointer_files"),
        (diff("a.py").replace("+1 @@", "+1,40 @@"), "paths_left_out"),
        (diff("a.py") + "Only in new: b.py\n", "paths_left_out"),
        ("good\n a.py | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)\n", "paths_left_out"),
        ("good\n\ndiff --git a/a.py b/b.py\nrename from a.py\nrename to b.py\n", "pointer_files"),
        (
            "good\n\ndiff --git a/CODEOWNERS b/x\nrename from CODEOWNERS\nrename to x\n",
            "gate_edited",
        ),
    ],
)
def test_what_the_grader_cannot_vouch_for_is_never_approved(certified, server, state, code):
    assert graded(certified, server, diff("a.py", 100755)) == ("pass", True, [])
    assert graded(certified, server, state) == ("pass", False, [code])


def test_the_suites_own_files_are_never_sent(certified, server):
    git = Git(certified.parent)
    git.commit("Start")
    git.commit("Change", {"a.py": "1\n", "suite/notes.txt": "private\n"})
    server.script = lambda request, _: answer(request, 0.97)
    piped = jevcal.grade(certified, git("show") + "\n", base_url=server.url)
    ranged = jevcal.grade(certified, from_git="HEAD~..HEAD", repo=git.path, base_url=server.url)
    assert [(each.approved, codes(each.notes)) for each in (piped, ranged)] == [
        (False, ["gate_edited"])
    ] * 2
    assert [(b"a.py" in body, b"private" in body) for body in server.bodies] == [(True, False)] * 2


@pytest.mark.parametrize(
    ("kind", "approved"), [(Reason, False), (type("New", (Reason,), {}), False), (Harmless, True)]
)
def test_a_new_kind_of_doubt_withholds_approval_with_no_further_code(
    certified, server, monkeypatch, kind, approved
):
    monkeypatch.setattr(grading, "content_doubts", lambda state: [kind.note("Something new.")])
    assert graded(certified, server, "good")[:2] == ("pass", approved)


@pytest.mark.parametrize("model", ["qwen2.5:7b", "gpt-4.1", "my-judge"])
def test_a_model_with_no_fixed_version_approves_only_once_it_is_vouched_for(
    tmp_path, server, model
):
    suite = make_suite(tmp_path, 136, questions=ANYTIME, repeats=1, model=model)
    server.run(suite)
    reply = {"model": model, "answers": {"q": {"type": "noul", "noul": 0.97}}}
    for setting, approved in (("other", False), (model, True)):
        (suite / "jevcal.toml").write_text(
            (suite / "jevcal.toml").read_text().partition("[gate]")[0]
            + f'[gate]\nvouch_for = "{setting}"\n'
        )
        cli("calibrate", suite, "--write", "--resamples", 1)
        assert graded(suite, server, f"good for {setting}") == (
            "pass",
            approved,
            [] if approved else ["version_unknown"],
        )
        assert jevcal.Gate.load(suite / "thresholds.toml").decide(reply).approved == approved


@pytest.mark.parametrize("setting", ["diff.mnemonicPrefix=true", "color.ui=always"])
def test_a_piped_diff_is_read_whatever_gits_settings(certified, server, setting):
    git = Git(certified.parent)
    git.commit("Start", {"a.py": "1\n", "suite/notes.txt": "1\n"})
    for name, text in {"a.py": "2\n", "suite/notes.txt": "private\n"}.items():
        (git.path / name).write_text(text)
    server.script = lambda request, _: answer(request, 0.97)
    found = server.grade(certified, git("-c", setting, "diff"), "--json").json
    assert (codes(found["notes"]), b"private" in server.bodies[0]) == (["gate_edited"], False)


@pytest.mark.parametrize(
    ("old", "new", "doubts"),
    [
        ("a.py", "b.py", []),
        ("a.txt", "a.md", ["paths_left_out"]),
        ("a.txt", "conftest.py", ["paths_left_out"]),
        ("a.bin", "b.bin", ["pointer_files"]),
        ("link", "other", ["pointer_files"]),
    ],
)
def test_a_move_is_approved_only_if_it_is_of_text_that_keeps_its_kind(
    certified, server, tmp_path, old, new, doubts
):
    git = Git(tmp_path / "repo")
    (git.path / "link").symlink_to("a.py")
    git.commit("Start", {"a.py": "1\n", "a.txt": "2\n", "a.bin": b"\0"})
    git("mv", old, new)
    git.commit("Move")
    server.script = lambda request, _: answer(request, 0.97)
    found = jevcal.grade(certified, from_git="HEAD~..HEAD", repo=git.path, base_url=server.url)
    assert (found.approved, codes(found.notes)) == (not doubts, doubts)


def test_a_copy_of_the_suite_still_knows_an_edit_of_the_original(certified, server, tmp_path):
    git = Git(tmp_path / "repo")
    git.commit("Start", {"grader/jevcal.toml": ""})
    git.commit("Change", {"a.py": "1\n", "grader/cases.jsonl": "private\n"})
    server.script = lambda request, _: answer(request, 0.97)
    found = jevcal.grade(certified, from_git="HEAD~..HEAD", repo=git.path, base_url=server.url)
    assert (codes(found.notes), b"private" in server.bodies[0]) == (["gate_edited"], False)
