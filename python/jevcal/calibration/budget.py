"""The claims of the rule `budget`, for the gate as a whole."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jevcal.base.errors import InputError, counted, listed, percent
from jevcal.base.reasons import Reason
from jevcal.calibration.budget_list import (
    BudgetList,
    highest_steps,
    known_bad_steps,
    question_steps,
    require_first_checkpoint,
    rests_on_eligible_column,
    scored_rows,
    table_list,
)
from jevcal.calibration.certification import NOT_IN_GATE, Certified
from jevcal.calibration.evidence import select_evidence, why_no_lines
from jevcal.calibration.rounds import Round
from jevcal.calibration.rules.budget import (
    UNKNOWN,
    Approval,
    Budgets,
    ScoredRows,
    beats_chance,
    choose_approval,
    choose_block,
    first_open_round,
    lines_at,
    round_rows,
)
from jevcal.calibration.rules.certificate import Certificate, Obstacle
from jevcal.calibration.rules.known_bad import KnownBad
from jevcal.calibration.rules.rule import CertifyOptions
from jevcal.calibration.shares import Cause, shares_of
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.eligibility import changed_lines
from jevcal.model.thresholds import SavedBudget
from jevcal.stats.arrays import Resampling
from jevcal.stats.checkpoints import TOP_STEP, WholeNumbers, least_share
from jevcal.stats.lines import ByVerdict
from jevcal.stats.split import lottery

_JOINED_LATER = Reason(
    "no_fail_line", "It may block once the changes that were listed after it prove that."
)


@dataclass(frozen=True, kw_only=True)
class AuditDelay:
    """How long audits would take, on average, to end approval if `escape_share` of changes escaped.

    `changes_per_month` is the team's pace, where it is known.
    """

    escape_share: float
    audits: float
    changes: float
    changes_per_month: float | None

    @property
    def months(self) -> float | None:
        return self.changes / self.changes_per_month if self.changes_per_month else None


@dataclass(frozen=True, kw_only=True)
class BudgetVerdict:
    """Says whether the gate as a whole may approve and block, under the rule `budget`.

    The lines are scores, where high is good. The shares are of all `rows` of the list. Of the
    `sample_bad` bad changes before the checkpoint, `sample_missed` are approved, and at most
    `miss_bound` of all bad eligible changes would be. `next_cases` are the ids to label next.
    A round picks rows for their low scores, so `labelled_bad`, `blocked_bad` and `blocked_good`
    give no rates.
    """

    may_approve: bool
    may_block: bool
    approve_line: float | None
    block_line: float | None
    approved_share: float
    to_a_person_share: float
    blocked_share: float
    why_to_a_person: dict[Cause, float]
    miss_bound: float | None
    least_bad_share: float | None
    labelled: int
    labelled_bad: int
    next_cases: tuple[str, ...]
    max_escapes: float
    max_wrong_blocks: float
    questions: tuple[str, ...]
    # If false, a bad change is only one that fails one of the `questions`.
    covers_any_reason: bool
    # The questions that joined after the certificate, and only hold changes back from approval.
    only_hold_back: tuple[str, ...]
    rows: int
    sample_bad: int
    sample_missed: int
    blocked_bad: int
    blocked_good: int
    known_bad_not_blocked: tuple[str, ...]
    # The question that keeps the most good changes from approval.
    holds_back_most: str | None
    round: Round | None
    # Only for a suite whose gate may approve.
    audit_delay: AuditDelay | None = None
    # Why a claim is not granted.
    reasons: tuple[Reason, ...]
    _steps: tuple[int | None, int | None]
    _rows: ScoredRows
    _saved: SavedBudget
    # By kind, the labelled changes that the gate gets wrong or leaves undecided: each one's place
    # in the label table, and its step.
    _to_look_at: dict[str, dict[int, int]]
    # What the labels show of the bad share, even where no line was certified.
    _least_bad_share: float

    @property
    def next_step(self) -> str:
        codes = {reason.code for reason in self.reasons}
        if self.may_approve:
            return "Switch the gate on, and label its audits as they come."
        if "approval_revoked" in codes:
            return "Find out why bad changes were approved, then seal a new list."
        if "ineligible" in codes:
            return "Make more changes eligible, then calibrate again."
        if "missing_grades" in codes:
            return "Get the missing grades, then calibrate again."
        if "known_bad_not_failed" in codes:
            return (
                "Look at the known-bad cases that are not blocked. If one is no fair test, remove "
                "it from known-bad.jsonl, and withdraw it with `jevcal labels --withdraw`."
            )
        if "false_pass_above_tolerance" in codes:
            return (
                "Look at the bad changes that score high, and ask about what they have in common."
            )
        if self.next_cases:
            return f"Label {counted(len(self.next_cases), 'change')}, then calibrate again."
        return "The list has no further round. Add more changes, or try another max_escapes."


class GateLines(NamedTuple):
    block: int | None
    approval: Approval | None
    # No line at or below this step may approve.
    above: int

    @property
    def approve(self) -> int | None:
        return self.approval.line if self.approval else None


def choose_lines(rows: ScoredRows, must_stop: Iterable[int]) -> GateLines:
    """Chooses both lines. `must_stop` are the steps of changes that no line may approve."""
    block = choose_block(rows)
    above = max((-1 if block is None else block, rows.loosest_unrefuted_approval - 1, *must_stop))
    return GateLines(block, choose_approval(rows, above), above)


class MustStop(NamedTuple):
    """The steps of the changes that no line may approve."""

    known_bad: Sequence[int]
    # The escapes that revoked an earlier list.
    escapes: Sequence[int] = ()


def _why_not_that_line(rows: ScoredRows, line: int, must_stop: MustStop) -> Reason:
    """Says what keeps a line from approving that holds at its checkpoint, and beats chance."""
    if (escape := max(must_stop.escapes, default=-1)) >= line:
        scores = (
            "has the top score or no grade"
            if escape >= TOP_STEP
            else f"scores {escape / TOP_STEP:g}"
        )
        return Reason(
            "false_pass_above_tolerance",
            f"An escape that revoked approval still {scores}, and no line above that is proven. "
            "Ask a question that catches it or, if it was no escape, withdraw it.",
        )
    if rows.loosest_unrefuted_approval > line:
        return Reason(
            "false_pass_above_tolerance",
            f"At {line / TOP_STEP:g}, it would approve {rows.known_escapes[line]:,} of the list's "
            f"{counted(len(rows), 'change')} that are labelled bad or may be"
            f"{rows.off_list_in_words(line)}, which is too many "
            f"for a budget of {percent(rows.budgets.max_escapes)}. No stricter line is proven.",
        )
    return Reason(
        "known_bad_not_failed",
        f"A known-bad case scores {max(must_stop.known_bad) / TOP_STEP:g}, and no line above that "
        "is proven. Without that case, the gate could approve.",
    )


def _why_no_approval(rows: ScoredRows, claims: GateLines, must_stop: MustStop) -> Reason:
    if not rows.eligible.any():
        return Reason("ineligible", "No change on the list is eligible, so none can be approved.")
    if not rows.candidates.any():
        return Reason("missing_grades", "No eligible change has a grade for every question.")
    points = rows.checkpoints.passed
    if not len(points) or (rows.is_open & rows.candidates)[: points[0]].mean() > 0.02:
        return Reason("round_unfinished", "Too few changes on the list are labelled yet.")
    planted = max(must_stop.known_bad, default=-1)
    if planted >= TOP_STEP:
        message = "A known-bad case has the top score or no grade, so no line is above it."
        return Reason("known_bad_not_failed", message)
    block = -1 if claims.block is None else claims.block
    if otherwise := choose_approval(rows, block):
        return _why_not_that_line(rows, otherwise.line, must_stop)
    bad = int((rows.bad & rows.candidates & ~rows.repeats).sum())
    message = (
        f"With {counted(bad, 'bad change')} among the labelled ones that it could approve, the "
        "grader is not shown to score bad changes lower than good ones."
    )
    if beats_chance(rows):
        message = (
            "The grader scores bad changes lower than good ones, but no line that approves a "
            "change is proven to be within the budget yet."
        )
        return Reason("round_unfinished", message)
    return Reason("no_better_than_chance", message)


def labelled_prefix(rows: ScoredRows) -> int:
    """The rows up to the last checkpoint before which nearly every candidate is labelled."""
    if not len(points := rows.checkpoints.passed):
        return 0
    still_open = (rows.is_open & rows.candidates).cumsum()[points - 1]
    done = points[still_open <= 0.1 * points]
    return int(done[-1]) if len(done) else int(points[:1].sum())


def _holds_back_most(dataset: Dataset, listing: BudgetList, line: int | None) -> str | None:
    if line is None or len(dataset.gate_questions) < 2:
        return None
    good = listing.cases[listing.good & listing.eligible]
    held = {
        name: int((question_steps(dataset, name)[good] < line).sum())
        for name in dataset.gate_questions
    }
    return max(held, key=held.__getitem__) if any(held.values()) else None


def _table_round(
    dataset: Dataset, listing: BudgetList, rows: ScoredRows
) -> tuple[WholeNumbers, Round | None]:
    if (k := first_open_round(rows, listing.waiting)) is None:
        return np.empty(0, np.intp), None

    def lines_of(place: int) -> int:
        state = dataset.states.get(dataset.labels.ids[int(listing.cases[place])])
        return 0 if state is None else changed_lines(state)

    places = round_rows(rows, k, listing.waiting, lines_of)
    states = [dataset.states.get(name) for name in dataset.labels.ids[listing.cases[places]]]
    lines = None if None in states else sum(map(changed_lines, states))
    share = float(rows.eligible.mean())
    return places, Round(number=k + 1, size=len(places), done=0, lines=lines, eligible_share=share)


@dataclass(frozen=True, kw_only=True)
class BudgetCertificate:
    """The two lines that a list's labels and grades prove, and why a claim is not granted."""

    listing: BudgetList
    rows: ScoredRows
    lines: GateLines
    reasons: tuple[Reason, ...]

    @property
    def checkpoint(self) -> int:
        """The rows that the approve line was proven on or, with none, that are labelled so far."""
        return self.lines.approval.rows if self.lines.approval else labelled_prefix(self.rows)


