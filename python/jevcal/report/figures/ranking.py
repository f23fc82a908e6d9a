"""Draws a ranking's charts: a forest plot for each measure, and the graders' curves."""

from collections.abc import Mapping
from itertools import cycle

from jevcal.analysis.ranking import Standings
from jevcal.base.result import plain
from jevcal.report.figures.style import (
    COLOURS,
    Data,
    Figure,
    diagonal,
    error_bars,
    figure,
    plain_text,
)
from jevcal.report.ranking import TITLES, measures_of

# After Okabe and Ito, for readers who can't tell red from green. With the dashes, 28 styles.
_PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c8c8c")
_DASHES = ("solid", "dash", "dot", "dashdot")


def _forest(table: Standings, measure: str) -> Figure:
    found = {name: plain(getattr(each, measure)) for name, each in table.graders.items()}
    found = {name: each for name, each in found.items() if each["value"] is not None}
    trace = {
        "y": list(map(plain_text, found)),
        "x": [each["value"] for each in found.values()],
        "mode": "markers",
        "marker": {"size": 9, "symbol": "square", "color": COLOURS["pass"]},
        "error_x": error_bars(list(found.values())),
        "hovertemplate": "%{y}: %{x:.3g}<extra></extra>",
    }
    xaxis = {
        "title": {"text": TITLES[measure]},
        "tickformat": ".0%" if measure == "decided" else "",
    }
    return figure(
        [trace], xaxis=xaxis, yaxis={"autorange": "reversed", "type": "category", "dtick": 1}
    )


def _overlaid(curves: Mapping[str, Data], x: str, y: str, mode: str) -> Figure:
    styles = zip(cycle(_PALETTE), cycle(_DASHES))
    traces = [
        {
            "name": plain_text(name),
            "x": curve["x"],
            "y": curve["y"],
            "mode": mode,
            "line": {"color": colour, "dash": dash},
        }
        for (name, curve), (colour, dash) in zip(curves.items(), styles, strict=False)
    ]
    xaxis, yaxis = ({"title": {"text": title}, "range": [-0.02, 1.02]} for title in (x, y))
    return figure(traces, xaxis=xaxis, yaxis=yaxis, shapes=[diagonal()], legend={"x": 1.02})


def ranking_figures(
    table: Standings, curves: Mapping[str, Mapping[str, Data]]
) -> dict[str, Figure]:
    return {
        **{measure: _forest(table, measure) for measure in measures_of(table)},
        "roc": _overlaid(curves["roc"], "good cases that fail", "bad cases that fail", "lines"),
        "reliability": _overlaid(
            curves["reliability"], "mean grade", "share labelled yes", "lines+markers"
        ),
    }
