"""`grade` decides on a change's first grades, at today's lines."""

import json

import pytest

import jevcal
from support import MODEL, Reply, answer, cli, edit, noul, set_key


def graded(suite, server, grade, change="a change", **options):
    server.script = lambda request, _: answer(request, grade)
    return jevcal.grade(suite, change, base_url=server.url, locate=False, **options)


def test_the_first_grade_stands_in_either_journal_and_after_packing(certified, server, tmp_path):
    assert graded(certified, server, 0.7).verdict == "escalate"
    jevcal.pack(certified)
    for journal in (None, tmp_path / "other.jsonl"):
        found = graded(certified, server, 0.97, journal=journal)
        assert (found.verdict, found.questions["q"].grade) == ("escalate", 0.7)
        assert "those grades stand" in found.notes[-1].message
    assert len(server.bodies) == 1
    assert graded(certified, server, 0.97, "another change").approved


def test_todays_lines_decide_on_the_first_grade(certified, server):
    assert graded(certified, server, 0.97).approved
    set_key(certified, "pass_line", "0.99")
    assert graded(certified, server, 1.0).verdict == "escalate"


def test_a_further_question_brings_no_new_grade_for_the_others(certified, server):
    graded(certified, server, 0.7)
    edit(certified / "jevcal.toml", "[questions.q]", noul("more", "Is it short?") + "[questions.q]")
    assert graded(certified, server, 0.97).questions["q"].grade == 0.7
    assert len(server.bodies) == 2


def test_an_outage_or_another_models_answer_is_no_grade(certified, server):
    server.script = lambda *_: Reply(401, {})
    assert jevcal.grade(certified, "a change", base_url=server.url).service_failed
    graded(certified, server, 0.03, model="simulated-2.0.0")
    assert graded(certified, server, 0.97).approved


def test_a_journal_that_cannot_be_searched_approves_nothing(certified, server):
    graded(certified, server, 0.7)
    (file,) = certified.glob("journal/recent/*")
    file.write_bytes(file.read_bytes()[:-9])
    assert not graded(certified, server, 0.97).approved


def test_an_empty_commit_makes_no_new_change(hub, server):
    hub.git("checkout", "-qb", "topic")
    hub.git.commit("An idea", {"a.py": "1\n"})
    options = {"change": None, "from_git": "main..topic", "repo": hub.git.path}
    assert graded(hub.suite, server, 0.7, **options).verdict == "escalate"
    hub.git("commit", "--allow-empty", "-m", "Try again")
    assert graded(hub.suite, server, 0.97, **options).verdict == "escalate"


def test_a_rebase_makes_no_new_change(hub, server):
    body = "".join(f"line {n}\n" for n in range(12))
    hub.git.commit("Start", {"long.py": body})
    hub.git("checkout", "-qb", "topic")
    hub.git.commit("An idea", {"long.py": body + "new\n"})
    options = {"change": None, "from_git": "main..topic", "repo": hub.git.path}
    first = graded(hub.suite, server, 0.03, **options)
    hub.git("checkout", "-q", "main")
    (hub.git.path / "long.py").write_text("top\n" + body)
    hub.git("commit", "-m", "Move the lines", "long.py")
    hub.git("rebase", "main", "topic")
    again = graded(hub.suite, server, 0.97, **options)
    assert (again.verdict, again.id != first.id, len(server.bodies)) == ("fail", True, 1)
    hub.git.commit("An idea", {"long.py": f"top\n{body}mended\n"})
    assert graded(hub.suite, server, 0.97, **options).verdict == "pass"


@pytest.mark.parametrize("first", [0.03, 0.7])
def test_a_diff_that_did_not_pass_is_not_approved_under_a_new_title(certified, server, first):
    def change(title, added="b"):
        return f"{title}\n\ndiff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+{added}\n"

    def gate_approves(state):
        reply = {"model": MODEL, "answers": {"q": {"type": "noul", "noul": 0.97}}}
        return jevcal.Gate.load(certified / "thresholds.toml").decide(reply, state=state).approved

    graded(certified, server, first, change("An idea"))
    again = graded(certified, server, 0.97, change("An idea."))
    assert (again.verdict, again.approved) == ("pass", False)
    assert "under any title" in again.notes[-1].message
    assert not any(map(gate_approves, (change("An idea"), change("Another title"))))
    assert gate_approves(change("An idea", "c"))
    for title in ("An idea", "Another title"):
        assert graded(certified, server, 0.97, change(title, "c")).approved


def test_an_edit_of_a_file_that_the_base_has_moved_is_not_approved(hub, server):
    body = "".join(f"line {n}\n" for n in range(12))
    hub.git.commit("Start", {"long.py": body, "other.py": "x\n"})
    hub.git("checkout", "-qb", "topic")
    hub.git.commit("An idea", {"long.py": body + "new\n"})
    hub.git("checkout", "-q", "main")
    options = {"change": None, "from_git": "main..topic", "repo": hub.suite}
    for moved, is_approved in (("other.py", True), ("long.py", False)):
        hub.git("mv", moved, f"migration_{moved}")
        hub.git("commit", "-m", "Move it")
        found = graded(hub.suite, server, 0.97, **options)
        assert (found.verdict, found.approved) == ("pass", is_approved)
    hub.git("rebase", "main", "topic")
    assert graded(hub.suite, server, 0.97, **options).approved


def test_a_files_name_is_no_command_to_a_runner(certified, server):
    for name in ("##[error]a.py", "::error::a.py"):
        change = f"bad idea\n\n--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n+a\n"
        text, as_json = (server.grade(certified, change, *o, code=1) for o in ((), ("--json",)))
        refused = cli("calibrate", name, code=2)
        lines = (text.out + as_json.out + refused.err).splitlines()
        assert [line for line in lines if "##[" in line or line.strip().startswith("::")] == []
        assert "error" in text.out
        assert json.loads(as_json.out)["objections"][0]["places"][0]["path"] == name
