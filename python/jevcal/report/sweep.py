"""Shows the result of `sweep` as tables and as CSV."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from jevcal.analysis.results.exploring import RATES, SweepTables
from jevcal.base.errors import counted, number, percent
from jevcal.base.files.csv import csv_of_records, csv_text
from jevcal.model.scales import Scale
from jevcal.model.shown_lines import shown_line
from jevcal.report import phrases
from jevcal.report.blocks import Block, Facts, Grid, Heading, notes
from jevcal.report.digits import printed
from jevcal.report.titles import title
from jevcal.stats.bootstrap import Interval
from jevcal.stats.curve import Curve
from jevcal.stats.lines import ByAnswer

_TENTHS = np.arange(1, 10) / 10
_RATE_TITLES = ("Agreement", "False passes", "False fails")


def _with_interval(rate: Interval, at: int) -> str:
    if not rate.of:
        return "n/a"
    value, low, high = (float(ends[at]) for ends in (rate.value, rate.low, rate.high))
    return str(printed(value, low, high, is_share=True))


def _tables(
    name: str, curve: Curve, unit: str, scale: Scale | None, *, every_cutoff: bool
) -> Iterator[Block]:
    yield Heading(
        f"{name} (yes means {curve.yes_means}; {counted(curve.cases, unit)} in "
        f"{counted(curve.groups, 'group')})"
    )
    if not curve.cases:
        yield "None of the cases that a sweep may read has a label, so there is nothing to count."
        return
    missed = curve.false_pass_rate
    rows = [
        [
            shown_line(float(curve.cutoffs[at]), scale),
            *(_with_interval(getattr(curve, rate), at) for rate in RATES),
            f"{missed.of - missed.count[at]:,} of {missed.of:,}",
            percent(curve.precision[at]),
        ]
        for at in np.flatnonzero(np.isin(curve.cutoffs, _TENTHS) | every_cutoff).tolist()
    ]
    yield Grid(["Cutoff", *_RATE_TITLES, "Bad runs failed (recall)", "Precision of fails"], rows)
    if curve.mean_variance is not None:
        found = f"{number(curve.mean_variance, 2)}; {phrases.unsteady(curve.unsteady_cases, scale)}"
        yield Facts([("Variance between runs", found)])
    shows_all = every_cutoff and len(curve.lines) <= 12
    shown = np.flatnonzero(np.isin(curve.lines, _TENTHS) | shows_all)
    names = {at: shown_line(float(curve.lines[at]), scale) for at in shown}
    escalated = curve.escalation_rate
    rows = [
        [names[low], *(percent(escalated[low, high]) if high >= low else "" for high in shown)]
        for low in shown
    ]
    if rows:
        yield "The share that goes to a person, for each lower line (row) and upper line (column):"
        yield Grid(["To a person", *names.values()], rows)


def sweep_blocks(result: SweepTables, *, every_cutoff: bool) -> Iterator[Block]:
    yield from title(result)
    tables = partial(_tables, every_cutoff=every_cutoff)
    for name, curve in result.questions.items():
        yield from tables(name, curve, "case", result.scale_of(name))
    if result.pooled:
        scale = result.scale_of(next(iter(result.questions)))
        yield from tables("All questions together", result.pooled, "label", scale)
    yield from notes(result.notes)
    side = (
        "Tuning cases only."
        if result.tuning_only
        else "These tables use all cases, so it takes fresh ones to prove lines picked here."
    )
    yield (
        f"{side} The answer is yes at or above a cutoff. Rates count single runs, "
        f"with {percent(result.confidence)} intervals. The last table gives the share of "
        "cases that go to a person, with the lower line in its rows and the upper line in its "
        "columns."
    )


def cutoffs_csv(result: SweepTables) -> str:
    return csv_of_records(result.rows())


def escalation_csv(result: SweepTables) -> str:
    rows = (
        [
            name,
            result.model,
            *ByAnswer(yes=curve.lines[high], no=curve.lines[low]).by_verdict(curve.yes_means),
            curve.escalation_rate[low, high],
        ]
        for name, curve in result.questions.items()
        for low, high in zip(*np.triu_indices(len(curve.lines)), strict=True)
    )
    return csv_text(["question", "model", "pass_line", "fail_line", "escalation_rate"], rows)
