"""Recognises labels on rows of their own, and a column `question` that holds prompts."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from jevcal.base.errors import counted
from jevcal.base.files.coded import are_used, first_rows
from jevcal.base.reasons import Reason
from jevcal.stats.arrays import Flags
from jevcal.tables.cells import BLANKS
from jevcal.tables.table import NUMBERS, Table

_FEWEST_PROMPTS = 10
_MOST_CASES_PER_PROMPT_ID = 4
_LIKE_A_SENTENCE = "\\s.*\\s|[?\N{FULLWIDTH QUESTION MARK}]$"


def is_filled(table: Table, column: str) -> Flags:
    """Flag the rows whose cell in this column is not empty, nor a word such as `NA`."""
    if column in table and (numbers := table.frame[column]).dtype.is_float():
        return np.asarray(~np.isnan(numbers.to_numpy()))
    cells = table.distinct(column)
    return ~cells.where(cells.texts.str.to_lowercase().is_in(BLANKS))


def split_off_label_rows(table: Table) -> tuple[Table, Table | None]:
    """Split a table that has its labels on rows of their own into its grades and its labels.

    If any grade has a label on its row, a labelled row with no grade is a missing grade instead.
    """
    if "label" not in table:
        return table, None
    is_graded = is_filled(table, NUMBERS) | is_filled(table, "answer")
    if is_graded.all() or ((is_labelled := is_filled(table, "label")) & is_graded).any():
        return table, None
    is_label_row = is_labelled & ~is_filled(table, "error")
    cases = table.distinct("case_id")
    if not are_used(cases.codes[is_graded], len(cases.texts))[cases.codes[is_label_row]].any():
        return table, None
    labels = table.filter(is_label_row)
    if "question" in labels and not is_filled(labels, "question").any():
        labels = replace(labels, frame=labels.frame.drop("question"))
    return table.filter(~is_label_row), labels


def holds_prompts(table: Table, asked_for: Collection[str | None]) -> bool:
    """Say whether the column `question` has what each case asked, and not what the grader was.

    Prompts are many, and each case has only one. They are sentences, or else ids of a few cases.
    """
    if "question" not in table or len((names := table.used("question")).texts) < _FEWEST_PROMPTS:
        return False
    cases = table.used("case_id").codes
    # One case is enough to rule out most tables, and is quick to look at.
    if (names.codes[cases == cases[0]] != names.codes[0]).any():
        return False
    first = first_rows(cases)
    is_named = names.texts.is_in([name for name in asked_for if name]).any()
    if is_named or (names.codes != names.codes[first[cases]]).any():
        return False
    are_few = np.median(np.bincount(names.codes[first])) <= _MOST_CASES_PER_PROMPT_ID
    return bool(are_few or 2 * names.texts.str.contains(_LIKE_A_SENTENCE).sum() > len(names.texts))


def with_prompts_as_groups(table: Table, *, has_groups: bool) -> tuple[Table, Reason]:
    """Pool the cases of all prompts. Answers to one prompt are alike, so they form a group."""
    prompts = counted(len(table.used("question").texts), "prompt")
    frame = table.frame if has_groups else table.frame.with_columns(group=pl.col("question"))
    message = (
        f"The column question holds {prompts}, and each case has one. So they are measured together"
        f"{'' if has_groups else ', with the cases of each prompt as a group'}. To measure each on "
        "its own, give --column question=question."
    )
    return replace(table, frame=frame.drop("question")), Reason.note(message)
