"""Whatever is known counts against a claim, and a new list is a fair sample."""

import numpy as np
import polars as pl
import pytest

import jevcal
from jevcal.calibration.rules.budget import rows_used_up
from jevcal.suite.sealing import sealed_list
from jevcal.suite.suite import Suite
from support import (
    BUDGET,
    add_cases,
    bad_changes,
    budget_suite,
    case,
    causes,
    cli,
    codes,
    edit,
    frame_of,
    grading,
    label_queue,
    make_suite,
    noul,
    rare_case,
    read_jsonl,
    rows_of,
    words,
    write_jsonl,
)

REPLY = {"model": "m-1.0.0", "answers": {"grade": {"type": "noul", "noul": 0.95}}}


def table(rows=600, caught=60, missed=0, **columns):
    """The first rows are bad and graded as good ones, and the next are bad and caught."""
    at = np.arange(rows)
    is_caught = (missed <= at) & (at < missed + caught)
    return pl.DataFrame(
        {
            "case_id": [f"c{n}" for n in at],
            "probability": np.where(is_caught, 0.05, 0.95),
            "label": np.where(at < missed + caught, "fail", "pass"),
            "model": "m-1.0.0",
        }
    ).with_columns(**columns)


def calibrated(frame, **options):
    return jevcal.calibrate(frame, yes_means="pass", resamples=1, **{"rule": "budget"} | options)


def verdict(suite):
    return cli("calibrate", suite, "--write", "--resamples", 1, "--json").json["budget"]


def labelled(numbers, word, state="good later"):
    return [{"id": f"n{n}", "state": f"{state} {n}\n+a\n", "labels": {"q": word}} for n in numbers]


def remove(suite, is_removed):
    cases = read_jsonl(suite / "cases.jsonl")
    write_jsonl(suite / "cases.jsonl", [each for each in cases if not is_removed(each)])


ROW = pl.int_range(pl.len())


def test_later_escapes_outlast_padding_and_deleting(approving, server):
    add_cases(approving, [*labelled(range(30), "fail"), *labelled(range(30, 60), "pass")])
    server.run(approving)
    assert causes(approving) == {"drifted"}
    add_cases(approving, map(rare_case, range(200, 900)))
    server.run(approving)
    assert causes(approving) == {"drifted"}
    assert not jevcal.calibrate(approving, resamples=1).budget.may_approve
    remove(approving, lambda each: each["id"].startswith("n"))
    assert causes(approving) == {"drifted"}
    assert codes(verdict(approving)["reasons"]) == ["false_pass_above_tolerance"]
    jevcal.labels(approving, withdraw=[f"n{n}" for n in range(30)], reason="Generated files")
    assert verdict(approving)["may_approve"]


def test_later_escapes_that_no_list_ever_held_outlast_their_cases(approving, server):
    add_cases(approving, labelled(range(30), "fail"))
    server.run(approving)
    remove(approving, lambda each: each["id"].startswith("n"))
    assert causes(approving) == {"drifted"}
    assert not verdict(approving)["may_approve"]


def test_a_few_later_escapes_within_the_budget_end_nothing(approving, server):
    add_cases(approving, [*labelled(range(2), "fail"), *labelled(range(2, 60), "pass")])
    server.run(approving)
    assert jevcal.check(approving).may_approve


def test_many_ungraded_bad_changes_end_approval_until_they_are_graded(approving, server):
    add_cases(approving, labelled(range(30), "fail", "bad later"))
    assert causes(approving) == {"grades_missing"}
    server.run(approving)
    assert jevcal.check(approving).may_approve


@pytest.mark.parametrize("seed", range(5))
def test_a_missed_change_counts_each_time_that_it_recurs(seed):
    recurring = pl.when(ROW < 40).then(pl.lit("one")).otherwise("case_id")
    assert not calibrated(table(missed=40, group=recurring), seed=seed).budget.may_approve
    assert calibrated(table(missed=1), seed=seed).budget.may_approve


def test_copies_of_a_good_change_advance_no_checkpoint():
    copies = pl.when(ROW >= 160).then(pl.lit("one")).otherwise("case_id")
    with pytest.raises(jevcal.InputError, match="161 independent changes"):
        calibrated(table(group=copies))