def budgets_of(dataset: Dataset, confidence: float) -> Budgets:
    if not dataset.gate_questions:
        raise InputError(
            f"{dataset.provenance.source}: no question is in the gate, "
            "so there is nothing to prove."
        )
    policy = dataset.gate_policy
    return Budgets(policy.max_escapes, policy.max_wrong_blocks, confidence)


def certify_budget(
    listing: BudgetList, rows: ScoredRows, must_stop: MustStop, withheld: Sequence[Reason]
) -> BudgetCertificate:
    """Finds the gate's two lines. With any reason in `withheld`, no approval is granted."""
    lines = choose_lines(rows, (*must_stop.known_bad, *must_stop.escapes))
    reasons = list(withheld)
    if withheld:
        lines = lines._replace(approval=None)
    elif not lines.approval:
        reasons.append(_why_no_approval(rows, lines, must_stop))
    if lines.block is None:
        message = (
            "It blocks nothing, since the lowest-graded changes are not clearly more often bad "
            "than good."
        )
        reasons.append(Reason("no_fail_line", message))
    return BudgetCertificate(listing=listing, rows=rows, lines=lines, reasons=tuple(reasons))


def _to_look_at(found: BudgetCertificate) -> dict[str, dict[int, int]]:
    rows, cases = found.rows, found.listing.cases
    approved, blocked = rows.approved(found.lines.approve), rows.blocked(found.lines.block)
    kinds = {
        "bad_approved": rows.bad & approved,
        "good_blocked": rows.good & blocked,
        "bad_to_a_person": rows.bad & ~approved & ~blocked,
    }
    return {
        kind: dict(zip(cases[flags].tolist(), rows.steps[flags].tolist(), strict=True))
        for kind, flags in kinds.items()
    }


