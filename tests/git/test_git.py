"""History as cases: the same in any clone, and with nothing hidden."""

import json
import re

import pytest

import jevcal
from jevcal.suite.suite import Suite
from support import Git, Server, answer, causes, cli, codes, edit


@pytest.fixture
def git(tmp_path):
    repository = Git(tmp_path / "repository")
    repository.commit(
        "Start", {"a.py": "def f():\n" + "".join(f"    x{n} = {n}\n" for n in range(9))}
    )
    return repository


def states(git, revisions="main~1..main", repo=None, **options):
    folder = git.path.parent / f"suite{len(list(git.path.parent.iterdir()))}"
    made = jevcal.init(folder, from_git=revisions, repo=repo or git.path, rule="anytime", **options)
    notes = [note.message if note.code == "note" else note.code for note in made.notes]
    return {c.id: c.state for c in Suite(folder).cases if c.origin == "sampled"}, notes


def pull_request(git, title, *commits):
    git("checkout", "-qB", "topic")
    for files in commits:
        git.commit("Work in progress", files)
    git("checkout", "-q", "main")
    git("merge", "--no-ff", "-m", f"Merge pull request #7 from x/topic\n\n{title}", "topic")
    return git("rev-parse", "HEAD")[:12]


def test_no_setting_or_attribute_changes_a_state(git, monkeypatch):
    git.commit(
        files={
            "a.py": (git.path / "a.py").read_text().replace("x7 = 7", "\nx7 = 0"),
            "\u00e9.txt": "new\n",
        }
    )
    plain = states(git)
    for setting in (
        *(
            "diff.noprefix=true",
            "diff.context=0",
            "core.abbrev=20",
            "core.quotepath=false",
            "color.ui=always",
        ),
        *(
            "diff.external=true",
            "diff.algorithm=patience",
            "diff.suppressBlankEmpty=true",
            "diff.relative=true",
        ),
        *(
            "core.bigFileThreshold=1",
            "log.showSignature=true",
            "diff.interHunkContext=9",
            "i18n.logOutputEncoding=utf-16",
        ),
    ):
        git("config", *setting.split("="))
    (git.path / ".gitattributes").write_text("*.py -diff\n")
    git("add", ".gitattributes")
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    assert states(git) == plain


@pytest.mark.parametrize(
    ("before", "after", "shown", "notes"),
    [
        (b"caf\xe9\n", b"caf\xe8\n", "-caf\\xe9\n+caf\\xe8\n", ["not_utf8"]),
        (b"x\r\n", b"x\n", "-x\u240d\n+x\n", []),
        (b"x\r\n", b"y\r\n", "-x\n+y\n", []),
        (b"x\n", b"x\ry\n", "+x\u240dy\n", []),
        (b"x\n", b"y\0\n", "Binary files", ["binary_files"]),
    ],
)
def test_no_byte_vanishes_unannounced(git, before, after, shown, notes):
    git.commit(files={"b": before})
    name = git.commit(files={"b": after})
    found, said = states(git)
    assert (shown in found[name], said) == (True, notes)


def test_a_shallow_clone_gives_the_same_cases_and_names_what_it_lacks(git):
    for number in range(3):
        git.commit(files={"b": f"{number}\n"})
    git("clone", "-q", "--depth", "3", git.path.as_uri(), "../shallow")
    assert states(git, "main", git.path.parent / "shallow") == (
        states(git, "main~2..main")[0],
        ["Skipped 1 commit whose parents this shallow clone lacks."],
    )


def test_a_pull_request_is_one_case_with_its_title_and_grade_builds_the_same(git, server):
    merged = pull_request(
        git, "Add b and c", {"b.py": "b = 1\n", "deep/x.lock": "1\n"}, {"c.py": "c = 1\n"}
    )
    squashed = git.commit("Add d (#8)", {"d.py": "d = 1\n"})
    git.commit("Bump", {"x.lock": "2\n"})
    assert states(git, "main~3..main")[1] == [
        "Skipped 1 merge. --pull-requests makes a case of each."
    ]
    suite = git.path.parent / "grader"
    cli(
        "init",
        suite,
        "--from-git",
        "main~3..main",
        "--repo",
        git.path,
        "--pull-requests",
        "--exclude",
        "*.lock",
    )
    found = {case.id: case.state for case in Suite(suite).cases if case.origin == "sampled"}
    assert {name: state.partition("\n\n")[0] for name, state in found.items()} == {
        merged: "Add b and c",
        squashed: "Add d",
    }
    assert re.findall(r"\+\+\+ b/(.*)", found[merged]) == ["b.py", "c.py"]
    for options in (["main~3..topic", "--title", "Add b and c"], [merged]):
        out = server.grade(suite, "", "--shadow", "--repo", git.path, "--from-git", *options).out
        assert json.loads(server.bodies[-1])["state"] == found[merged]
        assert "left out by the path filters" in out
    assert (
        "changes no file that the path filters keep"
        in server.grade(suite, "", "--shadow", "--repo", git.path, "--from-git", "main").err
    )


def test_only_included_paths_are_kept(git):
    name = git.commit(files={"src/a.py": "1\n", "src/gen/b.py": "1\n", "docs/src/c.md": "1\n"})
    found, _ = states(git, include=["/src"], exclude=["gen/"])
    assert re.findall(r"\+\+\+ b/(.*)", found[name]) == ["src/a.py"]


def test_adding_history_takes_each_new_change_once_and_rewrites_nothing(git):
    pull_request(git, "Add b", {"b.py": "b = 1\n"})
    suite = git.path.parent / "grader"
    options = {"from_git": "main", "repo": git.path}
    jevcal.init(suite, pull_requests=True, **options)
    git.commit("Mend b", {"b.py": "b = 2\n"})
    before = (suite / "cases.jsonl").read_bytes()
    assert [jevcal.init(suite, add=True, **options).cases for _ in range(2)] == [1, 0]
    assert (suite / "cases.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    "setting", ["pull_requests = true", 'include = ["*.py"]', 'exclude = ["secrets/"]']
)
def test_git_settings_that_were_not_calibrated_fail_check_and_approve_nothing(
    git, certified, setting
):
    git.commit(files={"b.py": "b = 1\n"})

    def graded():
        with Server(lambda request, _: answer(request, 0.97)) as server:
            return jevcal.grade(
                certified, from_git="main~1..main", repo=git.path, base_url=server.url
            )

    assert graded().approved
    edit(certified / "jevcal.toml", "[service]", f"[git]\n{setting}\n[service]")
    assert causes(certified) == {"git_settings_changed"}
    found = graded()
    # A title makes another state. Under the other settings, a note says that its grades stand.
    graded_before = [] if "pull_requests" in setting else ["note"]
    assert (found.approved, codes(found.notes)) == (False, [*graded_before, "git_settings_changed"])
    cli("calibrate", certified, "--write")
    cli("check", certified)
    assert graded().approved
