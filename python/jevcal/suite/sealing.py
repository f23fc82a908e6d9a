"""Seals a suite's list for the rule `budget`, appends to it, and records what is done with it.

The functions that write expect their caller to be `editing` the suite.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError, counted, listed
from jevcal.base.reasons import Reason
from jevcal.calibration.budget_list import (
    INELIGIBLE,
    BudgetList,
    groups_of_rows,
    later_in_group,
    listable,
    require_first_checkpoint,
    shuffled,
)
from jevcal.calibration.rules.budget import Budgets, checkpoints_among, rows_used_up
from jevcal.model.dataset import NoGradesError
from jevcal.model.eligibility import Eligibility
from jevcal.model.policy import GatePolicy
from jevcal.model.questions import Question, gate_questions
from jevcal.model.state_shapes import is_empty
from jevcal.model.status import Objection, objection
from jevcal.stats.arrays import Flags
from jevcal.stats.checkpoints import WholeNumbers
from jevcal.suite.audit.events import (
    BudgetEvent,
    CertificateEvent,
    EscapedEvent,
    JoinedEvent,
    RevokedEvent,
    RoundEvent,
    RowsEvent,
    SealEvent,
    SealTerms,
    SideEvent,
)
from jevcal.suite.audit.looks import meaning_of, short
from jevcal.suite.audit.seal import (
    Seal,
    live_seal,
    retired_rows,
    seals_to_replace,
    state_of,
)
from jevcal.suite.audit.seal import SealError as SealError
from jevcal.suite.cases.case import Case
from jevcal.suite.cases.opinions import standing
from jevcal.suite.label_history import LabelHistory
from jevcal.suite.suite import Suite, editing

USUAL_CONFIDENCE = 0.95


def _asks(question: Question) -> tuple[str, str | list[str]]:
    return question.hash or "", meaning_of(question)


def terms_of(suite: Suite, policy: GatePolicy, confidence: float) -> SealTerms:
    if not (questions := gate_questions(suite.questions)):
        raise InputError(
            f"{suite.setup.path}: no question is in the gate, so there is nothing to prove."
        )
    return SealTerms(
        questions={name: _asks(q) for name, q in sorted(questions.items())},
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


def _listable_rows(suite: Suite) -> dict[str, int]:
    """Gives the place of each case that a list may hold, by the name that its row would have."""
    labels, count = suite.labels, len(suite.cases)
    shaped = np.array(
        [c.state_hash in suite.ledger.tried or c.split == "tuning" for c in suite.cases]
    )
    groups = labels.groups[:count]
    usable = listable(labels, gate_questions(suite.questions))[:count]
    usable &= ~np.isin(groups, groups[shaped.astype(np.bool_)])
    seen: Counter[str] = Counter()
    rows = {}
    for at in np.flatnonzero(usable).tolist():
        case = suite.cases[at]
        if not (is_empty(case.state) or case.state_hash in suite.withdrawn):
            earlier = seen[case.state_hash]
            rows[f"{case.state_hash}#{earlier}" if earlier else case.state_hash] = at
            seen[case.state_hash] += 1
    return rows


def new_rows(suite: Suite, known: Collection[str], seed: int) -> dict[str, Case]:
    """Shuffles the changes that neither these rows nor a retired one stand for, by row name."""
    taken = {*known, *retired_rows(suite.ledger)}
    rows = [row for row in _listable_rows(suite).items() if row[0] not in taken]
    # The prefix keeps the order apart from every other draw on the same hashes.
    order = shuffled([f"row {name}" for name, _ in rows], seed)
    return {rows[at][0]: suite.cases[rows[at][1]] for at in order}


def one_of_each_free_group(suite: Suite, states: Collection[str], seed: int) -> list[Case]:
    """Draws a case of each group that has none of these states, and no retired row."""
    cases = list(new_rows(suite, (), seed).values())
    taken = {*states, *map(state_of, retired_rows(suite.ledger))}
    groups = suite.labels.groups.tolist()
    group_of = {case.state_hash: groups[at] for at, case in enumerate(suite.cases)}
    used = {group_of.get(state) for state in taken}
    drawn: dict[int, Case] = {}
    for case in (each for each in cases if group_of[each.state_hash] not in used):
        drawn.setdefault(group_of[case.state_hash], case)
    return list(drawn.values())


def _places(suite: Suite, states: Sequence[str]) -> WholeNumbers:
    """Gives the place of each state's case, or -1. Equal states share one label."""
    # Of cases with the same state, one with labels stands for all, and else the oldest does.
    first_ids = suite.ledger.first_ids
    ordinary = (pair for pair in enumerate(suite.cases) if pair[1].origin == "sampled")
    ranked = sorted(
        (bool(case.history), first_ids.get(case.state_hash) == case.id, -at, case.state_hash)
        for at, case in ordinary
    )
    place = {state: -negated for _, _, negated, state in ranked}
    return np.array([place.get(state, -1) for state in states], np.intp)


