"""The numbers behind a report's charts and sliders, and its cases in order of interest."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jevcal.analysis.ranking import Entrant
from jevcal.base.result import plain
from jevcal.data.dataset import KNOWN_BAD, Dataset, QuestionData
from jevcal.gate.lines import ByAnswer, ByVerdict, Lines
from jevcal.report.figures.grades import grade_figures
from jevcal.report.figures.ranking import ranking_figures
from jevcal.report.html import Exhibits, Reported, render_html
from jevcal.results.calibration import Calibration
from jevcal.results.comparison import Comparison
from jevcal.results.exploring import Diagnosis
from jevcal.results.ranking import Ranking
from jevcal.stats.arrays import GRID, NO, YES, Flags, Floats, Resampling, ratio
from jevcal.stats.curve import curve_of, error_sums
from jevcal.stats.sample import Sample
from jevcal.stats.split import TUNING, VALIDATION

MOST_POINTS = 600
_MOST_CHARTED_QUESTIONS = 30
_PARTS = ("tuning", "validation", "band", "known-bad")
_BIN_EDGES = GRID[::2]
_GRADES_SHOWN = 20
_ONLY_DRAWN = ("rates", "bins", "spread", "reliability", "points")


def _short(values: Any) -> Any:
    return plain(np.round(values, 4))


def _bins(grades: Floats) -> list[int]:
    given = grades[~np.isnan(grades)]
    places = np.searchsorted(_BIN_EDGES[1:-1], given, side="right")
    return list(np.bincount(places, minlength=len(_BIN_EDGES) - 1).tolist())


def _evenly(count: int) -> Any:
    return np.linspace(0, count - 1, min(count, MOST_POINTS)).astype(np.intp)


def _spread(sample: Sample, bad: Flags) -> dict[str, Any]:
    graded = np.flatnonzero(sample.run_counts)
    rows = graded[np.argsort(sample.spread.mean[graded], kind="stable")][_evenly(len(graded))]
    ends = {
        name: _short(getattr(sample.spread, name)[rows]) for name in ("mean", "minimum", "maximum")
    }
    return {"ids": sample.ids[rows].tolist(), "bad": bad[rows].tolist(), "of": len(graded), **ends}


def _tuning_charts(tuning: Sample, lines: Lines, plan: Resampling) -> dict[str, Any]:
    candidates = np.union1d(GRID, [line for line in (lines.yes, lines.no) if line is not None])
    curve = curve_of(tuning, lines.yes_means, plan, candidates)
    bad = tuning.is_bad(lines.yes_means)
    false_yes, false_no = (
        error_sums(tuning, candidates, label).x.astype(int).tolist() for label in (NO, YES)
    )
    rates = {
        name: getattr(curve, name) for name in ("agreement", "false_pass_rate", "false_fail_rate")
    }
    cases = int(((tuning.run_counts > 0) | tuning.refused).sum())
    escalated = np.rint(np.nan_to_num(curve.escalation_rate) * cases).astype(int)
    # With both lines on one grade, yes wins it.
    on_one_line = (
        ByVerdict(curve.false_pass_rate, curve.false_fail_rate).by_answer(lines.yes_means).no.count
    )
    return {
        "lines": candidates.tolist(),
        "rates": {
            name: {end: _short(getattr(r, end)) for end in ("value", "low", "high")}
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


def _distribution_charts(sample: Sample) -> dict[str, Any]:
    return {
        "bins": {"all": _bins(sample.grades)},
        "spread": _spread(sample, np.zeros(len(sample), np.bool_)),
    }


def _numbers(result: Calibration | Comparison | Diagnosis, name: str) -> dict[str, Any]:
    asked = result._dataset.asked[name]
    if isinstance(result, Diagnosis):
        return _distribution_charts(asked.sample.take(~asked.within(KNOWN_BAD))) | {
            "threshold": result.threshold
        }
    if isinstance(result, Comparison):
        compared = result.questions[name]
        old, new = (
            side.part(*_sides(result.tuning_only))
            for side in (compared._matched.old, compared._matched.new)
        )
        rows = _evenly(len(old))
        lines = compared.old_lines
        points = {
            "ids": old.ids[rows].tolist(),
            "of": len(old),
            "bad": old.is_bad(lines.yes_means if lines else "pass")[rows].tolist(),
            "old": _short(old.spread.mean[rows]),
            "new": _short(new.spread.mean[rows]),
        }
        return {
            "changes": plain(compared.measures),
            "old_lines": plain(lines),
            "new_lines": plain(compared.new_lines),
        } | ({"points": points} if lines else {})
    question = result.questions[name]
    if not question.has_rates:
        return (
            _distribution_charts(asked.sample.take(asked.within(*_sides(result.tuning_only))))
            if asked.has_grades
            else {}
        )
    shown = question.shown
    plan = Resampling(min(result.resamples, 2000), result.confidence, result.seed)
    scores = {
        key: plain(getattr(shown, key))
        for key in ("reliability", "brier", "brier_low", "brier_high", "baseline_brier")
    }
    scores["recalibrated"] = question.recalibration and question.recalibration.brier
    return (
        _tuning_charts(asked.part(TUNING), question.lines, plan)
        | scores
        | {"chosen": plain(question.lines)}
    )


def _curves(entrants: Mapping[str, Entrant]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {"roc": {}, "reliability": {}}
    for name, entrant in entrants.items():
        histogram = entrant.sample.histogram
        yes_means = entrant.lines.yes_means
        runs = ByAnswer(yes=histogram.yes, no=histogram.no).by_verdict(yes_means)
        # From the grade that is surest of a fault.
        order = ByAnswer(yes=1, no=-1).by_verdict(yes_means).passed
        good, bad = (np.append(0, ratio(part[::order].cumsum(), part.sum())) for part in runs)
        shown = _evenly(len(good))
        found["roc"][name] = {"x": _short(good[shown]), "y": _short(bad[shown])}
        bins = [each for each in histogram.reliability() if each.count]
        found["reliability"][name] = {
            "x": [each.mean_grade for each in bins],
            "y": [each.yes_rate for each in bins],
        }
    return found


def charts(result: Reported, name: str) -> dict[str, Any]:
    """A question's `figures`, and what its sliders look up."""
    if isinstance(result, Ranking):
        table = result.questions[name]
        curves = _curves({grader: table._entrants[grader] for grader in table.graders})
        return {"figures": ranking_figures(table, curves)}
    numbers = _numbers(result, name)
    for_sliders = {key: value for key, value in numbers.items() if key not in _ONLY_DRAWN}
    return for_sliders | {"figures": grade_figures(numbers)}


