"""The claims of the rule `budget`, for the gate as a whole."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jevcal.base.errors import InputError, counted
from jevcal.base.reasons import Reason
from jevcal.certify.certification import NOT_IN_GATE, Certified
from jevcal.certify.evidence import select_evidence, why_no_lines
from jevcal.certify.rounds import Round, advance, places_left, suite_round
from jevcal.data.budget_list import (
    BudgetList,
    known_bad_steps,
    question_steps,
    require_first_checkpoint,
    scored_rows,
    table_list,
)
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.gate.eligibility import changed_lines
from jevcal.gate.lines import ByVerdict
from jevcal.gate.thresholds import SavedBudget
from jevcal.rules.budget import (
    Approval,
    Budgets,
    ScoredRows,
    choose_approval,
    choose_block,
    first_open_round,
    lines_at,
    round_rows,
)
from jevcal.rules.certificate import Certificate, Obstacle
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.rule import CertifyOptions
from jevcal.stats.arrays import Flags, GroupCodes, Resampling
from jevcal.stats.checkpoints import TOP_STEP, WholeNumbers, least_share
from jevcal.stats.split import lottery

if TYPE_CHECKING:
    from jevcal.suites.sealing import SealedList


@dataclass(frozen=True, kw_only=True)
class BudgetVerdict:
    """Says whether the gate as a whole may approve and block, under the rule `budget`.

    The lines are scores, where high is good. The shares are of all `rows` of the list. Of the
    `sample_bad` bad changes before the checkpoint, `sample_missed` are approved, and at most
    `miss_bound` of all bad eligible changes would be. `next_cases` are the ids to label next.
    """

    may_approve: bool
    may_block: bool
    approve_line: float | None
    block_line: float | None
    approved_share: float
    blocked_share: float
    miss_bound: float | None
    least_bad_share: float | None
    labelled: int
    next_cases: tuple[str, ...]
    max_escapes: float
    max_wrong_blocks: float
    questions: tuple[str, ...]
    rows: int
    sample_bad: int
    sample_missed: int
    blocked_bad: int
    blocked_good: int
    known_bad_not_blocked: tuple[str, ...]
    # The question that keeps the most good changes from approval.
    holds_back_most: str | None
    round: Round | None
    # Why a claim is not granted.
    reasons: tuple[Reason, ...]
    _steps: tuple[int | None, int | None]
    _rows: ScoredRows
    _saved: SavedBudget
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


def choose_lines(rows: ScoredRows, known_bad: Iterable[int]) -> GateLines:
    block = choose_block(rows)
    above = max((-1 if block is None else block, *known_bad))
    return GateLines(block, choose_approval(rows, above), above)


def with_joined_rows_dropped(
    listing: BudgetList, rows: ScoredRows, groups: GroupCodes
) -> ScoredRows:
    """Counts a group once, if its rows were joined after the seal. No possible error is dropped."""
    is_further = listing.cases >= 0
    there = np.flatnonzero(is_further)
    is_further[there[np.unique(groups[listing.cases[there]], return_index=True)[1]]] = False
    if not (dropped := is_further & rows.good & (rows.steps >= np.median(rows.steps))).any():
        return rows
    return rows.take(~dropped)


def _why_no_approval(rows: ScoredRows, claims: GateLines) -> Reason:
    if not rows.eligible.any():
        return Reason("ineligible", "No row of the list is eligible, so none can be approved.")
    if not rows.candidates.any():
        return Reason("missing_grades", "No eligible row has a grade for every question.")
    points = rows.checkpoints.passed
    if not len(points) or (rows.is_open & rows.candidates)[: points[0]].mean() > 0.02:
        return Reason("round_unfinished", "Too few rows of the list are labelled yet.")
    if claims.above >= TOP_STEP:
        message = "A known-bad case has the top score or no grade, so no line is above it."
        return Reason("known_bad_not_failed", message)
    if choose_approval(rows, -1 if claims.block is None else claims.block):
        return Reason(
            "known_bad_not_failed",
            f"A known-bad case scores {claims.above / TOP_STEP:g}, and no line above that is "
            "proven. Without that case, the gate could approve.",
        )
    bad = int((rows.bad & rows.candidates)[: _labelled_prefix(rows)].sum())
    return Reason(
        "no_better_than_chance",
        f"With {counted(bad, 'bad change')} in the sample, no line within the budget is proven to "
        "stop bad changes better than a coin would.",
    )


def _labelled_prefix(rows: ScoredRows) -> int:
    """The rows up to the last checkpoint before which nearly every candidate is labelled."""
    points = rows.checkpoints.passed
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
    places = round_rows(rows, k, listing.waiting)
    states = [dataset.states.get(name) for name in dataset.labels.ids[listing.cases[places]]]
    lines = None if None in states else sum(map(changed_lines, states))
    share = float(rows.eligible.mean())
    return places, Round(number=k + 1, size=len(places), done=0, lines=lines, eligible_share=share)


def held_known_bad(sealed: "SealedList", dataset: Dataset) -> dict[str, int]:
    """Gives each known-bad case's step by its state, with those that left after a look saw them."""
    states = dataset.cases["state_hash"]
    today = {states[case]: step for case, step in known_bad_steps(dataset).items()}
    own = (each for each in sealed.certificates if each.model == dataset.model)
    seen = {state: step for each in own for state, step in each.known_bad.items()}
    withdrawn = sealed.suite.withdrawn
    return {state: step for state, step in seen.items() if state not in withdrawn} | today


