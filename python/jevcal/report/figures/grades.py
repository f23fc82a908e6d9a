"""Draws the charts of one grader on one question, and those that compare two graders."""

import math
from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any

from jevcal.analysis.comparison import COMPARED
from jevcal.report.figures.style import (
    COLOURS,
    Data,
    Figure,
    across,
    diagonal,
    error_bars,
    figure,
    grade_axis,
    line_shapes,
    plain_text,
)
from jevcal.stats.lines import ByVerdict

_RATES = (
    ("agreement", "agreement", "muted", "solid"),
    ("false_pass_rate", "false passes", "fail", "dash"),
    ("false_fail_rate", "false fails", "pass", "dot"),
)


def _thinning_note(points: Data) -> str:
    shown = len(points["ids"])
    return f" ({shown} of {points['of']:,}, evenly picked)" if points["of"] > shown else ""


def _case_traces(points: Data, x: Any, y: Any) -> Iterator[tuple[list[bool], Figure]]:
    for label, symbol in (("fail", "x"), ("pass", "circle")):
        own = [bad == (label == "fail") for bad in points["bad"]]
        ids = list(compress(points["ids"], own))
        trace = {
            "name": f"labelled {label}",
            "mode": "markers",
            "x": list(compress(x, own)),
            "y": list(compress(y, own)),
            "customdata": ids,
            "text": list(map(plain_text, ids)),
            "hovertemplate": "%{text}: %{y}<extra></extra>",
            "marker": {"color": COLOURS[label], "symbol": symbol, "size": 6, "opacity": 0.8},
        }
        yield own, trace


