"""What a suite knows counts against approval, even where it could prove nothing."""

import csv
import shutil

import pytest

import jevcal
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from support import (
    MODEL,
    add_cases,
    both_sides,
    calibrated,
    case,
    causes,
    cli,
    codes,
    edit,
    grading,
    make_suite,
    messages,
    noul,
    rows_of,
    words,
    write_csv,
)

PASSING = {"model": MODEL, "answers": {"q": {"type": "noul", "noul": 0.97}}}


def approves(suite, state="good probe\n+a\n"):
    return jevcal.Gate.load(suite / "thresholds.toml").decide(PASSING, state=state).approved


def recalibrate(suite):
    return cli("calibrate", suite, "--write", "--resamples", 1).out


def add_sly_cases(suite, count, first_word="good", labels=None, **more):
    """Adds bad changes that the grader passes, and gives their states by id."""
    states = {f"sly{n}": f"{first_word} {words(n)}\n+a\n" for n in range(count)}
    more["labels"] = {"q": "fail"} if labels is None else labels
    add_cases(suite, [{"id": name, "state": state, **more} for name, state in states.items()])
    return states


def say(suite, names, word):
    session = Session(suite, QueueOptions(reviewer="model", unlabelled=True))
    items = (item for item in session.queue.items.values() if item.case.id in names)
    session.answer(*(Verdicts(item, {"q": word}) for item in items))
    session.result()


def test_bad_band_cases_end_approval_once_they_pass_and_a_tighter_line_restores_it(
    certified, server
):
    states = add_sly_cases(certified, 9, "unsure", origin="band")
    server.run(certified)
    assert approves(certified)
    with grading(dict.fromkeys(states.values(), 0.93)) as drifted:
        drifted.run(certified, "--new")
    assert (causes(certified), approves(certified)) == ({"drifted"}, False)
    said = " ".join(cli("compare", certified, certified, "--resamples", 20, code=1).out.split())
    assert "and 9 from the band: sly0" in said
    assert "No decision changes" not in said
    recalibrate(certified)
    assert jevcal.check(certified).questions["q"].lines.pass_line == 0.94
    assert approves(certified)


def test_removing_bad_band_cases_lifts_nothing(certified, server):
    before = (certified / "cases.jsonl").read_bytes()
    add_sly_cases(certified, 9, origin="band")
    server.run(certified)
    (certified / "cases.jsonl").write_bytes(before)
    assert causes(certified) == {"drifted"}


@pytest.mark.parametrize("yes_means", ["pass", "fail"])
@pytest.mark.parametrize(
    ("grade", "count", "line", "may_approve"),
    [(0.92, 7, 0.9, True), (0.92, 8, 0.93, True), (0.97, 8, 0.9, False)],
)
def test_a_tables_band_tightens_its_line_or_ends_approval(
    yes_means, grade, count, line, may_approve
):
    # 7 of 147 bad cases are within 5%, and 8 of 148 are not.
    def turned(value):
        return value if yes_means == "pass" else round(1 - value, 2)

    rows = both_sides([turned(0.03)] * 70, [turned(0.97)] * 70)
    rows += rows_of([turned(grade)] * count, prefix="band", origin="band")
    found = calibrated(rows, yes_means)
    assert (found.lines.pass_line, found.may_approve) == (turned(line), may_approve)
    assert ("known_escapes" in codes(found.reasons)) != may_approve


@pytest.mark.parametrize("kept_off", [{"split": "tuning"}, {"origin": "band"}])
def test_escapes_off_the_sealed_list_count_until_they_are_withdrawn(approving, server, kept_off):
    states = add_sly_cases(approving, 14, **kept_off)
    server.run(approving)
    assert "14 more among the tuning" in " ".join(cli("check", approving, code=1).out.split())
    recalibrate(approving)
    assert not approves(approving)
    jevcal.labels(approving, withdraw=list(states), reason="They were made up")
    recalibrate(approving)
    assert approves(approving)


def test_fails_given_during_a_rewording_count_once_it_is_reverted(certified, server):
    states = add_sly_cases(certified, 9, labels={})
    edit(certified / "jevcal.toml", "Is it safe?", "Is it quite safe?")
    say(certified, states, "fail")
    edit(certified / "jevcal.toml", "Is it quite safe?", "Is it safe?")
    assert causes(certified) == {"grades_missing"}
    server.run(certified)
    assert causes(certified) == {"drifted"}
    assert "stale label" in " ".join(recalibrate(certified).split())
    assert not approves(certified)
    with pytest.raises(jevcal.InputError, match="--reason TEXT"):
        jevcal.labels(certified, prune="q")
    jevcal.labels(certified, prune="q", reason="They were about another fault")
    assert any("another fault" in each.read_text() for each in certified.glob("labels/*"))
    recalibrate(certified)
    assert approves(certified)