def budget_verdict(
    dataset: Dataset,
    found: BudgetCertificate,
    saved: SavedBudget,
    to_label: tuple[WholeNumbers, Round | None],
    seed: int,
) -> BudgetVerdict:
    """Describes a certificate. `to_label` gives the rows to label next, and their round."""
    listing, rows, claims = found.listing, found.rows, found.lines
    places, current = to_label
    # Shuffled, so that no place in the round gives away a row's score or position.
    names = dataset.labels.ids[listing.cases[places]].tolist()
    order = np.argsort(lottery([f"next {name}" for name in names], seed))
    approval, blocked, prefix = claims.approval, rows.blocked(claims.block), found.checkpoint
    bad = int((rows.bad & rows.candidates & ~rows.repeats)[:prefix].sum())
    k = int(rows.checkpoints.passed.searchsorted(prefix))
    shares = shares_of(dataset, listing, rows, claims.approve, claims.block)
    return BudgetVerdict(
        may_approve=approval is not None,
        may_block=claims.block is not None,
        approve_line=None if approval is None else approval.line / TOP_STEP,
        block_line=None if claims.block is None else claims.block / TOP_STEP,
        approved_share=shares.approved,
        to_a_person_share=shares.to_a_person,
        blocked_share=shares.blocked,
        why_to_a_person=shares.why,
        miss_bound=approval.miss_bound if approval else None,
        least_bad_share=approval.least_bad_share if approval else None,
        labelled=int((listing.bad | listing.good).sum()),
        labelled_bad=int(listing.bad.sum()),
        next_cases=tuple(names[at] for at in order),
        max_escapes=saved.max_escapes,
        max_wrong_blocks=saved.max_wrong_blocks,
        questions=tuple(dataset.gate_questions),
        covers_any_reason=saved.covers_any_reason,
        only_hold_back=tuple(n for n in dataset.gate_questions if n not in listing.questions),
        rows=len(rows),
        sample_bad=bad,
        sample_missed=int(
            (rows.approved(claims.approve) & rows.bad & ~rows.repeats)[:prefix].sum()
        ),
        blocked_bad=int((blocked & rows.bad).sum()),
        blocked_good=int((blocked & rows.good).sum()),
        known_bad_not_blocked=tuple(
            dataset.labels.ids[case]
            for case, step in highest_steps(
                dataset, ~dataset.labels.ordinary, listing.questions
            ).items()
            if claims.block is None or step > claims.block
        ),
        holds_back_most=_holds_back_most(dataset, listing, claims.approve),
        round=current,
        reasons=found.reasons,
        _steps=(claims.approve, claims.block),
        _rows=rows,
        _saved=saved,
        _to_look_at=_to_look_at(found),
        _least_bad_share=least_share(
            k, bad, rows.independent_before(prefix), rows.budgets.confidence
        ),
    )


