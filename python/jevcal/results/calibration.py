"""The result of `calibrate`, from which every output and the thresholds file are drawn."""

import os
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jevcal.analysis.annotators import Annotators
from jevcal.analysis.automation import Automation
from jevcal.base.errors import InputError, counted, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import result_type
from jevcal.certify.gate_rates import GateRates
from jevcal.certify.slices import Slice
from jevcal.data.scales import Scale
from jevcal.gate.lines import Lines, YesMeans
from jevcal.gate.thresholds import Mode, SavedQuestion, Thresholds
from jevcal.results.amendments import Amendments
from jevcal.results.origin import Sourced
from jevcal.results.outlook import Outlook
from jevcal.results.presented import Presented
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.measures import Measures
from jevcal.rules.rule import Verdict
from jevcal.stats.accuracy import Coverage
from jevcal.stats.distribution import Distribution
from jevcal.stats.rates import Rate
from jevcal.stats.recalibrate import Recalibration


@dataclass(frozen=True, kw_only=True)
class TagSlice:
    """Counts of runs, except for `cases` and `escalated`."""

    cases: int
    false_passes: int
    fail_runs: int
    false_fails: int
    pass_runs: int
    escalated: int


@dataclass(frozen=True, kw_only=True, repr=False)
class QuestionCalibration:
    verdict: Verdict
    reasons: tuple[Reason, ...]
    next_step: str
    warnings: tuple[Reason, ...]
    type: str
    yes_means: YesMeans | None
    passing: tuple[str, ...] | None
    question_hash: str | None
    rule: str
    may_block: bool
    may_approve: bool
    mode: Mode
    max_false_pass: float
    max_false_fail: float
    max_escalation: float | None
    pass_line: float | None
    fail_line: float | None
    observed_pass_line: float | None
    observed_fail_line: float | None
    # Where a starting line was kept: the cases could not support any other.
    kept_start: bool
    lines_tried: int
    baseline_rate: float | None
    mean_variance: float | None
    labels_needed: dict[str, int | None]
    proven_tolerances: dict[str, float | None] | None
    unlabelled: int
    disputed: int
    tuning: Measures
    validation: Measures | None
    # Under a rule that holds nothing out: every case that had no part in the wording.
    evidence: Measures | None
    band: Measures | None
    known_bad: KnownBad
    amendments: Amendments
    tags: dict[str, TagSlice]
    slices: dict[str, Slice]
    accuracy: Rate | None
    confusion: dict[str, dict[str, int]] | None
    coverage: tuple[Coverage, ...] | None
    distribution: Distribution | None
    recalibration: Recalibration | None
    annotators: Annotators | None
    automation: Automation | None
    # For scores that were rescaled: their scale, and the lines on it.
    scale: Scale | None
    pass_score: float | None
    fail_score: float | None
    _holds_out: bool
    _look: str | None

    @property
    def lines(self) -> Lines:
        return Lines(self.yes_means or "pass", self.pass_line, self.fail_line)

    @property
    def shown(self) -> Measures:
        """What the verdict rests on, or tuning where that is all there is."""
        judged = self.evidence or self.validation
        return judged if judged and judged.cases else self.tuning

    @property
    def shown_part(self) -> str:
        if self.shown is self.tuning:
            return "tuning"
        return "validation" if self._holds_out else "evidence"

    @property
    def has_rates(self) -> bool:
        """False with no labels, and for answers that give only accuracy."""
        return self.shown.cases > 0

    def __repr__(self) -> str:
        return f"<{self.verdict}: pass_line={self.pass_line}, fail_line={self.fail_line}>"

    def _summary(self) -> str:
        assert self.validation is not None
        cases = counted(self.tuning.cases + self.validation.cases, "labelled case")
        judged = self.evidence or self.validation
        return (
            f"{cases}, {'validation ' * self._holds_out}agreement "
            f"{percent(judged.agreement.value)} "
            f"with {percent(judged.escalation_rate.value)} undecided"
        )

    def _saved(self) -> SavedQuestion:
        saved = SavedQuestion(
            lines=self.lines,
            mode=self.mode,
            passing=self.passing,
            question_hash=self.question_hash,
            max_false_pass=self.max_false_pass,
            max_false_fail=self.max_false_fail,
            max_escalation=self.max_escalation,
            verdict=self.verdict,
            scale=str(self.scale) if self.scale else None,
        )
        if self._holds_out:
            return saved
        return replace(
            saved,
            rule=self.rule,
            may_block=self.may_block,
            may_approve=self.may_approve,
            look=self._look,
        )


@result_type
class Calibration(Sourced, Presented):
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
    gate: GateRates | None
    outlook: Outlook | None
    questions: dict[str, QuestionCalibration]

    def _headline(self) -> dict[str, Any]:
        verdicts = [question.verdict for question in self.questions.values()]
        return {
            "model": self.model,
            **{v: verdicts.count(v) for v in ("proven", "unproven", "failed")},
        }

    def _columns(self) -> dict[str, Any]:
        each = self.questions.values()
        columns: dict[str, Any] = {"question": list(self.questions)}
        for name in ("verdict", "pass_line", "fail_line"):
            columns[name] = [getattr(question, name) for question in each]
        for name in ("agreement", "false_pass_rate", "false_fail_rate", "escalation_rate"):
            rates = [
                getattr(question.evidence or question.validation, name, None) for question in each
            ]
            for suffix, end in (("", "value"), ("_low", "low"), ("_high", "high")):
                columns[name + suffix] = [rate and getattr(rate, end) for rate in rates]
        for name in ("next_step", "may_block", "may_approve", "mode"):
            columns[name] = [getattr(question, name) for question in each]
        return columns

    def _with_second_schema(self, thresholds: Thresholds) -> Thresholds:
        cap = self.gate.cap if self.gate else None
        shape = self._dataset.state_shape
        return replace(
            thresholds,
            run=self.run,
            max_gate_false_fail=self.max_gate_false_fail,
            gate_questions=cap.questions if cap else None,
            state_kinds=shape.kinds if shape else None,
            state_keys=shape.keys or None if shape else None,
            git_settings=self._dataset.git_settings,
        )

    def write_thresholds(self, path: str | os.PathLike[str]) -> list[Reason]:
        """Writes or updates a `thresholds.toml`, and says which modes it kept or changed."""
        from jevcal.files.thresholds import write_thresholds

        if self.tuning_only:
            raise InputError(
                "--tuning-only gives no verdicts to save. Leave it out to write thresholds."
            )
        graded_at = self.graded_at or datetime.now(UTC).replace(microsecond=0)
        gated = {name: q for name, q in self.questions.items() if q.yes_means}
        model = (self.model or "model not recorded") + " (simulated grades)" * self.simulated
        comments = {
            name: f"{graded_at:%Y-%m-%d}, {model}, {q._summary()}" for name, q in gated.items()
        }
        saved = {name: question._saved() for name, question in gated.items()}
        thresholds = Thresholds(
            model=self.model,
            graded_at=graded_at,
            known_bad_hash=self.known_bad_hash,
            questions=saved,
            seed=self.seed,
            validation_share=self.validation_share,
            confidence=self.confidence,
        )
        if self.max_gate_false_fail is not None or any(q.rule for q in saved.values()):
            thresholds = self._with_second_schema(thresholds)
        return write_thresholds(Path(path), thresholds, comments)


# Mean variance between repeats: in LangChain's test of Jev, and in the jev-lint recordings.
PUBLISHED_VARIANCES = (0.0000149, 0.0001)