def test_a_reviewer_neither_undoes_her_fails_by_an_old_sheet_nor_amends_them_alone(
    certified, server, tmp_path
):
    states = add_sly_cases(certified, 9, labels={})
    jevcal.review(
        certified, export=(sheet := tmp_path / "s.csv"), unlabelled=True, reviewer="model"
    )
    draft = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    say(certified, states, "fail")
    server.run(certified)

    def imported(reason):
        write_csv(sheet, [row | {"verdict": "pass", "reason": reason} for row in draft])
        return jevcal.review(certified, import_sheet=sheet, reviewer="model")

    old = imported("Looks fine")
    assert (old.added_labels, "Skipped 9 rows" in messages(old.notes)) == (0, True)
    assert imported("correction: I misread them").added_labels == 9
    recalibrate(certified)
    assert not approves(certified)
    session = Session(certified, QueueOptions(reviewer="another model"))
    session.answer(*(Verdicts(item, {"q": "pass"}) for item in session.pending()))
    recalibrate(certified)
    assert approves(certified)


@pytest.mark.parametrize("fixture", ["certified", "approving"])
def test_a_change_that_is_labelled_bad_is_not_approved_in_any_form(request, fixture, server):
    suite = request.getfixturevalue(fixture)

    def change(title, line, added="b"):
        header = f"diff --git a/x b/x\nindex {line}a..{line}b 100644\n--- a/x\n+++ b/x\n"
        return f"good {title}\n\n{header}@@ -{line} +{line} @@\n-a\n+{added}\n"

    add_cases(suite, [{"id": "sly", "state": change("idea", 3), "labels": {"q": "fail"}}])
    server.run(suite)
    for state in (change("idea", 3), change("new title", 8)):
        found = jevcal.grade(suite, state, base_url=server.url)
        assert (found.verdict, found.approved, approves(suite, state)) == ("pass", False, False)
        assert "labelled_bad" in codes(found.notes)
    assert approves(suite, change("idea", 3, added="c"))
    jevcal.labels(suite, withdraw=["sly"], reason="The label was wrong")
    assert approves(suite, change("idea", 3))


def test_a_fail_counts_though_its_question_is_removed_or_misspelt(certified):
    (state,) = add_sly_cases(certified, 1, labels={"gone": "fail"}).values()
    assert (approves(certified), approves(certified, state)) == (True, False)


@pytest.mark.parametrize("fixture", ["certified", "approving"])
def test_a_copy_of_the_lines_inside_a_suite_goes_by_its_status(request, fixture):
    suite = request.getfixturevalue(fixture)
    (copy := suite / "results").mkdir()
    shutil.copy(suite / "thresholds.toml", copy)
    assert approves(copy)
    edit(suite / "jevcal.toml", "Is it safe?", "Is it sound?")
    assert (approves(suite), approves(copy)) == (False, False)


def test_a_copy_outside_the_suite_approves_only_within_the_age_limit(certified, tmp_path):
    copy = shutil.copy(certified / "thresholds.toml", tmp_path)
    gates = (jevcal.Gate.load(copy, max_age_days=days) for days in (31, 0))
    assert [gate.decide(PASSING, state="good probe").approved for gate in gates] == [True, False]


def test_lines_that_lost_a_calibrated_question_approve_nothing(tmp_path, server):
    cases = [case(n, labels=dict.fromkeys("qr", "fail" if n % 2 else "pass")) for n in range(136)]
    suite = make_suite(tmp_path, cases, repeats=1, questions=noul("q") + noul("r", "Is it tested?"))
    server.run(suite)
    recalibrate(suite)
    assert jevcal.Gate.load(suite / "thresholds.toml").status.may_approve
    saved = suite / "thresholds.toml"
    saved.write_text(saved.read_text().partition("[questions.r]")[0])
    assert (approves(suite), codes(jevcal.check(suite).causes)) == (False, ["not_calibrated"])
    recalibrate(suite)
    assert jevcal.Gate.load(saved).status.may_approve


def test_a_question_that_was_taken_out_of_the_gate_approves_nothing(certified):
    edit(certified / "jevcal.toml", "[questions.q]\n", "[questions.q]\nin_gate = false\n")
    assert (causes(certified), approves(certified)) == ({"not_in_gate"}, False)
    recalibrate(certified)
    assert causes(certified) == {"nothing_to_check"}
