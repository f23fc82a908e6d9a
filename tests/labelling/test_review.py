"""The queue, several reviewers, and labels that merge."""

import csv
import shutil

import krippendorff
import numpy as np
import pytest

import jevcal
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from jevcal.report.change_terminal import change_rows
from jevcal.stats.agreement import agreement_of
from jevcal.suite.cases.opinions import Opinion
from jevcal.suite.suite import Suite
from jevcal.suite.writer import NewOpinion, Writer
from support import (
    ANYTIME,
    MODEL,
    ROOT,
    Git,
    case,
    cli,
    codes,
    edit,
    make_suite,
    noul,
    unlabelled,
    words,
    write_csv,
    write_jsonl,
)


@pytest.fixture
def make(tmp_path):
    return lambda cases, **options: make_suite(tmp_path / "suite", cases, repeats=1, **options)


def session_of(suite, reviewer, **options):
    return Session(suite, QueueOptions(reviewer=reviewer, unlabelled=True, **options))


def queue_of(suite, reviewer, **options):
    return [item.case.id for item in session_of(suite, reviewer, **options).pending()]


def say(suite, reviewer, case_id, word, **options):
    session = session_of(suite, reviewer)
    item = next(item for item in session.queue.items.values() if item.case.id == case_id)
    session.answer(Verdicts(item, {"q": word}, **options))
    return session


def status(suite):
    return jevcal.labels(suite).questions["q"]


def test_unlabelled_cases_are_labelled_in_the_terminal_with_one_key_and_undo(make):
    suite = make(unlabelled(3), questions=ANYTIME + noul("other"))
    assert "3 unlabelled cases: add --unlabelled" in cli("review", suite).out
    out = cli(
        "review", suite, "--unlabelled", "--reviewer", "a", stdin="u\na\nu\nf\nwhy\na\na\ns\ns\n"
    ).out
    assert all(
        text in out
        for text in ("nothing to undo", "Added 0 cases and 4 labels", "1 of 68 bad changes")
    )
    said = sorted((c.labels["q"].verdict, c.reason("q")) for c in Suite(suite).cases if c.labels)
    assert said == [("fail", "why (a)"), ("pass", "")]


def test_a_later_verdict_replaces_ones_own_and_a_dispute_is_settled(make, server):
    suite = make(unlabelled(2))
    for reviewer, word in (("a", "pass"), ("b", "fail")):
        say(suite, reviewer, "c000", word)
    server.run(suite)
    found = jevcal.calibrate(suite).questions["q"]
    assert (found.disputed, found.unlabelled, status(suite).unlabelled) == (1, 1, 1)
    say(suite, "B", "c000", "pass")
    assert (status(suite).disputed, status(suite).current) == ((), 1)
    say(suite, "c", "c000", "fail")
    assert "c said fail" in cli("review", suite, "--reviewer", "a", stdin="fail\nwe talked\n").out
    (settled, _) = Suite(suite).cases
    assert (settled.labels["q"].verdict, [said.word for said in settled.history["q"]]) == (
        "fail",
        ["pass", "fail", "pass", "fail", "fail"],
    )


def test_undo_brings_back_what_was_there(make, server):
    suite = make([case(0, labels={"q": ["pass", "fail"]}), case(1)])
    server.run(suite)
    edit(suite / "jevcal.toml", "Is it safe?", "Is it fine?")
    for name, settles in (("c000", True), ("c001", False)):
        session = say(suite, "a", name, "fail", settles=settles)
        assert status(suite).current == 1
        session.undo()
        assert (status(suite).current, status(suite).disputed, status(suite).stale) == (
            0,
            ("c000",),
            ("c001",),
        )


def test_a_label_goes_stale_with_its_wording_even_before_any_run(make):
    say(suite := make(unlabelled(2)), "a", "c000", "pass")
    say(suite, "a", "c001", "fail")
    edit(suite / "jevcal.toml", "Is it safe?", "Is it fine?")
    assert (status(suite).stale, jevcal.review(suite, reviewer="a").waiting) == (
        ("c000", "c001"),
        2,
    )
    say(suite, "b", "c000", "pass")
    assert jevcal.labels(suite, keep="q").questions["q"].current == 2
    edit(suite / "jevcal.toml", "Is it fine?", "Is it good?")
    assert jevcal.labels(suite, prune="q").questions["q"].unlabelled == 2


def test_a_second_reviewer_gets_the_overlap(make):
    suite = make([case(n, labels={"q": {"verdict": "pass", "reviewer": "a"}}) for n in range(400)])
    assert [
        len(queue_of(suite, name, overlap=share)) for name, share in (("a", 1), ("b", 0), ("b", 1))
    ] == [0, 0, 400]
    assert len(queue_of(suite, "b", overlap=0.25)) == pytest.approx(100, abs=25)


def test_named_reviewers_share_only_the_overlap(make):
    suite = make(
        unlabelled(400), questions=ANYTIME + '[review]\nreviewers = ["A", "b"]\noverlap = 0.2\n'
    )
    first, second = (set(queue_of(suite, name)[:100]) for name in "ab")
    shared = {item.case.id for item in session_of(suite, "a").pending() if item.in_overlap}
    assert first & second <= shared
    assert len(first & second) == pytest.approx(33, abs=12)


def test_one_case_per_group_comes_first_and_grades_change_nothing(make, server):
    suite = make(
        [case(n, labels={"q": "pass"} if n == 0 else {}, group=f"g{n % 10}") for n in range(50)]
    )
    order = queue_of(suite, "a")
    assert sorted(name[-1] for name in order[:9]) == list("123456789")
    server.run(suite)
    assert queue_of(suite, "a") == order