def repeats_among(suite: Suite, states: Sequence[str]) -> Flags:
    """Flags the rows whose group has an earlier row, on this list or among the retired ones."""
    retired = sorted(map(state_of, retired_rows(suite.ledger)))
    groups = groups_of_rows(suite.labels, _places(suite, [*retired, *states]))
    return later_in_group(groups)[len(retired) :]


class SealedList:
    """A suite's sealed list, with the labels that count for it today."""

    def __init__(self, suite: Suite, seal: Seal) -> None:
        self.suite = suite
        self._seal = seal
        self.id = seal.id
        self.terms = seal.event.terms
        self.covers_any_reason = seal.event.covers_any_reason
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
    def watched(self) -> set[str]:
        return self._seal.watched

    @property
    def reported(self) -> list[EscapedEvent]:
        return self._seal.reported

    @property
    def further_questions(self) -> list[str]:
        """The gate's questions that came after the list had shown scores, and are not sealed."""
        asked = gate_questions(self.suite.questions) if self._seal.has_shown_scores else ()
        return [name for name in asked if name not in self.terms.questions]

    @property
    def first_rows_after_joining(self) -> dict[str, int]:
        """Gives, for each further question in today's words, the first row appended after it."""
        asks = {name: _asks(self.suite.questions[name]) for name in self.further_questions}
        own = (each for each in self._seal.joined if asks.get(each.question) == each.asks)
        return {each.question: each.rows for each in sorted(own, key=lambda each: each.rows)}

    def fails_a_further_question(self, state: str) -> bool:
        """Whether a reviewer says so, even of a question that was since reworded or removed."""
        for each in self._seal.joined:
            meaning = each.asks[1]
            passing = {"", "pass", *(meaning if isinstance(meaning, list) else ())}
            said = standing(self.suite.label_files.of(state).get(each.question, []))
            if any(opinion.word not in passing for opinion in said):
                return True
        return False

    @cached_property
    def states(self) -> list[str]:
        """Each sealed row's state hash, in order."""
        return list(map(state_of, self._seal.rows))

    def _unsealed(self, history: LabelHistory) -> list[tuple[str, bool]]:
        """Gives the state and the eligibility of changes that count, though no row holds them yet.

        They are the cases that were added since, and bad ones that were labelled and then removed.
        """
        new = new_rows(self.suite, self._seal.rows, 0).values()
        each = (history.failed_and_removed(name, self.id) for name in self.terms.questions)
        removed = set().union(*each) - {
            *self.states,
            *map(state_of, retired_rows(self.suite.ledger)),
        }
        added = ((case.state_hash, is_eligible(case, self.eligibility)) for case in new)
        return [*added, *((state, True) for state in sorted(removed))]

    def _ever_labelled(self, history: LabelHistory) -> tuple[set[str], set[str]]:
        """Gives the shortened states that have a fail on record, and those that have all passes."""
        shown = {(short(state), verdict) for state, verdict in self._seal.shown.items()}
        first = next((each.id for each in self.certificates if each.labels), None)
        kept = {each for each in shown if each[0] not in history.withdrawn}
        failed: set[str] = set()
        passed = []
        for name in self.terms.questions:
            since = history.beyond(name, "budget", shown, after=first)
            known = kept | {(each.state, each.verdict) for each in since}
            failed |= {state for state, verdict in known if verdict == "fail"}
            passed.append({state for state, verdict in known if verdict == "pass"})
        return failed, set.intersection(*passed)

    def rows(self) -> BudgetList:
        """Gives the sealed rows, then any unsealed ones, which only count against a line."""
        labels = self.suite.labels
        history = LabelHistory(self.suite, self.suite.questions)
        unsealed = self._unsealed(history)
        states = [*self.states, *(state for state, _ in unsealed)]
        cases = _places(self.suite, states)
        questions = list(self.terms.questions)
        changed = [labels.having(name, "held", "amended", "withdrawn") for name in questions]
        unusable = np.any(changed, axis=0)
        bad, good = (flags[cases] for flags in labels.whole_changes(questions))
        if further := self.further_questions:
            # A row needs no label for a further question, but one that fails it is bad.
            bad = bad | labels.whole_changes(further).bad[cases]
        fails_further = np.zeros(len(states), np.bool_)
        if self._seal.joined:
            fails_further = np.array(list(map(self.fails_a_further_question, states)), np.bool_)
        good = good & ~bad & ~fails_further
        first_shown = self._seal.shown
        shown = np.array([first_shown.get(state, "") for state in states], str)
        has_changed = ((shown == "fail") & ~bad) | ((shown == "pass") & ~good)
        # A shown row that now lacks a label is only waiting for the same one again.
        is_settled = (cases >= 0) & ~unusable[cases] & ~(has_changed & (bad | good))
        is_settled &= bad | ~fails_further
        is_unsealed = np.arange(len(states)) >= len(self.states)
        failed, passed = self._ever_labelled(history)
        return BudgetList(
            questions=tuple(questions),
            cases=cases,
            eligible=np.array([*self._seal.rows.values(), *(e for _, e in unsealed)], np.bool_),
            bad=bad & is_settled,
            good=good & is_settled,
            waiting=is_settled & ~bad & ~good & ~is_unsealed,
            groups=groups_of_rows(labels, cases),
            repeats=repeats_among(self.suite, states) | is_unsealed,
            once_bad=np.array([short(state) in failed for state in states]) | fails_further,
            once_good=np.array([short(state) in passed for state in states], np.bool_),
        )

    def past_escapes(self, model: str | None) -> dict[str, int]:
        """Gives the escapes that revoked an earlier list, and were not withdrawn, by state hash.

        Each has the step at which it was approved, or -1 if the grader or the questions differ.
        """
        events = self.suite.ledger.budget_events
        asked = {each.id: each.terms.questions for each in events if isinstance(each, SealEvent)}
        found: dict[str, int] = {}
        for event in (e for e in events if isinstance(e, RevokedEvent) and e.seal != self.id):
            is_same = (event.model, asked.get(event.seal)) == (model, self.terms.questions)
            is_same &= not self.further_questions
            for state, step in event.escapes.items():
                found[state] = max(found.get(state, -1), step if is_same else -1)
        return {state: step for state, step in found.items() if state not in self.suite.withdrawn}

    def changed_terms(self, terms: SealTerms) -> Objection | None:
        further = self.further_questions
        sealed = {name: asks for name, asks in terms.questions.items() if name not in further}
        terms = terms.model_copy(update={"questions": sealed})
        if not (changed := _differences(self.terms, terms)):
            return None
        cure = (
            "Undoing that edit costs no label. Keeping it takes `jevcal labels "
            f"{self.suite.folder} --reseal --reason TEXT`, which {cost_of_resealing(self.suite)}."
        )
        problem = f"The list was sealed with other settings: {listed(changed)}."
        return objection("stale", "seal_changed", problem, cure)

    def _add(self, event: BudgetEvent) -> str:
        event = event.signed()
        if all(each.id != event.id for each in self.suite.ledger.budget_events):
            self.suite.ledger.add([event])
        return event.id

    def append_new_changes(self, seed: int) -> int:
        new = new_rows(self.suite, self._seal.rows, seed)
        if rows := [(name, is_eligible(case, self.eligibility)) for name, case in new.items()]:
            self._add(RowsEvent(seal=self.id, rows=rows))
            vars(self).pop("states", None)
        return len(rows)

    def record_further_questions(self) -> None:
        """Notes how long the list is as each joins, since only later rows can let it block."""
        known = self.first_rows_after_joining
        for name in (each for each in self.further_questions if each not in known):
            asks = _asks(self.suite.questions[name])
            self._add(JoinedEvent(seal=self.id, question=name, asks=asks, rows=len(self.states)))

    def open_round(self, number: int, places: Iterable[int]) -> None:
        states = sorted({self.states[at] for at in places})
        self._add(RoundEvent(seal=self.id, number=number, states=states))

    def record_certificate(self, **found: Any) -> str:
        return self._add(CertificateEvent(seal=self.id, **found))

    def record_escape(self, seal: str, **report: Any) -> None:
        """Records a report under the `seal` whose lines approved it, maybe an earlier one."""
        events = self.suite.ledger.budget_events
        if not any(isinstance(each, SealEvent) and each.id == seal for each in events):
            raise InputError(f"{self.suite.folder}: another suite's gate approved that change.")
        self._add(EscapedEvent(seal=seal, **report))

    def record_revocation(self, model: str | None, escapes: Mapping[str, int]) -> None:
        self._add(RevokedEvent(seal=self.id, model=model, escapes=dict(escapes)))


