"""Two graders on the same cases."""

from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import jevcal
from support import (
    Server,
    answer,
    bad_changes,
    cli,
    codes,
    edit,
    frame_of,
    grading,
    messages,
    noisy_rows,
    refusal,
    rows_of,
    write_csv,
)

LINES = {"pass_line": 0.9, "fail_line": 0.5}
OPTIONS = "--yes-means", "pass", "--pass-line", 0.9, "--fail-line", 0.5


def compared(old, new, **options):
    return jevcal.compare(
        frame_of(old), frame_of(new), **{"yes_means": "pass", "resamples": 200} | LINES | options
    ).questions["q"]


def exit_code(tmp_path, old, new, *options):
    return cli(
        "compare",
        write_csv(tmp_path / "old.csv", old),
        write_csv(tmp_path / "new.csv", new),
        *OPTIONS,
        *options,
        code=None,
    ).code


def slipping(count, of=300, **columns):
    return rows_of([0.95] * count + [0.1] * (of - count), [0.95] * of, **columns)


def test_the_statistic_and_the_margins_bound_follow_their_formulas():
    old, new = (
        rows_of([0.95] * 2 + [0.1] * 298, [0.95]),
        rows_of([0.1] * 2 + [0.95] * 7 + [0.1] * 291, [0.95]),
    )
    change = compared(old, new).measures["false_pass_rate"]
    w, b = 7 / 300, 2 / 300
    upper, lower = (
        stats.beta.ppf(0.95, w * 299 + 1, 299 - w * 299),
        stats.beta.ppf(0.05, b * 299, 299 - b * 299 + 1),
    )
    assert (change.change, change.statistic, change.worse_by_at_most) == pytest.approx(
        (w - b, 5 / 3, w - b + np.hypot(upper - w, b - lower))
    )
    assert change.low < 0 < change.change < change.high


@pytest.mark.parametrize(
    ("slips", "cases", "verdict"),
    [(0, 300, "no_worse"), (0, 50, "cannot_tell"), (5, 300, "cannot_tell"), (6, 300, "worse")],
)
def test_each_verdict(tmp_path, slips, cases, verdict):
    old, new = slipping(0, cases), slipping(slips, cases)
    assert compared(old, new).verdict == verdict
    assert exit_code(tmp_path, old, new) == (verdict == "worse")
    assert exit_code(tmp_path, old, new, "--strict") == (verdict != "no_worse")


def test_more_questions_raise_the_bar():
    others = [row for n in range(11) for row in slipping(0, 5, question=f"other{n}")]
    assert compared(slipping(0) + others, slipping(6) + others).verdict == "cannot_tell"


def test_a_certain_but_tiny_change_is_reported_and_is_not_worse():
    old, new = slipping(0, 5000), slipping(20, 5000)
    found = compared(old, new)
    assert (found.verdict, "false_pass_rate_slightly_worse" in codes(found.reasons)) == (
        "no_worse",
        True,
    )
    assert compared(old, new, min_change={"false_pass_rate": 0.001}).verdict == "worse"


def test_doubled_logits_are_worse_at_the_lines_though_nothing_crosses_a_half():
    old, new = (noisy_rows(3000, lean=0.5, scale=scale, digits=6) for scale in (1, 2))
    assert compared(old, new).measures["false_pass_rate"].worse
    assert compared(old, new, pass_line=0.5).measures["agreement"].change == 0
    own = compared(old, new, new_pass_line=81 / 82, new_fail_line=0.5)
    assert own.measures["false_pass_rate"].change == 0


def test_advice_is_to_move_the_lines_or_to_reword():
    old = noisy_rows(2000)
    shifted = [row | {"probability": round(row["probability"] ** 0.2, 3)} for row in old]
    moved = compared(old, shifted)
    tuned = jevcal.calibrate(frame_of(shifted), yes_means="pass").questions["q"]
    assert (codes(moved.advice), moved.suggested_lines) == (["move_lines"], tuned.lines)
    assert "reword" in codes(compared(old, noisy_rows(2000, lean=0.5)).advice)


def test_rising_variance_points_at_the_state():
    found = compared(
        *(rows_of([[0.2 - gap, 0.2 + gap]] * 50, [[0.95, 0.95]] * 50) for gap in (0.01, 0.1))
    )
    assert (
        found.verdict,
        "repeats vary more" in messages(found.advice[-1:]),
        found.variance_ratio,
    ) == (
        "worse",
        True,
        pytest.approx(100),
    )


def test_changed_verdicts_are_set_against_repeat_noise():
    found = compared(
        rows_of([], [[0.91, 0.89], [0.95, 0.95]]), rows_of([], [[0.91, 0.89], [0.1, 0.1]])
    )
    assert (found.changed_cases, found.changed_by_noise) == (("pass1",), 1)


@pytest.mark.parametrize("runs", [(3, 10), (10, 3)])
def test_three_runs_against_ten_is_not_worse(runs):
    rows = noisy_rows(4000, runs=13)
    old, new = [r for r in rows if r["run"] < runs[0]], [r for r in rows if r["run"] >= runs[0]]
    assert (
        compared(old, new, min_change={"escalation_rate": 0, "variance": 0}).verdict == "no_worse"
    )