def test_stored_labels_of_suspected_cases_open_and_prove_nothing(make, server):
    opened = Suite(suite := make([case(n, labels={}) if n % 2 else case(n) for n in range(140)]))
    bad = opened.cases[1::2]
    said = Opinion(verdict="fail", reviewer="a", sought=True)
    Writer(opened).add([NewOpinion(each, "q", said) for each in bad])
    event = {"schema": 1, "event": "hints", "hints": {bad[0].state_hash: ["Reverted by abc"]}}
    (suite / "ledger").mkdir(exist_ok=True)
    write_jsonl(suite / "ledger" / "20260101T000000-a.jsonl", [event])
    server.run(suite)
    found = jevcal.calibrate(suite).questions["q"]
    assert (found.band.cases, found.mode == "block") == (70, False)


def test_an_old_sheet_undoes_no_correction(make, tmp_path):
    suite = make(unlabelled(2))
    jevcal.review(suite, export=(sheet := tmp_path / "s.csv"), unlabelled=True, reviewer="a")
    first, second = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())

    def label_after(*rows):
        jevcal.review(suite, import_sheet=write_csv(sheet, rows), reviewer="b")
        return {c.id: c.labels["q"].verdict for c in Suite(suite).cases if c.labels}[
            first["case_id"]
        ]

    assert label_after(old := first | {"verdict": "pass"}, second) == "pass"
    say(suite, "a", first["case_id"], "fail")
    assert label_after(old, second) == "fail"
    assert label_after(old, second | {"verdict": "pass"}) == "fail"
    assert label_after(old | {"reason": "Correction: I was right at first"}) == "pass"


def test_a_sheet_holds_the_same_queue_and_settles_disputes(make, tmp_path):
    suite = make([case(0, labels={}), case(1, labels={"q": ["pass", "fail"]})])
    jevcal.review(suite, export=tmp_path / "s.csv", unlabelled=True, reviewer="a")
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["case_id"], "said fail" in row["asks"]) for row in rows] == [
        ("c000", False),
        ("c001", True),
    ]
    write_csv(tmp_path / "s.csv", [row | {"verdict": "fail"} for row in rows])
    assert [
        jevcal.review(suite, import_sheet=tmp_path / "s.csv", reviewer="a").added_labels
        for _ in range(2)
    ] == [2, 0]
    assert status(suite).current == 2


def test_alpha_matches_an_independent_library():
    random = np.random.default_rng(0)
    given = np.where(
        random.random((4, 50)) < 0.3,
        np.nan,
        (random.random((4, 50)) + random.random(50) > 1).astype(float),
    )
    found = agreement_of([[v for v in unit if v == v] for unit in given.T.tolist()])
    assert found.alpha == pytest.approx(krippendorff.alpha(given, level_of_measurement="nominal"))


def test_a_wrapped_line_keeps_its_mark():
    diff = "@@ -1,1 +1,2 @@\n ok\n+" + "x" * 32 + "-check(user)" + "y" * 40 + "\n"
    rows = [row.plain for row in change_rows("id", diff, 40)][3:]
    assert len(rows) == 3
    assert all(row[4] == "+" and len(row) <= 40 for row in rows)


@pytest.mark.parametrize("converted", [False, True])
def test_two_branches_that_labelled_ran_and_calibrated_merge_with_no_driver(
    tmp_path, simulator, converted
):
    git = Git(tmp_path)
    for number in range(6):
        git.commit(f"good {words(number)}", {"a.txt": f"{words(-number)}\n"})
    suite = tmp_path / "grader"
    if converted:
        shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", suite)
        (suite / ".gitignore").write_text(".jevcal.lock\n")
        cli("init", suite, "--add", "--from-git", "main~4..main", "--repo", tmp_path)
    else:
        cli("init", suite, "--from-git", "main~4..main", "--repo", tmp_path, "--rule", "anytime")
        (suite / ".gitattributes").unlink()
    options = ("--model", MODEL, "--repeats", 4, "--requests-per-second", 5000)
    simulator.run(suite, *options)
    git.commit("Add the suite")
    for reviewer, word in (("one", "pass"), ("two", "fail")):
        git("checkout", "-qb", reviewer, "main")
        cli("init", suite, "--add", "--from-git", "main~6..main~1", "--repo", tmp_path)
        session = session_of(suite, reviewer)
        for item in list(session.pending()):
            session.answer(Verdicts(item, {q.id: word for q in session.queue.open_questions(item)}))
        simulator.run(suite, *options)
        cli("calibrate", suite)
        git.commit(f"Label as {reviewer}")
    git("merge", "--no-edit", "one")
    found = next(iter(jevcal.labels(suite).questions.values()))
    # The converted suite has a change waiting in its journal too.
    assert len(found.disputed) == found.agreement.cases == 5 + converted
    assert found.agreement.agreed == 0
    assert simulator.run(suite, *options, "--json").json["requests"] == 0
    assert "ledger_incomplete" not in codes(jevcal.calibrate(suite).notes)


def test_sheets_keep_their_reviewers_whoever_imports_them_and_a_correction_stands(tmp_path):
    suite = make_suite(tmp_path / "suite", unlabelled(1))
    for name in ("one", "two"):
        jevcal.review(suite, export=tmp_path / f"{name}.csv", reviewer=name, unlabelled=True)

    def read(name, verdict):
        text = (tmp_path / f"{name}.csv").read_text("utf-8")
        (filled := tmp_path / "filled.csv").write_text(
            text.replace(",,,", f",{verdict},,"), "utf-8"
        )
        return jevcal.review(suite, import_sheet=filled, reviewer="importer")

    read("one", "fail")
    assert [read("two", word).disputes for word in ("pass", "fail", "pass")] == [1, 0, 0]
    assert read("two", "pass").added_labels == 0
