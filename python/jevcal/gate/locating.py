"""Finds where in a failed change the fault may be, by asking the same question of its parts.

What it finds is only a pointer: it changes no verdict, and is never recorded.
"""

import asyncio
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any, Literal, NamedTuple

from jevcal.grader.client import Client
from jevcal.model.answers import grade_in
from jevcal.model.diffs.contents import first_diff_in
from jevcal.model.diffs.parser import FileDiff, Hunk
from jevcal.model.questions import Question
from jevcal.stats.lines import Lines
from jevcal.suite.runs.records import RequestRecord

MOST_REQUESTS = 20
_MOST_PLACES = 3
# Parts that are too many to ask about one by one are narrowed down in this many groups.
_GROUPS = 4
_KEPT_FOR_HUNKS = 8
_STANDS_OUT_BY = 0.2
Search = Literal["found", "nothing_stands_out", "unfinished", "not_searched"]


@dataclass(frozen=True)
class Location:
    """A file, and the lines of its new version where one hunk stands out."""

    path: str
    start_line: int | None
    end_line: int | None

    def __str__(self) -> str:
        if self.start_line is None:
            return self.path
        end = "" if self.end_line == self.start_line else f"-{self.end_line}"
        return f"{self.path}:{self.start_line}{end}"


class _Piece(NamedTuple):
    file: int
    hunk: int


Part = tuple[_Piece, ...]


def _location(file: FileDiff, hunk: Hunk | None) -> Location:
    changed = []
    last = hunk.new_start - 1 if hunk else 0
    for line, _, new in hunk.numbered() if hunk and hunk.header and hunk.new_count else ():
        # A removed line is shown on the line that follows it.
        if line[:1] in ("+", "-"):
            changed.append(min(new or last + 1, hunk.new_start + hunk.new_count - 1) if hunk else 0)
        last = new or last
    return Location(file.path or "", min(changed, default=None), max(changed, default=None))


class Locator:
    """Searches one change, for all of its failed questions within one allowance of requests."""

    def __init__(
        self, client: Client, state: Any, model: str, failed: Mapping[str, Question]
    ) -> None:
        self._client = client
        self._state = state
        self._model = model
        self._failed = failed
        self._key, self._diff = first_diff_in(state)
        self._left = MOST_REQUESTS // (len(failed) if client.route.asks_one_by_one else 1)
        self._grades: dict[Part, dict[str, float]] = {}

    def _state_of(self, part: Part) -> Any:
        files = [
            replace(file := self._diff.files[at], hunks=[file.hunks[piece.hunk] for piece in own])
            for at, own in groupby(part, lambda piece: piece.file)
        ]
        text = replace(self._diff, files=files).text
        return text if self._key is None else self._state | {self._key: text}

    async def _ask(self, part: Part) -> None:
        questions = list(self._failed.values())
        fields = await self._client.ask(self._state_of(part), self._model, questions, tokens=0)
        record = RequestRecord(**fields, state_hash="")
        self._grades[part] = {}
        for name in record.answered:
            if (grade := grade_in(record.answers[name], self._failed[name].passing)) is not None:
                self._grades[part][name] = grade
        if record.error and not record.refused:
            self._left = 0

    def _split(self, part: Part) -> list[Part]:
        units = [tuple(own) for _, own in groupby(part, lambda piece: piece.file)]
        room = self._left - _KEPT_FOR_HUNKS * (len(units) < len(part))
        if len(units) == 1:
            units, room = [(piece,) for piece in part], self._left
        if sum(unit not in self._grades for unit in units) <= max(room, 0):
            return units
        size = math.ceil(len(units) / _GROUPS)
        return [tuple(chain(*units[at : at + size])) for at in range(0, len(units), size)]

    async def _suspects(self, part: Part, name: str, lines: Lines) -> list[Part] | None:
        """Gives the parts of this part that stand out, worst first, or None if it can't tell."""
        parts = self._split(part)
        if len(new := [each for each in parts if each not in self._grades]) > self._left:
            return None
        self._left -= len(new)
        await asyncio.gather(*map(self._ask, new))
        if not all(name in self._grades[each] for each in parts):
            return None
        grades = {each: self._grades[each][name] for each in parts}
        faults = {each: g if lines.yes_means == "fail" else 1 - g for each, g in grades.items()}
        least = min(faults.values()) + _STANDS_OUT_BY
        worst_first = sorted(parts, key=lambda each: -faults[each])
        faulty = [p for p in worst_first if faults[p] > 0.5 or lines.decide(grades[p]) == "fail"]
        # Every group of files may hold a fault, and yet one file of a group stand out.
        worst_group = [each for each in faulty[:1] if each[0].file != each[-1].file]
        return [each for each in faulty if faults[each] >= least] or worst_group

    async def find(self, name: str, lines: Lines) -> tuple[Search, tuple[Location, ...]]:
        files = self._diff.files
        named = ((at, file) for at, file in enumerate(files) if file.path)
        whole = tuple(_Piece(at, hunk) for at, file in named for hunk in range(len(file.hunks)))
        if not whole:
            return "not_searched", ()
        found: list[Location] = []
        waiting, is_unfinished = [whole], False
        while waiting and len(found) < _MOST_PLACES:
            part = waiting.pop(0)
            file = files[part[0].file]
            if len(part) == 1:
                found.append(_location(file, file.hunks[part[0].hunk]))
            elif suspects := await self._suspects(part, name, lines):
                waiting[:0] = suspects
            elif part is not whole and part[-1].file == part[0].file:
                found.append(_location(file, None))
            else:
                is_unfinished |= suspects is None
        if found:
            return "found", tuple(found)
        return "unfinished" if is_unfinished else "nothing_stands_out", ()
