"""Computes the numbers behind a report's charts and sliders, and orders its cases."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jevcal.analysis.ranking import Entrant
from jevcal.base.result import plain
from jevcal.calibration.evidence import evidence_flags
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.stats.arrays import GRID, NO, YES, Flags, Floats, Resampling, ratio
from jevcal.stats.checkpoints import TOP_STEP
from jevcal.stats.curve import Curve, curve_of, error_curve
from jevcal.stats.lines import ByAnswer, ByVerdict, Lines, YesMeans
from jevcal.stats.rates import Ratio, without_resampling
from jevcal.stats.sample import Sample
from jevcal.stats.summary import totals_by_bin
from jevcal.stats.sweep import roc_points

MOST_POINTS = 600
_PARTS = ("tuning", "validation", "band", "known-bad")
_BIN_EDGES = GRID[::2]
_GRADES_SHOWN = 20


def _rounded(values: Any) -> Any:
    return plain(np.round(values, 4))


def _bins(grades: Floats) -> list[int]:
    given = grades[~np.isnan(grades)]
    places = np.searchsorted(_BIN_EDGES[1:-1], given, side="right")
    return list(np.bincount(places, minlength=len(_BIN_EDGES) - 1).tolist())


def _evenly_spaced_rows(count: int) -> Any:
    return np.linspace(0, count - 1, min(count, MOST_POINTS)).astype(np.intp)


def _spread(sample: Sample, bad: Flags) -> dict[str, Any]:
    graded = np.flatnonzero(sample.run_counts)
    by_mean = graded[np.argsort(sample.spread.mean[graded], kind="stable")]
    rows = by_mean[_evenly_spaced_rows(len(graded))]
    names = ("mean", "minimum", "maximum")
    ends = {name: _rounded(getattr(sample.spread, name)[rows]) for name in names}
    return {"ids": sample.ids[rows].tolist(), "bad": bad[rows].tolist(), "of": len(graded), **ends}


def curve_charts(curve: Curve) -> dict[str, Any]:
    """Gives the numbers of the charts that a sweep has too."""
    names = ("agreement", "false_pass_rate", "false_fail_rate")
    ends = ("value", "low", "high")
    return {
        "lines": curve.cutoffs.tolist(),
        "rates": {n: {e: plain(getattr(getattr(curve, n), e)) for e in ends} for n in names},
        "roc": roc_points(curve.false_fail_rate.value, curve.recall),
    }


def line_charts(sample: Sample, lines: Lines, plan: Resampling) -> dict[str, Any]:
    """Gives the numbers of the charts and sliders that show other lines than these."""
    candidates = np.union1d(GRID, [line for line in (lines.yes, lines.no) if line is not None])
    curve = curve_of(sample, lines.yes_means, plan, candidates)
    bad = sample.is_bad(lines.yes_means)
    false_yes, false_no = (
        error_curve(sample, candidates, label).count.tolist() for label in (NO, YES)
    )
    cases = int(((sample.run_counts > 0) | sample.refused).sum())
    escalated = np.rint(np.nan_to_num(curve.escalation_rate) * cases).astype(int)
    # If both lines are on the same grade, that grade counts as yes.
    errors = ByVerdict(curve.false_pass_rate, curve.false_fail_rate)
    on_one_line = errors.by_answer(lines.yes_means).no.count
    return {
        **curve_charts(curve),
        "false_yes": false_yes,
        "false_no": false_no,
        "false_no_on_one_line": on_one_line.tolist(),
        "escalated": [row[: at + 1] for at, row in enumerate(escalated.tolist())],
        "cases": cases,
        "fail_runs": curve.false_pass_rate.of,
        "pass_runs": curve.false_fail_rate.of,
        "bins": {"fail": _bins(sample.grades[bad]), "pass": _bins(sample.grades[~bad])},
        "spread": _spread(sample, bad),
    }


def roc_curve(sample: Sample, yes_means: YesMeans) -> dict[str, Any]:
    """Gives the shares of good runs (`x`) and of bad runs (`y`) that each cutoff fails."""
    histogram = sample.histogram
    runs = ByAnswer(yes=histogram.yes, no=histogram.no).by_verdict(yes_means)
    # The curve starts at the grade that is surest of a fault.
    order = ByAnswer(yes=1, no=-1).by_verdict(yes_means).passed
    good, bad = (np.append(0, ratio(part[::order].cumsum(), part.sum())) for part in runs)
    shown = _evenly_spaced_rows(len(good))
    return {"x": _rounded(good[shown]), "y": _rounded(bad[shown])}


def reliability_bins(sample: Sample, confidence: float) -> list[dict[str, Any]]:
    """Gives each bin that has grades, with the interval of its share of yes labels."""
    sample = sample.condensed
    runs, yes = (totals_by_bin(sample, each) for each in (1, (sample.labels == YES)[:, None]))
    found = []
    for at, each in enumerate(sample.histogram.reliability()):
        if each.count:
            rate = without_resampling(Ratio(yes[at], runs[at], copies=sample.copies), confidence)
            found.append({"mean_grade": each.mean_grade, **plain(rate)})
    return found


def distribution_charts(sample: Sample) -> dict[str, Any]:
    none_bad = np.zeros(len(sample), np.bool_)
    return {"bins": {"all": _bins(sample.grades)}, "spread": _spread(sample, none_bad)}


def ranking_curves(entrants: Mapping[str, Entrant]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {"roc": {}, "reliability": {}}
    for name, entrant in entrants.items():
        histogram = entrant.sample.histogram
        found["roc"][name] = roc_curve(entrant.sample, entrant.lines.yes_means)
        bins = [each for each in histogram.reliability() if each.count]
        found["reliability"][name] = {
            "x": [each.mean_grade for each in bins],
            "y": [each.yes_rate for each in bins],
        }
    return found


def listed_cases(
    dataset: Dataset,
    data: QuestionData,
    kinds: Mapping[str, Flags],
    shown: Flags,
    new: Sample | None = None,
) -> Iterator[dict[str, Any]]:
    """Yields the `shown` cases in the order of `kinds`, and those of no kind last."""
    sample = data.sample
    question = data.question
    rank = np.select(list(kinds.values()), range(len(kinds)), len(kinds))
    labels = dataset.labels.counted(question.id)
    reasons = dict(labels.filter(labels["reason"] != "").select("case", "reason").iter_rows())
    bad = sample.is_bad(question.polarity)

    def grades(of: Sample, row: int) -> list[float]:
        return list(of.grades[row, : min(of.run_counts[row], _GRADES_SHOWN)].tolist())

    labelled, is_evidence, all_tags = sample.labelled, evidence_flags(data), dataset.cases["tags"]
    shown = shown & ~dataset.hidden[data.rows]
    for row in np.flatnonzero(shown)[np.argsort(rank[shown], kind="stable")].tolist():
        tags = all_tags[int(data.rows[row])]
        case = {
            "id": sample.ids[row],
            "side": _PARTS[data.parts[row]],
            "evidence": bool(is_evidence[row]),
            "label": ("fail" if bad[row] else "pass") if labelled[row] else None,
            "reason": reasons.get(data.rows[row]),
            "tags": None if tags is None else list(tags),
            "grades": grades(sample, row),
            "range": plain([sample.spread.minimum[row], sample.spread.maximum[row]]),
            "new": None if new is None else grades(new, row),
            "kinds": [kind for kind, flags in kinds.items() if flags[row]],
        }
        yield {key: value for key, value in case.items() if value}


def listed_changes(
    dataset: Dataset, by_kind: Mapping[str, Mapping[int, int]]
) -> Iterator[dict[str, Any]]:
    """Yields labelled changes as a whole gate sees them. Each kind maps its cases to steps."""
    labels = dataset.labels
    bad = labels.whole_changes(dataset.gate_questions).bad
    with_reason = labels.rows.filter(labels.rows["reason"] != "")
    reasons = dict(with_reason.select("case", "reason").iter_rows())
    for kind, steps in by_kind.items():
        for case, step in steps.items():
            label = "fail" if bad[case] else "pass"
            yield {
                "id": labels.ids[case],
                "label": "other" if labels.stopped_for_other_reason[case] else label,
                "reason": reasons.get(case),
                "score": step / TOP_STEP if step >= 0 else "none",
                "kinds": [kind],
            }


def paired_points(old: Sample, new: Sample, yes_means: YesMeans) -> dict[str, Any]:
    rows = _evenly_spaced_rows(len(old))
    return {
        "ids": old.ids[rows].tolist(),
        "of": len(old),
        "bad": old.is_bad(yes_means)[rows].tolist(),
        "old": _rounded(old.spread.mean[rows]),
        "new": _rounded(new.spread.mean[rows]),
    }
