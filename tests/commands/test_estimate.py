"""`estimate`, from tables and suites. The grades are simulated, but for the recorded sets."""

import csv

import numpy as np
import polars as pl
import pytest

import jevcal
from support import BUDGET, cli, make_suite, messages, noul, shared, words

PASS = ("--yes-means", "pass")


def graded(count=2000, rate=0.1, seed=0, lean=3.0):
    """A harsh grader, which fails many more cases than are bad. `truth` is each case's label."""
    random = np.random.default_rng(seed)
    bad = random.random(count) < rate
    grades = 1 / (1 + np.exp(-random.normal(0.8 - lean * bad, 1)))
    ids = [f"s{seed}-{at}" for at in range(count)]
    truth = np.where(bad, "fail", "pass")
    return pl.DataFrame({"case_id": ids, "probability": grades.round(2), "truth": truth})


def labelled(table, chosen):
    chosen = pl.int_range(pl.len()) < chosen if isinstance(chosen, int) else chosen
    return table.with_columns(label=pl.when(chosen).then("truth")).drop("truth")


def saved(table, path):
    table.write_csv(path)
    return path


def only(table, **options):
    (found,) = jevcal.estimate(table, **{"yes_means": "pass"} | options).questions.values()
    return found


def holds(found, truth):
    return found.fail_rate.low <= truth <= found.fail_rate.high


def fill_in(sheet, table):
    truth = dict(table.select("case_id", "truth").rows())
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    pl.DataFrame([row | {"label": truth[row["case_id"]]} for row in rows]).write_csv(sheet)
    return rows


def test_labels_correct_a_harsh_grader_whose_grades_narrow_their_interval():
    table = labelled(graded(rate=0.3, lean=4), 300)
    found = only(table)
    assert holds(found, 0.3)
    assert found.grader_alone == (table["probability"] < 0.5).mean() > found.fail_rate.high
    assert found.labels_alone.value == (table["label"] == "fail").sum() / 300
    widths = [each.high - each.low for each in (found.labels_alone, found.fail_rate)]
    assert 300 + found.labels_saved == round(300 * (widths[0] / widths[1]) ** 2) > 600
    turned = only(table.with_columns(probability=1 - pl.col("probability")), yes_means="fail")
    assert holds(turned, 0.3)
    assert turned.grader_alone == pytest.approx(found.grader_alone, abs=0.01)


def test_a_coin_is_said_to_be_worth_nothing(tmp_path):
    path = saved(labelled(graded(lean=0), 300), tmp_path / "grades.csv")
    assert "The grades were worth nothing" in cli("estimate", path, *PASS).out
    found = cli("estimate", path, *PASS, "--json").json["questions"]["grade"]
    assert (found["labels_saved"], list(found["fail_rate"])) == (0, ["value", "low", "high"])


def test_cases_with_no_grade_are_counted_by_their_own_labels():
    table = graded(rate=0.3)
    lost = (pl.col("truth") == "fail") & (pl.int_range(pl.len()) % 2 == 0)
    found = only(labelled(table.with_columns(pl.when(~lost).then("probability")), 400))
    assert (found.cases, holds(found, 0.3)) == (2000, True)


def test_known_bad_and_band_cases_are_no_part_of_the_rate():
    table = labelled(graded(), 200).with_columns(origin=pl.lit("sampled"))
    extra = pl.DataFrame({"case_id": ["k", "b"], "probability": 0.5, "label": "fail"})
    both = pl.concat([table, extra.with_columns(origin=pl.Series(["known_bad", "band"]))])
    assert only(both) == only(table)


def systems(*labels):
    parts = (
        labelled(graded(rate=rate, seed=seed, lean=lean), count).with_columns(system=pl.lit(name))
        for seed, (name, rate, lean, count) in enumerate(
            zip("ab", (0.1, 0.5), (3, 0), labels, strict=True)
        )
    )
    return pl.concat(parts)


def test_each_slice_has_its_own_labels_and_weighs_by_its_cases():
    table = systems(900, 100)
    found = only(table, by="system")
    for name, part in found.slices.items():
        assert part.fail_rate == only(table.filter(system=name)).fail_rate
    a, b = (part.fail_rate.value for part in found.slices.values())
    assert found.fail_rate.value == pytest.approx((a + b) / 2)
    assert found.labels_alone.value is None
    (gap,) = found.differences
    assert (gap.first, gap.second, gap.value) == ("b", "a", b - a)
    assert 0 < gap.low < 0.4 < gap.high


