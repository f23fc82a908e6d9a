"""Checks one saved question: is its certificate real, and has anything contradicted it since?

The certificate is recomputed from its record. Later runs, later labels and today's cases can each
add an objection, and none of them can take one away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from jevcal.base.errors import counted
from jevcal.base.reasons import Reason
from jevcal.certify import drift
from jevcal.certify.evidence import select_evidence
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.data.labels import KNOWN_BAD
from jevcal.gate.lines import Lines
from jevcal.gate.thresholds import Mode, SavedQuestion
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.measures import MeasureRequest, measure
from jevcal.rules.rule import CertifyOptions, Evidence, rule_named
from jevcal.stats.arrays import Resampling
from jevcal.stats.sample import Sample
from jevcal.stats.split import VALIDATION

if TYPE_CHECKING:
    from jevcal.certify.history import RunHistory
    from jevcal.suites.record import OwnCases

# The obstacles that `check` reports under a code of their own. Any other is `not_proven`.
_OWN_CAUSES = {"missing_grades": "grades_missing", "known_bad_not_failed": "known_bad_not_failed"}


@dataclass(frozen=True, kw_only=True)
class Rechecked:
    """What stands against one saved question. `data` holds the cases that it was judged on."""

    options: CertifyOptions
    causes: Sequence[Reason]
    notes: Sequence[Reason] = ()
    data: QuestionData | None = None
    holds_unamended: bool = True

    def measures(self, lines: Lines, plan: Resampling) -> dict[str, Any]:
        """The rates on the evidence, and on the validation side alone."""
        requests = {}
        if self.data:
            bound = rule_named(self.options.policy.rule).upper_bound
            evidence = select_evidence(self.data).certified_on
            requests["evidence"] = MeasureRequest(evidence, lines, bound=bound)
            requests["validation"] = MeasureRequest(self.data.part(VALIDATION), lines)
        measured = dict(zip(requests, measure(list(requests.values()), plan), strict=True))
        return {"validation": None, "evidence": None, **measured}


@dataclass(frozen=True, kw_only=True)
class _SavedClaim:
    """What the thresholds claim of one question. A question in shadow is judged as if it acted."""

    lines: Lines
    mode: Mode
    options: CertifyOptions

    def evidence(self, data: QuestionData) -> Evidence:
        return select_evidence(data.with_policy(self.options.policy))

    def without_later_cases(
        self, dataset: Dataset, name: str, own: "OwnCases", *, with_restored: bool = False
    ) -> QuestionData:
        """Keeps the certificate's cases, the known-bad ones, and graded ones that prove nothing."""
        from jevcal.suites.record import restricted

        today = dataset.by_question[name].with_policy(self.options.policy)
        kept = restricted(dataset, name, own, with_restored=with_restored)
        is_set_aside = ~today.is_evidence & ~today.sample.incomplete
        return kept.take(kept.fresh | kept.within(KNOWN_BAD) | is_set_aside)

    def obstacles(self, data: QuestionData) -> list[Reason]:
        rule = rule_named(self.options.policy.rule)
        found = rule.certify(self.evidence(data), self.lines, self.options)
        every = [each.reason for each in found.obstacles]
        reasons = found.claim("block").obstacles if self.mode == "veto" else every
        return [Reason(_OWN_CAUSES.get(r.code, "not_proven"), r.message) for r in reasons]

    def drift_in(self, run: str, data: QuestionData) -> Iterator[Reason]:
        evidence = self.evidence(data)
        sample = evidence.certified_on
        found = list(drift.over_tolerance(sample, self.lines, self.options.policy, self.mode))
        if not found and evidence.labelled is not sample:
            found += drift.over_tolerance(
                evidence.labelled, self.lines, self.options.policy, self.mode
            )
        if not evidence.missing:
            found += drift.no_longer_useful(sample, self.lines, self.options, self.mode)
        yield from (Reason("drifted", f"In run {run}, {what}.") for what in found)
        if (known_bad := KnownBad.of(evidence.known_bad, self.lines)).not_failed:
            yield known_bad.slipped_reason()

    def contradictions(self, later: Sample) -> Iterator[Reason]:
        for what in drift.contradicted(later, self.lines, self.options, self.mode):
            yield Reason("drifted", f"On the {counted(len(later), 'case')} labelled since, {what}.")


def _against_the_record(name: str, claim: _SavedClaim, history: "RunHistory") -> Iterator[Reason]:
    """What no edit of today's cases can change."""
    if name not in history.record.own:
        return
    if history.record.own[name] and history.certified:
        yield from claim.obstacles(history.certified.by_question[name])
    for recorded in history.watched:
        yield from claim.drift_in(recorded.run_in_words, recorded.by_question[name])
    for recorded in history.labelled_since:
        for cause in claim.contradictions(recorded.by_question[name].part(VALIDATION)):
            advice = "Labels that were since changed count as recorded, until you calibrate again."
            yield replace(cause, message=f"{cause.message} {advice}")


