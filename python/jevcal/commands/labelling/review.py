"""Grows a suite from the journal: the band's changes, and a uniform sample of all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jevcal.checks import share
from jevcal.data.questions import Label, Question, plain_word
from jevcal.reasons import Reason
from jevcal.result import JSON_SCHEMA
from jevcal.results.labelling import Reviewed
from jevcal.stats.split import lottery
from jevcal.suites.cases import CaseFile
from jevcal.suites.journal import Entry, journal_path, once_each, read_journal
from jevcal.suites.ledger import QueuedEvent, WordingEvent
from jevcal.suites.suite import Suite, editing

# Not the split's seed, or being sampled would decide a change's side too.
_SAMPLE_SEED = -1
_ORDER_SEED = -2


@dataclass(frozen=True)
class Opinion:
    label: Label
    reason: str = ""
    reviewer: str = ""

    def as_json(self) -> dict[str, str]:
        given = {"verdict": self.label.word, "reason": self.reason, "reviewer": self.reviewer}
        return {key: text for key, text in given.items() if text}


@dataclass(frozen=True)
class Waiting:
    """A change to review, with the questions that it has no label for."""

    entry: Entry
    origin: str
    questions: tuple[Question, ...]


class Queue:
    def __init__(self, folder: Path, journal: Path | None, sample_rate: float) -> None:
        self.suite = Suite(folder)
        self.notes = list[Reason]()
        self.entries = once_each(
            e
            for e in read_journal(journal_path(folder, journal), self.notes)
            if e.state is not None
        )
        draws = lottery(list(self.entries), _SAMPLE_SEED) / 2.0**64
        rate = share(sample_rate, "--sample-rate")
        cases = {case.state_hash: case for case in self.suite.cases}
        waiting = []
        for (key, entry), draw in zip(self.entries.items(), draws, strict=True):
            # The sample takes band cases too: without them it would not be uniform.
            origin = self.suite.ledger.queued.get(key) or (
                "sampled" if draw < rate else "band" if entry.in_band else None
            )
            case = cases.get(key)
            if origin and (case is None or key in self.suite.ledger.queued):
                done = (*case.labels, *case.disputed) if case else ()
                if questions := tuple(
                    q for name, q in self.suite.questions.items() if name not in done
                ):
                    waiting.append(Waiting(entry, origin, questions))
        # Shuffled, so that a reviewer can't tell why a change was picked.
        order = lottery([item.entry.state_hash for item in waiting], _ORDER_SEED).argsort()
        self.waiting = [waiting[at] for at in order]

    def remember(self, items: Sequence[Waiting]) -> None:
        """Fixes why each change was picked, whatever sample rate is given later."""
        with editing(self.suite.folder):
            ledger = self.suite.ledger
            if new := {
                i.entry.state_hash: i.origin
                for i in items
                if i.entry.state_hash not in ledger.queued
            }:
                ledger.add([QueuedEvent.model_validate({"origins": new})])

    def result(self, **counts: Any) -> Reviewed:
        return Reviewed(
            schema=JSON_SCHEMA, waiting=len(self.waiting), notes=tuple(self.notes), **counts
        )


def _new_case(entry: Entry, origin: str, name: str) -> dict[str, Any]:
    return {
        "id": name,
        "state": entry.state,
        "labels": {},
        "origin": origin,
        **({"tags": ["escalation"]} if entry.gate_verdict == "escalate" else {}),
        "state_hash": entry.state_hash,
        "model": entry.model,
        "probabilities": {name: question.grade for name, question in entry.questions.items()},
    }


def add_opinions(
    folder: Path, given: Sequence[tuple[Entry, Mapping[str, Sequence[Opinion]]]]
) -> tuple[int, int]:
    """How many cases and labels were new. A differing opinion joins the earlier ones."""
    added_cases = added_labels = 0
    with editing(folder):
        suite = Suite(folder)
        file = CaseFile(folder)
        ids = {case.state_hash: case.id for case in suite.cases}
        taken = {case.id for case in suite.cases}
        known_bad = {case.state_hash for case in suite.cases if case.origin == "known_bad"}
        fresh: dict[str, dict[str, str]] = {}
        for entry, opinions in (pair for pair in given if pair[0].state_hash not in known_bad):
            if (name := ids.get(entry.state_hash)) is None:
                name = entry.id.strip()
                name = name if name and name not in taken else f"{name}-{entry.state_hash[:8]}"
                file.put(name, _new_case(entry, suite.ledger.queued[entry.state_hash], name))
                taken.add(name)
                added_cases += 1
            raw = file.get(name)
            labels = raw["labels"] = raw.get("labels") or {}
            for question, said in opinions.items():
                earlier = labels.get(question) or []
                earlier = earlier if isinstance(earlier, list) else [earlier]
                new = [item for opinion in said if (item := opinion.as_json()) not in earlier]
                labels[question] = earlier + new
                added_labels = added_labels + len(new)
                if new and not earlier:
                    fresh.setdefault(question, {})[name] = plain_word(said[0].label.word)
            file.put(name, raw)
        file.save()
        hashes = suite.setup.hashes
        suite.ledger.add(
            WordingEvent(question=q, question_hash=hashes[q], labels=words)
            for q, words in fresh.items()
        )
    return added_cases, added_labels


def save_split(folder: Path) -> tuple[Reason, ...]:
    """Gives new cases their sides together, so that the sides stay balanced."""
    with editing(folder):
        (suite := Suite(folder)).save()
        return tuple(suite.notes)