def _sides(tuning_only: bool) -> tuple[int, ...]:
    return (TUNING,) if tuning_only else (TUNING, VALIDATION)


def _cases(
    dataset: Dataset,
    asked: QuestionData,
    kinds: Mapping[str, Flags],
    shown: Flags,
    new: Sample | None = None,
) -> Iterator[dict[str, Any]]:
    """Those of the first kind first, and those of no kind last."""
    sample = asked.sample
    question = asked.question
    rank = np.select(list(kinds.values()), range(len(kinds)), len(kinds))
    labels = dataset.labels.filter(question=list(dataset.questions).index(question.id))
    reasons = dict(labels.filter(labels["reason"] != "").select("case", "reason").iter_rows())
    bad = sample.is_bad(question.polarity)

    def grades(of: Sample, row: int) -> list[float]:
        return list(of.grades[row, : min(of.run_counts[row], _GRADES_SHOWN)].tolist())

    labelled = sample.labelled
    for row in np.flatnonzero(shown)[np.argsort(rank[shown], kind="stable")].tolist():
        case = {
            "id": sample.ids[row],
            "side": _PARTS[asked.parts[row]],
            "evidence": bool(asked.fresh[row]),
            "label": ("fail" if bad[row] else "pass") if labelled[row] else None,
            "reason": reasons.get(asked.rows[row]),
            "tags": list(tags)
            if (tags := dataset.cases["tags"][int(asked.rows[row])]) is not None
            else None,
            "grades": grades(sample, row),
            "range": plain([sample.spread.minimum[row], sample.spread.maximum[row]]),
            "new": None if new is None else grades(new, row),
            "kinds": [kind for kind, flags in kinds.items() if flags[row]],
        }
        yield {key: value for key, value in case.items() if value}


def cases(result: Calibration | Comparison | Diagnosis, name: str) -> Iterator[dict[str, Any]]:
    dataset = result._dataset
    asked = dataset.asked[name]
    sample = asked.sample

    def named(among: Sample, ids: Any) -> Flags:
        wanted = set(ids)
        return np.array([case in wanted for case in among.ids], dtype=np.bool_)

    if isinstance(result, Diagnosis):
        found = result.questions[name]
        unusual = named(
            sample,
            (case.case_id for case in (*found.furthest_from_median, *found.least_repeatable)),
        )
        kinds = {
            "unusual": unusual,
            "missing": sample.incomplete,
            "fired": sample.spread.maximum >= result.threshold,
        }
        return _cases(dataset, asked, kinds, ~asked.within(KNOWN_BAD))
    unread = (VALIDATION,) if result.tuning_only else ()
    if isinstance(result, Comparison):
        compared = result.questions[name]
        old = compared._matched.old
        new = compared._matched.new
        kinds = {"changed": named(old.sample, compared.changed_cases)}
        return _cases(dataset, old, kinds, ~old.within(*unread), new.sample)
    question = result.questions[name]
    outcomes = sample.outcomes(question.lines)
    kinds = {
        "known_bad": named(sample, question.known_bad.not_failed),
        "false_pass": outcomes.false_pass,
        "false_fail": outcomes.false_fail,
        "missing": sample.incomplete,
        "escalated": outcomes.escalated,
    }
    return _cases(dataset, asked, kinds, ~asked.within(*unread))


def html_report(result: Reported, *, with_states: bool = True) -> str:
    names = list(result.questions)[:_MOST_CHARTED_QUESTIONS]
    drawn = {name: charts(result, name) for name in names}
    if isinstance(result, Ranking):
        return render_html(result, Exhibits(charts=drawn, cases={}, states={}))
    shown = Exhibits(
        charts=drawn,
        cases={name: cases(result, name) for name in names},
        states=result._dataset.states if with_states else None,
    )
    return render_html(result, shown)