def _missing_share(name: str, own: "OwnCases", today: Dataset) -> tuple[list[Reason], list[Reason]]:
    """Gives the cause, or else the note, for the certificate's cases that are no longer there."""
    from jevcal.suites.record import restricted

    if (gone := len(own) - int(restricted(today, name, own).fresh.sum())) <= 0:
        return [], []
    what = (
        f"{gone:,} of the {len(own):,} cases that it was certified on were since changed or removed"
    )
    if 2 * gone > len(own):
        return [Reason("evidence_changed", f"{what}. Restore them, or calibrate again.")], []
    return [], [Reason("evidence_changed", f"{name}: {what}, and it must hold without them too.")]


def _on_newest(
    name: str, claim: _SavedClaim, newest: Dataset, history: "RunHistory | None"
) -> Rechecked:
    data = newest.by_question[name]
    causes = claim.obstacles(data)
    for run in history.since if history else ():
        if run is not newest:
            causes += claim.drift_in(run.run_in_words, run.by_question[name])
    holds = True
    if not causes and newest.labels.has_amendments:
        holds = not claim.obstacles(newest.counting("unamended").by_question[name])
    data = data.with_policy(claim.options.policy)
    return Rechecked(options=claim.options, causes=causes, data=data, holds_unamended=holds)


def _on_own_cases(
    name: str, claim: _SavedClaim, newest: Dataset, history: "RunHistory"
) -> Rechecked:
    from jevcal.suites.record import restricted

    if (own := history.record.own.get(name)) is None:
        message = (
            "The look that the file names is not in the suite's looks folder. "
            "Restore it, or calibrate again."
        )
        return Rechecked(options=claim.options, causes=[Reason("not_proven", message)])
    if (calibrated := history.calibrated) is None:
        message = (
            f"The calibrated run {history.calibrated_run} is gone. Restore it, or calibrate again."
        )
        return Rechecked(options=claim.options, causes=[Reason("grades_missing", message)])
    first = restricted(calibrated, name, own)
    causes = claim.obstacles(claim.without_later_cases(calibrated, name, own))
    notes = []
    then = {seen.group for seen in own.values()}
    now = first.sample.take(first.fresh).group_count
    if first.fresh.sum() == len(own) and now < len(then):
        message = (
            f"{name}: its {len(then):,} groups were since joined into {now:,}, and are judged so."
        )
        notes.append(Reason("evidence_changed", message))
    for run in history.since:
        causes += claim.drift_in(run.run_in_words, claim.without_later_cases(run, name, own))
    if newest.model == calibrated.model:
        today, kept = newest.by_question[name], restricted(newest, name, own)
        if (evidence := claim.evidence(claim.without_later_cases(newest, name, own))).missing:
            causes.append(Reason("grades_missing", evidence.missing_reason().message))
        is_evidence = today.with_policy(claim.options.policy).is_evidence
        later = today.sample.take(is_evidence & ~kept.fresh & today.sample.labelled)
        causes += claim.contradictions(later)
        if waiting := later.names(later.incomplete):
            message = (
                f"{name}: {counted(len(waiting), 'case')} labelled since the calibration lack "
                "grades. `jevcal run` gets them."
            )
            notes.append(Reason("not_yet_asked", message))
    holds = True
    if not causes and newest.labels.has_amendments:
        as_seen = calibrated.counting("unamended")
        unamended = claim.without_later_cases(as_seen, name, own, with_restored=True)
        holds = not claim.obstacles(unamended)
    found = Rechecked(options=claim.options, causes=causes, notes=notes, holds_unamended=holds)
    return replace(found, data=first.with_policy(claim.options.policy))


def recheck_question(
    name: str,
    saved: SavedQuestion,
    newest: Dataset,
    history: "RunHistory | None",
    options: CertifyOptions,
) -> Rechecked:
    if (question := newest.questions.get(name)) is None:
        message = "The source has no grades for this question."
        return Rechecked(options=options, causes=[Reason("grades_missing", message)])
    if question.hash not in (None, saved.question_hash) or not question.means_as_saved(saved):
        message = (
            "Its wording, its scale or what counts as a pass is not what was calibrated. "
            "Run it, then calibrate again."
        )
        return Rechecked(options=options, causes=[Reason("wording_changed", message)])
    if options.policy.rule == "budget":
        # Its claims are those of the whole gate, and are checked there.
        return Rechecked(options=options, causes=[], data=newest.by_question[name])
    mode: Mode = "veto" if saved.mode == "veto" else "block"
    claim = _SavedClaim(lines=saved.lines, mode=mode, options=options)
    if history is None:
        return _on_newest(name, claim, newest, None)
    # Lines of the first schema may come from a look that recorded no cases.
    has_no_record = saved.rule is None and history.record.own.get(name) is None
    found = (_on_newest if has_no_record else _on_own_cases)(name, claim, newest, history)
    own = history.record.own.get(name) or {}
    causes, notes = _missing_share(name, own, history.calibrated or newest)
    # One objection of each kind is enough, and today's says best what to do.
    told = {cause.code for cause in found.causes}
    recorded = (each for each in _against_the_record(name, claim, history) if each.code not in told)
    return replace(found, causes=[*found.causes, *causes, *recorded], notes=[*notes, *found.notes])
