"""`looks/<id>.json`: what a look saw. A file's name is its content's hash, so none ever changes."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from jevcal.base import limits
from jevcal.base.errors import InputError
from jevcal.base.files.json import json_line, parse_json
from jevcal.base.files.models import Record, Share, checked
from jevcal.base.files.storage import LOG_SCHEMA, replace_file, writing
from jevcal.base.hashing import content_hash
from jevcal.base.text_files import read_text
from jevcal.model.questions import Question
from jevcal.stats.lines import YesMeans

_ID_LENGTH = 16
_STATE_LENGTH = 12


class SeenCase(NamedTuple):
    """A case as a look saw it. `group` is the id of the first case in its group."""

    state: str
    label: str
    group: str


def short(state_hash: str) -> str:
    return state_hash[:_STATE_LENGTH]


class MissedCase(Record):
    """A case that the grader did not get right in every run, as it was then."""

    state_hash: str
    label: Literal["pass", "fail"]
    grades: Annotated[list[Share], Field(max_length=limits.RUNS)]
    side: Literal["tuning", "validation"]
    group: str | None = None
    reviewers: list[str] = Field(default_factory=list)
    is_known_bad: bool = Field(default=False, exclude=True)

    def replaces(self, other: "MissedCase", yes_means: YesMeans) -> bool:
        """Whether it is the stronger record: graded worse, or read as validation."""
        sign = -1 if self.label == yes_means else 1
        own, theirs = (max((sign * g for g in each.grades), default=-1) for each in (self, other))
        return (own, self.side == "validation") > (theirs, other.side == "validation")


class LookSnapshot(Record):
    """What one look saw. `cases` holds only what differs from the snapshot that it `extends`.

    A case that is None has left the evidence since.
    """

    question: str
    question_hash: str
    meaning: str | list[str]
    extends: str | None
    cases: dict[str, tuple[str, str, str] | None]
    missed: dict[str, MissedCase]
    # The state hashes of the known-bad cases that were new to this look, and those that slipped.
    known_bad: dict[str, str] = Field(default_factory=dict)
    slipped: dict[str, MissedCase] = Field(default_factory=dict)


class LookSnapshots:
    """The snapshots of a suite's looks.

    A look is saved all or nothing. Its snapshot is first written as a draft, which counts from the
    moment that the ledger names it, and is given its own name afterwards.
    """

    def __init__(self, folder: Path, in_ledger: Collection[str]) -> None:
        self._folder = folder / "looks"
        self._in_ledger = in_ledger

    def settle_drafts(self, in_ledger: Collection[str]) -> None:
        """Completes the drafts that the ledger names, and removes any other."""
        for draft in self._folder.glob("*.draft"):
            with writing(draft):
                if (name := draft.stem.lstrip(".")) in in_ledger:
                    draft.replace(self._folder / f"{name}.json")
                else:
                    draft.unlink()

    @cached_property
    def all(self) -> dict[str, LookSnapshot]:
        """By id. A file that was edited no longer has its name's content, and counts as lost."""
        found = {}
        drafts = (p for p in self._folder.glob("*.draft") if p.stem[1:] in self._in_ledger)
        for path in sorted([*self._folder.glob("[!.]*.json"), *drafts]):
            raw = parse_json(read_text(path), path, is_shallow=True)
            snapshot = checked(LookSnapshot, raw, path)
            if raw.get("schema") != LOG_SCHEMA:
                raise InputError(f"{path}: has another schema. Upgrade jevcal.")
            if (name := content_hash(raw)[:_ID_LENGTH]) == path.stem.lstrip("."):
                found[name] = snapshot
        return found

    @cached_property
    def ever_seen(self) -> set[str]:
        return {case for snapshot in self.all.values() for case in snapshot.cases}

    @cached_property
    def missed_marks(self) -> set[str]:
        """The ids and the state hashes of every case that a look found misgraded."""
        pairs = (pair for snapshot in self.all.values() for pair in snapshot.missed.items())
        return {mark for name, missed in pairs for mark in (name, missed.state_hash)}

    def cases(self, name: str | None) -> dict[str, SeenCase] | None:
        """Everything that this look saw; None if part of its record is lost."""
        merged: dict[str, Any] = {}
        while name is not None:
            if (snapshot := self.all.get(name)) is None:
                return None
            merged, name = snapshot.cases | merged, snapshot.extends
        return {case: SeenCase._make(seen) for case, seen in merged.items() if seen}

    def of(self, question: Question, asked: Collection[str]) -> list[LookSnapshot]:
        """Those of this wording and meaning, under its id or one that is no longer asked."""
        return [
            snapshot
            for snapshot in self.all.values()
            if (snapshot.question_hash, snapshot.meaning) == (question.hash, meaning_of(question))
            and (snapshot.question == question.id or snapshot.question not in asked)
        ]

    def missed(
        self, question: Question, asked: Collection[str]
    ) -> dict[tuple[str, str, str], MissedCase]:
        """By id, state and label: each one's worst record."""
        found: dict[tuple[str, str, str], MissedCase] = {}
        for snapshot in self.of(question, asked):
            slipped = (
                (case, each.model_copy(update={"is_known_bad": True}))
                for case, each in snapshot.slipped.items()
            )
            for case, missed in (*snapshot.missed.items(), *slipped):
                key = case, missed.state_hash, missed.label
                if key not in found or missed.replaces(found[key], question.polarity):
                    found[key] = missed
        return found

    def known_bad(self, question: Question, asked: Collection[str]) -> dict[str, str]:
        """The ids of the known-bad cases that any look at this wording saw, by state hash."""
        return {s: name for each in self.of(question, asked) for s, name in each.known_bad.items()}

    def draft(
        self,
        question: Question,
        cases: Mapping[str, SeenCase],
        missed: Mapping[str, MissedCase],
        *,
        extends: str | None,
        known_bad: Mapping[str, str],
    ) -> str:
        """Writes a snapshot as a draft, and gives its name. The caller holds the suite's lock."""
        if (before := self.cases(extends)) is None:
            before, extends = {}, None
        changes: dict[str, SeenCase | None] = dict.fromkeys(sorted(before.keys() - cases.keys()))
        changes |= {case: seen for case, seen in cases.items() if before.get(case) != seen}
        if extends and not (changes or missed or known_bad):
            return extends
        snapshot = LookSnapshot(
            question=question.id,
            question_hash=question.hash or "",
            meaning=meaning_of(question),
            extends=extends,
            cases=dict(changes),
            missed={name: each for name, each in missed.items() if not each.is_known_bad},
            known_bad=dict(known_bad),
            slipped={name: each for name, each in missed.items() if each.is_known_bad},
        )
        raw = {"schema": LOG_SCHEMA, **snapshot.as_json()}
        name = content_hash(raw)[:_ID_LENGTH]
        replace_file(self._folder / f".{name}.draft", json_line(raw))
        self.all[name] = snapshot
        return name


def meaning_of(question: Question) -> str | list[str]:
    return list(question.passing) if question.passing else question.polarity
