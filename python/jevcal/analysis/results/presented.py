"""Gives a result its charts and its HTML report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from jevcal.base.errors import InputError, listed
from jevcal.base.files.outputs import write_output
from jevcal.base.result import Result, result_type
from jevcal.model.questions import require_question
from jevcal.model.read_options import PathLike

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Presenter(Protocol):
    """Draws a result, which gets one from its command since it may not import drawing code."""

    def figures(self, result: Any, question: str) -> dict[str, dict[str, Any]]: ...

    def notebook_view(self, result: Any) -> str: ...

    def trial_page(self, result: Any) -> str: ...

    def table(self, result: Any, format: str) -> str: ...

    def html(self, result: Any, *, with_states: bool) -> str: ...


@result_type
class Charted(Result):
    _presenter: Presenter

    def figures(self, question: str | None = None) -> dict[str, "Figure"]:
        """Returns one question's charts as Plotly figures, by name.

        `question` may be left out if the result has only one. A calibration under the rule
        `budget` has only the whole gate's chart.
        """
        from plotly.graph_objects import Figure

        names = list(vars(self)["questions"])
        if question is None and len(names) > 1 and not vars(self).get("budget"):
            raise InputError(f"say which question's figures you want: {listed(names, 12)}.")
        require_question(question := question or names[0], names)
        found = self._presenter.figures(self, question)
        return {name: Figure(figure) for name, figure in found.items()}


@result_type
class Presented(Charted):
    def write_report(self, path: PathLike, *, states: bool = True) -> None:
        """Writes the report as one HTML file that works offline."""
        write_output(Path(path), "report.html", self._presenter.html(self, with_states=states))
