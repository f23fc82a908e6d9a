"""What a grade table says about its cases: group, side, origin, tags and state."""

import re
from typing import Any

import numpy as np
import polars as pl

from jevcal.data.dataset import SIDES
from jevcal.errors import InputError, quoted
from jevcal.readers.tables import cells
from jevcal.readers.tables.labels import one_per_key
from jevcal.readers.tables.table import Coded, Table
from jevcal.reasons import Reason
from jevcal.stats.split import FREE


def _per_case(table: Table, cases: Coded[str], column: Coded[Any], conflict: str) -> Any:
    rows = one_per_key(table, cases.codes, column, conflict)
    values = np.full(len(cases.values), None, dtype=object)
    values[cases.codes[rows]] = np.array(column.values, dtype=object)[column.codes[rows]]
    return values


def first_texts(table: Table, cases: Coded[str], name: str) -> dict[str, str]:
    """Per case, its first cell that isn't empty."""
    if name not in table:
        return {}
    column = table.texts(name)
    rows = np.flatnonzero(np.array([bool(text) for text in column.values])[column.codes])
    found, first = np.unique(cases.codes[rows], return_index=True)
    texts = (column.values[code] for code in column.codes[rows[first]])
    return {cases.values[case]: text for case, text in zip(found, texts, strict=True)}


def split_tags(text: str) -> list[str]:
    return [tag for part in re.split(r"[,;]", text) if (tag := part.strip(" []\"'"))]


def _sides(table: Table, cases: Coded[str], groups: Any) -> Any:
    sides = np.full(int(groups.max()) + 1, FREE, dtype=np.int8)
    if "split" in table:
        words = table.parse(
            "split", table.texts("split"), lambda t: cells.word_from(t, tuple(SIDES))
        )
        conflict = "the group of case {case_id} is in both {both}. Keep each group on one side."
        rows = one_per_key(table, groups[cases.codes], words, conflict)
        sides[groups[cases.codes[rows]]] = [SIDES[words.values[c] or ""] for c in words.codes[rows]]
    return sides[groups]


def case_frame(table: Table, cases: Coded[str]) -> tuple[pl.DataFrame, list[Reason]]:
    given = table.parse("group", table.texts("group"), lambda text: text or None)
    names = _per_case(table, cases, given, "case {case_id} is in the groups {both}. Keep one.")
    seen: dict[object, int] = {}
    keys = (at if name is None else name for at, name in enumerate(names.tolist()))
    groups = np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.uint32)
    if not len(groups):
        raise InputError(f"{table.name}: has no cases. Add a row for each grade.")
    origins = first_texts(table, cases, "origin")
    tags = first_texts(table, cases, "tags")
    apart = {"band": "band"} | {f"known{gap}bad": "known_bad" for gap in ("", " ", "-", "_")}
    frame = pl.DataFrame(
        {
            "id": cases.values,
            "group": groups,
            "side": _sides(table, cases, groups),
            "origin": [
                apart.get(origins.get(name, "").lower(), "sampled") for name in cases.values
            ],
        }
    )
    if "slice" in table:
        values = table.parse("slice", table.texts("slice"), lambda text: text or None)
        slices = _per_case(
            table, cases, values, "case {case_id} is in the slices {both}. Keep one."
        )
        frame = frame.with_columns(slice=pl.Series(slices.tolist(), dtype=pl.String))
    tagged = pl.Series([split_tags(text) for text in tags.values()], dtype=pl.List(pl.String))
    tagged_frame = pl.DataFrame({"id": pl.Series(list(tags), dtype=pl.String), "tags": tagged})
    notes = [
        Reason(
            "group_looks_blank",
            f"{quoted(name)} is read as one group. For no group, leave the cell empty.",
        )
        for name in seen
        if isinstance(name, str) and name.lower() in cells.BLANKS
    ]
    return frame.join(tagged_frame, on="id", how="left", maintain_order="left"), notes
