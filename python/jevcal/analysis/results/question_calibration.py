"""One question's part of the result of `calibrate`."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jevcal.analysis.annotators import Annotators, measure_annotators
from jevcal.analysis.automation import Automation, certify_automation
from jevcal.analysis.plain_judges import Picks, YesOrNo, measure_picks, measure_yes_or_no
from jevcal.base.arguments import from_arguments
from jevcal.base.errors import counted, number, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import optional
from jevcal.calibration.advice import Advice, advise
from jevcal.calibration.cautions import rate_warnings
from jevcal.calibration.certification import CalibrateOptions
from jevcal.calibration.findings import Look
from jevcal.calibration.rules.certificate import Certificate, Verdict
from jevcal.calibration.rules.known_bad import KnownBad
from jevcal.calibration.rules.measures import Measures
from jevcal.calibration.shortcuts import length_shortcut, near_lines
from jevcal.calibration.slices import Slice
from jevcal.model.amendments import Amendments
from jevcal.model.policy import Policy
from jevcal.model.scales import Scale, as_score
from jevcal.model.slicing import TagSlice, tag_counts
from jevcal.model.thresholds import MODES, Mode, SavedQuestion
from jevcal.stats.accuracy import Coverage, OptionErrors, measure_options, option_errors
from jevcal.stats.distribution import DEFAULT_THRESHOLD, Distribution, describe, unsteady_cases
from jevcal.stats.lines import Lines, YesMeans
from jevcal.stats.rates import Rate
from jevcal.stats.recalibrate import Recalibration, recalibrate
from jevcal.stats.sample import Sample
from jevcal.stats.summary import Summary

_WHOLE_GATE = Reason.note("The rule budget judges the gate as a whole, and no single question.")
# A round picks changes for their low scores, which biases all that is measured on their labels.
_UNDER_BUDGET: dict[str, Any] = {
    **dict.fromkeys(("verdict", "summary", "baseline_rate", "annotators", "picks", "yes_or_no")),
    **dict.fromkeys(("tuning", "validation", "evidence", "band")),
    **dict.fromkeys(("accuracy", "confusion", "coverage", "options")),
    **{"tags": {}, "slices": {}, "_provisional": (), "_blocks_right": 0, "_blocks_labelled": 0},
}


@dataclass(frozen=True, kw_only=True, repr=False)
class QuestionCalibration:
    """Says what one question may do, at which lines, and what that rests on.

    `verdict` is `proven`, `unproven` or `failed`, with its `explanation` and the `next_step`.
    `summary` says how good the grader is, on all labelled cases and at the `threshold`.
    `may_block` and `may_approve` are the two claims, and `mode` is what they allow in the gate.
    `tuning`, `validation`, `evidence` and `band` hold the rates on those parts of the cases.
    Under the rule `budget`, the verdict and all rates are None: only the whole gate is proven.
    """

    verdict: Verdict | None
    reasons: tuple[Reason, ...]
    explanation: str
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
    threshold: float
    summary: Summary | None
    baseline_rate: float | None
    mean_variance: float | None
    unsteady_cases: tuple[str, ...]
    labels_needed: dict[str, int | None]
    # How many more bad changes it must catch for a veto.
    catches_needed: int | None = None
    proven_tolerances: dict[str, float | None] | None
    unlabelled: int
    disputed: int
    tuning: Measures | None
    validation: Measures | None
    # The cases that the lines are proven on. With `tuning_only` there are none.
    evidence: Measures | None
    band: Measures | None
    known_bad: KnownBad
    amendments: Amendments
    tags: dict[str, TagSlice]
    slices: dict[str, Slice]
    accuracy: Rate | None
    confusion: dict[str, dict[str, int]] | None
    coverage: tuple[Coverage, ...] | None
    options: dict[str, OptionErrors] | None
    picks: Picks | None = None
    yes_or_no: YesOrNo | None = None
    distribution: Distribution | None
    recalibration: Recalibration | None
    annotators: Annotators | None
    automation: Automation | None
    # For scores that were rescaled: their scale, and the lines on it.
    scale: Scale | None
    pass_score: float | None
    fail_score: float | None
    _verdict: Verdict
    _labelled_cases: int
    _provisional: tuple[str, ...]
    _look: str | None
    _blocks_right: int
    _blocks_labelled: int

    @property
    def lines(self) -> Lines:
        return Lines(self.yes_means or "pass", self.pass_line, self.fail_line)

    @property
    def labelled_cases(self) -> int:
        """The cases that the summary is of."""
        return self._labelled_cases

    @property
    def shown(self) -> Measures:
        """What the verdict rests on, or tuning where that is all there is."""
        assert self.tuning is not None
        return self.evidence if self.evidence and self.evidence.cases else self.tuning

    @property
    def shown_part(self) -> str:
        return "tuning" if self.shown is self.tuning else "evidence"

    @property
    def has_rates(self) -> bool:
        """False with no labels, and for answers that give only accuracy."""
        return self.tuning is not None and self.shown.cases > 0

    def __repr__(self) -> str:
        return (
            f"<{self.verdict or self.mode}: pass_line={self.pass_line}, fail_line={self.fail_line}>"
        )

    def _comment(self) -> str:
        """Describes the evidence, above the question's table in `thresholds.toml`."""
        if self.rule == "budget":
            return "proven for the gate as a whole"
        cases = counted(self.labelled_cases, "labelled case")
        auc = number(self.summary.auc.value if self.summary else None)
        return f"{cases}, AUC {auc}, {percent(self.shown.escalation_rate.value)} to a person"

    def _saved(self) -> SavedQuestion:
        return from_arguments(
            SavedQuestion,
            vars(self),
            verdict=self._verdict,
            lines=self.lines,
            scale=str(self.scale) if self.scale else None,
            look=self._look,
            blocks_right=self._blocks_right,
            blocks_labelled=self._blocks_labelled,
        )


