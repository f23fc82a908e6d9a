"""Draws the forest plot of `estimate`: each rate, beside what labels and grader say alone."""

from jevcal.analysis.estimation import QuestionEstimate
from jevcal.base.result import plain
from jevcal.report.figures.style import COLOURS, Figure, error_bars, figure, plain_text

# Each mark's name, symbol and colour, and how far below its row's middle it is drawn.
_MARKS = {
    "fail_rate": ("grades and labels", "square", "pass", -0.12),
    "labels_alone": ("labels alone", "circle-open", "muted", 0.12),
    "grader_alone": ("grader alone", "x", "fail", -0.12),
}


def estimation_figures(question: QuestionEstimate) -> dict[str, Figure]:
    rows = [("All cases", question), *question.slices.items()]
    traces = []
    for key, (name, symbol, colour, offset) in _MARKS.items():
        values = (plain(getattr(rate, key)) for _, rate in rows)
        each = (
            v if isinstance(v, dict) else {"value": v, "low": None, "high": None} for v in values
        )
        known = {at: found for at, found in enumerate(each) if found["value"] is not None}
        bars = {"color": COLOURS[colour], "width": 0, "visible": key != "grader_alone"}
        traces.append(
            {
                "name": name,
                "x": [found["value"] for found in known.values()],
                "y": [at + offset for at in known],
                "mode": "markers",
                "marker": {"size": 9, "symbol": symbol, "color": COLOURS[colour]},
                "error_x": error_bars(list(known.values())) | bars,
                "hovertemplate": f"{name}: %{{x:.2%}}<extra></extra>",
            }
        )
    xaxis = {
        "title": {"text": "share of cases that are bad"},
        "tickformat": ".2~%",
        "rangemode": "tozero",
    }
    yaxis = {
        "tickvals": list(range(len(rows))),
        "ticktext": [plain_text(name) for name, _ in rows],
        "range": [len(rows) - 0.5, -0.5],
        "showgrid": False,
    }
    return {"forest": figure(traces, xaxis=xaxis, yaxis=yaxis)}
