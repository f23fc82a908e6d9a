"""Seals a suite's list for the rule `budget`, appends to it, and records what is done with it.

The functions that write expect their caller to be `editing` the suite.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError, counted, listed
from jevcal.base.reasons import Reason
from jevcal.data.budget_list import (
    INELIGIBLE,
    BudgetList,
    listable,
    require_first_checkpoint,
    shuffled,
)
from jevcal.data.dataset import NoGradesError
from jevcal.data.questions import gate_questions
from jevcal.gate.eligibility import Eligibility
from jevcal.gate.states import is_empty
from jevcal.rules.budget import Budgets
from jevcal.rules.policy import GatePolicy
from jevcal.stats.arrays import Flags
from jevcal.suites.audit.events import (
    BudgetEvent,
    CertificateEvent,
    RevokedEvent,
    RoundEvent,
    RowsEvent,
    SealEvent,
    SealTerms,
    SideEvent,
)
from jevcal.suites.audit.looks import meaning_of
from jevcal.suites.audit.seal import Seal, SealError, live_seal, retired_states, seals_to_replace
from jevcal.suites.cases.case import Case
from jevcal.suites.suite import Suite, editing


def terms_of(suite: Suite, policy: GatePolicy, confidence: float) -> SealTerms:
    if not (questions := gate_questions(suite.questions)):
        raise InputError(
            f"{suite.setup.path}: no question is in the gate, so there is nothing to certify."
        )
    return SealTerms(
        questions={name: (q.hash or "", meaning_of(q)) for name, q in sorted(questions.items())},
        max_escapes=policy.max_escapes,
        max_wrong_blocks=policy.max_wrong_blocks,
        confidence=confidence,
        max_lines=policy.eligibility.max_lines,
        never=list(policy.eligibility.never),
        skip_authors=suite.config.git.skip_authors,
    )


def _eligibility(terms: SealTerms) -> Eligibility:
    return Eligibility(terms.max_lines, tuple(terms.never))


def _differences(sealed: SealTerms, today: SealTerms) -> list[str]:
    """Names what today's settings have changed. Stricter eligibility only removes approvals."""
    found = [name for name in Budgets._fields if getattr(sealed, name) != getattr(today, name)]
    names = sorted(sealed.questions.keys() | today.questions.keys())
    changed = (name for name in names if sealed.questions.get(name) != today.questions.get(name))
    found += (f"the question {name}" for name in changed)
    if not _eligibility(today).is_within(_eligibility(sealed)):
        found.append("[gate.approve]")
    return [*found, "skip_authors"] if set(sealed.skip_authors) - set(today.skip_authors) else found


def is_eligible(case: Case, rules: Eligibility) -> bool:
    return INELIGIBLE not in case.tags and rules.allows(case.state)


def new_rows(suite: Suite, known: Collection[str], seed: int) -> list[Case]:
    """Draws one case of each group that has none of these states, and shuffles them."""
    labels = suite.labels
    taken = {*known, *retired_states(suite.ledger), *suite.ledger.tried}
    count = len(suite.cases)
    is_taken = np.array([c.state_hash in taken or c.split == "tuning" for c in suite.cases], bool)
    has_state = np.array([not is_empty(case.state) for case in suite.cases], np.bool_)
    groups = labels.groups[:count]
    usable = listable(labels, gate_questions(suite.questions))[:count] & has_state
    places = np.flatnonzero(usable & ~np.isin(groups, groups[is_taken]))
    # The prefix keeps the order apart from every other draw on the same hashes.
    names = [f"row {suite.cases[at].state_hash}" for at in places]
    return [suite.cases[at] for at in places[shuffled(names, groups[places], seed)]]