def _provisional(certificate: Certificate, policy: Policy) -> Iterator[str]:
    """The kinds of line whose bound is unknown or over its tolerance."""
    lines = (certificate.lines.pass_line, certificate.lines.fail_line)
    each = zip(("pass", "fail"), lines, certificate.bounds, policy.tolerances, strict=True)
    for kind, line, bound, tolerance in each:
        if bound is None or (line is not None and bound > tolerance):
            yield kind


def _advice_on_options(
    automation: Automation | None, accuracy: Rate, on_lines: Advice, sample: Sample
) -> Advice:
    right = f"It picks the labelled option in {percent(accuracy.value)} of its answers."
    if np.isnan(sample.tops).all():
        return Advice(right, "To accept its surest answers, use a grader that gives probabilities.")
    if automation is None:
        step = "To prove which answers can be accepted without review, add --max-error 0.05."
        return Advice(right, f"{step} {on_lines.next_step}")
    return Advice(automation.in_words, automation.next_step)


def question_result(
    look: Look, name: str, measured: Mapping[str, Measures], settings: CalibrateOptions
) -> QuestionCalibration:
    found = look.questions[name]
    data, certificate = found.data, found.certificate
    question, lines = data.question, certificate.lines
    policy = question.policy
    labels = look.dataset.labels
    sample = data.sample.take(found.read)
    evidence = measured.get("evidence")
    shown = evidence if evidence and evidence.cases else measured["tuning"]
    summary = settings.summary_of(question, found.evidence.labelled)
    warnings = [reason for part, each in found.slices.items() for reason in each.warnings(part)]
    if not found.no_lines:
        warnings += rate_warnings(data, shown, sample.mean_variance)
    if not (found.no_lines or look.budget):
        warnings += (*near_lines(sample, lines), *length_shortcut(look.dataset, sample, lines))
    if certificate.verdict == "proven" and (doubt := certificate.against_veto):
        cure = "A lower --max-false-fail gives a stricter line."
        warnings.append(replace(doubt.reason, message=f"{doubt.reason.message} {cure}"))
    holds_without = MODES.index(look.unamended.get(name, "block")) >= MODES.index(certificate.mode)
    amendments = replace(labels.amendments(name), holds_without=holds_without)
    warnings += amendments.reasons()
    annotators = None
    if len(labels.opinions):
        annotators = measure_annotators(labels, data.take(found.read), settings.plan)
    if annotators:
        warnings += annotators.warnings(policy)
    verdict, reasons = certificate.verdict, certificate.reasons
    if look.budget and question.id in look.budget.questions:
        reasons = reasons if certificate.obstacles else (_WHOLE_GATE,)
        advice = Advice(reasons[0].message, look.budget.next_step)
    else:
        advice = advise(found, evidence or shown, summary.auc if summary else None, warnings)
    picked = measure_options(sample, question.options, settings.plan) if question.options else None
    recalibration = automation = None
    if settings.recalibrate:
        held = found.parts_to_measure().get("validation")
        validation = held.sample if held else data.part()
        recalibration = recalibrate(
            settings.recalibrate, found.evidence.tuning.histogram, validation.histogram
        )
    if settings.max_error is not None and question.options:
        chosen = data.sample.take(data.fresh & (data.sample.labelled_options >= 0))
        grows = found.rule.allows_growth
        automation = certify_automation(chosen, settings.max_error, grows=grows, plan=settings.plan)
    by_option = None
    if picked:
        cutoff = automation.cutoff if automation else None
        by_option = option_errors(sample, question.options, cutoff, settings.plan.confidence)
        if reasons[0].code == "no_passing_options" and picked.accuracy.of:
            # With no lines to prove, the verdict is about the answers that may be accepted.
            advice = _advice_on_options(automation, picked.accuracy, advice, sample)
            if cutoff is not None:
                verdict, reasons = "proven", (Reason.note(advice.explanation),)
    blocked = sample.labelled & (sample.outcomes(lines).failed > 0)
    rightly_blocked = blocked & sample.is_bad(lines.yes_means)
    has_only_grades = found.no_lines and data.has_grades
    result = QuestionCalibration(
        verdict=verdict,
        reasons=reasons,
        **advice._asdict(),
        warnings=(*warnings, *look.warnings.get(name, ())),
        type=question.type,
        yes_means=question.yes_means,
        passing=question.passing,
        question_hash=question.hash,
        rule=policy.rule,
        may_block=certificate.grants("block"),
        may_approve=certificate.grants("approve"),
        mode=certificate.mode,
        **policy.limits,
        pass_line=lines.pass_line,
        fail_line=lines.fail_line,
        baseline_rate=optional(found.evidence.tuning.yes_share),
        threshold=settings.threshold_for(question),
        summary=summary,
        mean_variance=sample.mean_variance,
        unsteady_cases=unsteady_cases(sample),
        labels_needed=certificate.labels_needed,
        catches_needed=certificate.catches_needed,
        proven_tolerances=certificate.proven_tolerances,
        unlabelled=int((labels.unlabelled(name)[data.rows] & ~data.labelled).sum()),
        disputed=int(labels.having(name, "disputed").sum()),
        tuning=measured["tuning"],
        validation=measured.get("validation"),
        evidence=evidence,
        band=measured["band"] if measured["band"].cases else None,
        amendments=amendments,
        known_bad=certificate.known_bad,
        tags={} if found.no_lines else tag_counts(look.dataset, data, found.read, lines),
        slices=found.slices,
        accuracy=picked.accuracy if picked else None,
        confusion=picked.confusion if picked else None,
        coverage=picked.coverage if picked else None,
        options=by_option,
        picks=measure_picks(look.dataset, name, settings.plan, found.read),
        yes_or_no=measure_yes_or_no(sample, question, settings.plan),
        distribution=describe(sample, DEFAULT_THRESHOLD) if has_only_grades else None,
        recalibration=recalibration,
        annotators=annotators,
        automation=automation,
        scale=question.scale,
        pass_score=as_score(lines.pass_line, question.scale),
        fail_score=as_score(lines.fail_line, question.scale),
        _verdict=verdict,
        _labelled_cases=sum(measured[s].cases for s in ("tuning", "validation") if s in measured),
        _provisional=tuple(_provisional(certificate, policy)),
        _blocks_right=int(rightly_blocked.sum()),
        _blocks_labelled=int(blocked.sum()),
        _look=look.snapshots.get(name),
    )
    return replace(result, **deepcopy(_UNDER_BUDGET)) if look.budget else result
