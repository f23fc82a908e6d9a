"""The result of `calibrate`, from which every output and the thresholds file are drawn."""

import os
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jevcal.analysis.outlook import Outlook
from jevcal.analysis.results.origin import Sourced
from jevcal.analysis.results.presented import Presented
from jevcal.analysis.results.question_calibration import QuestionCalibration
from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.base.result import ENDS, columns_of, result_type
from jevcal.calibration.budget import BudgetVerdict
from jevcal.calibration.gate_rates import GateRates
from jevcal.model.pinning import OtherModel
from jevcal.model.thresholds import EARLIER_RUNS_KEPT, Thresholds
from jevcal.stats.arrays import POSITIVE_CLASS
from jevcal.stats.summary import Summary

_ANSWER = ("verdict", "pass_line", "fail_line", "may_block", "may_approve", "next_step")
_AT_LINES = ("false_pass_rate", "false_fail_rate", "escalation_rate")


def _measured(summary: Summary | None, threshold: float, at_lines: object) -> dict[str, Any]:
    """Gives the cells of a frame's row: each measure's value, and the ends of its interval."""
    measures = {each.name: getattr(summary, each.name, None) for each in fields(Summary)}
    measures |= {f"{name}_at_lines": getattr(at_lines, name, None) for name in _AT_LINES}
    cells = {
        name + suffix: getattr(measure, end, None)
        for name, measure in measures.items()
        for suffix, end in ENDS.items()
    }
    return {"threshold": threshold, "positive_class": POSITIVE_CLASS, **cells}


@result_type
class Calibration(Sourced, Presented):
    """The result of `calibrate`: a `QuestionCalibration` under `questions` for each question.

    `gate` has the rates of all questions together, and `outlook` what they mean for a month.
    Under the rule `budget`, the verdict on the whole gate is in `budget`.
    """

    graded_at: datetime | None
    known_bad_hash: str | None
    seed: int
    validation_share: float
    confidence: float
    resamples: int
    tuning_only: bool
    looks_tracked: bool
    max_gate_false_fail: float | None
    by: str | None
    # The class whose precision and recall are given.
    positive_class: str = POSITIVE_CLASS
    gate: GateRates | None
    outlook: Outlook | None
    budget: BudgetVerdict | None = None
    questions: dict[str, QuestionCalibration]
    _other_model: OtherModel | None = None

    def _headline(self) -> dict[str, Any]:
        if found := self.budget:
            return {
                "model": self.model,
                "may_approve": found.may_approve,
                "may_block": found.may_block,
            }
        verdicts = [question.verdict for question in self.questions.values()]
        counts = {each: verdicts.count(each) for each in ("proven", "unproven", "failed")}
        return {"model": self.model, **counts}

    def _columns(self) -> dict[str, Any]:
        rows = []
        for name, q in self.questions.items():
            whole = {"question": name, "slice": None, "cases": q.labelled_cases}
            answer = {key: getattr(q, key) for key in _ANSWER}
            rows.append(whole | answer | _measured(q.summary, q.threshold, q.evidence))
            for title, part in q.slices.items():
                own = whole | {"slice": title, "cases": part.cases} | dict.fromkeys(_ANSWER)
                rows.append(own | _measured(part.summary, q.threshold, part))
        return columns_of(rows)

    def _repr_html_(self) -> str:
        return self._presenter.notebook_view(self)

    def write_thresholds(self, path: str | os.PathLike[str]) -> list[Reason]:
        """Writes or updates a `thresholds.toml`, and says which modes it kept or changed.

        A suite's own file only takes lines for the model that the suite pins. If `calibrate` was
        given another `model`, this pins that one in `jevcal.toml`.
        """
        from jevcal.model.thresholds_writer import write_thresholds

        if self.tuning_only:
            raise InputError(
                "--tuning-only gives no verdicts to save. Leave it out to write thresholds."
            )
        other = self._other_model
        if other and Path(path).resolve() != other.settings.with_name("thresholds.toml").resolve():
            other = None
        if other:
            # It refuses before anything is written.
            other.name_to_pin()
        graded_at = self.graded_at or datetime.now(UTC).replace(microsecond=0)
        gated = {name: q for name, q in self.questions.items() if q.yes_means}
        simulated = " (simulated grades)" if self.simulated else ""
        origin = f"{graded_at:%Y-%m-%d}, {self.model or 'model not recorded'}{simulated}"
        comments = {name: f"{origin}, {question._comment()}" for name, question in gated.items()}
        provenance = self._dataset.provenance
        shape = provenance.state_shape
        whole_gate = self.budget or (self.gate.cap if self.gate else None)
        thresholds = Thresholds(
            model=self.model,
            graded_at=None if provenance.has_unreadable_dates else graded_at,
            model_is_vouched=self._dataset.gate_policy.vouches_for(self.model) or None,
            known_bad_hash=self.known_bad_hash,
            questions={name: question._saved() for name, question in gated.items()},
            seed=self.seed,
            validation_share=self.validation_share,
            confidence=self.confidence,
            run=self.run,
            earlier_runs=provenance.earlier_runs and provenance.earlier_runs[-EARLIER_RUNS_KEPT:],
            max_gate_false_fail=self.max_gate_false_fail,
            gate_questions=whole_gate.questions if whole_gate else None,
            state_kinds=shape.kinds if shape else None,
            state_keys=shape.keys or None if shape else None,
            git_settings=provenance.git_settings,
            budget=self.budget._saved if self.budget else None,
            approve=self._dataset.gate_policy.eligibility,
        )
        notes = write_thresholds(Path(path), thresholds, comments)
        return [other.pin(), *notes] if other else notes
