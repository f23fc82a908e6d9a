"""The rule `budget` beside a plain implementation that counts every line at every checkpoint."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, hypergeom, mannwhitneyu

import jevcal
from jevcal.base.errors import InputError
from jevcal.base.result import plain
from jevcal.gate.audits import watch
from jevcal.stats.rank_test import chance_of_ranks_as_low
from support import cli, refusal


def slow_checkpoints(budget, rows, risk=0.05):
    chances, spent, found = np.eye(1, rows + 1)[0], 0, []
    for n in range(1, rows + 1):
        chances = chances * (1 - budget) + np.append(0, chances[:-1]) * budget
        if spent + chances[k := len(found)] <= risk * (1 - 0.3 / (k + 1)):
            found.append(n)
            spent += chances[k]
            chances[k] = 0
    return found


def slow_lines(steps, labels, eligible, budgets):
    bad, good = labels == "fail", labels == "pass"
    escapes, blocks = (slow_checkpoints(budget, len(steps)) for budget in budgets)
    gains = {
        line: int(((steps <= line) & bad).sum() - ((steps <= line) & good).sum())
        for line in range(101)
        if any(((steps <= line) & ~bad)[:n].sum() <= k for k, n in enumerate(blocks))
    }
    block = max(gains, key=gains.get) if gains and max(gains.values()) >= 3 else None
    floor = max(np.sort(steps[eligible])[eligible.sum() // 10], 0 if block is None else block + 1)

    def holds_at(line):
        errs = (steps >= line) & eligible & ~good
        return [(k, n) for k, n in enumerate(escapes) if errs[:n].sum() <= k]

    def escapes_are_within_budget(line):
        count = ((steps >= line) & eligible & bad).sum()
        spoken_for = (eligible & (bad | good)).sum() / eligible.mean()
        least = beta.ppf(0.005, count, spoken_for - count + 1) if count else 0
        return count <= budgets[0] * len(steps) and least <= budgets[0]

    lines = range(floor, steps[eligible].max() + 1)
    line = next((x for x in lines if holds_at(x) and escapes_are_within_budget(x)), None)
    tested = eligible & (bad | good)
    if line is None or chance_of_ranks_as_low(steps[tested], bad[tested]) > 0.01:
        return block, (None, None, None)
    bounds = []
    for k, n in holds_at(line):
        count, risk = (bad & eligible)[:n].sum(), 0.05 / ((k + 1) * (k + 2))
        miss = beta.ppf(1 - risk, k + 1, count - k) if count > k else None
        bounds.append((line, miss, beta.ppf(risk, count, n - count + 1) if count else 0))
    telling = [each for each in bounds if each[1] is not None]
    return block, min(telling, default=bounds[0])


def table(seed=0, rows=400, bad_share=0.05, gap=4, labelled=1):
    random = np.random.default_rng(seed)
    bad = random.random(rows) < bad_share
    steps = (100 / (1 + np.exp(np.where(bad, gap, -gap) + random.standard_t(3, rows)))).round()
    labels = np.where(random.random(rows) < labelled, np.where(bad, "fail", "pass"), "")
    columns = {"probability": steps / 100, "label": labels, "position": np.arange(rows)}
    return pl.DataFrame(columns).with_row_index("case_id")


def verdict(frame, **options):
    options = {"yes_means": "pass", "resamples": 1} | options
    return jevcal.calibrate(frame, rule="budget", **options).budget


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        (0.05, (66, 117, 170, 215)),
        (0.03, (111, 198, 283, 361)),
        (0.02, (166, 303, 430, 543)),
        (0.01, (334, 606, 865, 1093)),
    ],
)
def test_the_checkpoints_are_the_published_ones(budget, expected):
    found = cli("plan", "--rule", "budget", "--max-escapes", budget, "--json").json["budget"]
    assert (
        tuple(found["escape_checkpoints"]) == expected == tuple(slow_checkpoints(budget, 1100)[:4])
    )


@given(
    seed=st.integers(0, 10**6),
    bad_share=st.sampled_from([0.03, 0.1, 0.3]),
    gap=st.sampled_from([0, 1.5, 3]),
    labelled=st.sampled_from([0.9, 0.99, 1]),
    yes_means=st.sampled_from(["pass", "fail"]),
)
def test_the_core_agrees_with_the_slow_twin(seed, bad_share, gap, labelled, yes_means):
    frame = table(seed, bad_share=bad_share, gap=gap, labelled=labelled)
    eligible = np.random.default_rng(seed + 1).random(len(frame)) < 0.8
    steps = (frame["probability"].to_numpy() * 100).round().astype(int)
    block, (line, miss, least) = slow_lines(
        steps, frame["label"].to_numpy(), eligible, (0.03, 0.05)
    )
    grades = steps / 100 if yes_means == "pass" else (100 - steps) / 100
    frame = frame.with_columns(eligible=eligible, probability=grades).sample(
        fraction=1, shuffle=True, seed=0
    )
    found = verdict(frame, yes_means=yes_means, max_escapes=0.03)
    assert found.block_line == (None if block is None else block / 100)
    assert found.approve_line == (None if line is None else line / 100)
    assert (found.miss_bound, found.least_bad_share) == pytest.approx((miss, least))


def test_labelling_the_named_cases_of_an_unlabelled_table_earns_approval():
    frame = table(rows=800).drop("position")
    names = verdict(frame.with_columns(label=pl.lit(""))).next_cases
    asked = pl.col("case_id").cast(str).is_in(names)
    found = verdict(frame.with_columns(label=pl.when(asked).then("label")))
    assert (len(names), found.labelled, found.may_approve, found.next_cases) == (186, 186, True, ())


@pytest.mark.parametrize("count", [3, 600])
def test_the_rank_test_agrees_with_exact_ones(count):
    some, others = np.repeat([0, 1], [count // 3, count - count // 3]), np.arange(900) % 10 > 2
    low = count // 3 + 270
    tied = hypergeom.sf(count // 3 - 1, count + 900, low, count)
    found = chance_of_ranks_as_low(np.r_[some, others], np.arange(count + 900) < count)
    assert found == pytest.approx(tied, abs=0.015)
    some, others = np.array([0, 4, 11]), np.setdiff1d(np.arange(30), [0, 4, 11])
    untied = mannwhitneyu(some, others, alternative="less", method="exact").pvalue
    found = chance_of_ranks_as_low(np.r_[some, others], np.arange(30) < 3)
    assert found == pytest.approx(untied, abs=0.005)


@pytest.mark.parametrize("size", [96, 99])
def test_the_rank_test_keeps_its_level_where_one_rank_is_just_too_likely(size):
    # By chance, the one bad row is the lowest once in `size` lists, and only then can it pass.
    lists = map(np.random.default_rng(1).permutation, [size] * 100)
    passed = np.mean([chance_of_ranks_as_low(scores, scores == 0) <= 0.01 for scores in lists])
    assert passed / size <= 0.01


def clean_history(bad_at, bad_grade=0.02):
    is_bad = pl.col("position").is_in(bad_at)
    return table(bad_share=0).with_columns(
        label=pl.when(is_bad).then(pl.lit("fail")).otherwise("label"),
        probability=pl.when(is_bad).then(bad_grade).otherwise(pl.col("probability").clip(0.1)),
    )


def test_a_clean_history_qualifies_with_no_miss_bound():
    found = verdict(clean_history([398, 399]))
    assert (found.may_approve, found.miss_bound) == (True, None)
    assert verdict(clean_history([])).reasons[0].code == "no_better_than_chance"


def test_bad_rows_that_are_ineligible_or_recur_show_no_skill():
    frame, place = clean_history([397, 398, 399]), pl.col("position")
    assert verdict(frame).may_approve
    assert not verdict(frame.with_columns(eligible=place < 397)).may_approve
    assert not verdict(frame.with_columns(group=place.clip(0, 396))).may_approve


def test_a_question_has_no_verdict_rate_or_chart_of_its_own(tmp_path):
    result = jevcal.calibrate(table(), rule="budget", yes_means="pass", resamples=1)
    question = result.to_dict()["questions"]["grade"]
    assert (question["may_approve"], question["verdict"]) == (True, None)
    assert not any(word in str(question) for word in ("proven'", "bound", "'high'", "auc"))
    frame = result.to_frame()
    filled = {column.name for column in frame if not column.null_count()}
    lines = {"pass_line", "fail_line", "threshold", "positive_class"}
    assert filled == {"question", "cases", "may_block", "may_approve", "next_step", *lines}
    assert list(result.figures()) == ["trade_off"]
    result.write_thresholds(saved := tmp_path / "thresholds.toml")
    checked = jevcal.check(table(), thresholds=saved)
    assert (checked.passed, "bound" in str(checked.to_dict()["questions"])) == (True, False)


def test_a_files_order_changes_nothing():
    frame = table().drop("position")
    assert (
        verdict(frame).approve_line == verdict(frame.sort("probability")).approve_line is not None
    )


def test_deleting_the_bad_rows_of_a_numbered_list_earns_nothing():
    frame = table(gap=0, bad_share=0.1)
    kept = frame.filter((pl.col("label") == "pass") | (pl.col("probability") < 0.3))
    assert not verdict(kept).may_approve


def test_a_short_list_names_the_budget_that_it_allows(tmp_path):
    table(rows=100).write_csv(path := tmp_path / "t.csv")
    arguments = ("calibrate", path, "--yes-means", "pass", "--rule", "budget")
    assert "needs 166. Add more changes, or allow max_escapes = 0.033" in refusal(*arguments)
    assert cli(*arguments, "--max-escapes", 0.033, "--json").json["budget"]["rows"] == 100


def test_repeated_positions_are_refused():
    with pytest.raises(InputError, match="both have the position 0"):
        verdict(table().with_columns(pl.col("position") // 2))


def test_a_budget_needs_its_rule():
    with pytest.raises(InputError, match="budget"):
        jevcal.calibrate(table(), yes_means="pass", max_escapes=0.03)


def test_a_tables_saved_lines_are_checked_and_applied(tmp_path):
    table().with_columns(model=pl.lit("jev-1.14.0")).write_csv(path := tmp_path / "t.csv")
    said = cli("calibrate", path, "--yes-means", "pass", "--rule", "budget", "--out", tmp_path).out
    assert "Of 100 changes like these, at most 2 are approved though they fail a question" in said
    saved = tmp_path / "thresholds.toml"
    assert "schema = 4" in saved.read_text()
    assert jevcal.check(path, thresholds=saved, yes_means="pass").passed
    reply = {"model": "jev-1.14.0", "answers": {"grade": {"type": "noul", "noul": 0.99}}}
    assert jevcal.Gate.load(saved).decide(reply).approved
    table(gap=0).with_columns(model=pl.lit("jev-1.14.0")).write_csv(path)
    assert not jevcal.check(path, thresholds=saved, yes_means="pass").passed


def test_the_level_revokes_at_three_steps():
    assert watch([True, True, True], 0.02) == (75, True)
    assert watch([True, True, False, True], 0.02) == (74, False)
    assert watch([False, False, True], 0.02) == (25, False)


def test_a_later_run_never_stands_in_for_a_missing_first_one():
    whole = table().with_columns(run=1)
    is_missing = pl.col("position") < 200
    first = whole.with_columns(probability=pl.when(~is_missing).then("probability"))
    alone, with_second = verdict(first), verdict(pl.concat([first, whole.with_columns(run=2)]))
    assert plain(with_second) == plain(alone) != plain(verdict(whole))


def test_a_list_with_no_candidate_names_the_cause():
    without_grades = table().with_columns(probability=pl.lit(None, pl.Float64))
    assert verdict(without_grades).reasons[0].code == "missing_grades"
    assert verdict(table().with_columns(eligible=False)).reasons[0].code == "ineligible"


def test_a_tables_own_eligibility_and_blank_positions_are_pointed_out():
    place = pl.col("position")
    frame = table().with_columns(eligible=place != 3, position=pl.when(place != 399).then(place))
    notes = jevcal.calibrate(frame, rule="budget", yes_means="pass", resamples=1).notes
    said = " ".join(note.message for note in notes)
    assert ("rules out 1 case" in said, "not on the list: 399." in said) == (True, True)
