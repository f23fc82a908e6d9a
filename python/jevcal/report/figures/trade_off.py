"""Draws what each approve line would approve, against the escapes that the labels can bound."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jevcal.calibration.budget import BudgetVerdict
from jevcal.calibration.rules.budget import ScoredRows
from jevcal.report.figures.style import COLOURS, Figure, across, figure
from jevcal.stats.checkpoints import TOP_STEP

_BUDGETS = np.concatenate([np.arange(1, 21) / 400, np.arange(11, 41) / 200])
# A prefix of the list bounds as validly as all of it, and is quicker.
_MOST_ROWS = 20_000


def trade_off(rows: ScoredRows) -> Iterator[tuple[float, float, float]]:
    """Yields each line, the share that it approves, and the least budget at which it holds."""
    first = rows.take(slice(_MOST_ROWS))
    least = np.full(TOP_STEP + 1, np.inf)
    for budget in (*_BUDGETS.tolist(), rows.budgets.max_escapes):
        other = replace(first, budgets=rows.budgets._replace(max_escapes=budget))
        loosest = other.approve_limits(other.checkpoints.passed).min(initial=TOP_STEP + 1)
        least[loosest:] = np.minimum(least[loosest:], budget)
    for step in np.flatnonzero(np.isfinite(least)).tolist():
        yield step / TOP_STEP, float(rows.approved(step).mean()), float(least[step])


def trade_off_figure(found: BudgetVerdict) -> Figure:
    points = list(trade_off(found._rows))

    def trace(name: str, shown: list[tuple[float, float, float]], **style: object) -> Figure:
        return {
            "name": name,
            "x": [share for _, share, _ in shown],
            "y": [100 * bound for _, _, bound in shown],
            "customdata": [line for line, _, _ in shown],
            "hovertemplate": "Line %{customdata}: approves %{x:.0%}, at most %{y:.3g} in 100",
            **style,
        }

    chosen = [point for point in points if point[0] == found.approve_line]
    budget = across("y", 100 * found.max_escapes)
    return figure(
        [
            trace("Approve lines", points, mode="lines+markers", marker={"color": COLOURS["pass"]}),
            trace("Chosen", chosen, mode="markers", marker={"color": COLOURS["fail"], "size": 14}),
        ],
        xaxis={"title": {"text": "Changes approved"}, "tickformat": ".0%", "range": [-0.02, 1.02]},
        yaxis={"title": {"text": "Most escapes per 100"}, "rangemode": "tozero"},
        shapes=[budget | {"line": {"color": COLOURS["muted"], "dash": "dash", "width": 1}}],
    )
