"""The summary's values against scikit-learn's, and the coverage of its intervals."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from sklearn import metrics

import jevcal
from jevcal.stats.arrays import Resampling
from jevcal.stats.sample import Sample
from jevcal.stats.summary import summarise
from support import cli, frame_of, noisy_rows, read_jsonl, rows_of, shared, write_csv


def by_scikit_learn(runs, yes_means, threshold=0.5):
    """`runs` has each run's `probability`, and whether its case's true answer `is_yes`."""
    grades, is_yes = runs["probability"].to_numpy(), runs["is_yes"].to_numpy()
    bad, failed = ((each != (yes_means == "pass")) for each in (is_yes, grades >= threshold))
    bins = np.minimum((grades * 10 + 1e-9).astype(int), 9)
    (_, false_fails), (false_passes, _) = metrics.confusion_matrix(
        bad, failed, normalize="true", labels=[False, True]
    )
    has_both = 0 < bad.sum() < len(bad)
    return {
        "auc": metrics.roc_auc_score(is_yes, grades) if has_both else None,
        "brier": metrics.mean_squared_error(is_yes, grades),
        "calibration_error": np.abs(np.bincount(bins, grades - is_yes)).sum() / len(grades),
        "agreement": metrics.accuracy_score(bad, failed),
        "kappa": metrics.cohen_kappa_score(bad, failed) if len({*bad, *failed}) > 1 else None,
        "false_pass_rate": false_passes if bad.any() else None,
        "false_fail_rate": None if bad.all() else false_fails,
        "precision": metrics.precision_score(bad, failed) if failed.any() else None,
        "recall": metrics.recall_score(bad, failed) if bad.any() else None,
    }


def assert_matches(summary, runs, yes_means, threshold=0.5):
    values = {name: each.value for name, each in vars(summary).items()}
    assert values == pytest.approx(by_scikit_learn(runs, yes_means, threshold), abs=1e-9)
    for each in vars(summary).values():
        assert each.value is None or each.low - 1e-12 <= each.value <= each.high + 1e-12


@pytest.mark.parametrize("yes_means", ["pass", "fail"])
@pytest.mark.parametrize("threshold", [None, 0.73])
def test_the_summary_and_each_slice_count_every_labelled_run(yes_means, threshold):
    rows = noisy_rows(120, lean=1, area="py")
    rows += noisy_rows(80, seed=1, lean=0.5, runs=2, prefix="t", split="tuning", area="sql")
    apart = rows_of([0.99], prefix="band", origin="band", area="py")
    result = jevcal.calibrate(
        frame_of(rows + apart), yes_means=yes_means, threshold=threshold, by="area", resamples=200
    )
    runs = frame_of(rows).with_columns(is_yes=pl.col("label") == yes_means)
    found, at = result.questions["q"], threshold or 0.5
    assert_matches(found.summary, runs, yes_means, at)
    for area in ("py", "sql"):
        assert_matches(found.slices[area].summary, runs.filter(area=area), yes_means, at)
    frame = result.to_frame()
    assert frame.select("slice", "cases", "positive_class").rows() == [
        (None, 200, "fail"),
        ("py", 120, "fail"),
        ("sql", 80, "fail"),
    ]
    summaries = [found.summary, *(each.summary for each in found.slices.values())]
    for name in vars(found.summary):
        assert frame[f"{name}_high"].to_list() == [getattr(s, name).high for s in summaries]


def test_the_threshold_is_on_the_scores_own_scale(tmp_path):
    table = write_csv(tmp_path / "g.csv", rows_of([1, 2], [3, 4]))
    options = "calibrate", table, "--yes-means", "pass", "--scale", "0:4", "--json"
    for given, agreement in (((), 0.75), (("--threshold", 3), 1)):
        summary = cli(*options, *given).json["questions"]["q"]["summary"]
        assert summary["agreement"]["value"] == agreement


def test_a_flawless_few_cases_leave_room_for_doubt():
    found = jevcal.calibrate(frame_of(rows_of([0.0] * 10, [1.0] * 10)), yes_means="pass")
    summary = found.questions["q"].summary
    assert max(summary.auc.low, summary.kappa.low, summary.agreement.low) < 0.9
    assert min(summary.brier.high, summary.calibration_error.high) > 0.1


@pytest.mark.parametrize(("size", "shift"), [(1, 0), (4, 0), (1, 1)])
def test_the_intervals_of_auc_kappa_and_calibration_error_cover(size, shift):
    """Logits are normal, and with no `shift` the grades are the true chances."""

    def drawn(random, groups, size):
        labels = np.repeat(random.random(groups) < 0.5, size)
        noise = np.repeat(random.normal(0, 1, groups), size) + random.normal(0, 1, len(labels))
        grades = 1 / (1 + np.exp(-(np.where(labels, 1, -1) + noise + shift)))
        members = np.repeat(np.arange(groups, dtype=np.uint32), size)
        return Sample.of_grades(grades[:, None], labels.astype(np.uint8), members)

    random = np.random.default_rng(0)
    whole = summarise(drawn(random, 400_000, 1), "pass", 0.5, Resampling(1))
    truths = {
        "auc": norm.cdf(1),
        "kappa": norm.cdf((1 + shift) / 2**0.5) - norm.cdf((shift - 1) / 2**0.5),
        "calibration_error": whole.calibration_error.value if shift else 0,
    }
    found = [
        summarise(drawn(random, 200, size), "pass", 0.5, Resampling(300, seed=seed))
        for seed in range(300)
    ]
    for name, truth in truths.items():
        intervals = [getattr(each, name) for each in found]
        # 95%, less two standard errors of this simulation.
        assert np.mean([each.low <= truth <= each.high for each in intervals]) >= 0.925, name


@pytest.mark.parametrize(
    ("name", "yes_means"),
    [
        ("snifftest", "fail"),
        ("jev-lint", "fail"),
        ("jevassert-triage", "fail"),
        ("llm-rubric", "pass"),
        ("icescore-humaneval", "pass"),
    ],
)
def test_recorded_tables_match_scikit_learn(name, yes_means):
    path = shared(f"{name}/grades.csv")
    table = pl.read_csv(path, schema_overrides={"label": pl.String, "probability": pl.Float64})
    table = table.drop_nulls(["label", "probability"])
    table = table.with_columns(is_yes=pl.col("label").is_in(["1", yes_means]))
    for (model,), own in table.group_by("model"):
        found = jevcal.calibrate(path, yes_means=yes_means, model=model, resamples=50).questions
        for (question,), runs in own.group_by("question"):
            assert_matches(found[question].summary, runs, yes_means)


@pytest.mark.parametrize(
    ("name", "model", "question", "passing"),
    [
        ("claim-support", "jev-latest", "verdict", "supported"),
        ("claim-support", "jev-1.13.0", "verdict", "supported"),
        ("jevassert-triage", "jev-1.13.0", "queue", "billing"),
    ],
)
def test_recorded_choices_match_scikit_learn(name, model, question, passing):
    path = shared(f"{name}/answers.jsonl")
    runs = [
        {"probability": row["answer"]["probabilities"][passing], "is_yes": row["label"] == passing}
        for row in read_jsonl(path)
        if (row["model"], row["question"]) == (model, question) and row.get("label")
    ]
    found = jevcal.calibrate(
        path, model=model, question=question, passing={question: [passing]}, resamples=50
    )
    assert_matches(found.questions[question].summary, frame_of(runs), "pass")


def test_recorded_ratings_match_scikit_learn():
    path = shared("cje-arena/base_responses.jsonl")
    runs = [
        {"probability": row["judge_score"], "is_yes": row["oracle_label"] > 0.5}
        for row in read_jsonl(path)
        if row.get("oracle_label") is not None
    ]
    columns = {"case_id": "prompt_id", "probability": "judge_score", "label": "oracle_label"}
    found = jevcal.calibrate(
        path, columns=columns, yes_means="pass", label_scale="0:1", pass_if=">0.5", resamples=50
    )
    assert_matches(found.questions["grade"].summary, frame_of(runs), "pass")


@pytest.mark.parametrize("tool", ["inspect", "mlflow"])
def test_recorded_exports_match_scikit_learn(tool):
    path = shared(f"peer-exports/expected-{tool}.csv")
    runs = pl.read_csv(path).drop_nulls(["label", "probability"])
    found = jevcal.calibrate(path, yes_means="pass", resamples=50).questions
    for (question,), own in runs.with_columns(is_yes=pl.col("label") == "pass").group_by(
        "question"
    ):
        assert_matches(found[question].summary, own, "pass")