def _used_up(suite: Suite, rows: Sequence[str], budgets: Budgets, seal: Seal | None) -> list[str]:
    """Gives the first of these rows, as far as labelling has reached in their order."""
    states = list(map(state_of, rows))
    points = checkpoints_among(repeats_among(suite, states), budgets).passed
    # A round holds the rows up to its checkpoint, and beyond it some that it picked by score.
    picked_from = {
        state: int(points[each.number]) if each.number < len(points) else len(rows)
        for each in (seal.rounds if seal else ())
        for state in each.states
    }
    labelled = {case.state_hash for case in suite.cases if case.history}
    labelled |= set(seal.shown if seal else ())
    # A state that recurs has its label at once in every row, so only its first row tells.
    first = {state: at for at, state in reversed(list(enumerate(states)))}
    in_order = [
        state in labelled and at == first[state] and at < picked_from.get(state, len(rows))
        for at, state in enumerate(states)
    ]
    return list(rows[: rows_used_up(points, np.array(in_order, np.bool_))])


def rows_to_retire(suite: Suite) -> set[str]:
    """Names the rows that a new seal would leave out: none, until scores have been shown."""
    live, _, was_shown = seals_to_replace(suite.ledger)
    if not was_shown:
        return set()
    if not live:
        # The seal itself is lost, and its order is drawn again.
        policy = suite.setup.gate_policy
        budgets = Budgets(policy.max_escapes, policy.max_wrong_blocks, USUAL_CONFIDENCE)
        return set(_used_up(suite, list(new_rows(suite, (), 0)), budgets, None))
    each = (_used_up(suite, list(s.rows), SealedList(suite, s).budgets, s) for s in live)
    return set().union(*each)


