"""The list that `budget` certifies on: one case of each group, in an order that no label sways."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, counted, listed, percent, quoted
from jevcal.base.reasons import Reason
from jevcal.data.dataset import Dataset
from jevcal.data.labels import LabelTable
from jevcal.rules.budget import UNDECIDED, UNKNOWN, Budgets, ScoredRows, Steps, steps_of
from jevcal.stats.arrays import Flags, GroupCodes
from jevcal.stats.checkpoints import TOP_STEP, WholeNumbers, first_checkpoint, least_budget
from jevcal.stats.split import lottery

# The tag of a case that the gate could not approve, for a reason that its state doesn't show.
INELIGIBLE = "ineligible"
_HALF = np.uint64(32)


@dataclass(frozen=True, kw_only=True)
class BudgetList:
    """`cases` gives each row's place in the label table, or -1 where its case is gone."""

    cases: WholeNumbers
    eligible: Flags
    bad: Flags
    good: Flags
    # The open rows that a label could still settle.
    waiting: Flags


def shuffled(names: Sequence[str], groups: GroupCodes, seed: int) -> WholeNumbers:
    """Draws one of each group, and gives their places in a shuffled order.

    Both the draw and the order depend only on the names and the seed.
    """
    lots = lottery(names, seed)
    drawn = np.arange(len(names))
    if len(names) and np.bincount(groups).max() > 1:
        order = np.argsort(lots)
        drawn = order[np.unique(groups[order], return_index=True)[1]]
    # The draw used the lots' high bits. With those, large groups would come first.
    return drawn[np.argsort((lots[drawn] << _HALF) | (lots[drawn] >> _HALF))]


def listable(labels: LabelTable, questions: Iterable[str]) -> Flags:
    """The sampled cases whose group had no part in wording any of these questions."""
    found = labels.has_origin("sampled").copy()
    for question in questions:
        found &= labels.placement(question).fresh
    return found


def _by_position(labels: LabelTable, usable: Flags, source: str) -> WholeNumbers:
    placed = labels.cases.with_row_index("case").drop_nulls("position").cast({"position": pl.Int64})
    if len(repeated := placed.filter(pl.col("position").is_duplicated()).sort("position")):
        raise InputError(
            f"{source}: the cases {listed(map(quoted, repeated['id'][:2]))} both have the position "
            f"{repeated['position'][0]}. Give each case its own."
        )
    positions, cases = placed.sort("position").select("position", "case").to_numpy().T
    # A hole in a list that is numbered one by one is a row that was deleted.
    if len(cases) and (span := int(positions[-1] - min(positions[0], 1)) + 1) < 2 * len(cases):
        spread = np.full(span, -1)
        spread[positions - min(positions[0], 1)] = cases
        cases = spread
    cases = cases[(cases < 0) | usable[cases]]
    is_first = cases < 0
    there = np.flatnonzero(~is_first)
    is_first[there[np.unique(labels.groups[cases[there]], return_index=True)[1]]] = True
    return np.asarray(cases[is_first], np.intp)


def table_list(dataset: Dataset, seed: int) -> BudgetList:
    """Lists a table's cases by its `position` column, or else shuffled by the seed."""
    labels = dataset.labels
    usable = listable(labels, dataset.gate_questions)
    if "position" in labels.cases.columns:
        cases = _by_position(labels, usable, dataset.provenance.source)
    else:
        places = np.flatnonzero(usable)
        cases = places[shuffled(labels.ids[places].tolist(), labels.groups[places], seed)]
    eligible = np.ones(len(usable), np.bool_)
    if "eligible" in labels.cases.columns:
        # A blank cell doesn't rule a case out, so its errors count.
        eligible = labels.cases["eligible"].ne_missing("false").to_numpy().copy()
    if (rules := dataset.gate_policy.eligibility) and not dataset.states:
        raise InputError(
            f"{dataset.provenance.source}: [gate.approve] needs a state column. Or leave it out, "
            "and say which cases are eligible in a column of that name."
        )
    for case in cases[cases >= 0].tolist() if dataset.states else ():
        if (state := dataset.states.get(labels.ids[case])) is not None:
            eligible[case] &= rules.allows(state)
    is_there = cases >= 0
    bad, good = (flags[cases] & is_there for flags in labels.whole_changes(dataset.gate_questions))
    return BudgetList(
        cases=cases,
        eligible=eligible[cases] | ~is_there,
        bad=bad,
        good=good,
        waiting=is_there & ~bad & ~good,
    )


