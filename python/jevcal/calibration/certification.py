"""Certifies each question: on its own, under the gate's cap, and slice by slice.

Each step gives a new value, and the later steps only narrow the lines and the claims.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.base.result import optional
from jevcal.base.validation import one_of, share
from jevcal.calibration.disputes import disputed_misses
from jevcal.calibration.evidence import select_evidence, why_no_lines
from jevcal.calibration.rules.certificate import BOTH_CLAIMS, Certificate, ClaimName, Obstacle
from jevcal.calibration.rules.measures import ERROR_RATES, MeasureRequest
from jevcal.calibration.rules.rule import CertifyOptions, Evidence, Rule, rule_named
from jevcal.calibration.set_apart import BadCases
from jevcal.calibration.slices import Slice, measure_slices
from jevcal.calibration.whole_gate import Cap, Member, certify_cap
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.labels import BAND, LabelTable, sides_read
from jevcal.model.questions import Question
from jevcal.model.scales import as_grade
from jevcal.model.slicing import slice_rows
from jevcal.stats.arrays import Flags, Resampling
from jevcal.stats.lines import Lines
from jevcal.stats.recalibrate import RECALIBRATION_METHODS
from jevcal.stats.sample import Sample
from jevcal.stats.split import VALIDATION
from jevcal.stats.summary import DEFAULT_THRESHOLD, Summary, summarise
from jevcal.stats.threads import map_in_threads

NOT_IN_GATE = Reason("not_in_gate", "It is not in the gate, so its grades are only recorded.")


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions:
    """The options of `calibrate` that are neither about reading nor about one question."""

    plan: Resampling
    validation_share: float
    threshold: float | None
    tuning_only: bool
    by: str | None
    require_slices: bool
    recalibrate: str | None
    max_error: float | None

    def threshold_for(self, question: Question) -> float:
        """Returns the grade from which the summary counts an answer as yes."""
        if self.threshold is None:
            return DEFAULT_THRESHOLD
        return share(as_grade(self.threshold, question.scale, "threshold"), "threshold")

    def summary_of(self, question: Question, labelled: Sample) -> Summary | None:
        if not labelled.run_counts.any():
            return None
        return summarise(labelled, question.polarity, self.threshold_for(question), self.plan)

    def __post_init__(self) -> None:
        if self.recalibrate is not None:
            one_of(self.recalibrate, "recalibrate", RECALIBRATION_METHODS)
        if self.max_error is not None:
            if self.tuning_only:
                raise InputError("--tuning-only certifies nothing. Leave out --max-error.")
            object.__setattr__(self, "max_error", share(self.max_error, "max_error", ends=False))


@dataclass(frozen=True, kw_only=True)
class Certified:
    """One question, with its evidence, the lines that were chosen, and their certificate."""

    data: QuestionData
    evidence: Evidence
    options: CertifyOptions
    certificate: Certificate
    tuning_only: bool
    # Why the question can have no lines at all, if so.
    no_lines: Reason | None
    slices: dict[str, Slice] = field(default_factory=dict)

    @property
    def rule(self) -> Rule:
        return rule_named(self.options.policy.rule)

    @property
    def member(self) -> Member:
        return Member(self.data, self.certificate.lines, self.certificate.mode)

    @property
    def is_gated(self) -> bool:
        return self.certificate.grants("block") or self.certificate.grants("approve")

    @property
    def read(self) -> Flags:
        """The sampled cases that this calibration may read."""
        return self.data.within(*sides_read(self.tuning_only))

    def withheld(self, reason: Reason, claims: tuple[ClaimName, ...] = BOTH_CLAIMS) -> Self:
        return replace(self, certificate=self.certificate.withheld(reason, claims))

    def parts_to_measure(self) -> dict[str, MeasureRequest]:
        """The parts of the cases whose rates the result reports, by their key in it."""
        baseline = optional(self.evidence.tuning.yes_share)
        request = partial(MeasureRequest, lines=self.certificate.lines, baseline_rate=baseline)
        band, validation = (
            self.data.part() if self.no_lines else self.data.part(part)
            for part in (BAND, VALIDATION)
        )
        # A copy, so that what is cached on it while measuring is freed afterwards.
        found = {"tuning": request(replace(self.evidence.tuning)), "band": request(band)}
        if self.tuning_only:
            return found
        found["validation"] = request(validation)
        found["evidence"] = request(self.evidence.certified_on, bound=self.rule.upper_bound)
        return found


def _certify(
    data: QuestionData, labels: LabelTable, settings: CalibrateOptions, cap: Cap | None = None
) -> Certified:
    evidence = select_evidence(data, tuning_only=settings.tuning_only)
    options = CertifyOptions(
        policy=data.question.policy,
        confidence=settings.plan.confidence,
        validation_share=settings.validation_share,
    )
    rule = rule_named(options.policy.rule)
    if no_lines := why_no_lines(data):
        nothing = data.part()
        evidence = replace(
            evidence, tuning=nothing, certified_on=nothing, labelled=nothing, known_bad=nothing
        )
        lines = Lines(evidence.yes_means, None, None)
    else:
        lines = rule.choose(evidence, options)
    bad_cases = None if no_lines or settings.tuning_only else BadCases(data, labels)
    lines = bad_cases.tightened(lines) if bad_cases else lines
    lines = cap.applied_to(lines) if cap else lines
    certificate = rule.certify(evidence, lines, options)
    for each in bad_cases.obstacles(lines) if bad_cases else ():
        certificate = certificate.withheld(each.reason, each.claims)
    if no_lines:
        reasons = [no_lines, evidence.missing_reason()] if evidence.missing else [no_lines]
        certificate = replace(certificate, obstacles=tuple(map(Obstacle, reasons)))
    elif settings.tuning_only:
        unread = Obstacle(Reason("tuning_only", "Validation was not read, so nothing is proven."))
        kept = (each for each in certificate.obstacles if not each.lacks_labels)
        certificate = replace(certificate, obstacles=(*kept, unread), proven_tolerances=None)
    if not data.question.in_gate:
        certificate = certificate.withheld(NOT_IN_GATE)
    return Certified(
        data=data,
        evidence=evidence,
        options=options,
        certificate=certificate,
        tuning_only=settings.tuning_only,
        no_lines=no_lines,
    )


def _under_cap(
    found: Certified, labels: LabelTable, cap: Cap, settings: CalibrateOptions
) -> Certified:
    if found.data.question.id not in cap.questions:
        return found
    if cap.applied_to(found.certificate.lines) != found.certificate.lines:
        found = _certify(found.data, labels, settings, cap)
    if cap.line is None and found.is_gated:
        return found.withheld(cap.unproven_reason(), ("block",))
    return found


def _with_disputes(found: Certified, dataset: Dataset) -> Certified:
    for each in list(disputed_misses(found.data, dataset.labels, found.certificate, found.options)):
        found = found.withheld(each.reason, each.claims)
    return found


def with_slices(found: Certified, dataset: Dataset, settings: CalibrateOptions) -> Certified:
    if found.no_lines:
        return found
    sample = found.data.sample
    places = slice_rows(dataset, found.data, found.read & sample.labelled, settings.by)
    samples = {name: (by, sample.take(rows)) for name, (by, rows) in places.items()}
    summary_of = partial(settings.summary_of, found.data.question)
    slices = measure_slices(samples, found.certificate.lines, found.options, summary_of)
    found = replace(found, slices=slices)
    broken = {name: s.over_tolerance for name, s in found.slices.items() if s.over_tolerance}
    if not (broken and settings.require_slices):
        return found
    rates = {rate for each in broken.values() for rate in each}
    rate_of_claim = {"block": ERROR_RATES.failed, "approve": ERROR_RATES.passed}
    claims = (claim for claim in BOTH_CLAIMS if rate_of_claim[claim] in rates)
    reason = Reason("slices_required", f"Every slice must hold, and {listed(broken)} does not.")
    return found.withheld(reason, tuple(claims))


def certify_all(
    dataset: Dataset, settings: CalibrateOptions
) -> tuple[dict[str, Certified], Cap | None]:
    certify = partial(_certify, labels=dataset.labels, settings=settings)
    each_question = dataset.by_question
    found = dict(zip(each_question, map_in_threads(certify, each_question.values()), strict=True))
    # Picking the questions that did well, and certifying on the same labels, would flatter the cap.
    in_gate = {name: each for name, each in found.items() if each.data.question.in_gate}
    members = {name: each.member for name, each in in_gate.items() if not each.no_lines}
    cap, tolerance = None, dataset.gate_policy.max_false_fail
    if tolerance is not None and any(each.is_gated for each in found.values()):
        cap = certify_cap(
            dataset.labels,
            members,
            tolerance,
            settings.plan.confidence,
            validation_share=settings.validation_share,
        )
        found = {
            name: _under_cap(each, dataset.labels, cap, settings) for name, each in found.items()
        }
    found = {name: _with_disputes(each, dataset) for name, each in found.items()}
    return {name: with_slices(each, dataset, settings) for name, each in found.items()}, cap
