"""What users stored, in each format, still opens whole."""

import shutil

import pytest

import jevcal
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from jevcal.suite.suite import Suite
from support import ROOT, add_cases, cli, codes, events_of, read_jsonl

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURES / "format-1", tmp_path / "stored")


def test_format_1_opens_whole(stored):
    sides = [line for line in read_jsonl(stored / "ledger.jsonl") if line["event"] == "side"]
    result = jevcal.calibrate(stored, rule="observed")
    for question in result.questions.values():
        assert question.validation.cases == sum(
            len(line["cases"]) for line in sides if line["side"] == "validation"
        )
        assert question.tuning.cases + question.validation.cases == 7
        assert (question.tuning.missing, question.validation.missing) == (0, 0)
        assert (*question.tuning.refused_cases, *question.validation.refused_cases) == ("c5",)
    assert (result.notes, result.questions["tested"].fail_line) == ((), 0.37)
    assert cli("run", stored, "--dry-run", "--json").json["plan"]["requests"] == 0
    assert cli("shadow", stored, "--json").json["paired"] == 2
    assert cli("review", stored, "--import", stored / "sheet.csv", "--json").json["waiting"] == 1
    checked = cli("check", stored, "--max-age-days", 1e6, "--json", code=1).json
    assert (checked["causes"], list(checked["questions"])) == ([], ["tested", "kind", "risk"])
    assert "wording_changed" not in str(checked)
    reply = {"model": "simulated-1.0.0", "answers": {"tested": {"type": "noul", "noul": 0.37}}}
    assert jevcal.Gate.load(stored / "thresholds.toml").decide(reply).verdict == "fail"


def test_format_2_opens_whole(tmp_path):
    suite = shutil.copytree(FIXTURES / "format-2", tmp_path / "stored")
    labels = jevcal.labels(suite).questions["safe"]
    assert (labels.current, labels.unlabelled, len(labels.disputed)) == (16, 1, 1)
    assert labels.withdrawn == ("f6d3638baa6f",)
    assert (labels.agreement.cases, labels.agreement.agreed) == (3, 1)
    assert cli("run", suite, "--dry-run", "--json").json["plan"]["requests"] == 0
    assert cli("shadow", suite, "--json").json["changes"] == 1
    assert jevcal.check(suite, max_age_days=1e6).passed
    found = jevcal.calibrate(suite).questions["safe"]
    assert (found.evidence.cases, found.unlabelled, found.fail_line) == (15, 1, 0.5)
    # Its one disputed case is blocked, and a new veto would need that to be settled.
    assert codes(found.reasons)[0] == "disputed_labels"
    # Its one label that was sought is reported apart.
    assert found.band.cases == 1
    assert (found.amendments.withdrawn, found.amendments.holds_without) == (("f6d3638baa6f",), True)
    reply = {"model": "simulated-1.0.0", "answers": {"safe": {"type": "noul", "noul": 0.5}}}
    assert jevcal.Gate.load(suite / "thresholds.toml").decide(reply).verdict == "fail"


def test_format_3_opens_whole(tmp_path):
    suite = shutil.copytree(FIXTURES / "format-3", tmp_path / "stored")
    checked = jevcal.check(suite, max_age_days=1e6)
    assert (checked.passed, checked.audits.audits, checked.audits.waiting) == (True, 1, 0)
    found = jevcal.calibrate(suite).budget
    assert (found.may_approve, found.rows, found.block_line) == (True, 71, 0.03)
    gate = jevcal.Gate.load(suite / "thresholds.toml")
    reply = {"model": "simulated-1.0.0", "answers": {"q": {"type": "noul", "noul": 0.97}}}
    assert [gate.decide(reply, state="+a\n" * count).approved for count in (10, 11)] == [
        True,
        False,
    ]


