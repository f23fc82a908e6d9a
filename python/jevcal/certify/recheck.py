"""One saved question: is its certificate real, and has it been contradicted since?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from jevcal.base.errors import counted
from jevcal.base.reasons import Reason
from jevcal.certify import drift
from jevcal.certify.evidence import cases_of
from jevcal.certify.saved_lines import means_the_same
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.gate.thresholds import Mode, SavedQuestion
from jevcal.results.amendments import Amendments
from jevcal.results.check import QuestionCheck
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.measures import MeasureRequest, measure
from jevcal.rules.rule import CertifyOptions, against_blocking, rule_named
from jevcal.stats.arrays import Resampling
from jevcal.stats.split import VALIDATION

if TYPE_CHECKING:
    from jevcal.certify.history import History

_OWN_CAUSES = {"missing_grades": "grades_missing", "known_bad_not_failed": "known_bad_not_failed"}
_AGAIN = "Run it, then calibrate again."


class Examined:
    """`certified` holds the cases that the certificate rests on, if they could be found."""

    def __init__(
        self,
        name: str,
        saved: SavedQuestion,
        newest: Dataset,
        history: "History | None",
        terms: CertifyOptions,
    ) -> None:
        self._name = name
        self._saved = saved
        self._newest = newest
        self._history = history
        self._terms = terms
        self._rule = rule_named(terms.policy.rule)
        # A shadow question's causes are shown as if it were to block.
        self._mode: Mode = "veto" if saved.mode == "veto" else "block"
        self.certified: QuestionData | None = None
        self.notes: list[Reason] = []
        self.causes = list(dict.fromkeys(self._causes()))
        self._amendments = Amendments(
            **newest.changed.get(name, {}), holds_without=self._holds_unamended()
        )
        self.notes += (Reason(r.code, f"{name}: {r.message}") for r in self._amendments.reasons())

    def _holds_unamended(self) -> bool:
        if self.causes or self._history is None or self._newest.unamended is None:
            return True
        asked = self._newest.unamended.asked[self._name]
        if not self._rule.holds_out:
            from jevcal.certify.history import restricted

            own = self._history.own_cases(self._name) or {}
            assert self._history.calibrated is not None
            dataset = self._history.calibrated.unamended or self._history.calibrated
            asked = restricted(dataset, dataset.asked[self._name], own, with_restored=True)
        return not any(self._obstacles(self._with_policy(asked)))

    def _causes(self) -> Iterator[Reason]:
        if (asked := self._newest.asked.get(self._name)) is None:
            yield Reason("grades_missing", "The source has no grades for this question.")
        elif asked.question.hash not in (None, self._saved.question_hash) or not means_the_same(
            self._saved, asked.question
        ):
            yield Reason(
                "wording_changed",
                f"Its wording, its scale or what counts as a pass is not what was calibrated. "
                f"{_AGAIN}",
            )
        elif self._history is None:
            yield from self._unproven(asked)
        elif self._rule.holds_out:
            self._terms = replace(self._terms, tries=self._history.tries(self._name))
            yield from self._unproven(asked)
            for run in self._history.since:
                if run is not self._newest:
                    yield from self._drifted(run, run.asked[self._name])
        else:
            yield from self._on_own_cases(self._history)

    def _with_policy(self, asked: QuestionData) -> QuestionData:
        return replace(asked, question=replace(asked.question, policy=self._terms.policy))

    def _unproven(self, asked: QuestionData) -> Iterator[Reason]:
        self.certified = self._with_policy(asked)
        return self._obstacles(self.certified)

    def _obstacles(self, asked: QuestionData) -> Iterator[Reason]:
        found = self._rule.certify(cases_of(asked), self._saved.lines, self._terms)
        if found.verdict != "proven":
            reasons = against_blocking(found.reasons) if self._mode == "veto" else found.reasons
            yield from (Reason(_OWN_CAUSES.get(r.code, "not_proven"), r.message) for r in reasons)

    def _drifted(self, run: Dataset, asked: QuestionData) -> Iterator[Reason]:
        cases = cases_of(self._with_policy(asked))
        lines = self._saved.lines
        found = list(drift.over_tolerance(cases.evidence, lines, self._terms.policy, self._mode))
        if not cases.missing:
            found += drift.no_longer_useful(cases.evidence, lines, self._terms, self._mode)
        yield from (Reason("drifted", f"In run {run.run}, {what}.") for what in found)
        if (known_bad := KnownBad.of(cases.known_bad, lines)).not_failed:
            yield known_bad.slipped_reason()

    def _on_own_cases(self, history: "History") -> Iterator[Reason]:
        from jevcal.certify.history import changes_to, restricted

        if (own := history.own_cases(self._name)) is None:
            yield Reason(
                "not_proven",
                "The look that the file names for it is not in the suite's looks folder. Restore "
                "that, or calibrate again.",
            )
            return
        if (calibrated := history.calibrated) is None:
            yield Reason(
                "grades_missing",
                f"The calibrated run {history.calibrated_run} is gone. Restore it, or calibrate "
                "again.",
            )
            return
        first = restricted(calibrated, calibrated.asked[self._name], own)
        for what in changes_to(own, first, today=calibrated.asked[self._name]):
            self.notes.append(Reason("evidence_changed", f"{self._name}: {what}"))
        yield from self._unproven(first)
        for run in history.since:
            yield from self._drifted(run, restricted(run, run.asked[self._name], own))
        if self._newest.model == calibrated.model:
            asked = self._newest.asked[self._name]
            yield from self._since_labelled(asked, restricted(self._newest, asked, own))

    def _since_labelled(self, asked: QuestionData, own: QuestionData) -> Iterator[Reason]:
        if (cases := cases_of(self._with_policy(own))).missing:
            yield Reason("grades_missing", cases.missing_reason().message)
        later = asked.sample.take(asked.fresh & ~own.fresh & asked.sample.labelled)
        for what in drift.contradicted(later, self._saved.lines, self._terms, self._mode):
            yield Reason("drifted", f"On the {counted(len(later), 'case')} labelled since, {what}.")
        if waiting := later.names(later.incomplete):
            self.notes.append(
                Reason(
                    "not_yet_asked",
                    f"{self._name}: {counted(len(waiting), 'case')} labelled since the "
                    "calibration lack grades. `jevcal run` gets them.",
                )
            )

    def result(self, plan: Resampling) -> QuestionCheck:
        saved = self._saved
        policy = self._terms.policy
        validation = evidence = None
        if asked := self.certified:
            requests = [
                MeasureRequest(asked.part(VALIDATION), saved.lines, tries=self._terms.tries)
            ]
            if not self._rule.holds_out:
                requests.append(
                    MeasureRequest(
                        cases_of(asked).evidence, saved.lines, bound=self._rule.upper_bound
                    )
                )
            validation, *more = measure(requests, plan)
            evidence = next(iter(more), None)
        return QuestionCheck(
            mode=saved.mode,
            passed=not self.causes or saved.mode == "shadow",
            causes=tuple(self.causes),
            lines=saved.lines,
            scale=self.certified.question.scale if self.certified else None,
            validation=validation,
            evidence=evidence,
            amendments=self._amendments,
            rule=policy.rule,
            max_false_pass=policy.max_false_pass,
            max_false_fail=policy.max_false_fail,
            max_escalation=policy.max_escalation,
        )
