"""Labels from a grade table's own column, and from a second file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from jevcal.data.dataset import LABEL_COLUMNS
from jevcal.data.questions import Label, Question, plain_word
from jevcal.data.reading import Reading
from jevcal.errors import InputError, counted, listed, quoted
from jevcal.readers.tables import cells
from jevcal.readers.tables.table import Coded, Table, paired
from jevcal.reasons import Reason
from jevcal.stats.arrays import Flags


def one_per_key(table: Table, keys: Any, column: Coded[Any], conflict: str) -> Any:
    """A row for each key that has a value. Two values for one key are an error."""
    number_of: dict[Any, int] = {None: -1}
    numbers = np.array([number_of.setdefault(v, len(number_of)) for v in column.values])[
        column.codes
    ]
    # Runs repeat their case's values, so dropping neighbours first leaves far less to sort.
    new = np.append(True, (keys[1:] != keys[:-1]) | (numbers[1:] != numbers[:-1]))
    rows = np.flatnonzero(new & (numbers >= 0))
    rows = rows[
        pl.DataFrame({"key": keys[rows], "row": rows})
        .select(pl.arg_sort_by("key", "row"))
        .to_series()
        .to_numpy()
    ]
    same_key = keys[rows[1:]] == keys[rows[:-1]]
    if len(clashes := np.flatnonzero(same_key & (numbers[rows[1:]] != numbers[rows[:-1]]))):
        pair = rows[clashes[0] : clashes[0] + 2].tolist()
        values = (column.values[column.codes[row]] for row in pair)
        both = " and ".join(quoted(v.word if isinstance(v, Label) else v) for v in values)
        names = {
            name: quoted(table.frame[name][pair[0]])
            for name in ("case_id", "question")
            if name in table
        }
        raise InputError(f"{table.where(*pair)}: {conflict.format(both=both, **names)}")
    return rows[np.append(True, ~same_key)[: len(rows)]]


def _disputed(table: Table, keys: Any, labels: Coded[Label | None]) -> Flags:
    """The rows of cases whose named reviewers disagree. One reviewer may give only one label."""
    reviewers = table.names("reviewer")
    named = np.array([bool(name) for name in reviewers.values])[reviewers.codes]
    own = np.unique(np.column_stack([keys, reviewers.codes]), axis=0, return_inverse=True)[1]
    rows = one_per_key(
        table, own.ravel(), labels, "case {case_id} is labelled both {both}. Keep one."
    )
    said = pl.DataFrame(
        {
            "key": keys[rows],
            "label": [str(labels.values[c]) for c in labels.codes[rows]],
            "named": named[rows],
        }
    )
    split = said.group_by("key").agg(pl.col("label").n_unique() > 1, pl.col("named").all())
    return np.isin(keys, split.filter("label", "named")["key"])


def label_frame(
    table: Table, asked: Coded[Question], cases: Any, words: Mapping[str, str] | None
) -> tuple[pl.DataFrame, list[tuple[str, str]]]:
    """Also gives the questions and cases that are disputed.

    `asked` and `cases` give each row's question and case.
    """
    known = {plain_word(str(theirs)): str(ours) for theirs, ours in (words or {}).items()}
    pairs = paired(asked, table.texts("label"))
    labels = table.parse("label", pairs, lambda pair: cells.label(pair[1], pair[0], known))
    keys = asked.codes.astype(np.int64) << 32 | cases
    disputes = []
    if "reviewer" in table and (disputed := _disputed(table, keys, labels)).any():
        left_out = table.filter(disputed)
        disputes = list(
            paired(
                Coded([q.id for q in asked.values], asked.codes[disputed]),
                left_out.texts("case_id"),
            ).values
        )
        labels = Coded(
            [*labels.values, None],
            np.where(disputed, len(labels.values), labels.codes).astype(np.uint32),
        )
        pairs = Coded([*pairs.values, pairs.values[0]], labels.codes)
    rows = one_per_key(table, keys, labels, "case {case_id} is labelled both {both}. Keep one.")
    options = [
        question.options.index(label.option) if label and label.option is not None else -1
        for (question, _), label in zip(pairs.values, labels.values, strict=True)
    ]
    verdicts = pl.Series([label and label.verdict for label in labels.values], dtype=pl.String)
    reasons, reason_codes = table.distinct("reason")
    columns = [
        asked.codes[rows],
        cases[rows],
        verdicts.gather(labels.codes[rows]),
        np.array(options)[labels.codes[rows]],
        reasons.gather(reason_codes[rows]),
    ]
    return pl.DataFrame(dict(zip(LABEL_COLUMNS, columns, strict=True))).cast(
        LABEL_COLUMNS
    ), disputes


def labelled_cases(table: Table, only_question: str | None) -> set[tuple[str, str]]:
    """The questions and cases of the rows that have a label."""
    words = table.texts("label")
    rows = table.filter(
        Coded([word.lower() not in cells.BLANKS for word in words.values], words.codes).per_row(
            np.bool_
        )
    )
    pairs = paired(rows.texts("question"), rows.texts("case_id")).values
    return {(question or only_question or "", case) for question, case in pairs}


def join_labels(
    own: pl.DataFrame,
    table: Table,
    reading: Reading,
    questions: Sequence[Question],
    ids: Sequence[str],
) -> tuple[pl.DataFrame, list[Reason], list[tuple[str, str]]]:
    """Adds a second file's labels to the grade table's own."""
    if "question" not in table and len(questions) > 1:
        raise InputError(
            f"{table.name}: no question column, but the grades answer {len(questions)} questions. "
            "Add one, so that each label says what it judges."
        )

    def positions(column: str, names: Sequence[str]) -> Any:
        if column not in table:
            return np.zeros(len(table), dtype=np.int64)
        given = table.names(column, required=True)
        place = {n: at for at, n in enumerate(names)}
        return np.array([place.get(name, -1) for name in given.values])[given.codes]

    case = positions("case_id", ids)
    question = positions("question", [q.id for q in questions])
    matched = (case >= 0) & (question >= 0)
    notes = []
    if not matched.all():
        strays = table.frame.filter(~matched).select(
            name for name in ("case_id", "question") if name in table
        )
        names = listed(map("/".join, strays.unique(maintain_order=True).rows()))
        message = (
            f"{table.name}: {counted(len(strays), 'label')} matched no graded case and question: "
            f"{names}."
        )
        if not matched.any():
            raise InputError(f"{message} Check that both files spell the ids alike.")
        notes.append(Reason("unmatched_labels", message))
    asked = Coded(questions, question[matched].astype(np.uint32))
    added, disputes = label_frame(table.filter(matched), asked, case[matched], reading.label_words)
    labels = pl.concat([added, own]).unique(["question", "case", "verdict", "option"], keep="first")
    if len(clashes := labels.filter(pl.struct("question", "case").is_duplicated())):
        at, row = clashes.sort("question", "case").row(0)[:2]
        where = table.where(int(np.flatnonzero((case == row) & (question == at))[0]))
        raise InputError(
            f"{where}: the label of case {quoted(ids[row])} for {quoted(questions[at].id)} differs "
            "from the grade table's. Keep one."
        )
    return labels, notes, disputes
