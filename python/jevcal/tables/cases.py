"""Reads each case's group, side, origin, tags and state from a grade table and its labels."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, counted, listed, near_miss, quoted
from jevcal.base.files.coded import Codes, first_rows, looked_up
from jevcal.base.files.json import parse_json
from jevcal.base.reasons import Reason
from jevcal.model.labels import ORIGIN, SIDES
from jevcal.model.questions import ANSWER_WORDS, plain_word
from jevcal.model.states import state_text
from jevcal.stats.arrays import GroupCodes
from jevcal.stats.split import FREE, Sides
from jevcal.stats.texts import EndToEnd
from jevcal.tables import cells
from jevcal.tables.distinct import Distinct, may_be_alike
from jevcal.tables.labels import first_row_per_key
from jevcal.tables.table import CellError, Table

if TYPE_CHECKING:
    from jevcal.model.config import Grouping

CASE_COLUMNS = ("group", "split", "origin", "tags", "state")
LIST_COLUMNS = ("position", "eligible")
_SIDE_WORDS = {"train": "tuning", "training": "tuning", "test": "validation"}
_ORIGINS = {"sampled": "sampled", "band": "band", "knownbad": "known_bad"}


class CaseRows(NamedTuple):
    """A table, and each row's position among the graded cases."""

    table: Table
    cases: Codes

    @classmethod
    def of(cls, table: Table, ids: pl.Series) -> "CaseRows":
        cases = table.distinct("case_id").positions_in(ids)
        if not (is_graded := cases >= 0).all():
            table, cases = table.filter(is_graded), cases[is_graded]
        return cls(table, cases.view(np.uint32))


def split_tags(text: str) -> list[str]:
    return [tag for part in re.split(r"[,;]", text) if (tag := part.strip(" []\"'"))]


def _origin(text: str) -> str | None:
    """Read an origin. A near miss is refused, and any other word is ignored as the user's own."""
    word = re.sub(r"[\s_-]", "", text.lower())
    if word not in _ORIGINS and (meant := near_miss(word, _ORIGINS)):
        raise CellError(f"{quoted(text)} is not an origin. Did you mean {_ORIGINS[meant]}?")
    return _ORIGINS.get(word)


def _side(text: str) -> str | None:
    return cells.word_from(_SIDE_WORDS.get(text.lower(), text), tuple(SIDES))


def _position(text: str) -> str | None:
    if text and not ((word := plain_word(text)).isdecimal() and len(word) < 10):
        raise CellError(f"{quoted(text)} is not a position. Give a whole number from 0.")
    return str(int(plain_word(text))) if text else None


def _eligible(text: str) -> str | None:
    if text and plain_word(text) not in ANSWER_WORDS:
        raise CellError(
            f"{quoted(text)} doesn't say whether a case is eligible. Give true or false."
        )
    return str(ANSWER_WORDS[plain_word(text)]).lower() if text else None


# How to read each of these columns, and how to say that a case has two values in it.
_OPTIONAL_DETAILS: dict[str, tuple[Callable[[str], str | None] | None, str]] = {
    "slice": (None, "is in the slices"),
    "position": (_position, "has the position"),
    "eligible": (_eligible, "has the eligible"),
}