@pytest.mark.parametrize(
    "lose", [lambda rows: rows[1:], lambda rows: [rows[0] | {"probability": None}, *rows[1:]]]
)
def test_a_case_missing_from_new_is_named_and_fails_the_gate(tmp_path, lose):
    found = compared(slipping(0), lose(slipping(0)))
    assert (found.missing_cases, found.verdict) == (("fail0",), "cannot_tell")
    assert exit_code(tmp_path, slipping(0), lose(slipping(0))) == 1


def test_a_question_missing_from_new_fails_the_gate(tmp_path):
    assert exit_code(tmp_path, slipping(0) + slipping(0, 3, question="r"), slipping(0)) == 1


def test_labels_may_be_on_one_side_but_must_not_conflict():
    unlabelled = [row | {"label": None} for row in slipping(30)]
    assert compared(slipping(0), unlabelled).verdict == "worse"
    with pytest.raises(jevcal.InputError, match="label 'fail0' differently"):
        compared(slipping(0), [slipping(0)[0] | {"label": "pass"}])


def test_a_group_counts_once():
    old, new = (
        [row | {"group": "one" if n < 30 else None} for n, row in enumerate(slipping(count))]
        for count in (0, 30)
    )
    assert compared(old, new).verdict == compared(slipping(0), new).verdict == "cannot_tell"


def test_the_band_slice_can_make_it_worse():
    old, new = (
        slipping(0) + slipping(count, 40, prefix="band", origin="band") for count in (0, 20)
    )
    found = compared(old, new)
    assert (found.verdict, found.band.verdict, found.measures["false_pass_rate"].change) == (
        "worse",
        "worse",
        0,
    )


def test_one_suite_compares_its_last_two_runs_at_its_saved_lines(proven, tmp_path):
    assert "run --new" in refusal("compare", proven, proven)
    with Server(lambda request, _: answer(request, 0.97)) as server:
        server.run(proven, "--model", "simulated-2.0.0")
    result = cli("compare", proven, proven, "--out", tmp_path / "out", "--json", code=1).json
    assert (result["old"]["model"], result["new"]["model"]) == (
        "simulated-1.0.0",
        "simulated-2.0.0",
    )
    assert result["lines_from"].endswith("thresholds.toml")
    assert "known_bad_not_failed" in codes(result["questions"]["q"]["advice"])
    assert ElementTree.parse(tmp_path / "out/junit.xml").getroot().get("failures") == "1"
    assert "| Bad cases that pass | 0% | 100% |" in (tmp_path / "out/summary.md").read_text()


def passing_everything(request, _):
    return answer(request, 0.97)


def test_an_unfinished_new_run_fails_and_a_pilot_is_no_baseline(proven, server):
    server.run(proven, "--new")
    server.run(proven, "--new", "--limit", 4)
    assert "NEW lacks" in cli("compare", proven, proven, code=1).out
    with Server(passing_everything) as broken:
        broken.run(proven, "--new")
    assert jevcal.compare(proven, proven).questions["q"].cases == 260


def test_a_bad_version_run_twice_is_still_held_to_the_calibrated_one(proven):
    with Server(passing_everything) as broken:
        for _ in range(2):
            broken.run(proven, "--new", "--model", "simulated-2.0.0")
    assert jevcal.compare(proven, proven).verdict == "worse"
    assert "but OLD is" in messages(jevcal.compare(proven, proven, old_run="previous").notes)


def test_a_blocking_question_may_not_lose_a_known_bad_case(proven):
    with Server(
        lambda request, _: answer(request, 0.03 if "bad change" in request["state"] else 0.97)
    ) as server:
        server.run(proven, "--new")
    assert "lets a known-bad case through" in cli("compare", proven, proven, code=1).out


def test_old_grades_mean_what_they_did_when_they_were_asked(proven, server):
    edit(proven / "jevcal.toml", 'safe?"\nyes_means = "pass"', 'unsafe?"\nyes_means = "fail"')
    cli("labels", proven, "--keep", "q")
    server.run(proven, "--new")
    assert "yes means the opposite" in refusal("compare", proven, proven)
    found = jevcal.compare(proven, proven, new_pass_line=0.1, new_fail_line=0.5).questions["q"]
    assert (found.measures["false_pass_rate"].old, found.verdict) == (0, "worse")


def test_new_cannot_hide_errors_by_losing_probabilities_or_by_its_origins():
    def choices(**more):
        return [
            row | {"probability": None, "answer": {"type": "choice", "choice": "pass", **more}}
            for row in slipping(0, 5)
        ]

    assert (
        len(compared(choices(probabilities={"pass": 0.9, "fail": 0.1}), choices()).missing_cases)
        == 10
    )
    hidden = [
        row | {"origin": "known_bad" if n < 30 else None} for n, row in enumerate(slipping(30))
    ]
    assert compared(slipping(0), hidden).verdict == "worse"


def test_refusals_and_edited_states_are_named_as_such():
    refused = [
        row | {"probability": None, "error": "too_long"} if n < 60 else row
        for n, row in enumerate(slipping(0))
    ]
    assert codes(compared(slipping(0), refused).advice) == ["refused"]
    old, new = (frame_of(slipping(0, 3, state=state)) for state in "ab")
    assert "states_differ" in codes(jevcal.compare(old, new, yes_means="pass").notes)


def test_a_regression_is_still_worse_after_another_run(proven):
    with grading(bad_changes(range(1, 99, 2))) as server:
        for _ in range(2):
            server.run(proven, "--new")
            assert cli("compare", proven, proven, "--json", code=1).json["verdict"] == "worse"