def test_a_labelled_escape_stands_for_the_unlabelled_changes_of_its_group(approving, server):
    first, *others = (each | {"group": "one"} for each in labelled(range(30), "fail"))
    add_cases(approving, [first])
    server.run(approving)
    assert jevcal.check(approving).passed
    add_cases(approving, [each | {"labels": {}} for each in others])
    server.run(approving)
    assert causes(approving) == {"drifted"}


def test_equal_states_are_rows_that_share_one_label(tmp_path, server):
    copies = [rare_case(1) | {"id": f"copy{n}"} for n in range(40)]
    cases = [*map(rare_case, range(200)), *copies]
    server.run(suite := make_suite(tmp_path, cases, questions=BUDGET + noul("q"), repeats=1))
    served = label_queue(suite)
    assert sum(name.startswith("copy") or name == "c001" for name in served) == 1
    found = verdict(suite)
    assert (found["rows"], found["may_approve"], found["labelled"]) == (240, True, len(served) + 40)


def test_lines_that_rest_on_an_eligible_column_need_the_callers_word(tmp_path):
    frame = table(missed=40, eligible=ROW >= 40)
    calibrated(frame).write_thresholds(path := tmp_path / "thresholds.toml")
    gate = jevcal.Gate.load(path)
    said = [gate.decide(REPLY, eligible=each).approved for each in (None, False, True)]
    assert (said, jevcal.check(frame, thresholds=path).passed) == ([False, False, True], True)
    edit(path, "only_if_eligible = true", "")
    assert not jevcal.check(frame, thresholds=path).passed
    calibrated(table(eligible=True)).write_thresholds(path)
    assert jevcal.Gate.load(path).decide(REPLY).approved


@pytest.mark.parametrize(("error", "approves"), [("timeout", False), ("too_long", True)])
def test_a_bad_change_with_no_grade_prevents_approval_unless_it_was_refused(error, approves):
    frame = table(error=pl.when(ROW < 1).then(pl.lit(error)))
    frame = frame.with_columns(probability=pl.when(ROW >= 1).then("probability"))
    found = calibrated(frame).budget
    assert found.may_approve == approves
    assert approves or "c0" in found.reasons[0].message


@pytest.mark.parametrize("descending", [True, False])
def test_a_position_that_follows_the_grades_is_refused(descending):
    frame = table().sort("probability", descending=descending).with_columns(position=ROW)
    with pytest.raises(jevcal.InputError, match="position follows the grades"):
        calibrated(frame)
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1).with_columns(position=ROW)
    assert calibrated(shuffled).budget.may_approve


@pytest.mark.parametrize(
    ("votes", "grade", "claims"),
    [
        ("fail fail pass", 0.95, (False, True)),
        ("fail pass", 0.95, (False, True)),
        ("fail pass pass", 0.95, (True, True)),
        ("fail pass pass", 0.05, (True, False)),
        ("fail fail pass", 0.05, (True, True)),
    ],
)
def test_a_disputed_case_counts_against_the_claim_that_it_may_break(votes, grade, claims):
    rows = rows_of([0.05] * 100, [0.95] * 100, reviewer="a")
    for reviewer, vote in zip("abc", votes.split(), strict=False):
        own = rows_of([grade] * 20, prefix="disputed")
        rows += [row | {"label": vote, "reviewer": reviewer} for row in own]
    found = calibrated(frame_of(rows), rule=None).questions["q"]
    assert (found.may_approve, found.may_block) == claims
    assert all(claims) or "20 disputed cases" in found.reasons[0].message


def test_disputed_misses_in_a_suite_count_until_they_are_settled_or_withdrawn(certified):
    numbers = range(201, 221, 2)
    add_cases(certified, [case(n, labels={"q": ["fail", "pass"]}) for n in numbers])
    with grading(bad_changes(numbers)) as server:
        server.run(certified)
    assert causes(certified) == {"drifted"}
    assert not jevcal.calibrate(certified, resamples=1).questions["q"].may_approve
    remove(certified, lambda each: each["id"] > "c200")
    assert causes(certified) == {"drifted"}
    assert not jevcal.calibrate(certified, resamples=1).questions["q"].may_approve
    jevcal.labels(certified, withdraw=[f"c{n}" for n in numbers], reason="Nobody can tell")
    assert jevcal.check(certified).may_approve