def test_a_slice_with_no_labels_has_no_rate_and_nor_has_the_whole():
    found = only(systems(300, 0), by="system")
    assert (found.slices["b"].fail_rate.value, found.fail_rate.value) == (None, None)
    assert (found.reason, found.differences) == ("There are no labels for b.", ())


@pytest.mark.parametrize("groups", [2000, 100])
@pytest.mark.parametrize(("low", "high"), [(0, 0.3), (0.4, 0.6), (0.9, 1)])
def test_labels_that_were_picked_by_grade_are_refused(low, high, groups, tmp_path):
    table = graded().sort("probability").with_columns(group=pl.int_range(2000) * groups // 2000)
    path = saved(labelled(table, pl.col("probability").is_between(low, high)), tmp_path / "g.csv")
    assert "--export sheet.csv" in cli("estimate", path, *PASS, code=2).err


def with_another_judge(table):
    noise = np.random.default_rng(1).normal(0, 0.2, len(table))
    return table.with_columns(other=(0.8 - 0.6 * (pl.col("truth") == "fail") + noise).clip(0, 1))


@pytest.mark.parametrize("shape", ["column", "verdicts", "grader", "useless grade"])
def test_labels_that_another_judge_picked_are_refused(shape, tmp_path):
    table = with_another_judge(graded(rate=0.6, lean=0 if shape == "useless grade" else 0.5))
    table, options = labelled(table, pl.col("other").rank("ordinal") <= 200), ()
    if shape == "verdicts":
        table = table.with_columns(other=pl.col("other") > 0.5)
    elif shape == "grader":
        options = "--grader", "probability", "--grader", "other", "--model", "probability"
    elif shape == "useless grade":
        table = table.rename({"other": "other_judge"})
    path = saved(table, tmp_path / "g.csv")
    assert "'other" in cli("estimate", path, *PASS, *options, code=2).err.replace('"', "'")


def test_a_fair_sample_may_follow_columns_that_tell_nothing_of_a_case():
    table = labelled(with_another_judge(graded()), 200).with_row_index("row")
    is_labelled = pl.col("label").is_not_null()
    table = table.with_columns(reviewed=is_labelled, human_score=pl.when(is_labelled).then("other"))
    assert holds(only(table), 0.1)


def test_many_small_slices_do_not_hide_picked_labels():
    table = graded().with_columns(day=pl.int_range(2000) % 50)
    picked = labelled(table, pl.col("probability").rank("ordinal") <= 40)
    with pytest.raises(jevcal.InputError, match="seem to have been picked"):
        only(picked, by="day")


def test_a_random_sheet_replaces_picked_labels(tmp_path):
    table, sheet = graded(), tmp_path / "sheet.csv"
    path = saved(labelled(table, pl.col("probability") < 0.2), tmp_path / "grades.csv")
    assert "picked" in cli("estimate", path, *PASS, "--export", sheet, "--limit", 400).out
    fill_in(sheet, table)
    result = jevcal.estimate(path, yes_means="pass", labels=sheet)
    assert (result.questions["grade"].labelled, holds(result.questions["grade"], 0.1)) == (
        400,
        True,
    )
    assert "only those of --labels count" in messages(result.notes)


def test_sheets_add_up_show_no_grade_and_overwrite_nothing(tmp_path):
    table = graded()
    path = saved(labelled(table, 50), tmp_path / "grades.csv")
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    cli("estimate", path, *PASS, "--export", first, "--limit", 60)
    assert list(fill_in(first, table)[0]) == ["case_id", "question", "label", "reason"]
    before = first.read_bytes(), path.read_bytes()
    for target in (first, path):
        assert "left alone" in cli("estimate", path, *PASS, "--export", target, code=2).err
    assert (first.read_bytes(), path.read_bytes()) == before
    cli("estimate", path, *PASS, "--labels", first, "--export", second, "--limit", 40)
    assert [bool(row["label"]) for row in fill_in(second, table)] == [False] * 40 + [True] * 60
    result = jevcal.estimate(path, yes_means="pass", labels=second)
    assert (result.questions["grade"].labelled, result.notes) == (150, ())


def test_a_sheet_shows_each_state_as_text(tmp_path):
    table = graded(3).drop("truth").with_columns(state=pl.Series(["=1+1", "a\x1b[0m", "b"]))
    only(table, export=tmp_path / "sheet.csv")
    assert set(pl.read_csv(tmp_path / "sheet.csv")["text"]) == {"'=1+1", "a\\x1b[0m", "b"}


def test_with_no_labels_it_says_how_many_to_draw(tmp_path):
    path = saved(graded().drop("truth"), tmp_path / "grades.csv")
    said = cli("estimate", path, *PASS, "--width", 0.1).out
    # Clopper-Pearson's interval at a half is first 10 points wide at 402 cases.
    assert "the true rate is unknown" in said
    assert "--export sheet.csv --limit 402" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 5}, "not a percentage"),
        ({"limit": 5}, "with --export"),
        ({"export": "sheet.xlsx"}, "ends in .csv"),
        ({"by": "case_id"}, "over the limit of 100"),
        ({"by": "tags"}, "no case has a value"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(jevcal.InputError, match=message):
        only(labelled(graded(200), 50), **options)


def test_a_table_labelled_by_eligibility_gives_the_rate_of_eligible_cases(tmp_path):
    table = systems(300, 0).with_columns(eligible=pl.col("system") == "a")
    (config := tmp_path / "jevcal.toml").write_text(BUDGET + noul("grade"))
    result = jevcal.estimate(table, yes_means="pass", config=config)
    assert result.questions["grade"] == only(table.filter("eligible"))
    assert "eligible changes only" in messages(result.notes)


def test_a_sealed_suite_uses_only_the_labels_given_in_the_lists_order(approving):
    before = {path: path.read_bytes() for path in approving.rglob("*.jsonl")}
    result = jevcal.estimate(approving)
    found = result.questions["q"]
    # Rounds also label the lowest grades, which here are all the bad changes.
    assert jevcal.labels(approving).questions["q"].current > found.labelled > 0
    assert found.labels_alone.value == pytest.approx(0.1, abs=0.05)
    assert (found.cases, holds(found, 0.1)) == (171, True)
    assert "eligible changes only" in messages(result.notes)
    assert before == {path: path.read_bytes() for path in approving.rglob("*.jsonl")}
    assert "jevcal review" in cli("estimate", approving, "--export", "a.csv", code=2).err


def test_a_suite_labelled_once_in_each_group_counts_groups(tmp_path, server):
    cases = [
        {"id": f"c{at}", "state": f"{'bad' if at < 5 else 'good'} {words(at)}",
         "group": f"g{min(at, 19)}",
         "labels": {"q": "fail" if at < 5 else "pass"} if at < 20 else {}}
        for at in range(60)
    ]  # fmt: skip
    server.run(suite := make_suite(tmp_path / "suite", cases, repeats=1))
    found = jevcal.estimate(suite).questions["q"]
    assert (found.cases, found.fail_rate.value, found.grader_alone) == (20, 0.25, 0.25)


def test_the_report_has_a_forest_plot_and_keeps_names_as_text(tmp_path):
    table = systems(200, 200).with_columns(pl.col("system").replace("a", "<b>a"))
    result = jevcal.estimate(table, yes_means="pass", by="system")
    forest, rows = result.figures()["forest"].data[0], result.to_frame()
    assert list(forest.x) == rows["fail_rate"].to_list()
    assert np.add(forest.x, forest.error_x.array) == pytest.approx(
        rows["fail_rate_high"].to_numpy()
    )
    path = saved(table, tmp_path / "grades.csv")
    for _ in range(2):
        cli("estimate", path, *PASS, "--by", "system", "--out", tmp_path)
    for page in ((tmp_path / "report.html").read_text("utf-8"), result._repr_html_()):
        assert ("&lt;b&gt;a" in page, "<b>a" in page) == (True, False)


@pytest.mark.parametrize(("labels", "points"), [(90, True), (110, False)])
def test_calibrate_points_to_it_when_most_cases_have_no_label(labels, points, tmp_path):
    path = saved(labelled(graded(200), labels), tmp_path / "grades.csv")
    assert ("jevcal estimate" in cli("calibrate", path, *PASS, "--resamples", 20).out) == points


def test_recorded_ratings_are_read_as_they_are():
    columns = {"case_id": "prompt_id", "probability": "judge_score", "label": "oracle_label"}
    path = shared("cje-arena/base_responses.jsonl")
    found = only(path, columns=columns, label_scale="0:1", pass_if=">0.5")
    assert (found.cases, found.labelled, found.bad) == (1000, 480, 76)
    assert holds(found, 76 / 480)
