"""Divides a question's cases by tag, and by the values of a table's column."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jevcal.model.dataset import Dataset, QuestionData
from jevcal.stats.arrays import Flags
from jevcal.stats.lines import Lines

_MOST_TAGS = 30


@dataclass(frozen=True, kw_only=True)
class TagSlice:
    """Holds a question's counts within one tag.

    `cases` and `escalated` count cases. The other fields count runs.
    """

    cases: int
    false_passes: int
    fail_runs: int
    false_fails: int
    pass_runs: int
    escalated: int


def _rows_by_value(
    dataset: Dataset, data: QuestionData, read: Flags, column: str
) -> dict[str, NDArray[np.intp]]:
    if column not in dataset.cases.columns or not dataset.cases[column].count():
        return {}
    values = dataset.cases[column].gather(data.rows).to_frame("value").with_row_index("row")
    values = values.filter(read).drop_nulls()
    if column == "tags":
        values = values.explode("value").drop_nulls().unique(maintain_order=True)
    groups = values.group_by("value").agg("row").sort("value")
    return {value: np.array(rows) for value, rows in groups.iter_rows()}


def tag_counts(
    dataset: Dataset, data: QuestionData, read: Flags, lines: Lines
) -> dict[str, TagSlice]:
    tagged = _rows_by_value(dataset, data, read & data.sample.labelled, "tags")
    slices = {}
    for tag in sorted(tagged, key=lambda tag: -len(tagged[tag]))[:_MOST_TAGS]:
        t = data.sample.take(tagged[tag]).totals(lines)
        slices[tag] = TagSlice(
            cases=int(t.cases.sum()),
            false_passes=int(t.bad_passed.sum()),
            fail_runs=int(t.bad.sum()),
            false_fails=int(t.good_failed.sum()),
            pass_runs=int(t.good.sum()),
            escalated=int(t.escalated.sum()),
        )
    return slices


def slice_rows(
    dataset: Dataset, data: QuestionData, read: Flags, by: str | None
) -> dict[str, tuple[str, NDArray[np.intp]]]:
    """Maps each slice's name to its column and its rows.

    A tag that has the same name as a value of the column gets the prefix `tag:`.
    """
    found: dict[str, tuple[str, NDArray[np.intp]]] = {}
    for column, title in (("slice", by or "slice"), ("tags", "tags")):
        for value, rows in _rows_by_value(dataset, data, read, column).items():
            found[f"tag:{value}" if value in found else value] = title, rows
    return found
