"""Reads labels from a table's own column and from a second file, and merges reviewers' votes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, counted, listed, quoted
from jevcal.base.files.coded import (
    Coded,
    Codes,
    are_used,
    joint_key,
    looked_up,
    paired,
    stable_order,
)
from jevcal.base.reasons import Reason
from jevcal.model.labels import LABEL_COLUMNS, OPINION_COLUMNS, VERDICT
from jevcal.model.questions import Label, Question
from jevcal.model.read_options import ReadOptions
from jevcal.stats.arrays import Floats
from jevcal.tables import cells
from jevcal.tables.distinct import Distinct
from jevcal.tables.table import Table


def first_row_per_key(
    table: Table, keys: Any, values: Codes, shown: Callable[[int], object], conflict: str
) -> Codes:
    """Return the first row with a value for each key that has one, in the order of the keys.

    `values` numbers each row's value, with 0 for none, and `shown` spells such a number. A key with
    two different values raises an `InputError`, worded by the template `conflict`.
    """
    # Runs repeat their case's values, so dropping neighbours first leaves far less to do.
    is_new = values > 0
    is_new[1:] &= (keys[1:] != keys[:-1]) | (values[1:] != values[:-1])
    if is_new.all():
        rows = stable_order(keys)
    else:
        rows = np.flatnonzero(is_new).astype(np.uint32)
        rows = rows[stable_order(keys[rows])]
    keys, values = looked_up(keys, rows), looked_up(values, rows)
    same_key = keys[1:] == keys[:-1]
    if len(clashes := np.flatnonzero(same_key & (values[1:] != values[:-1]))):
        pair = slice(clashes[0], clashes[0] + 2)
        both = " and ".join(quoted(shown(value)) for value in values[pair].tolist())
        known = (name for name in ("case_id", "question") if name in table)
        names = {name: quoted(table.frame[name][int(rows[pair][0])]) for name in known}
        raise InputError(f"{table.where(*rows[pair])}: {conflict.format(both=both, **names)}")
    return rows[np.append(True, ~same_key)] if same_key.any() else rows


def one_per_key(table: Table, keys: Any, column: Coded[Any], conflict: str) -> Codes:
    """Do what `first_row_per_key` does for a column of Python values, where None is no value."""
    number_of: dict[Any, int] = {None: 0}
    numbers = column.map(lambda value: number_of.setdefault(value, len(number_of)))
    shown = [value.word if isinstance(value, Label) else value for value in number_of]
    return first_row_per_key(table, keys, numbers.per_row(np.uint32), shown.__getitem__, conflict)


class Labelled(NamedTuple):
    """The labels of a table, with its reviewers' opinions.

    `disputed` lists each question and case that has no label because its reviewers disagree.
    """

    labels: pl.DataFrame
    disputed: pl.DataFrame
    opinions: pl.DataFrame

    @classmethod
    def of(cls, labels: pl.DataFrame | None = None) -> "Labelled":
        none = pl.DataFrame(schema=LABEL_COLUMNS)
        return cls(
            labels=none if labels is None else labels,
            disputed=none.select(KEY),
            opinions=pl.DataFrame(schema=OPINION_COLUMNS),
        )


def _ratings(table: Table, labels: Coded[Label | None], reading: ReadOptions) -> Floats:
    """Read each row's rating from the `rating` column, or else from a label that is a number."""
    if "rating" in table or reading.pass_rule:
        texts = table.texts("rating" if "rating" in table else "label")
        return texts.map(cells.number).per_row(np.float64)
    return labels.map(lambda label: label and cells.number(label.option or "")).per_row(np.float64)


def _parsed(
    table: Table, pairs: Coded[tuple[Question, str]], reading: ReadOptions
) -> Coded[Label | None]:
    """Parse each row's question and word as a label, and refuse a word that is none."""
    words, rule = reading.words, reading.pass_rule
    return table.parse("label", pairs, lambda pair: cells.label(pair[1], pair[0], words, rule))