def test_rows_are_used_up_in_whole_stretches_from_the_start():
    def used(*labelled):
        return rows_used_up(np.array([4, 7]), np.isin(np.arange(9), labelled))

    assert [used(), used(2), used(2, 4), used(2, 8), used(5), used(0, 6, 8)] == [0, 4, 7, 4, 0, 9]


def test_which_rows_leave_at_a_reseal_does_not_depend_on_their_scores(tmp_path):
    lists = []
    for harsh in (range(1, 200, 9), range(2, 200, 9)):
        with grading({rare_case(n)["state"]: 0.01 for n in harsh}) as server:
            suite = budget_suite(tmp_path / f"{harsh.start}", server)
        label_queue(suite)
        verdict(suite)
        old = sealed_list(Suite(suite)).states
        jevcal.labels(suite, reseal=True, reason="Another budget")
        lists.append(sealed_list(Suite(suite)).states)
        assert lists[-1] == old[66:]
    assert lists[0] == lists[1]


def test_a_withdrawn_case_joins_no_new_list(approving):
    last = sealed_list(Suite(approving)).states[-1]
    (name,) = (each.id for each in Suite(approving).cases if each.state_hash == last)
    jevcal.labels(approving, withdraw=name, reason="Vendored")
    assert last in sealed_list(Suite(approving)).states
    jevcal.labels(approving, reseal=True, reason="Another budget")
    assert last not in sealed_list(Suite(approving)).states


def test_after_a_revocation_no_line_approves_its_escapes(tmp_path, server):
    suite = budget_suite(tmp_path, server, 400, "[review]\naudit_rate = 1\n")
    label_queue(suite)
    assert verdict(suite)["may_approve"]
    escapes = [f"good {words(number)}\n+a\n" for number in range(3)]
    assert all(jevcal.grade(suite, each, base_url=server.url).approved for each in escapes)
    label_queue(suite, "fail")
    jevcal.labels(suite, reseal=True, reason="Revoked")
    caught = dict.fromkeys(escapes, 0.03)
    with grading(caught) as luckier:
        luckier.run(suite)
    label_queue(suite)
    found = verdict(suite)
    assert not found["may_approve"]
    assert "An escape that revoked approval still scores 0.97" in found["reasons"][0]["message"]
    edit(suite / "jevcal.toml", "simulated-1.0.0", "simulated-2.0.0")
    with grading(caught) as better:
        better.run(suite, "--new")
    assert verdict(suite)["may_approve"]
    assert jevcal.check(suite).may_approve


def test_disputes_that_a_certificate_allowed_for_do_not_contradict_it(tmp_path):
    numbers = (601, 603, 605)
    cases = [*map(case, range(600)), *(case(n, labels={"q": ["fail", "pass"]}) for n in numbers)]
    with grading(bad_changes(numbers)) as server:
        server.run(suite := make_suite(tmp_path, cases, repeats=1))
    cli("calibrate", suite, "--write", "--resamples", 1)
    assert jevcal.check(suite).may_approve


def test_a_block_line_is_judged_at_a_checkpoint_of_its_own(tmp_path, server):
    suite = budget_suite(tmp_path, server, 400)
    jevcal.review(suite)
    states = {each.state_hash: each.state for each in Suite(suite).cases}
    first = (states[each] for each in sealed_list(Suite(suite)).states[:66])
    wrongly_blocked = [state for state in first if state.startswith("good")][:5]
    with grading(dict.fromkeys(wrongly_blocked, 0.03)) as harsh:
        harsh.run(suite, "--new")
    cases = read_jsonl(suite / "cases.jsonl")
    truth = ({"labels": {"q": "fail" if "bad" in each["state"] else "pass"}} for each in cases)
    write_jsonl(suite / "cases.jsonl", [each | own for each, own in zip(cases, truth, strict=True)])
    found = verdict(suite)
    assert (found["may_block"], found["blocked_good"]) == (True, 5)
    assert jevcal.check(suite).may_block