def cost_of_resealing(suite: Suite) -> str:
    """Says, as the rest of a sentence, what a new seal would use up."""
    retired = rows_to_retire(suite)
    states = set(map(state_of, retired))
    labelled = len({case.state_hash for case in suite.cases if case.history} & states)
    return f"turns {counted(len(retired), 'change')} into tuning, {labelled:,} of them labelled"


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
    if changed := sealed.changed_terms(today):
        return [changed]
    if not (new := set(sealed.further_questions) - sealed.first_rows_after_joining.keys()):
        return []
    message = (
        f"Adding {listed(sorted(new))} costs no label. The gate approves again after "
        f"`jevcal run {suite.folder}` and `jevcal calibrate {suite.folder} --write`."
    )
    return [Reason.note(message)]


def _covers_any_reason(suite: Suite, replaced: Collection[str], cases: Iterable[Case]) -> bool:
    """A new list covers only its questions if it takes over the labels of such a list."""
    seals = (each for each in suite.ledger.budget_events if isinstance(each, SealEvent))
    if all(each.covers_any_reason for each in seals if each.id in replaced):
        return True
    return not any(case.history for case in cases)


def _seal(suite: Suite, terms: SealTerms, cases: Mapping[str, Case], **more: Any) -> SealedList:
    rows = [(name, is_eligible(case, _eligibility(terms))) for name, case in cases.items()]
    # Once rows are retired, the labels that remain are those of a few low-scored changes.
    taken_over = () if more.get("tuning") else cases.values()
    covers = _covers_any_reason(suite, more["replaces"], taken_over)
    event = SealEvent(terms=terms, rows=rows, covers_any_reason=covers, **more).signed()
    suite.ledger.add([event])
    return SealedList(suite, Seal(event, suite.ledger))


def _independent(suite: Suite, states: Iterable[str]) -> int:
    return int((~repeats_among(suite, list(states))).sum())


def current_list(suite: Suite, terms: SealTerms, seed: int, notes: list[Reason]) -> SealedList:
    """Seals the list if it must, appends any new changes, and says what it did."""
    budgets = from_arguments(Budgets, dict(terms))
    found = sealed_list(suite)
    if found and not (changed := found.changed_terms(terms)):
        if added := found.append_new_changes(seed):
            message = f"Appended {counted(added, 'new change')} to the sealed list."
            notes.append(Reason.note(message))
        found.record_further_questions()
        require_first_checkpoint(_independent(suite, found.states), budgets, suite.folder)
        return found
    if found and changed and seals_to_replace(suite.ledger)[2]:
        raise SealError(f"{suite.folder}: {changed.message}")
    cases = new_rows(suite, (), seed)
    require_first_checkpoint(_independent(suite, map(state_of, cases)), budgets, suite.folder)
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
    notes.append(Reason.note(message))
    return _seal(suite, terms, cases, replaces=[found.id] if found else [])


def seal_again(folder: Path, reason: str) -> int:
    """Starts a new list, and counts the rows that became tuning."""
    with editing(folder):
        suite = Suite(folder)
        live, replaced, _ = seals_to_replace(suite.ledger)
        if not replaced:
            raise InputError(f"{folder}: has no sealed list yet, so there is nothing to reseal.")
        suite.save()
        retired = rows_to_retire(suite)
        confidence = live[0].event.terms.confidence if live else USUAL_CONFIDENCE
        terms = terms_of(suite, suite.setup.gate_policy, confidence)
        cases = new_rows(suite, retired, seed=0)
        _seal(suite, terms, cases, replaces=replaced, reason=reason, tuning=sorted(retired))
        spent = {case.id: case.state_hash for case in suite.ordinary if case.state_hash in retired}
        suite.ledger.add([SideEvent(side="tuning", cases=spent, band=None)] if spent else [])
    return len(retired)