def label_frame(table: Table, asked: Coded[Question], cases: Any, reading: ReadOptions) -> Labelled:
    """Read a table's labels. `asked` and `cases` give each row's question and case."""
    pairs = paired(asked, table.texts("label"))
    labels = _parsed(table, pairs, reading)
    keys = joint_key(asked.codes, cases)
    options = [
        question.option_code(label)
        for (question, _), label in zip(pairs.values, labels.values, strict=True)
    ]
    verdicts = pl.Series([label and label.verdict for label in labels.values], dtype=VERDICT)

    def frame_of(rows: Any) -> pl.DataFrame:
        codes, question, case = (looked_up(c, rows) for c in (labels.codes, asked.codes, cases))
        frame = pl.DataFrame({"question": question, "case": case})
        return frame.with_columns(
            verdict=verdicts.gather(codes),
            option=np.array(options, np.int32)[codes] if set(options) - {-1} else -1,
            reason=table.trimmed("reason").gather(rows) if "reason" in table else pl.lit(""),
        ).cast(LABEL_COLUMNS)

    conflict = "case {case_id} is labelled both {both}. Keep one."
    if "reviewer" not in table:
        return Labelled.of(frame_of(one_per_key(table, keys, labels, conflict)))
    names, reviewers = table.distinct("reviewer")
    is_labelled = labels.where(bool)
    # A label without a reviewer is not a vote, so it must agree with all the case's other labels.
    is_unnamed = is_labelled & (names == "").to_numpy()[reviewers]
    alone = np.isin(keys, keys[is_unnamed])
    one_per_key(table.filter(alone), keys[alone], labels.take(alone), conflict)
    rows = np.flatnonzero(is_labelled)
    votes = pl.Series([label and label.vote for label in labels.values], dtype=pl.String)
    said = frame_of(rows).with_columns(
        reviewer=names.gather(reviewers[rows]),
        vote=votes.gather(labels.codes[rows]),
        rating=pl.Series(_ratings(table, labels, reading)[rows]).fill_nan(None),
    )
    agreed = consensus(said, reading.consensus)
    return Labelled(
        labels=agreed,
        disputed=said.select(KEY).unique().join(agreed, on=KEY, how="anti"),
        opinions=opinions_of(said),
    )


def labelled_cases(tables: Sequence[Table], only_question: str) -> dict[str, pl.Series]:
    """Return, for each question, the sorted ids that have a label in any of these tables."""
    found: dict[str, list[pl.Series]] = {}
    for table in tables:
        has_label = table.texts("label").where(lambda word: word.lower() not in cells.BLANKS)
        ids, questions = table.distinct("case_id"), table.texts("question")
        for at, question in enumerate(questions.values):
            if len(own := ids.codes[has_label & (questions.codes == at)]):
                labelled = ids.texts.filter(are_used(own, len(ids.texts)))
                found.setdefault(question or only_question, []).append(labelled)
    return {
        question: Distinct.of(pl.concat(parts)).texts if parts[1:] else parts[0]
        for question, parts in found.items()
    }


def join_labels(
    own: Labelled,
    table: Table,
    reading: ReadOptions,
    questions: Sequence[Question],
    ids: pl.Series,
) -> tuple[Labelled, list[Reason]]:
    """Adds a second file's labels to the grade table's own."""
    if "question" not in table and len(questions) > 1:
        raise InputError(
            f"{table.name}: no question column, but the grades answer {len(questions)} questions. "
            "Add one, so that each label says what it judges."
        )

    def positions(column: str, names: pl.Series) -> Any:
        if column not in table:
            return np.zeros(len(table), dtype=np.int64)
        return table.used(column, required=True).positions_in(names)

    case = positions("case_id", ids)
    question = positions("question", pl.Series([q.id for q in questions]))
    matched = (case >= 0) & (question >= 0)
    notes = []
    if not matched.all():
        naming = [name for name in ("case_id", "question") if name in table]
        strays = table.frame.filter(~matched).select(naming)
        names = listed(map("/".join, strays.unique(maintain_order=True).rows()))
        unmatched = counted(len(strays), "label")
        message = f"{table.name}: {unmatched} matched no graded case and question: {names}."
        if not matched.any():
            raise InputError(f"{message} Check that both files spell the ids alike.")
        notes.append(Reason("unmatched_labels", message))
    asked = Coded(questions, question[matched].astype(np.uint32))
    added = label_frame(table.filter(matched), asked, case[matched], reading)
    if own.labels.is_empty() and own.disputed.is_empty():
        return added, notes
    both = Labelled(*(pl.concat(pair) for pair in zip(added, own, strict=True)))
    labels = both.labels.unique([*KEY, "verdict", "option"], keep="first")
    labels = labels.join(both.disputed, on=KEY, how="anti")
    if len(clashes := labels.filter(pl.struct("question", "case").is_duplicated())):
        at, row = clashes.sort("question", "case").row(0)[:2]
        where = table.where(int(np.flatnonzero((case == row) & (question == at))[0]))
        raise InputError(
            f"{where}: the label of case {quoted(ids[row])} for {quoted(questions[at].id)} differs "
            "from the grade table's. Keep one."
        )
    return both._replace(labels=labels), notes


