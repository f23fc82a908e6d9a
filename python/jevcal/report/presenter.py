"""Draws a result on request, and imports the drawing code only then."""

from typing import Any


class LazyPresenter:
    def figures(self, result: Any, question: str) -> dict[str, dict[str, Any]]:
        from jevcal.report.exhibits import charts

        figures: dict[str, dict[str, Any]] = charts(result, question)["figures"]
        return figures

    def sweep_figures(self, rates: dict[str, Any]) -> dict[str, dict[str, Any]]:
        from jevcal.report.figures.grades import grade_figures

        return grade_figures(rates)

    def notebook_view(self, result: Any) -> str:
        from jevcal.report.html import render_notebook_view

        return render_notebook_view(result)

    def trial_page(self, result: Any) -> str:
        from jevcal.report.html import render_trial

        return render_trial(result)

    def table(self, result: Any, format: str) -> str:
        from jevcal.report.ranking import TABLES

        return TABLES[format](result)

    def html(self, result: Any, *, with_states: bool) -> str:
        from jevcal.report.exhibits import html_report

        return html_report(result, with_states=with_states)


PRESENTER = LazyPresenter()