class SealedList:
    """A suite's sealed list, with the labels that count for it today."""

    def __init__(self, suite: Suite, seal: Seal) -> None:
        self.suite = suite
        self._seal = seal
        self.id = seal.id
        self.terms = seal.event.terms
        self.budgets = from_arguments(Budgets, dict(self.terms))
        self.eligibility = _eligibility(self.terms)

    @property
    def certificates(self) -> list[CertificateEvent]:
        return self._seal.certificates

    @property
    def round(self) -> RoundEvent | None:
        return self._seal.round

    @property
    def is_revoked(self) -> bool:
        return self._seal.is_revoked

    @cached_property
    def states(self) -> list[str]:
        return list(self._seal.rows)

    def shown_as(self, verdict: str) -> Flags:
        """Whether each row had this label when its score was first shown."""
        shown = self._seal.shown
        return np.array([shown.get(state) == verdict for state in self.states], np.bool_)

    def rows(self) -> BudgetList:
        labels = self.suite.labels
        # Of cases with the same state, one with labels stands for all, and else the oldest does.
        first_ids = self.suite.ledger.first_ids
        ordinary = (pair for pair in enumerate(self.suite.cases) if pair[1].origin == "sampled")
        ranked = sorted(
            (bool(case.history), first_ids.get(case.state_hash) == case.id, -at, case.state_hash)
            for at, case in ordinary
        )
        place = {state: -negated for _, _, negated, state in ranked}
        cases = np.array([place.get(state, -1) for state in self.states], np.intp)
        questions = list(self.terms.questions)
        changed = [labels.having(name, "held", "amended", "withdrawn") for name in questions]
        unusable = np.any(changed, axis=0)
        bad, good = (flags[cases] for flags in labels.whole_changes(questions))
        is_usable = (cases >= 0) & ~unusable[cases]
        has_changed = (self.shown_as("fail") & ~bad) | (self.shown_as("pass") & ~good)
        # A shown row that now lacks a label is only waiting for the same one again.
        is_settled = is_usable & ~(has_changed & (bad | good))
        return BudgetList(
            cases=cases,
            eligible=np.array(list(self._seal.rows.values()), np.bool_),
            bad=bad & is_settled,
            good=good & is_settled,
            waiting=is_settled & ~bad & ~good,
        )

    def changed_terms(self, terms: SealTerms) -> Reason | None:
        if not (changed := _differences(self.terms, terms)):
            return None
        cost = counted(len(labelled_rows(self.suite)), "labelled change")
        return Reason(
            "seal_changed",
            f"The list was sealed with other settings: {listed(changed)}. "
            "Undoing that edit costs no label. Keeping it takes `jevcal labels "
            f"{self.suite.folder} --reseal --reason TEXT`, which turns {cost} into tuning.",
        )

    def _add(self, event: BudgetEvent) -> str:
        event = event.signed()
        if all(each.id != event.id for each in self.suite.ledger.budget_events):
            self.suite.ledger.add([event])
        return event.id

    def append_new_groups(self, seed: int) -> int:
        new = new_rows(self.suite, self._seal.rows, seed)
        if rows := [(case.state_hash, is_eligible(case, self.eligibility)) for case in new]:
            self._add(RowsEvent(seal=self.id, rows=rows))
            vars(self).pop("states", None)
        return len(rows)

    def open_round(self, number: int, places: Iterable[int]) -> None:
        states = sorted(self.states[at] for at in places)
        self._add(RoundEvent(seal=self.id, number=number, states=states))

    def record_certificate(self, **found: Any) -> str:
        return self._add(CertificateEvent(seal=self.id, **found))

    def record_revocation(self) -> None:
        self._add(RevokedEvent(seal=self.id))


def labelled_rows(suite: Suite) -> dict[str, str]:
    """Gives the state hash, by id, of each labelled case that a new seal would make tuning."""
    retired = retired_states(suite.ledger)
    sampled = (case for case in suite.cases if case.origin == "sampled" and case.split != "tuning")
    return {c.id: c.state_hash for c in sampled if c.history and c.state_hash not in retired}


def sealed_list(suite: Suite) -> SealedList | None:
    """Reads the suite's list, and writes nothing."""
    seal = live_seal(suite.ledger, suite.folder)
    return SealedList(suite, seal) if seal else None


def seal_notes(suite: Suite) -> list[Reason]:
    """Says what it would cost to keep settings that differ from the sealed ones."""
    sealed = sealed_list(suite) if suite.config.gate.rule else None
    if sealed is None or not sealed.certificates:
        return []
    today = terms_of(suite, suite.setup.gate_policy, sealed.terms.confidence)
    return list(filter(None, [sealed.changed_terms(today)]))


def _seal(suite: Suite, terms: SealTerms, cases: Sequence[Case], **more: Any) -> SealedList:
    rows = [(case.state_hash, is_eligible(case, _eligibility(terms))) for case in cases]
    event = SealEvent(terms=terms, rows=rows, **more).signed()
    suite.ledger.add([event])
    return SealedList(suite, Seal(event, suite.ledger))


def current_list(suite: Suite, terms: SealTerms, seed: int, notes: list[Reason]) -> SealedList:
    """Seals the list if it must, appends any new groups, and says what it did."""
    budgets = from_arguments(Budgets, dict(terms))
    found = sealed_list(suite)
    if found and not (changed := found.changed_terms(terms)):
        if added := found.append_new_groups(seed):
            message = f"Appended {counted(added, 'new change')} to the sealed list."
            notes.append(Reason("sealed", message))
        require_first_checkpoint(len(found.states), budgets, suite.folder)
        return found
    if found and changed and seals_to_replace(suite.ledger)[2]:
        raise SealError(f"{suite.folder}: {changed.message}")
    cases = new_rows(suite, (), seed)
    require_first_checkpoint(len(cases), budgets, suite.folder)
    if not any(suite.logs.coverage(path).complete for path in reversed(suite.logs.paths)):
        raise NoGradesError(
            f"{suite.folder}: the list is sealed once every case is graded. "
            f"Finish with `jevcal run {suite.folder}`."
        )
    why = " again, for the new settings, with no label lost" if found else ""
    message = (
        f"Sealed a list of {counted(len(cases), 'change')}{why}. Commit the suite, so that "
        "everyone labels this list."
    )
    notes.append(Reason("sealed", message))
    return _seal(suite, terms, cases, replaces=[found.id] if found else [])


def seal_again(folder: Path, reason: str) -> int:
    """Starts a new list, and counts the labelled rows that became tuning."""
    with editing(folder):
        suite = Suite(folder)
        live, replaced, was_shown = seals_to_replace(suite.ledger)
        if not replaced:
            raise InputError(f"{folder}: has no sealed list yet, so there is nothing to reseal.")
        suite.save()
        spent = labelled_rows(suite) if was_shown else {}
        confidence = live[0].event.terms.confidence if live else 0.95
        terms = terms_of(suite, suite.setup.gate_policy, confidence)
        cases = new_rows(suite, set(spent.values()), seed=0)
        _seal(suite, terms, cases, replaces=replaced, reason=reason, tuning=sorted(spent.values()))
        suite.ledger.add([SideEvent(side="tuning", cases=spent, band=None)] if spent else [])
    return len(spent)
