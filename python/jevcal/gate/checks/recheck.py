"""Checks what `thresholds.toml` claims of one question against a set of cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from jevcal.base.reasons import Reason
from jevcal.calibration.disputes import disputed_misses
from jevcal.calibration.evidence import select_evidence
from jevcal.calibration.rules.measures import MeasureRequest, measure
from jevcal.calibration.rules.rule import CertifyOptions, rule_named
from jevcal.calibration.saved_lines import saved_policy
from jevcal.calibration.set_apart import BadCases
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.labels import LabelTable
from jevcal.model.status import Objection, ObjectionKind, objection
from jevcal.model.thresholds import Mode, Thresholds
from jevcal.stats.arrays import Resampling
from jevcal.stats.lines import Lines
from jevcal.stats.split import VALIDATION


@dataclass(frozen=True, kw_only=True)
class Rechecked:
    """What stands against one saved question. `data` holds the cases that it was judged on."""

    options: CertifyOptions
    objections: Sequence[Objection]
    notes: Sequence[Reason] = ()
    data: QuestionData | None = None
    holds_unamended: bool = True

    def measures(self, lines: Lines, plan: Resampling) -> dict[str, Any]:
        """The rates on the evidence, and on the validation side alone.

        Under `budget` there are none, since its rounds pick the cases to label by their scores.
        """
        requests = {}
        if self.data and self.options.policy.rule != "budget":
            bound = rule_named(self.options.policy.rule).upper_bound
            evidence = select_evidence(self.data).certified_on
            requests["evidence"] = MeasureRequest(evidence, lines, bound=bound)
            requests["validation"] = MeasureRequest(self.data.part(VALIDATION), lines)
        measured = dict(zip(requests, measure(list(requests.values()), plan), strict=True))
        return {"validation": None, "evidence": None, **measured}


@dataclass(frozen=True, kw_only=True)
class SavedClaim:
    """What the thresholds claim of one question. A question in shadow is judged as if it acted."""

    question: str
    lines: Lines
    mode: Mode
    options: CertifyOptions

    @classmethod
    def of(cls, saved: Thresholds, name: str, *, accept_observed: bool) -> Self:
        question = saved.questions[name]
        options = CertifyOptions(
            policy=saved_policy(question),
            confidence=saved.confidence,
            accept_observed=accept_observed,
            only_limits=question.is_given,
        )
        mode: Mode = "veto" if question.mode == "veto" else "block"
        return cls(question=name, lines=question.lines, mode=mode, options=options)

    def objection(
        self,
        kind: ObjectionKind,
        code: str,
        problem: str,
        cure: str,
        *,
        ends_blocking: bool = False,
    ) -> Objection:
        return objection(
            kind, code, problem, cure, question=self.question, ends_blocking=ends_blocking
        )

    def refused(self, kind: ObjectionKind, code: str, problem: str, cure: str) -> Rechecked:
        """Gives the outcome for a question that can't be judged at all."""
        objections = [self.objection(kind, code, problem, cure)]
        return Rechecked(options=self.options, objections=objections)

    def obstacles(self, data: QuestionData, labels: LabelTable | None = None) -> list[Reason]:
        """Says why these cases don't prove the claim. With `labels`, all that they hold counts."""
        data = data.with_policy(self.options.policy)
        rule = rule_named(self.options.policy.rule)
        found = rule.certify(select_evidence(data), self.lines, self.options)
        every = list(found.obstacles)
        if labels:
            every += disputed_misses(data, labels, found, self.options)
            every += BadCases(data, labels).obstacles(self.lines)
        return [each.reason for each in every if self.mode != "veto" or "block" in each.claims]


def not_asked_as_saved(
    claim: SavedClaim, saved: Thresholds, dataset: Dataset, cure: str
) -> Rechecked | None:
    """Gives the outcome for a question that the source lacks, or asks in other words."""
    own = saved.questions[claim.question]
    if (asked := dataset.questions.get(claim.question)) is None:
        problem = "The source has no grades for this question."
        return claim.refused("stale", "grades_missing", problem, cure)
    if asked.hash not in (None, own.question_hash) or not asked.means_as_saved(own):
        problem = "Its wording, its scale or what counts as a pass is not what was calibrated."
        return claim.refused("stale", "wording_changed", problem, cure)
    return None


def recheck_on_table(claim: SavedClaim, saved: Thresholds, table: Dataset) -> Rechecked:
    cure = "Check the table that was calibrated, or calibrate this one."
    if refused := not_asked_as_saved(claim, saved, table, cure):
        return refused
    data = table.by_question[claim.question]
    if claim.options.policy.rule == "budget":
        # Its claims are those of the whole gate, and are checked there.
        return Rechecked(options=claim.options, objections=[], data=data)
    objections = []
    for reason in claim.obstacles(data, table.labels):
        if reason.code == "missing_grades":
            found = claim.objection("stale", "grades_missing", reason.message, "Grade them.")
        else:
            code = reason.code if reason.code == "known_bad_not_failed" else "not_proven"
            cure = (
                "`jevcal calibrate` finds the lines that the table proves, or the labels it lacks."
            )
            found = claim.objection("contradicted", code, reason.message, cure)
        objections.append(found)
    data = data.with_policy(claim.options.policy)
    return Rechecked(options=claim.options, objections=objections, data=data)
