"""Picks what a report shows of a result: each question's charts, and its cases."""

from collections.abc import Iterator
from typing import Any

from jevcal.analysis.charts import (
    curve_charts,
    distribution_charts,
    line_charts,
    listed_cases,
    listed_changes,
    paired_points,
    ranking_curves,
    reliability_bins,
    roc_curve,
)
from jevcal.analysis.results.calibration import Calibration
from jevcal.analysis.results.comparison import Comparison
from jevcal.analysis.results.estimation import Estimation
from jevcal.analysis.results.exploring import Diagnosis, SweepTables
from jevcal.analysis.results.ranking import Ranking
from jevcal.base.result import plain
from jevcal.model.labels import KNOWN_BAD, sides_read
from jevcal.report.figures.estimation import estimation_figures
from jevcal.report.figures.grades import grade_figures
from jevcal.report.figures.ranking import ranking_figures
from jevcal.report.figures.trade_off import trade_off_figure
from jevcal.report.html import Exhibits, Reported, render_html
from jevcal.stats.arrays import Resampling
from jevcal.stats.split import VALIDATION

_MOST_CHARTED_QUESTIONS = 30
_ONLY_DRAWN = ("rates", "bins", "spread", "reliability", "roc", "points")
_BRIER_SCORES = ("brier", "brier_low", "brier_high", "baseline_brier")


def _chart_numbers(result: Calibration | Comparison | Diagnosis, name: str) -> dict[str, Any]:
    data = result._dataset.by_question[name]
    if isinstance(result, Diagnosis):
        sample = data.sample.take(~data.within(KNOWN_BAD))
        return distribution_charts(sample) | {"threshold": result.threshold}
    sides = sides_read(result.tuning_only)
    if isinstance(result, Comparison):
        compared = result.questions[name]
        lines = compared._pair.lines
        if compared.old_lines and compared.new_lines:
            lines = compared.old_lines, compared.new_lines
        found = {}
        if lines:
            old, new = compared._matched.old.part(*sides), compared._matched.new.part(*sides)
            found = {
                "old_lines": plain(lines[0]),
                "new_lines": plain(lines[1]),
                "points": paired_points(old, new, lines[0].yes_means),
            }
        return {"changes": plain(compared.measures), **found}
    question = result.questions[name]
    if not question.has_rates:
        return distribution_charts(data.sample.take(data.within(*sides))) if data.has_grades else {}
    plan = Resampling(min(result.resamples, 2000), result.confidence, result.seed)
    labelled, chosen = data.part(*sides), question.lines
    held_out = question.validation or question.tuning
    return {
        **line_charts(labelled, chosen, plan),
        **{key: getattr(held_out, key) for key in _BRIER_SCORES},
        "roc": roc_curve(labelled, chosen.yes_means),
        "reliability": reliability_bins(labelled, result.confidence),
        "recalibrated": question.recalibration and question.recalibration.brier,
        "chosen": plain(chosen),
    }


def charts(result: Reported | SweepTables, name: str) -> dict[str, Any]:
    """Returns a question's `figures`, and the numbers that its sliders look up."""
    if isinstance(result, SweepTables):
        return {"figures": grade_figures(curve_charts(result.questions[name]))}
    if isinstance(result, Estimation):
        return {"figures": estimation_figures(result.questions[name])}
    if isinstance(result, Ranking):
        table = result.questions[name]
        curves = ranking_curves({grader: table._entrants[grader] for grader in table.graders})
        return {"figures": ranking_figures(table, curves)}
    if isinstance(result, Calibration) and result.budget:
        # A round favours low scores, so a question's own charts would be biased.
        return {"figures": {"trade_off": trade_off_figure(result.budget)}}
    numbers = _chart_numbers(result, name)
    for_sliders = {key: value for key, value in numbers.items() if key not in _ONLY_DRAWN}
    return for_sliders | {"figures": grade_figures(numbers)}


def _cases_to_list(
    result: Calibration | Comparison | Diagnosis, name: str
) -> Iterator[dict[str, Any]]:
    dataset = result._dataset
    data = dataset.by_question[name]
    sample = data.sample

    if isinstance(result, Diagnosis):
        found = result.questions[name]
        unusual = (*found.furthest_from_median, *found.least_repeatable)
        kinds = {
            "unusual": sample.ids.are_among([case.case_id for case in unusual]),
            "missing": sample.incomplete,
            "fired": sample.spread.maximum >= result.threshold,
        }
        return listed_cases(dataset, data, kinds, ~data.within(KNOWN_BAD))
    unread = (VALIDATION,) if result.tuning_only else ()
    if isinstance(result, Comparison):
        compared = result.questions[name]
        old = compared._matched.old
        kinds = {"changed": old.sample.ids.are_among(compared.changed_cases)}
        return listed_cases(dataset, old, kinds, ~old.within(*unread), compared._matched.new.sample)
    question = result.questions[name]
    outcomes = sample.outcomes(question.lines)
    kinds = {
        "known_bad": sample.ids.are_among(question.known_bad.not_failed),
        "false_pass": outcomes.false_pass,
        "false_fail": outcomes.false_fail,
        "missing": sample.incomplete,
        "escalated": outcomes.escalated,
    }
    return listed_cases(dataset, data, kinds, ~data.within(*unread))


def html_report(result: Reported, *, with_states: bool = True) -> str:
    if isinstance(result, Calibration) and (found := result.budget):
        whole_gate = Exhibits(
            charts={"gate": charts(result, "gate")},
            cases={"gate": listed_changes(result._dataset, found._to_look_at)},
            states=result._dataset.states if with_states else None,
        )
        return render_html(result, whole_gate)
    names = list(result.questions)[:_MOST_CHARTED_QUESTIONS]
    drawn = {name: charts(result, name) for name in names}
    if isinstance(result, Estimation | Ranking):
        return render_html(result, Exhibits(charts=drawn, cases={}, states={}))
    shown = Exhibits(
        charts=drawn,
        cases={name: _cases_to_list(result, name) for name in names},
        states=result._dataset.states if with_states else None,
    )
    return render_html(result, shown)
