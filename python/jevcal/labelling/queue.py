"""The one queue behind the page, the terminal and the sheet. Its order never depends on grades."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jevcal.base.errors import percent
from jevcal.base.reasons import Reason
from jevcal.base.validation import share
from jevcal.calibration.budget_list import INELIGIBLE
from jevcal.model.budget_options import refuse_under_budget
from jevcal.model.questions import Question, gate_questions
from jevcal.model.read_options import PathLike
from jevcal.stats.arrays import Flags, Floats
from jevcal.stats.split import lottery
from jevcal.suite.acts import remember_picks
from jevcal.suite.cases.case import Case, free_id
from jevcal.suite.journal import Entry, Journal, once_each
from jevcal.suite.journal_entry import in_sample
from jevcal.suite.suite import Suite

# None is the split's seed, or a place in the queue would decide a change's side too.
_ORDER_SEED = -2
_OVERLAP_SEED = -3
_OWNER_SEED = -4


@dataclass(frozen=True, kw_only=True)
class QueueOptions:
    reviewer: str = ""
    unlabelled: bool = False
    overlap: float | None = None
    sample_rate: float | None = None
    journal: PathLike | None = None


@dataclass(kw_only=True)
class Item:
    """A case, or a change from the journal that becomes one when it is answered."""

    case: Case
    entry: Entry | None
    is_new: bool
    in_overlap: bool
    # The questions for which it counts as it was first seen, with those who labelled it then.
    held: Mapping[str, Sequence[str]]

    @property
    def key(self) -> str:
        return self.case.state_hash


def _draws(keys: Sequence[str], seed: int, salt: str = "") -> Floats:
    return lottery([salt + key for key in keys], seed) / 2.0**64


class Queue:
    """Under `budget`, it holds the states `in_round`, the audits and the gate's escalations."""

    def __init__(self, suite: Suite, options: QueueOptions, in_round: Collection[str] = ()) -> None:
        self.suite = suite
        self.is_budget = suite.config.gate.rule == "budget"
        self.in_round = in_round
        # The questions that joined a certified gate, which no labelled change is served again for.
        self.further: Collection[str] = ()
        if self.is_budget:
            refuse_under_budget({"sample_rate": options.sample_rate})
            options = replace(options, unlabelled=False)
        self.options = options
        self.notes: list[Reason] = []
        overlap = suite.config.review.overlap if options.overlap is None else options.overlap
        self._overlap = share(overlap, "--overlap")
        self._sampled: set[str] = set()
        self.entries = self._journal()
        self.items = {item.key: item for item in self._in_order(list(self._candidates()))}

    def _journal(self) -> dict[str, Entry]:
        """Reads the entries that have their text, and draws the random sample from them."""
        everything = Journal(self.suite.folder, self.options.journal).entries(self.notes)
        entries = [entry for entry in everything if entry.state is not None]
        given, audit_rate = self.options.sample_rate, self.suite.config.review.audit_rate
        rate = audit_rate if given is None else share(given, "--sample-rate")
        is_within = in_sample([entry.state_hash for entry in entries], rate)
        for entry, is_drawn in zip(entries, is_within, strict=True):
            # An entry that was passed over has its text only for its grade, and would be a bias.
            if (entry.audit and given is None) or (is_drawn and entry.audit is not False):
                self._sampled.add(entry.state_hash)
        if rate > audit_rate and any(entry.audit is False for entry in everything):
            message = (
                f"The journal keeps the text of a sample of {percent(audit_rate)}, so no more can "
                "be reviewed. For later changes, raise audit_rate under [review] in jevcal.toml."
            )
            self.notes.append(Reason("not_journalled", message))
        return once_each(entries) | once_each(entry for entry in entries if entry.override)

    def _from_journal(self, known: Collection[str]) -> Iterator[Case]:
        taken = {case.id for case in self.suite.cases}
        for key, entry in self.entries.items():
            is_drawn = key in self._sampled
            # The sample takes band cases too: without them it would not be uniform.
            is_queued = entry.needs_a_person(under_budget=self.is_budget)
            picked = "sampled" if is_drawn else "band" if is_queued else None
            if key not in known and (origin := self.suite.queued.get(key) or picked):
                taken.add(name := free_id(entry.id, key, taken))
                tags = ["escalation"] if entry.gate_verdict == "escalate" else []
                tags += [INELIGIBLE] if self.is_budget and entry.eligible is False else []
                yield Case(
                    id=name, state=entry.state, state_hash=key, origin=origin, own_tags=tuple(tags)
                )

    def _is_audit(self, key: str) -> bool:
        """An audit is served whatever became of its case, since approval waits for its label."""
        return self.is_budget and key in self._sampled

    def _held(self) -> dict[str, dict[str, Sequence[str]]]:
        held: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
        for name, question in self.suite.questions.items():
            for each in self.suite.history.changed_after_looks(question):
                if each.now and each.status == "held" and each.how in ("relabelled", "edited"):
                    held[each.now.state_hash][name] = each.missed.reviewers
        return held

    def _candidates(self) -> Iterator[Item]:
        suite = self.suite
        known = {case.state_hash for case in suite.cases}
        # Of equal states, one with labels stands for them all.
        ordinary = (case for case in reversed(suite.cases) if not case.is_known_bad)
        cases = {case.state_hash: case for case in sorted(ordinary, key=lambda c: bool(c.history))}
        cases |= {case.state_hash: case for case in self._from_journal(known)}
        held = self._held()
        draws = _draws(list(cases), _OVERLAP_SEED)
        for (key, case), draw in zip(cases.items(), draws, strict=True):
            if not suite.statuses.is_withdrawn(case) or self._is_audit(key):
                yield Item(
                    case=case,
                    entry=self.entries.get(key),
                    is_new=key not in known,
                    in_overlap=draw < self._overlap,
                    held=held.get(key, {}),
                )

    def _is_anothers(self, items: Sequence[Item]) -> Flags:
        """Where the settings name the reviewers, each case outside the overlap belongs to one."""
        names = [name.casefold() for name in self.suite.config.review.reviewers]
        if self.options.reviewer.casefold() not in names:
            return np.zeros(len(items), np.bool_)
        owners = (_draws([item.key for item in items], _OWNER_SEED) * len(names)).astype(int)
        shared = np.array([item.in_overlap for item in items], np.bool_)
        return np.asarray((owners != names.index(self.options.reviewer.casefold())) & ~shared)

    def _in_order(self, items: Sequence[Item]) -> list[Item]:
        keys = [item.key for item in items]
        # Reviewers meet the overlap at the same places, and otherwise go their own ways.
        has_many = self.options.unlabelled or self.is_budget
        own_way = self.options.reviewer.casefold() if has_many else ""
        places = np.where(
            [item.in_overlap for item in items],
            _draws(keys, _ORDER_SEED),
            _draws(keys, _ORDER_SEED, own_way),
        )
        groups = dict(self.suite.frame.select("id", "group").iter_rows())
        covered = {groups[case.id] for case in self.suite.cases if case.labels}
        # Near-duplicates add no evidence, so a group's further cases come last.
        is_further = np.zeros(len(items), np.bool_)
        for at in np.argsort(_draws(keys, _ORDER_SEED), kind="stable"):
            if not (case := items[at].case).history:
                group = groups.get(case.id, case.state_hash)
                is_further[at] = group in covered
                covered.add(group)
        return [items[at] for at in np.lexsort((places, self._is_anothers(items), is_further))]

    def put_in_file_order(self) -> None:
        """For `labels --relabel`, whose answers a script may pipe in."""
        listed = (case.state_hash for case in self.suite.cases)
        self.items = {key: self.items[key] for key in listed if key in self.items}

    @property
    def needed_questions(self) -> list[str]:
        """The questions that a change must pass to count as good."""
        return [name for name in gate_questions(self.suite.questions) if name not in self.further]

    def _is_open(self, item: Item, name: str) -> bool:
        case = item.case
        me = self.options.reviewer
        if not (opinions := case.opinions.get(name)):
            if self.is_budget and not self.suite.questions[name].in_gate:
                return False
            if name in self.further and all(map(case.opinions.get, self.needed_questions)):
                return False
            is_picked = item.key in self.suite.queued or item.key in self.in_round
            return self.options.unlabelled or item.is_new or is_picked or self._is_audit(item.key)
        if self.suite.statuses.is_stale(case, name):
            return True
        history = case.history[name]
        if not me or any(said.is_by(me) for said in history):
            return False
        if name in item.held:
            return me.casefold() not in map(str.casefold, item.held[name])
        return item.in_overlap and len(opinions) == 1 and not opinions[0].settles

    def open_questions(self, item: Item) -> list[Question]:
        """What this reviewer is to answer, with nothing else on show."""
        return [each for each in self.suite.questions.values() if self._is_open(item, each.id)]

    def disputed_questions(self, item: Item) -> list[Question]:
        names = (name for name in item.case.disputed if not self._is_open(item, name))
        return [self.suite.questions[name] for name in names]

    def remember(self, items: Sequence[Item]) -> None:
        remember_picks(self.suite, {item.key: item.case.origin for item in items if item.is_new})