def _ungraded_bad_changes(dataset: Dataset, listing: BudgetList, rows: ScoredRows) -> list[Reason]:
    """Requests fail most on the changes that are hardest to grade, so none may go unseen."""
    ungraded = (rows.bad | rows.once_bad) & rows.eligible & (rows.steps == UNKNOWN)
    names = dataset.labels.ids[listing.cases[ungraded]].tolist()
    names += (case for n in dataset.gate_questions for case in dataset.labels.ungraded.get(n, ()))
    if not (names := list(dict.fromkeys(names))):
        return []
    message = f"Grades are missing for {counted(len(names), 'labelled case')}: {listed(names)}."
    return [Reason("missing_grades", message)]


def certify_table_budget(dataset: Dataset, budgets: Budgets, seed: int) -> BudgetCertificate:
    listing = table_list(dataset, seed)
    rows = scored_rows(dataset, listing, budgets)
    must_stop = MustStop(list(known_bad_steps(dataset).values()))
    return certify_budget(listing, rows, must_stop, _ungraded_bad_changes(dataset, listing, rows))


def table_verdict(dataset: Dataset, plan: Resampling) -> BudgetVerdict:
    """Certifies a grade table's gate, and names the cases to label next."""
    budgets = budgets_of(dataset, plan.confidence)
    found = certify_table_budget(dataset, budgets, plan.seed)
    require_first_checkpoint(found.listing.independent, budgets, dataset.provenance.source)
    to_label: tuple[WholeNumbers, Round | None] = np.empty(0, np.intp), None
    if not found.lines.approval:
        to_label = _table_round(dataset, found.listing, found.rows)
    saved = SavedBudget(
        budgets.max_escapes,
        budgets.max_wrong_blocks,
        only_if_eligible=rests_on_eligible_column(dataset),
        # Only a label `other` shows that the table's reviewers looked beyond its questions.
        covers_any_reason=bool(dataset.labels.stopped_for_other_reason.any()),
    )
    return budget_verdict(dataset, found, saved, to_label, plan.seed)


def as_certified(data: QuestionData, budget: BudgetVerdict, confidence: float) -> Certified:
    """Gives one question the gate's lines and claims, so that it is measured at them."""
    question = data.question
    approve, block = budget._steps
    only_holds_back = question.id in budget.only_hold_back
    lines = lines_at(approve, None if only_holds_back else block, question.polarity)
    evidence = select_evidence(data)
    # A verdict has a reason against approval first, if any, and one against blocking last.
    split = len(budget.reasons) - (not budget.may_block)
    obstacles = [
        Obstacle(r, ("approve",) if at < split else ("block",))
        for at, r in enumerate(budget.reasons)
    ]
    if only_holds_back and budget.may_block:
        obstacles.append(Obstacle(_JOINED_LATER, ("block",)))
    if question.id not in budget.questions:
        obstacles = [Obstacle(NOT_IN_GATE)]
    certificate = Certificate(
        lines=lines,
        bounds=ByVerdict(None, None),
        obstacles=tuple(obstacles),
        needs_to_block=False,
        known_bad=KnownBad.of(evidence.known_bad, lines),
        labels_needed={"fail": None, "pass": None},
    )
    return Certified(
        data=data,
        evidence=evidence,
        options=CertifyOptions(policy=question.policy, confidence=confidence),
        certificate=certificate,
        tuning_only=False,
        no_lines=why_no_lines(data),
    )
