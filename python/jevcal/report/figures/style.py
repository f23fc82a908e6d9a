"""Holds the style that all charts share, whose colours the report swaps on a dark page."""

from collections.abc import Iterator, Mapping
from typing import Any

from jevcal.base.errors import printable

Figure = dict[str, Any]
# The numbers behind a question's charts.
Data = Mapping[str, Any]
COLOURS = {
    "text": "#1b2430",
    "muted": "#566171",
    "rule": "#d9dee6",
    "panel": "#f5f7fa",
    "pass": "#0b66b2",
    "fail": "#b85400",
}
_CLEAR = "rgba(0,0,0,0)"


def plain_text(text: str) -> str:
    """Escapes text, because Plotly reads HTML tags in names and hover text."""
    return "".join(f"&#{ord(mark)};" if mark in "&<>" else mark for mark in printable(text))


def grade_axis(title: str) -> Figure:
    return {"title": {"text": title}, "range": [-0.02, 1.02]}


def diagonal() -> Figure:
    line = {"color": COLOURS["muted"], "width": 1}
    return {"type": "line", "layer": "below", "line": line, "x0": 0, "y0": 0, "x1": 1, "y1": 1}


def across(axis: str, at: float) -> Figure:
    other = "y" if axis == "x" else "x"
    ends = {f"{other}0": 0, f"{other}1": 1, f"{axis}0": at, f"{axis}1": at}
    return {"type": "line", f"{other}ref": "paper", **ends}


def line_shapes(lines: Data | None, axis: str) -> Iterator[Figure]:
    """Draws the pass line and the fail line, hiding one that is None.

    The shapes have names so that the report's sliders can move them.
    """
    if not lines:
        return
    anchors = {"x": ("left", "top"), "y": ("right", "bottom")}[axis]
    for kind, dash, position in (("pass", "dash", "end"), ("fail", "dot", "middle")):
        at = lines[f"{kind}_line"]
        yield across(axis, at or 0) | {
            "name": f"{kind} {axis}",
            "visible": at is not None,
            "line": {"color": COLOURS[kind], "width": 1.5, "dash": dash},
            "label": {
                "text": kind,
                "font": {"size": 11, "color": COLOURS[kind]},
                "textposition": position,
                "textangle": 0,
                "xanchor": anchors[0],
                "yanchor": anchors[1],
            },
        }


def error_bars(estimates: list[Data], key: str = "value", times: float = 1) -> Figure:
    def reach(end: str) -> list[float]:
        return [0 if e[end] is None else times * abs(e[end] - e[key]) for e in estimates]

    return {"color": COLOURS["muted"], "array": reach("high"), "arrayminus": reach("low")}


def figure(traces: list[Figure], *, xaxis: Figure, yaxis: Figure, **layout: Any) -> Figure:
    axis = {"gridcolor": COLOURS["rule"], "zeroline": False, "automargin": True, "fixedrange": True}
    shared = {
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "font": {"color": COLOURS["text"], "family": "system-ui, sans-serif"},
        "margin": {"l": 45, "r": 12, "t": 30, "b": 40},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": COLOURS["panel"], "font": {"color": COLOURS["text"]}},
    }
    return {
        "data": traces,
        "layout": shared | layout | {"xaxis": axis | xaxis, "yaxis": axis | yaxis},
    }
