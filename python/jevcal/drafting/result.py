"""The result of `questions`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jevcal.analysis.results.presented import Presenter
from jevcal.base.errors import InputError
from jevcal.base.files.outputs import write_output
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, result_type
from jevcal.drafting.house_rules import HouseRule
from jevcal.drafting.lint import WordingWarning
from jevcal.drafting.trial import Trial
from jevcal.model.read_options import PathLike


@dataclass(frozen=True, kw_only=True)
class QuestionAdvice:
    """One question, with the `warnings` about its wording and, if it was tried, its `trial`."""

    instructions: str
    criteria: Any
    advice: str | None
    in_gate: bool
    warnings: tuple[WordingWarning, ...]
    trial: Trial | None = None


@dataclass(frozen=True, kw_only=True)
class TrialRun:
    """What a trial asked. In a dry run, `requests`, `tokens` and `cost` are estimates."""

    model: str
    dry_run: bool
    originals: int
    requests: int
    tokens: int
    cost: float
    priced: bool
    remaining: int
    stopped: Reason | None


@result_type
class QuestionsResult(Result):
    """The result of `questions`: a suite's questions or, with no `source`, the gallery's."""

    schema: int = JSON_SCHEMA
    source: str | None
    simulated: bool = False
    added: tuple[str, ...] = ()
    house_rules: tuple[HouseRule, ...] = ()
    run: TrialRun | None = None
    questions: dict[str, QuestionAdvice]
    notes: tuple[Reason, ...] = ()
    _presenter: Presenter

    def _columns(self) -> dict[str, Any]:
        each = self.questions.values()
        warnings = [", ".join(warning.code for warning in q.warnings) for q in each]
        keys = ("planted", "auc", "verdict")
        of_trials = {key: [getattr(q.trial, key, None) for q in each] for key in keys}
        return {"question": list(self.questions), "warnings": warnings, **of_trials}

    def write_report(self, path: PathLike) -> None:
        """Writes one HTML page with each planted change and its grade, worst first."""
        if self.run is None:
            raise InputError("there is no trial to report. Give trial=True.")
        write_output(Path(path), "report.html", self._presenter.trial_page(self))