def _approved_share(
    dataset: Dataset, sealed: "SealedList | None", listing: BudgetList, approved: Flags
) -> float:
    """Gives the share that the gate approves by today's rules, which may be stricter."""
    if sealed and (rules := dataset.gate_policy.eligibility) != sealed.eligibility:
        cases = listing.cases[approved]
        return sum(rules.allows(sealed.suite.cases[case].state) for case in cases) / len(approved)
    return float(approved.mean())


def _record(
    sealed: "SealedList", dataset: Dataset, listing: BudgetList, rows: ScoredRows, claims: GateLines
) -> str:
    verdicts = zip(sealed.states, listing.bad.tolist(), listing.good.tolist(), strict=True)
    return sealed.record_certificate(
        run=dataset.run,
        model=dataset.model,
        rows=len(rows),
        labels={state: "fail" if bad else "pass" for state, bad, good in verdicts if bad or good},
        known_bad=held_known_bad(sealed, dataset),
        approve=claims.approve,
        block=claims.block,
        checkpoint=claims.approval.rows if claims.approval else _labelled_prefix(rows),
        approved=int(rows.approved(claims.approve).sum()),
    )


def certify_budget(
    dataset: Dataset, sealed: "SealedList | None", plan: Resampling, withheld: Sequence[Reason] = ()
) -> BudgetVerdict:
    """Finds the gate's two lines. On a suite, it records the look and opens the next round.

    With any reason in `withheld`, no approval is granted.
    """
    if not dataset.gate_questions:
        raise InputError(
            f"{dataset.provenance.source}: no question is in the gate, "
            "so there is nothing to certify."
        )
    policy = dataset.gate_policy
    budgets = Budgets(policy.max_escapes, policy.max_wrong_blocks, plan.confidence)
    listing = sealed.rows() if sealed else table_list(dataset, plan.seed)
    require_first_checkpoint(len(listing.cases), budgets, dataset.provenance.source)
    rows = listed_rows = scored_rows(dataset, listing, budgets)
    planted = known_bad_steps(dataset)
    floors = list(planted.values())
    if sealed:
        rows = with_joined_rows_dropped(listing, rows, dataset.labels.groups)
        floors = list(held_known_bad(sealed, dataset).values())
    claims = choose_lines(rows, floors)
    reasons = list(withheld) or ([] if claims.approval else [_why_no_approval(rows, claims)])
    if withheld:
        claims = claims._replace(approval=None)
    if claims.block is None:
        message = (
            "No block line within the budget blocks at least three more bad changes than good ones."
        )
        reasons.append(Reason("no_fail_line", message))
    saved = SavedBudget(budgets.max_escapes, budgets.max_wrong_blocks)
    places: WholeNumbers = np.empty(0, np.intp)
    current = None
    if sealed:
        certificate = _record(sealed, dataset, listing, rows, claims)
        saved = replace(saved, seal=sealed.id, certificate=certificate)
        if not (claims.approval or withheld):
            advance(sealed, listing, listed_rows, claims.above)
        places, current = places_left(sealed, listing), suite_round(sealed, listing, listed_rows)
    elif not claims.approval:
        places, current = _table_round(dataset, listing, rows)
    # Shuffled, so that no place in the round gives away a row's score or position.
    names = dataset.labels.ids[listing.cases[places]]
    approval, blocked = claims.approval, rows.blocked(claims.block)
    prefix = approval.rows if approval else _labelled_prefix(rows)
    bad = int((rows.bad & rows.candidates)[:prefix].sum())
    k = int(rows.checkpoints.passed.searchsorted(prefix))
    approved = listed_rows.approved(claims.approve)
    return BudgetVerdict(
        may_approve=approval is not None,
        may_block=claims.block is not None,
        approve_line=None if approval is None else approval.line / TOP_STEP,
        block_line=None if claims.block is None else claims.block / TOP_STEP,
        approved_share=_approved_share(dataset, sealed, listing, approved),
        blocked_share=float(blocked.mean()),
        miss_bound=approval.miss_bound if approval else None,
        least_bad_share=approval.least_bad_share if approval else None,
        labelled=int((listing.bad | listing.good).sum()),
        next_cases=tuple(names[np.argsort(lottery([f"next {name}" for name in names], plan.seed))]),
        max_escapes=budgets.max_escapes,
        max_wrong_blocks=budgets.max_wrong_blocks,
        questions=tuple(dataset.gate_questions),
        rows=len(rows),
        sample_bad=bad,
        sample_missed=approval.missed if approval else 0,
        blocked_bad=int((blocked & rows.bad).sum()),
        blocked_good=int((blocked & rows.good).sum()),
        known_bad_not_blocked=tuple(
            dataset.labels.ids[case]
            for case, step in planted.items()
            if claims.block is None or step > claims.block
        ),
        holds_back_most=_holds_back_most(dataset, listing, claims.approve),
        round=current,
        reasons=tuple(reasons),
        _steps=(claims.approve, claims.block),
        _rows=rows,
        _saved=saved,
        _least_bad_share=least_share(k, bad, prefix, plan.confidence),
    )


def as_certified(data: QuestionData, budget: BudgetVerdict, confidence: float) -> Certified:
    """Gives one question the gate's lines and claims, so that it is measured at them."""
    question = data.question
    lines = lines_at(*budget._steps, question.polarity)
    evidence = select_evidence(data)
    # A verdict has a reason against approval first, if any, and one against blocking last.
    split = len(budget.reasons) - (not budget.may_block)
    obstacles = [
        Obstacle(r, ("approve",) if at < split else ("block",))
        for at, r in enumerate(budget.reasons)
    ]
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
