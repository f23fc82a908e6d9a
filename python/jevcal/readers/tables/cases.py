"""Reads each case's group, side, origin, tags and state from a grade table and its labels."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, counted, listed, near_miss, quoted
from jevcal.base.reasons import Reason
from jevcal.data.labels import SIDES
from jevcal.data.questions import ANSWER_WORDS, plain_word
from jevcal.data.states import state_text
from jevcal.files.coded import Codes
from jevcal.files.json import parse_json
from jevcal.readers.tables import cells
from jevcal.readers.tables.labels import one_per_key
from jevcal.readers.tables.table import CellError, Table
from jevcal.stats.arrays import GroupCodes
from jevcal.stats.split import FREE

if TYPE_CHECKING:
    from jevcal.data.config import Grouping

CASE_COLUMNS = ("group", "split", "origin", "tags", "state")
LIST_COLUMNS = ("position", "eligible")
_SIDE_WORDS = {"train": "tuning", "training": "tuning", "test": "validation"}
_ORIGINS = {"sampled": "sampled", "band": "band", "knownbad": "known_bad"}


class CaseRows(NamedTuple):
    """A table, and each row's position among the graded cases."""

    table: Table
    cases: Codes

    @classmethod
    def of(cls, table: Table, ids: Sequence[str]) -> "CaseRows":
        cases = table.texts("case_id").positions_in(ids)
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
_OPTIONAL_DETAILS: dict[str, tuple[Callable[[str], str | None], str]] = {
    "slice": (lambda text: text or None, "is in the slices"),
    "position": (_position, "has the position"),
    "eligible": (_eligible, "has the eligible"),
}


class CaseDetails:
    """Collects the details of cases from several tables.

    Any table may give any column, but two tables that give the same one must agree.
    """

    def __init__(self, sources: Sequence[CaseRows], ids: Sequence[str]) -> None:
        self._sources = sources
        self._ids = ids
        self.notes: list[Reason] = []
        self.id_notes: list[Reason] = []
        self.states = self._first_texts("state")

    def _agreed_values(
        self, name: str, read: Callable[[str], Any], conflict: str, keys: Any = None
    ) -> Any:
        """Read a column as one value per case, and refuse rows that disagree.

        With `keys`, such as the cases' groups, there is one value per key instead.
        """
        values = np.full(len(self._ids), None, dtype=object)
        for table, cases in self._sources_with(name):
            column = table.parse(name, table.texts(name), read)
            own = cases if keys is None else keys[cases]
            rows = one_per_key(table, own, column, conflict)
            found = np.array(column.values, dtype=object)[column.codes[rows]]
            earlier = values[own[rows]]
            if len(clashes := np.flatnonzero(earlier.astype(bool) & (earlier != found))):
                at = clashes[0]
                both = f"{quoted(earlier[at])} and {quoted(found[at])}"
                case_id = quoted(self._ids[cases[rows[at]]])
                raise InputError(
                    f"{table.where(rows[at])}: {conflict.format(case_id=case_id, both=both)}"
                )
            values[own[rows]] = found
        return values

    def _first_texts(self, name: str) -> dict[str, str]:
        """Map each case to its first cell in this column that isn't empty."""
        found: dict[str, str] = {}
        for table, cases in self._sources_with(name):
            column = table.texts(name)
            rows = np.flatnonzero(column.where(bool))
            each, first = np.unique(cases[rows], return_index=True)
            for case, code in zip(each, column.codes[rows[first]], strict=True):
                found.setdefault(self._ids[case], column.values[code])
        return found

    def _sources_with(self, name: str) -> list[CaseRows]:
        return [source for source in self._sources if name in source.table]

    def _named_groups(self) -> GroupCodes:
        if not self._sources_with("group"):
            return np.arange(len(self._ids), dtype=np.uint32)
        conflict = "case {case_id} is in the groups {both}. Keep one."
        names = self._agreed_values("group", lambda text: text or None, conflict).tolist()
        seen: dict[object, int] = {}
        keys = (at if name is None else name for at, name in enumerate(names))
        groups = np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.uint32)
        named = [name for name in seen if isinstance(name, str)]
        self.notes += similar_names("groups", named)
        for name in (name for name in named if name.lower() in cells.BLANKS):
            message = f"{quoted(name)} is read as one group. For no group, leave the cell empty."
            self.notes.append(Reason("group_looks_blank", message))
        blank = names.count(None)
        if blank and len(named) == len(names) - blank:
            # The sheet may name each group on its first row only, or use formulas with no value.
            message = (
                f"No group is named twice, and {counted(blank, 'case')} have no group, so "
                "each case counts on its own. Name the group on each of its cases."
            )
            self.notes.append(Reason("groups_left_blank", message))
        return groups

    def _with_duplicates_joined(
        self, groups: GroupCodes, origins: Sequence[str], settings: "Grouping | None"
    ) -> GroupCodes:
        """Merge the groups that hold equal or nearly equal states, as a suite does."""
        from jevcal.data.config import Grouping
        from jevcal.data.grouping import Groupable, find_groups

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
            self.notes.append(Reason("joined", message))
        return joined

    def _sides(self, groups: GroupCodes) -> Any:
        conflict = "the group of case {case_id} is in both {both}. Keep each group on one side."
        words = self._agreed_values("split", _side, conflict, groups)
        return np.array([SIDES.get(word, FREE) for word in words.tolist()], dtype=np.int8)[groups]

    def frame(self, grouping: "Grouping | None") -> pl.DataFrame:
        conflict = "case {case_id} has the origins {both}. Keep one."
        origins = [each or "sampled" for each in self._agreed_values("origin", _origin, conflict)]
        named = self._named_groups()
        groups = self._with_duplicates_joined(named, origins, grouping) if self.states else named
        self.id_notes = similar_names("ids", self._ids)
        columns = {"id": self._ids, "group": groups, "side": self._sides(named), "origin": origins}
        frame = pl.DataFrame(columns)
        for name, (read, has) in _OPTIONAL_DETAILS.items():
            if self._sources_with(name):
                values = self._agreed_values(
                    name, read, f"case {{case_id}} {has} {{both}}. Keep one."
                )
                frame = frame.with_columns(pl.Series(name, values.tolist(), pl.String))
        tags = self._first_texts("tags")
        tagged = pl.DataFrame(
            {"id": list(tags), "tags": [split_tags(text) for text in tags.values()]},
            schema={"id": pl.String, "tags": pl.List(pl.String)},
        )
        return frame.join(tagged, on="id", how="left", maintain_order="left")


def similar_names(kind: str, names: Sequence[str]) -> list[Reason]:
    """Warn of names that differ only in capitals, spaces or a spreadsheet's trailing `.0`."""
    frame = pl.DataFrame({"name": names}, schema={"name": pl.String})
    plain = pl.col("name").str.to_lowercase().str.replace_all(r"\s|\.0+$", "")
    alike = frame.filter(plain.is_duplicated()).sort(plain, "name")["name"].to_list()
    shown = listed(map(quoted, alike), 6)
    message = f"These {kind} count apart, though they are spelt nearly alike: {shown}."
    return [Reason("near_miss", message)] if alike else []