def table_notes(dataset: Dataset) -> Iterator[Reason]:
    """Says what a table's own columns for the list leave to its user."""
    cases = dataset.cases
    if "position" in cases.columns:
        usable = cases.filter(listable(dataset.labels, dataset.gate_questions))
        if unplaced := usable.filter(pl.col("position").is_null())["id"].to_list():
            message = f"These cases have no position, and are not on the list: {listed(unplaced)}."
            yield Reason("fair_sample", message)
    if "eligible" in cases.columns and (count := int((cases["eligible"] == "false").sum())):
        yield Reason(
            "ineligible",
            f"The column eligible rules out {counted(count, 'case')}, and thresholds.toml can't "
            "say why. The budget holds only if you never take an approval for such a change, or "
            "if [gate.approve] rules out the same ones.",
        )


def question_steps(dataset: Dataset, name: str) -> Steps:
    """Gives each case's step in its first run. One more place, at the end, stands for no case.

    A suite can be asked again, so only a refusal leaves one of its rows undecided.
    """
    data = dataset.by_question[name]
    is_suite = dataset.run is not None
    steps = np.full(len(dataset.cases) + 1, UNKNOWN if is_suite else UNDECIDED, np.int16)
    # A sample closes the gaps between runs, so its first grade may be of a later one.
    runs = dataset.grades.filter(question=list(dataset.questions).index(name))
    first = runs.filter(pl.col("case").ne_missing(pl.col("case").shift()))
    grades = np.full(len(dataset.cases), np.nan)
    grades[first["case"].to_numpy()] = first["probability"].to_numpy()
    own = steps_of(grades[data.rows], data.question.polarity)
    if is_suite:
        own[(own == UNDECIDED) & ~data.sample.refused] = UNKNOWN
    steps[data.rows] = own
    steps[-1] = UNKNOWN
    return steps


def scored_rows(dataset: Dataset, rows: BudgetList, budgets: Budgets) -> ScoredRows:
    """Scores each row by its worst grade among the gate's questions."""
    each = [question_steps(dataset, name) for name in dataset.gate_questions]
    steps = np.min(each, axis=0)[rows.cases]
    return ScoredRows(
        steps=steps, bad=rows.bad, good=rows.good, eligible=rows.eligible, budgets=budgets
    )


def known_bad_steps(dataset: Dataset) -> dict[int, int]:
    """Gives, by its place, the highest step that any run of each known-bad case has."""
    if (ordinary := dataset.labels.ordinary).all():
        return {}
    found: dict[int, list[Steps]] = defaultdict(list)
    for name in dataset.gate_questions:
        data = dataset.by_question[name].take(~ordinary[dataset.by_question[name].rows])
        for case, grades, refused in zip(
            data.rows.tolist(), data.sample.grades, data.sample.refused, strict=True
        ):
            steps = steps_of(grades, data.question.polarity)
            # A run that was never asked may be anything. A refused case is never approved.
            found[case].append(np.where(steps < 0, UNDECIDED if refused else TOP_STEP + 1, steps))
    best = {}
    for case, each in found.items():
        runs = np.full((len(each), max(map(len, each))), TOP_STEP + 1)
        for run, steps in zip(runs, each, strict=True):
            run[: len(steps)] = steps
        asked = (worst := runs.min(axis=0))[worst <= TOP_STEP]
        best[case] = int(asked.max()) if len(asked) else TOP_STEP
    return best


class ShortListError(InputError):
    """The list ends before the first checkpoint of its budget."""


def require_first_checkpoint(rows: int, budgets: Budgets, source: object) -> None:
    if rows >= (needed := first_checkpoint(budgets.max_escapes, budgets.confidence)):
        return
    least = math.ceil(least_budget(max(rows, 1), budgets.confidence) * 1000) / 1000
    other = f", or allow max_escapes = {least:g}" if least <= 0.5 else ""
    raise ShortListError(
        f"{source}: the list has {counted(rows, 'independent change')}, and a budget of "
        f"{percent(budgets.max_escapes)} needs {needed:,}. Add more changes{other}."
    )
