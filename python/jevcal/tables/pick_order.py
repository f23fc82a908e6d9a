"""Finds the cases whose pick changed when the candidates were shown in the other order."""

import polars as pl

from jevcal.base.errors import quoted
from jevcal.base.files.coded import Coded, Codes
from jevcal.base.reasons import Reason
from jevcal.model.questions import Question
from jevcal.tables.shapes.picks import FIRST_PICK, SECOND_PICK
from jevcal.tables.table import Table


def _is_most(flags: pl.Series) -> bool:
    """Say whether more than half are true, by more than a coin's two standard deviations."""
    return bool(flags.sum() > len(flags) / 2 + len(flags) ** 0.5)


def _candidates_by_position(picks: pl.DataFrame) -> list[str] | None:
    """Name the two candidates, if the first picks follow the labels and the second oppose them.

    That is how picks look that were saved as the judge gave them: 1 for whichever came first.
    """
    counts = picks["label"].drop_nulls().value_counts().sort("count", "label", descending=True)
    candidates: list[str] = sorted(counts["label"][:2])
    decided = picks.filter(pl.all_horizontal(pl.col("label", "first", "second").is_in(candidates)))
    follow = _is_most(decided["first"] == decided["label"])
    oppose = _is_most(decided["second"] != decided["label"])
    return candidates if follow and oppose else None


def order_changes(
    table: Table, asked: Coded[Question], cases: Codes, labels: pl.DataFrame
) -> tuple[pl.DataFrame | None, list[Reason]]:
    """Give each `question` and `case` that has both picks, with whether its pick `changed`."""
    if SECOND_PICK not in table:
        return None, []
    rows = table.frame.select(first=FIRST_PICK, second=SECOND_PICK)
    rows = rows.with_columns(question=asked.codes, case=cases).drop_nulls()
    rows = rows.join(labels.select("question", "case", "option"), ["question", "case"], "left")
    parts, notes = [], []
    for at, question in enumerate(asked.values):
        words = dict(enumerate(question.options))
        label = pl.col("option").replace_strict(words, default=None, return_dtype=pl.String)
        picks = rows.filter(question=at).with_columns(label=label)
        second = picks["second"]
        if candidates := _candidates_by_position(picks):
            second = second.replace(candidates, candidates[::-1])
            said = (
                "the picks in the other order run against the labels, so they are read by "
                f"position: {' and '.join(map(quoted, candidates))} are exchanged."
            )
            notes.append(Reason.note(f"{question.id}: {said}"))
        elif _is_most(picks["first"] != second):
            said = (
                "most picks differ between the orders. If the second ones name a position and not "
                "a candidate, exchange them first: the share that changed is then far lower."
            )
            notes.append(Reason.note(f"{question.id}: {said}"))
        parts.append(picks.select("question", "case", changed=picks["first"] != second))
    return pl.concat(parts).group_by("question", "case").agg(pl.col("changed").any()), notes