def test_format_4_opens_whole(tmp_path):
    suite = shutil.copytree(FIXTURES / "format-4", tmp_path / "stored")
    checked = jevcal.check(suite, max_age_days=1e6)
    assert (checked.may_approve, checked.audits.audits, checked.audits.waiting) == (True, 1, 0)
    assert cli("shadow", suite, "--json").json["changes"] == 6
    labels = jevcal.labels(suite).questions["q"]
    assert (labels.disputed, len(labels.withdrawn)) == (("disputed",), 3)
    revoked = [each for each in events_of(suite) if each["event"] == "revoked"]
    assert list(revoked[-1]["escapes"].values()) == [97] * 3
    assert jevcal.calibrate(suite).budget.may_approve
    min(suite.glob("labels/*")).unlink()
    assert "ledger_incomplete" in codes(jevcal.check(suite, max_age_days=1e6).causes)


def test_format_4_keeps_a_reported_escape_a_further_question_and_any_reason(tmp_path):
    """Its labels and its model's grades are by construction."""
    suite = shutil.copytree(FIXTURES / "format-4-incident", tmp_path / "stored")
    checked = jevcal.check(suite, max_age_days=1e6)
    assert (checked.may_approve, checked.audits.reported) == (True, ("pr-0", "pr-1"))
    status = jevcal.Gate.load(suite / "thresholds.toml", max_age_days=1e6).status
    retitled = "Again\n\ndiff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
    assert codes(status.doubts_about(retitled)) == ["labelled_bad"]
    assert status.thresholds.earlier_runs == (min(suite.glob("runs/*.jsonl")).stem,)
    found = jevcal.calibrate(suite).budget
    assert (found.labelled, found.only_hold_back) == (52, ("signed",))
    assert ("c010", "q", "other", "construction", None) in holdings(suite)[0]
    assert "simulation_ended" in {each["event"] for each in events_of(suite)}


def test_a_packed_log_opens_whole(tmp_path):
    suite = shutil.copytree(FIXTURES / "format-2", tmp_path / "stored")
    expected = jevcal.check(suite, max_age_days=1e6).to_dict()
    shutil.rmtree(suite / "runs")
    shutil.copytree(FIXTURES / "packed-runs", suite / "runs")
    assert jevcal.check(suite, max_age_days=1e6).to_dict() == expected
    jevcal.pack(suite, unpack=True)
    for original in (FIXTURES / "format-2").glob("runs/**/*.jsonl"):
        restored = suite / original.relative_to(FIXTURES / "format-2")
        assert restored.read_bytes() == original.read_bytes()


def holdings(suite):
    """Every opinion and every grade that a suite gives back."""
    opened = Suite(suite)
    opinions = {
        (case.id, name, said.word, said.reviewer, said.reason)
        for case in opened.cases
        for name, history in case.history.items()
        for said in history
    }
    logs = {path.stem: opened.logs[path] for path in opened.logs.paths}
    grades = {
        (run, record.case_id, record.run, repr(record.answers))
        for run, log in logs.items()
        for record in map(log.record, range(len(log)))
    }
    return opinions, grades


@pytest.mark.parametrize("name", [path.name for path in sorted(FIXTURES.glob("format-?"))])
def test_each_format_takes_a_new_label_and_run_and_keeps_all_it_had(name, tmp_path, simulator):
    suite = shutil.copytree(FIXTURES / name, tmp_path / "stored")
    checked = jevcal.check(suite, max_age_days=1e6)
    if name == "format-1":
        # Its seven cases never proved the modes that were set by hand, and nothing else is amiss.
        found = [cause for each in checked.questions.values() for cause in each.causes]
        assert (checked.causes, set(codes(found))) == ((), {"not_proven"})
    else:
        assert checked.passed
    add_cases(suite, [{"id": "added", "state": "good added\n+line"}])
    files = {path: path.read_bytes() for path in suite.rglob("*") if path.is_file()}
    opinions, grades = holdings(suite)
    assert opinions
    assert grades
    session = Session(suite, QueueOptions(reviewer="model", unlabelled=True))
    item = next(each for each in session.queue.items.values() if each.case.id == "added")
    words = dict.fromkeys(session.suite.questions, "pass")
    session.answer(Verdicts(item, words))
    simulator.run(suite, "--new", "--requests-per-second", 5000)
    later_opinions, later_grades = holdings(suite)
    assert later_opinions == opinions | {("added", q, "pass", "model", None) for q in words}
    assert later_grades > grades
    assert {path: path.read_bytes() for path in files} == files