class CaseDetails:
    """Collects the details of cases from several tables.

    Any table may give any column, but two tables that give the same one must agree.
    """

    def __init__(self, sources: Sequence[CaseRows], ids: pl.Series) -> None:
        self._sources = sources
        self._ids = ids
        self.notes: list[Reason] = []
        self.states: dict[str, str] = {}
        if self._sources_with("state"):
            states = pl.DataFrame({"id": ids, "state": self._first_texts("state")})
            self.states = dict(states.drop_nulls().iter_rows())

    def _agreed_values(
        self, name: str, read: Callable[[str], str | None] | None, conflict: str, keys: Any = None
    ) -> Distinct:
        """Read a column as one text per case, which is "" for none, and refuse rows that disagree.

        `read` checks and respells each text. With `keys`, such as the cases' groups, there is one
        text per key instead.
        """
        sources = self._sources_with(name)
        columns = [_read_column(table, name, read) for table, _ in sources]
        texts, numbers = Distinct.of(pl.concat([pl.Series([""]), *(c.texts for c in columns)]))
        ends = np.cumsum([1, *(len(column.texts) for column in columns)])
        agreed = np.zeros(len(self._ids), np.uint32)
        for (table, cases), column, first in zip(sources, columns, ends, strict=False):
            values = looked_up(numbers[first:], column.codes)
            own = cases if keys is None else keys[cases]
            rows = first_row_per_key(table, own, values, texts.__getitem__, conflict)
            earlier, found = agreed[own[rows]], values[rows]
            if len(clashes := np.flatnonzero((earlier > 0) & (earlier != found))):
                at = clashes[0]
                both = " and ".join(quoted(texts[int(each[at])]) for each in (earlier, found))
                case_id = quoted(self._ids[int(cases[rows[at]])])
                raise InputError(
                    f"{table.where(rows[at])}: {conflict.format(case_id=case_id, both=both)}"
                )
            agreed[own[rows]] = found
        return Distinct(texts, agreed)

    def _first_texts(self, name: str) -> pl.Series:
        """Give each case its first cell in this column that isn't empty, or else null."""
        found = pl.repeat(None, len(self._ids), dtype=pl.String, eager=True)
        for table, cases in reversed(self._sources_with(name)):
            column = table.distinct(name)
            rows = np.flatnonzero(column.where(column.texts != ""))
            each, first = np.unique(cases[rows], return_index=True)
            found = found.scatter(each, column.texts.gather(column.codes[rows[first]]))
        return found

    def _sources_with(self, name: str) -> list[CaseRows]:
        return [source for source in self._sources if name in source.table]

    def _named_groups(self) -> GroupCodes:
        """Number the groups in the order of their first cases. A case with none forms its own."""
        cases = np.arange(len(self._ids), dtype=np.uint32)
        if not self._sources_with("group"):
            return cases
        conflict = "case {case_id} is in the groups {both}. Keep one."
        names = self._agreed_values("group", None, conflict)
        is_blank = names.codes == 0
        first = np.where(is_blank, cases, first_rows(names.codes)[names.codes])
        groups: GroupCodes = (np.cumsum(first == cases, dtype=np.uint32) - 1)[first]
        named = names.only_used().texts.slice(int(is_blank.any()))
        self.notes += similar_names("groups", named)
        short = named.filter(named.str.len_bytes() <= max(map(len, cells.BLANKS)))
        for name in short.filter(short.str.to_lowercase().is_in(cells.BLANKS)):
            message = f"{quoted(name)} is read as one group. For no group, leave the cell empty."
            self.notes.append(Reason.note(message))
        blank = int(is_blank.sum())
        if blank and len(named) == len(cases) - blank:
            # The sheet may name each group on its first row only, or use formulas with no value.
            message = (
                f"No group is named twice, and {counted(blank, 'case')} have no group, so "
                "each case counts on its own. Name the group on each of its cases."
            )
            self.notes.append(Reason.note(message))
        return groups

    def _with_duplicates_joined(
        self, groups: GroupCodes, origins: pl.Series, settings: "Grouping | None"
    ) -> GroupCodes:
        """Merge the groups that hold equal or nearly equal states, as a suite does."""
        from jevcal.model.config import Grouping
        from jevcal.model.grouping import Groupable, find_groups

        members = []
        for name, group, origin in zip(self._ids, groups.tolist(), origins, strict=True):
            text = self.states.get(name, "")
            state: Any = None if origin == "known_bad" or text.lower() in cells.BLANKS else text
            if state and text[0] in "{[":
                with suppress(InputError):
                    state = parse_json(text, "a state")
            key = None if state is None else state_text(text)
            members.append(Groupable(id=name, group=group, state=state, state_hash=key))
        joined = find_groups(members, settings or Grouping())
        if (before := int(groups.max()) + 1) > (after := int(joined.max()) + 1):
            message = (
                f"Equal and near-equal states count once, so {before:,} groups became "
                f"{after:,}. To overrule, set [grouping] in a --config."
            )
            self.notes.append(Reason.note(message))
        return joined

    def _sides(self, groups: GroupCodes) -> Sides:
        if not self._sources_with("split"):
            return np.full(len(groups), FREE, np.int8)
        conflict = "the group of case {case_id} is in both {both}. Keep each group on one side."
        words = self._agreed_values("split", _side, conflict, groups).take(groups).in_python()
        return words.map(lambda word: SIDES.get(word, FREE)).per_row(np.int8)

    def frame(self, grouping: "Grouping | None") -> pl.DataFrame:
        conflict = "case {case_id} has the origins {both}. Keep one."
        words, codes = self._agreed_values("origin", _origin, conflict)
        origins = pl.Series([word or "sampled" for word in words], dtype=ORIGIN).gather(codes)
        named = self._named_groups()
        groups = self._with_duplicates_joined(named, origins, grouping) if self.states else named
        columns = {"id": self._ids, "group": groups, "side": self._sides(named), "origin": origins}
        frame = pl.DataFrame(columns)
        for name, (read, has) in _OPTIONAL_DETAILS.items():
            if self._sources_with(name):
                conflict = f"case {{case_id}} {has} {{both}}. Keep one."
                texts, codes = self._agreed_values(name, read, conflict)
                frame = frame.with_columns(texts.replace("", None).gather(codes).alias(name))
                self.notes += similar_names("slices", texts) if name == "slice" else ()
        if not self._sources_with("tags"):
            return frame.with_columns(tags=pl.lit(None, pl.List(pl.String)))
        texts, codes = Distinct.of(self._first_texts("tags"))
        tags = pl.Series([split_tags(t) if t else None for t in texts], dtype=pl.List(pl.String))
        self.notes += similar_names("tags", tags.explode().drop_nulls().unique())
        return frame.with_columns(tags=tags.gather(codes))


def _read_column(table: Table, name: str, read: Callable[[str], str | None] | None) -> Distinct:
    if read is None:
        return table.distinct(name)
    column = table.parse(name, table.texts(name), read)
    return Distinct.of(pl.Series(column.values, dtype=pl.String)).take(column.codes)


def similar_names(kind: str, names: Sequence[str] | pl.Series) -> list[Reason]:
    """Warn of names that differ only in capitals, spaces or a spreadsheet's trailing `.0`."""
    frame = pl.DataFrame({"name": names}, schema={"name": pl.String})
    if not may_be_alike(EndToEnd.of(frame["name"])):
        return []
    frame = frame.with_columns(
        plain=pl.col("name").str.to_lowercase().str.replace_all(r"\s|\.0+$", "")
    )
    alike = frame.filter(pl.col("plain").is_duplicated()).sort("plain", "name")["name"].to_list()
    shown = listed(map(quoted, alike), 6)
    message = f"These {kind} count apart, though they are spelt nearly alike: {shown}."
    return [Reason.note(message)] if alike else []