def _rates(q: Data) -> Figure:
    traces = []
    for key, name, tone, dash in _RATES:
        rate = q["rates"][key]
        line = {"x": q["lines"], "mode": "lines", "legendgroup": key}
        edge = line | {"line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
        red, green, blue = bytes.fromhex(COLOURS[tone][1:])
        band = {"fill": "tonexty", "fillcolor": f"rgba({red},{green},{blue},0.2)"}
        style = {"line": {"color": COLOURS[tone], "dash": dash}, "hovertemplate": "%{y:.3~%}"}
        if "low" in rate:
            traces += [edge | {"y": rate["low"]}, edge | band | {"y": rate["high"]}]
        traces.append(line | style | {"y": rate["value"], "name": name})
    return figure(
        traces,
        xaxis=grade_axis("cutoff"),
        yaxis={"title": {"text": "share of runs"}, "tickformat": ".0%", "range": [-0.02, 1.08]},
        hovermode="x unified",
        shapes=list(line_shapes(q.get("chosen"), "x")),
    )


def _bars(label: str, counts: list[int]) -> Figure:
    """Draws one label's histogram as shares of its own runs, so that a rare label is visible."""
    colour = COLOURS["fail" if label == "fail" else "pass"]
    pattern = {"shape": "/" if label == "fail" else "", "size": 5, "solidity": 0.4}
    return {
        "type": "bar",
        "name": f"labelled {label} ({sum(counts):,})",
        "showlegend": label != "all",
        "width": 1 / len(counts),
        "x": [(at + 0.5) / len(counts) for at in range(len(counts))],
        "y": [round(count / sum(counts), 5) if count else None for count in counts],
        "text": counts,
        "textposition": "none",
        "hovertemplate": "%{text} runs<extra></extra>",
        "marker": {"color": colour, "line": {"color": colour, "width": 1}, "pattern": pattern},
    }


def _bins(q: Data) -> Figure:
    shapes = list(line_shapes(q.get("chosen"), "x"))
    if "threshold" in q:
        shapes = [
            across("x", q["threshold"]) | {"line": {"color": COLOURS["muted"], "dash": "dash"}}
        ]
    return figure(
        [_bars(label, q["bins"][label]) for label in ("all", "pass", "fail") if label in q["bins"]],
        xaxis=grade_axis("grade"),
        yaxis={"title": {"text": "share of runs"}, "tickformat": ".0%"},
        barmode="overlay",
        shapes=shapes,
    )


def _escalation(q: Data) -> Figure:
    yes, no = ByVerdict("pass", "fail").by_answer(q["chosen"]["yes_means"])
    heat = {
        "type": "heatmap",
        "x": q["lines"],
        "y": q["lines"],
        "z": [
            [
                round(100 * row[low] / q["cases"], 1) if low < len(row) and q["cases"] else None
                for row in q["escalated"]
            ]
            for low in range(len(q["lines"]))
        ],
        "zmin": 0,
        "zmax": 100,
        "colorscale": "Cividis",
        "hoverongaps": False,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hovertemplate": f"{yes} line %{{x}}, {no} line %{{y}}: %{{z:.1f}}<extra></extra>",
    }
    marker = {
        "x": [q["chosen"][f"{yes}_line"]],
        "y": [q["chosen"][f"{no}_line"]],
        "name": "the lines",
        "meta": [yes, no],
        "showlegend": True,
        "mode": "markers",
        "hoverinfo": "skip",
        "marker": {"size": 11, "color": "#fff", "line": {"color": "#000", "width": 2}},
    }
    return figure([heat, marker], xaxis=grade_axis(f"{yes} line"), yaxis=grade_axis(f"{no} line"))


def _spread(q: Data) -> Figure:
    cases = q["spread"]
    traces = []
    for own, trace in _case_traces(cases, range(len(cases["ids"])), cases["mean"]):
        bars = {"color": trace["marker"]["color"], "width": 0, "thickness": 1}
        for key, end in (("array", "maximum"), ("arrayminus", "minimum")):
            pairs = compress(zip(cases[end], cases["mean"], strict=True), own)
            bars[key] = [round(abs(far - mean), 4) for far, mean in pairs]
        traces.append(trace | {"showlegend": "chosen" in q, "error_y": bars})
    return figure(
        traces,
        xaxis={
            "title": {"text": f"cases by mean grade{_thinning_note(cases)}"},
            "showticklabels": False,
        },
        yaxis=grade_axis("grade"),
        shapes=list(line_shapes(q.get("chosen"), "y")),
    )


def _roc(q: Data) -> Figure:
    trace = {
        **q["roc"],
        "mode": "lines",
        "line": {"color": COLOURS["pass"]},
        "hovertemplate": "%{y:.3~%} of bad runs fail, and %{x:.3~%} of good ones<extra></extra>",
    }
    return figure(
        [trace],
        xaxis=grade_axis("good cases that fail") | {"tickformat": ".0%"},
        yaxis=grade_axis("bad cases that fail") | {"tickformat": ".0%"},
        shapes=[diagonal()],
    )


def _reliability(q: Data) -> Figure:
    bins = q["reliability"]
    counts = [each["of"] for each in bins]
    sizes = [6 + 12 * math.sqrt(count / max(counts)) for count in counts]
    label = q["chosen"]["yes_means"]
    trace = {
        "x": [each["mean_grade"] for each in bins],
        "y": [each["value"] for each in bins],
        "error_y": error_bars(bins) | {"thickness": 1},
        "text": counts,
        "mode": "markers",
        "marker": {"color": COLOURS["pass"], "size": sizes},
        "cliponaxis": False,
        "hovertemplate": f"%{{text}} runs near %{{x:.2f}}: %{{y:.0%}} {label}<extra></extra>",
    }
    return figure(
        [trace],
        xaxis=grade_axis("mean grade (larger dots hold more runs)"),
        yaxis=grade_axis(f"share labelled {label}"),
        shapes=[diagonal()],
    )


def _brier(q: Data) -> Figure:
    keys = {"grader": "brier", "recalibrated": "recalibrated", "constant guess": "baseline_brier"}
    bars = {name: q[key] for name, key in keys.items() if q[key] is not None}
    own = {"value": q["brier"], "low": q["brier_low"], "high": q["brier_high"]}
    tones = ["muted" if name == "constant guess" else "pass" for name in bars]
    trace = {
        "type": "bar",
        "orientation": "h",
        "width": 0.45,
        "y": [f"{name}: {value:.2g} " for name, value in bars.items()],
        "x": list(bars.values()),
        "hoverinfo": "skip",
        "marker": {"color": [COLOURS[tone] for tone in tones]},
        "error_x": error_bars([own] if "grader" in bars else []) | {"color": COLOURS["text"]},
    }
    return figure([trace], xaxis={"rangemode": "tozero"}, yaxis={"autorange": "reversed"})


def _changes(q: Data) -> Figure:
    shown = {
        name: change
        for name, change in q["changes"].items()
        if change["change"] is not None and name != "variance"
    }
    changes = list(shown.values())
    trace = {
        "y": [COMPARED[name].title for name in shown],
        "x": [100 * each["change"] for each in changes],
        "mode": "markers",
        "hovertemplate": "%{x:+.1f}<extra></extra>",
        "marker": {
            "size": 11,
            "symbol": ["x" if each["worse"] else "circle" for each in changes],
            "color": [COLOURS["fail" if each["worse"] else "pass"] for each in changes],
        },
        "error_x": error_bars(changes, "change", times=100),
    }
    xaxis = {"title": {"text": "points"}, "zeroline": True, "zerolinecolor": COLOURS["text"]}
    return figure([trace], xaxis=xaxis, yaxis={"autorange": "reversed"})


def _points(q: Data) -> Figure:
    points = q["points"]
    return figure(
        [trace for _, trace in _case_traces(points, points["old"], points["new"])],
        xaxis=grade_axis(f"old grade{_thinning_note(points)}"),
        yaxis=grade_axis("new grade"),
        shapes=[diagonal(), *line_shapes(q["old_lines"], "x"), *line_shapes(q["new_lines"], "y")],
    )


# Each chart's name, the key of the data that it needs, and what draws it.
_CHARTS: tuple[tuple[str, str, Callable[[Data], Figure]], ...] = (
    ("rates", "rates", _rates),
    ("roc", "roc", _roc),
    ("bins", "bins", _bins),
    ("escalation", "escalated", _escalation),
    ("spread", "spread", _spread),
    ("reliability", "reliability", _reliability),
    ("brier", "brier", _brier),
    ("changes", "changes", _changes),
    ("points", "points", _points),
)


def grade_figures(q: Data) -> dict[str, Figure]:
    return {name: draw(q) for name, key, draw in _CHARTS if key in q}
