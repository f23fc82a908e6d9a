"""Renders `report.html`, a single file that works offline."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup, escape

from jevcal.analysis.results.calibration import Calibration
from jevcal.analysis.results.comparison import Comparison
from jevcal.analysis.results.estimation import Estimation
from jevcal.analysis.results.exploring import Diagnosis
from jevcal.analysis.results.ranking import Ranking
from jevcal.base.errors import at_most, counted, listed, number, percent, printable
from jevcal.base.result import SIMULATED
from jevcal.model.diffs.credentials import mask_credentials
from jevcal.model.shown_lines import both_lines, one_line, shown_line
from jevcal.model.states import readable
from jevcal.report import (
    budget,
    calibration,
    comparison,
    diagnosis,
    estimation,
    options,
    phrases,
    question_verdict,
    ranking,
)
from jevcal.report.answers import answers
from jevcal.report.figures.style import COLOURS

if TYPE_CHECKING:
    from jevcal.drafting.result import QuestionsResult

Reported = Calibration | Comparison | Diagnosis | Estimation | Ranking
CaseStreams = Mapping[str, Iterator[dict[str, Any]]]

_MOST_BYTES = 9_500_000
_LONGEST_STATE = 6_000
# These are generous estimates of the page's size without its data.
_PAGE_BYTES = 60_000
_BYTES_PER_QUESTION = 9_000


@dataclass(frozen=True, kw_only=True)
class Exhibits:
    """Holds the charts and the cases of each question that is charted.

    `states` is None if the user asked to leave the states out.
    """

    charts: Mapping[str, dict[str, Any]]
    cases: CaseStreams
    states: Mapping[str, Any] | None


def _json(value: Any) -> Markup:
    return htmlsafe_json_dumps(value, separators=(",", ":"), allow_nan=False)


def _state_text(state: Any) -> str:
    text = readable(mask_credentials(state))
    shown = printable(text[:_LONGEST_STATE], keep="\n\t")
    if len(text) > _LONGEST_STATE:
        shown += f"\n[Cut at {_LONGEST_STATE:,} of {len(text):,} characters.]"
    return shown


def _in_turn(streams: CaseStreams) -> Iterator[tuple[str, dict[str, Any]]]:
    for cases in zip_longest(*streams.values()):
        yield from ((name, case) for name, case in zip(streams, cases, strict=True) if case)


def _page_name(result: Reported) -> str:
    is_whole_gate = isinstance(result, Calibration) and result.budget
    return "gate" if is_whole_gate else type(result).__name__.lower()


def _page_data(result: Reported, shown: Exhibits, room: int) -> tuple[dict[str, Any], list[str]]:
    """Returns the data that fits in `room` bytes, and a sentence for each thing left out."""
    names = list(result.questions)
    left_out = []
    charted: dict[str, dict[str, Any]] = {
        name: chart | {"cases_listed": []} for name, chart in shown.charts.items()
    }
    if _page_name(result) != "gate" and (rest := names[len(charted) :]):
        left_out.append(f"Charts and cases for {counted(len(rest), 'question')}: {listed(rest)}.")
    room -= len(_json(list(charted.values())))
    states: dict[str, str] = {}
    known = shown.states or {}
    room_for_states = room * 0.6
    without_state = set()
    for count, (name, case) in enumerate(_in_turn(shown.cases)):
        if (room := room - len(_json(case)) - 1) < 0:
            left_out.append(
                f"All but {count:,} of the case entries. Errors come first, and every count and "
                "chart still covers all cases."
            )
            break
        charted[name]["cases_listed"].append(case)
        if (key := case["id"]) in known and key not in states and key not in without_state:
            text = _state_text(known[key])
            if (size := len(_json([key, text]))) < min(room, room_for_states):
                states[key] = text
                room -= size
                room_for_states -= size
            else:
                without_state.add(key)
    if shown.states is None:
        left_out.append("The cases' states, as you asked.")
    elif without_state:
        left_out.append(f"The states of {counted(len(without_state), 'listed case')}.")
    colours = {value: name for name, value in COLOURS.items()}
    data = {"questions": list(charted.values()), "states": list(states.items()), "colours": colours}
    return data, left_out


def _as_text(value: object) -> object:
    return value if isinstance(value, Markup) else escape(printable(value))


def _asset(name: str) -> Markup:
    return Markup((files("jevcal.report") / "templates" / name).read_text("utf-8"))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("jevcal.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        css=_asset("report.css"),
        phrases=phrases,
        one_line=one_line,
        both_lines=both_lines,
        shown_line=shown_line,
        SIMULATED=SIMULATED,
        words=calibration,
        question=question_verdict,
        options=options,
        diagnosis=diagnosis,
        budget=budget,
        answers=answers,
        comparison=comparison,
        ranks=ranking,
        estimates=estimation,
        percent=percent,
        at_most=at_most,
        number=number,
    )
    return environment


def render_notebook_view(result: Calibration | Estimation) -> str:
    """Renders what the terminal shows, as a fragment of HTML."""
    if isinstance(result, Estimation):
        shown = estimation.estimation_blocks(result)
    else:
        shown = calibration.calibration_blocks(result, is_saved=True)
    named = [(type(block).__name__, block) for block in shown]
    return _environment().get_template("notebook.html").render(blocks=named)


def render_trial(result: "QuestionsResult") -> str:
    from jevcal.report import questions

    return _environment().get_template("trial.html").render(result=result, trials=questions)


def render_html(result: Reported, shown: Exhibits) -> str:
    from plotly.offline import get_plotlyjs

    script = Markup("\n").join(map(_asset, ("charts.js", "report.js")))
    plotly = Markup(get_plotlyjs())
    taken = len(plotly.encode()) + _PAGE_BYTES + _BYTES_PER_QUESTION * len(result.questions)
    data, left_out = _page_data(result, shown, _MOST_BYTES - taken)
    page = _environment().get_template(f"{_page_name(result)}.html")
    return page.render(
        result=result,
        data=_json(data),
        charted=len(data["questions"]),
        left_out=left_out,
        plotly=plotly,
        js=script,
    )
