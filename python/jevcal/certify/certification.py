"""Each question's lines and certificate: on its own, under the gate's cap, and by slices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from jevcal.base.errors import listed
from jevcal.base.reasons import Reason
from jevcal.certify.evidence import cases_of, changes_of, member_of, why_no_lines
from jevcal.certify.slices import Slice, measure_slices
from jevcal.certify.whole_gate import Cap, Member, certify_cap
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.data.slicing import slice_rows
from jevcal.gate.lines import Lines
from jevcal.gate.thresholds import mode_for
from jevcal.rules.measures import ERROR_RATES
from jevcal.rules.rule import CertifyOptions, Choice, Rule, rule_named
from jevcal.stats.arrays import Flags, Resampling
from jevcal.stats.split import TUNING, VALIDATION

if TYPE_CHECKING:
    from jevcal.suites.look_recorder import Looks


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions:
    plan: Resampling
    tuning_only: bool
    max_gate_false_fail: float | None
    by: str | None
    require_slices: bool
    recalibrate: str | None
    max_error: float | None


class Judged:
    """One question. The later steps narrow its lines and its certificate, and never widen them."""

    def __init__(
        self, asked: QuestionData, options: CalibrateOptions, looks: "Looks | None"
    ) -> None:
        self.asked = asked
        self.looks = looks
        self._tuning_only = options.tuning_only
        self.obstacle = why_no_lines(asked)
        self.cases = cases_of(asked, tuning_only=options.tuning_only)
        self.terms = CertifyOptions(
            policy=asked.question.policy, confidence=options.plan.confidence
        )
        self.rule: Rule = rule_named(self.terms.policy.rule)
        self.slices: dict[str, Slice] = {}
        self.warnings: list[Reason] = []
        if self.obstacle:
            nothing = asked.part()
            self.cases = replace(self.cases, tuning=nothing, evidence=nothing, known_bad=nothing)
            none = Lines(self.cases.yes_means, None, None)
            self.choice = Choice(lines=none, observed=none)
        else:
            self.choice = self.rule.choose(self.cases, self.terms)
        self.certify_at(self.choice.lines)

    def certify_at(self, lines: Lines) -> None:
        self.lines = lines
        self.terms = replace(self.terms, tries=self.looks.tries(lines) if self.looks else 1)
        found = self.rule.certify(self.cases, lines, self.terms)
        if self.obstacle:
            missing = [self.cases.missing_reason()] if self.cases.missing else []
            found = replace(found, verdict="unproven", reasons=(self.obstacle, *missing))
        elif self._tuning_only:
            unread = Reason("tuning_only", "Validation was not read, so nothing is proven.")
            found = found.withheld(unread)
            kept = (reason for reason in found.reasons[1:] if not reason.code.endswith("_labels"))
            found = replace(found, reasons=(*kept, unread), proven_tolerances=None)
        self.certificate = found

    @property
    def is_gated(self) -> bool:
        return self.certificate.may_block or self.certificate.may_approve

    @property
    def member(self) -> Member:
        mode = mode_for(self.certificate.verdict, self.certificate.may_block)
        return member_of(self.asked, self.lines, mode)

    @property
    def read(self) -> Flags:
        return (
            self.asked.within(TUNING)
            if self._tuning_only
            else self.asked.within(TUNING, VALIDATION)
        )

    def withhold(self, reason: Reason, *, block: bool = True, approve: bool = True) -> None:
        # A rule that holds cases out grants both claims together, or neither.
        both = self.rule.holds_out
        self.certificate = self.certificate.withheld(
            reason, block=block or both, approve=approve or both
        )

    def examine_slices(self, dataset: Dataset, options: CalibrateOptions) -> None:
        if self.obstacle:
            return
        read = self.read if self.rule.holds_out or self._tuning_only else self.asked.fresh
        sample = self.asked.sample
        found = slice_rows(dataset, self.asked, read & sample.labelled, options.by)
        samples = {name: (by, sample.take(rows)) for name, (by, rows) in found.items()}
        self.slices = measure_slices(samples, self.lines, self.terms)
        broken = {name: s.over_tolerance for name, s in self.slices.items() if s.over_tolerance}
        if broken and options.require_slices:
            rates = {rate for each in broken.values() for rate in each}
            self.withhold(
                Reason("slices_required", f"Every slice must hold, and {listed(broken)} does not."),
                block=ERROR_RATES.failed in rates,
                approve=ERROR_RATES.passed in rates,
            )


def _apply_cap(
    dataset: Dataset, judged: Mapping[str, Judged], options: CalibrateOptions
) -> Cap | None:
    members = {name: each.member for name, each in judged.items() if each.is_gated}
    if options.max_gate_false_fail is None or not members:
        return None
    cap = certify_cap(
        changes_of(dataset), members, options.max_gate_false_fail, options.plan.confidence
    )
    for name, each in judged.items():
        # A stricter line could prove a held-out question, which the cap would then not cover.
        if name not in members and each.rule.holds_out:
            continue
        if (capped := cap.applied_to(each.lines)) != each.lines:
            each.certify_at(capped)
        if cap.line is None and name in members:
            each.withhold(cap.unproven_reason(), approve=False)
    return cap


def judge_all(
    dataset: Dataset, options: CalibrateOptions, looks: Mapping[str, "Looks"]
) -> tuple[dict[str, Judged], Cap | None]:
    judged = {
        name: Judged(asked, options, looks.get(name)) for name, asked in dataset.asked.items()
    }
    cap = _apply_cap(dataset, judged, options)
    for each in judged.values():
        each.examine_slices(dataset, options)
    return judged, cap
