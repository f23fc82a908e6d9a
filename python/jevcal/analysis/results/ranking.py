"""Defines the result of `rank`."""

from dataclasses import dataclass
from typing import Any

from jevcal.analysis.ranked_questions import QuestionRanking
from jevcal.analysis.ranking import RANKED_MEASURES
from jevcal.analysis.results.comparison import Grader
from jevcal.analysis.results.presented import Presented
from jevcal.base.reasons import Reason
from jevcal.base.result import ENDS, JSON_SCHEMA, columns_of, result_type
from jevcal.base.validation import one_of
from jevcal.model.scales import Scale


@dataclass(frozen=True, kw_only=True)
class RankedGrader(Grader):
    # The original scale of each question whose scores were rescaled.
    scales: dict[str, Scale]


@result_type
class Ranking(Presented):
    """Holds the result of `rank`: the graders, and a `QuestionRanking` for each question."""

    schema: int = JSON_SCHEMA
    simulated: bool
    rule: str
    confidence: float
    resamples: int
    seed: int
    tuning_only: bool
    by: str | None
    graders: dict[str, RankedGrader]
    questions: dict[str, QuestionRanking]
    notes: tuple[Reason, ...]

    def _headline(self) -> dict[str, Any]:
        return {"graders": len(self.graders), "questions": len(self.questions)}

    def rows(self) -> list[dict[str, Any]]:
        """Returns a row for each question, slice and grader."""
        return [
            {
                "question": question,
                "slice": part,
                "grader": name,
                "rank": standing.rank,
                "cases": table.cases,
                **{
                    measure + suffix: getattr(getattr(standing, measure), end)
                    for measure in RANKED_MEASURES
                    for suffix, end in ENDS.items()
                },
                "rescaled_from": str(self.graders[name].scales.get(question, "")) or None,
            }
            for question, whole in self.questions.items()
            for part, table in [(None, whole), *whole.slices.items()]
            for name, standing in table.graders.items()
        ]

    def _columns(self) -> dict[str, Any]:
        return columns_of(self.rows())

    def table(self, format: str = "markdown") -> str:
        """Returns the ranking as a table in `csv`, `markdown` or `latex`."""
        one_of(format, "the format", ("csv", "markdown", "latex"))
        return self._presenter.table(self, format)