def borrow_labels(
    own: Labelled,
    others: Table,
    reading: ReadOptions,
    questions: Sequence[Question],
    ids: pl.Series,
) -> tuple[Labelled, list[Reason]]:
    """Labels the cases that have their label only on the rows of `others`, the other models.

    If models label one case differently, each model's labels are its own, and none is borrowed.
    """
    case = others.distinct("case_id").positions_in(ids)
    question = others.distinct("question").positions_in(pl.Series([q.id for q in questions]))
    if not (matched := (case >= 0) & (question >= 0)).any():
        return own, []
    asked = Coded(questions, question[matched].astype(np.uint32))
    others = others.filter(matched)
    # An unknown word is an error here too. Only labels that conflict are passed over.
    _parsed(others, paired(asked, others.texts("label")), reading)
    try:
        theirs = label_frame(others, asked, case[matched], reading)
    except InputError as error:
        return own, [Reason.note(f"The labels on other models' rows are not used. {error}")]
    both = own.labels.join(theirs.labels, on=KEY)
    if (
        both["verdict"].ne_missing(both["verdict_right"]).any()
        or (both["option"] != both["option_right"]).any()
    ):
        message = "The labels on other models' rows differ from this model's, and are not used."
        return own, [Reason.note(message)]
    taken = pl.concat([own.labels.select(KEY), own.disputed])
    added = (each.join(taken, on=KEY, how="anti") for each in theirs)
    return Labelled(*(pl.concat(pair) for pair in zip(own, added, strict=True))), []


KEY = ["question", "case"]


def _with_enough_votes(said: pl.DataFrame, column: str, rule: str | None) -> pl.DataFrame:
    """Find each case's value of `column` that has all the votes, or a majority by that rule."""
    votes = said.unique([*KEY, "reviewer", column]).group_by(*KEY, column).len()
    total = pl.col("len").sum().over(KEY)
    is_enough = 2 * pl.col("len") > total if rule == "majority" else pl.col("len") == total
    return votes.filter(is_enough).drop("len")


def consensus(said: pl.DataFrame, rule: str | None) -> pl.DataFrame:
    """Return the label that the reviewers agree on, for each case that has one.

    A reviewer who gave two labels has a vote for each. Ratings of 3 and 4 can agree on a pass, and
    the case then has a verdict but no option.
    """
    enough = _with_enough_votes(said, "vote", rule)
    winning = said.join(enough, on=[*KEY, "vote"], maintain_order="left")
    labels = winning.sort("reviewer").unique(KEY, keep="first").drop("option")
    labels = labels.join(_with_enough_votes(said, "option", rule), on=KEY, how="left")
    return labels.with_columns(pl.col("option").fill_null(-1)).select(*LABEL_COLUMNS).sort(KEY)


def opinions_of(said: pl.DataFrame) -> pl.DataFrame:
    """Return one opinion per named reviewer and case, unless they gave it conflicting labels."""
    own = said.filter(pl.col("reviewer") != "").group_by(*KEY, "reviewer")
    each = own.agg(pl.col("vote").first(), pl.col("rating").min(), votes=pl.col("vote").n_unique())
    return each.filter(votes=1).select(*OPINION_COLUMNS).sort(*KEY, "reviewer")
