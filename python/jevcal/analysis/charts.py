"""Computes the numbers behind a report's charts and sliders, and orders its cases."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jevcal.analysis.ranking import Entrant
from jevcal.base.result import plain
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.gate.lines import ByAnswer, ByVerdict, Lines, YesMeans
from jevcal.stats.arrays import GRID, NO, YES, Flags, Floats, Resampling, ratio
from jevcal.stats.curve import curve_of, error_curve
from jevcal.stats.sample import Sample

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


def tuning_charts(tuning: Sample, lines: Lines, plan: Resampling) -> dict[str, Any]:
    candidates = np.union1d(GRID, [line for line in (lines.yes, lines.no) if line is not None])
    curve = curve_of(tuning, lines.yes_means, plan, candidates)
    bad = tuning.is_bad(lines.yes_means)
    false_yes, false_no = (
        error_curve(tuning, candidates, label).count.tolist() for label in (NO, YES)
    )
    rates = {
        name: getattr(curve, name) for name in ("agreement", "false_pass_rate", "false_fail_rate")
    }
    cases = int(((tuning.run_counts > 0) | tuning.refused).sum())
    escalated = np.rint(np.nan_to_num(curve.escalation_rate) * cases).astype(int)
    # If both lines are on the same grade, that grade counts as yes.
    errors = ByVerdict(curve.false_pass_rate, curve.false_fail_rate)
    on_one_line = errors.by_answer(lines.yes_means).no.count
    return {
        "lines": candidates.tolist(),
        "rates": {
            name: {end: _rounded(getattr(r, end)) for end in ("value", "low", "high")}
            for name, r in rates.items()
        },
        "false_yes": false_yes,
        "false_no": false_no,
        "false_no_on_one_line": on_one_line.tolist(),
        "escalated": [row[: at + 1] for at, row in enumerate(escalated.tolist())],
        "cases": cases,
        "fail_runs": curve.false_pass_rate.of,
        "pass_runs": curve.false_fail_rate.of,
        "bins": {"fail": _bins(tuning.grades[bad]), "pass": _bins(tuning.grades[~bad])},
        "spread": _spread(tuning, bad),
    }


def distribution_charts(sample: Sample) -> dict[str, Any]:
    none_bad = np.zeros(len(sample), np.bool_)
    return {"bins": {"all": _bins(sample.grades)}, "spread": _spread(sample, none_bad)}


def ranking_curves(entrants: Mapping[str, Entrant]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {"roc": {}, "reliability": {}}
    for name, entrant in entrants.items():
        histogram = entrant.sample.histogram
        yes_means = entrant.lines.yes_means
        runs = ByAnswer(yes=histogram.yes, no=histogram.no).by_verdict(yes_means)
        # The curve starts at the grade that is surest of a fault.
        order = ByAnswer(yes=1, no=-1).by_verdict(yes_means).passed
        good, bad = (np.append(0, ratio(part[::order].cumsum(), part.sum())) for part in runs)
        shown = _evenly_spaced_rows(len(good))
        found["roc"][name] = {"x": _rounded(good[shown]), "y": _rounded(bad[shown])}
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

    labelled = sample.labelled
    shown = shown & ~dataset.hidden[data.rows]
    for row in np.flatnonzero(shown)[np.argsort(rank[shown], kind="stable")].tolist():
        tags = dataset.cases["tags"][int(data.rows[row])]
        case = {
            "id": sample.ids[row],
            "side": _PARTS[data.parts[row]],
            "evidence": bool(data.fresh[row]),
            "label": ("fail" if bad[row] else "pass") if labelled[row] else None,
            "reason": reasons.get(data.rows[row]),
            "tags": None if tags is None else list(tags),
            "grades": grades(sample, row),
            "range": plain([sample.spread.minimum[row], sample.spread.maximum[row]]),
            "new": None if new is None else grades(new, row),
            "kinds": [kind for kind, flags in kinds.items() if flags[row]],
        }
        yield {key: value for key, value in case.items() if value}


def paired_points(old: Sample, new: Sample, yes_means: YesMeans) -> dict[str, Any]:
    rows = _evenly_spaced_rows(len(old))
    return {
        "ids": old.ids[rows].tolist(),
        "of": len(old),
        "bad": old.is_bad(yes_means)[rows].tolist(),
        "old": _rounded(old.spread.mean[rows]),
        "new": _rounded(new.spread.mean[rows]),
    }
