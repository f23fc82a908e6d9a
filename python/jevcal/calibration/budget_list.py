"""The list that `budget` certifies on: every change, in an order that no label or grade sways."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError, counted, listed, percent, quoted
from jevcal.base.reasons import Reason
from jevcal.calibration.rules.budget import (
    UNDECIDED,
    UNKNOWN,
    Budgets,
    OffList,
    ScoredRows,
    Steps,
    steps_of,
)
from jevcal.model.dataset import Dataset
from jevcal.model.disputes import disputed_as
from jevcal.model.labels import LabelTable
from jevcal.stats.arrays import Flags, GroupCodes
from jevcal.stats.checkpoints import TOP_STEP, WholeNumbers, first_checkpoint, least_budget
from jevcal.stats.split import lottery

# The tag of a case that the gate could not approve, for a reason that its state doesn't show.
INELIGIBLE = "ineligible"
_HALF = np.uint64(32)
# A shuffled order follows the grades by this many standard errors once in 10,000 lists.
_MOST_ORDERED = 3.9


@dataclass(frozen=True, kw_only=True)
class BudgetList:
    """`cases` gives each row's place in the label table, or -1 where its case is gone."""

    # The questions whose worst grade is a row's score.
    questions: tuple[str, ...]
    cases: WholeNumbers
    eligible: Flags
    bad: Flags
    good: Flags
    # The open rows that a label could still settle.
    waiting: Flags
    # These four are as in `ScoredRows`.
    groups: GroupCodes
    repeats: Flags
    once_bad: Flags
    once_good: Flags

    @property
    def independent(self) -> int:
        return int((~self.repeats).sum())


def shuffled(names: Sequence[str], seed: int) -> WholeNumbers:
    """Gives the places of these names in a shuffled order, which only they and the seed decide."""
    lots = lottery(names, seed)
    # The split into tuning and validation goes by the high bits of the same lots.
    return np.argsort((lots << _HALF) | (lots >> _HALF))


def groups_of_rows(labels: LabelTable, cases: WholeNumbers) -> GroupCodes:
    """Gives each row its case's group. A row whose case is gone is a group of its own."""
    groups = np.append(labels.groups, np.uint32(0))[cases]
    gone = cases < 0
    groups[gone] = int(labels.groups.max(initial=0)) + 1 + np.arange(gone.sum())
    return groups


def later_in_group(groups: GroupCodes) -> Flags:
    """Flags each row that is not the first of its group."""
    places = np.arange(len(groups))
    first = np.full(int(groups.max(initial=0)) + 1, len(groups))
    np.minimum.at(first, groups, places)
    return np.asarray(first[groups] < places)


def listable(labels: LabelTable, questions: Iterable[str]) -> Flags:
    """The sampled cases whose group had no part in wording any of these questions."""
    found = labels.has_origin("sampled")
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
    return np.asarray(cases[(cases < 0) | usable[cases]], np.intp)


def _refuse_an_order_by_grade(dataset: Dataset, cases: WholeNumbers) -> None:
    """The first rows decide the certificate, so they must be like the rest."""
    steps = _worst_steps(dataset, dataset.gate_questions)[cases]
    counts = np.bincount(steps := steps[steps >= 0])
    if np.count_nonzero(counts) < 2:
        return
    ranks = (counts.cumsum() - counts / 2)[steps]
    spearman = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]
    if abs(spearman) * math.sqrt(len(ranks) - 1) > _MOST_ORDERED:
        raise InputError(
            f"{dataset.provenance.source}: the column position follows the grades, so the first "
            "rows are no fair sample. Leave that column out, and jevcal shuffles the rows."
        )


def _allowed_by_rules(dataset: Dataset, cases: WholeNumbers) -> Flags:
    """Says of each of these cases whether `[gate.approve]` allows it, as far as the table shows."""
    if (rules := dataset.gate_policy.eligibility) and not dataset.states:
        raise InputError(
            f"{dataset.provenance.source}: [gate.approve] needs a state column. Or leave it out, "
            "and say which cases are eligible in a column of that name."
        )
    if not dataset.states:
        return np.ones(len(cases), np.bool_)
    states = (dataset.states.get(name) for name in dataset.labels.ids[cases].tolist())
    return np.array([state is None or rules.allows(state) for state in states], np.bool_)


def _ruled_out_by_column(dataset: Dataset) -> Flags:
    if "eligible" not in dataset.cases.columns:
        return np.zeros(len(dataset.cases), np.bool_)
    # A blank cell doesn't rule a case out, so its errors count.
    return dataset.cases["eligible"].eq_missing("false").to_numpy()


def rests_on_eligible_column(dataset: Dataset) -> bool:
    """Whether the table's own column rules out a change that `[gate.approve]` would allow."""
    return bool(_allowed_by_rules(dataset, np.flatnonzero(_ruled_out_by_column(dataset))).any())


def table_list(dataset: Dataset, seed: int) -> BudgetList:
    """Lists a table's cases by its `position` column, or else shuffled by the seed."""
    labels, questions = dataset.labels, dataset.gate_questions
    usable = listable(labels, questions)
    if "position" in labels.cases.columns:
        cases = _by_position(labels, usable, dataset.provenance.source)
        _refuse_an_order_by_grade(dataset, cases)
    else:
        places = np.flatnonzero(usable)
        cases = places[shuffled(labels.ids[places].tolist(), seed)]
    is_there = cases >= 0
    eligible = _allowed_by_rules(dataset, cases) & ~_ruled_out_by_column(dataset)[cases]
    bad, good = (flags[cases] & is_there for flags in labels.whole_changes(questions))
    may_fail = [disputed_as(labels, question, "fail") for question in questions.values()]
    may_pass = [
        disputed_as(labels, question, "pass") | labels.verdicts(name, "pass")
        for name, question in questions.items()
    ]
    groups = groups_of_rows(labels, cases)
    return BudgetList(
        questions=tuple(questions),
        cases=cases,
        eligible=eligible | ~is_there,
        bad=bad,
        good=good,
        waiting=is_there & ~bad & ~good,
        groups=groups,
        repeats=later_in_group(groups),
        once_bad=np.any(may_fail, axis=0)[cases] & is_there,
        once_good=np.all(may_pass, axis=0)[cases] & is_there,
    )


def table_notes(dataset: Dataset) -> Iterator[Reason]:
    """Says what a table's own columns for the list leave to its user."""
    cases = dataset.cases
    if "position" in cases.columns:
        usable = cases.filter(listable(dataset.labels, dataset.gate_questions))
        if unplaced := usable.filter(pl.col("position").is_null())["id"].to_list():
            message = f"These cases have no position, and are not on the list: {listed(unplaced)}."
            yield Reason.note(message)
    if rests_on_eligible_column(dataset):
        count = int(_ruled_out_by_column(dataset).sum())
        yield Reason(
            "ineligible",
            f"The column eligible rules out {counted(count, 'case')}, and thresholds.toml can't "
            "say why. So `Gate` approves a change only if you pass it `eligible=True`.",
        )


def question_steps(dataset: Dataset, name: str) -> Steps:
    """Gives each case's step in its first run. One more place, at the end, stands for no case.

    Only a refusal leaves a row undecided. A grade that is missing could be anything.
    """
    data = dataset.by_question[name]
    steps = np.full(len(dataset.cases) + 1, UNKNOWN, np.int16)
    # A sample closes the gaps between runs, so its first grade may be of a later one.
    is_own = dataset.grades["question"].to_numpy() == list(dataset.questions).index(name)
    cases = dataset.grades["case"].to_numpy()[is_own]
    is_first = np.ones(len(cases), np.bool_)
    is_first[1:] = cases[1:] != cases[:-1]
    grades = np.full(len(dataset.cases), np.nan)
    grades[cases[is_first]] = dataset.grades["probability"].to_numpy()[is_own][is_first]
    own = steps_of(grades[data.rows], data.question.polarity)
    own[(own == UNDECIDED) & ~data.sample.refused] = UNKNOWN
    steps[data.rows] = own
    return steps


def _worst_steps(dataset: Dataset, questions: Iterable[str]) -> Steps:
    each = [question_steps(dataset, name) for name in questions]
    return np.asarray(np.min(each, axis=0))


def _off_list(dataset: Dataset, rows: BudgetList, steps: Steps) -> OffList:
    """Finds the graded and labelled changes that were kept off the list."""
    labels, questions = dataset.labels, dataset.gate_questions
    on_list = rows.cases[rows.cases >= 0]
    others = labels.ordinary & ~labels.has_origin("restored") & (steps[:-1] >= 0)
    others[on_list] = False
    if not others.any():
        return OffList()
    if "state_hash" in labels.cases.columns:
        states = labels.cases["state_hash"]
        others &= ~states.is_in(states.gather(on_list).implode()).fill_null(False).to_numpy()
    # A question that joined the gate later may be what stops such a change.
    by_all = _worst_steps(dataset, tuple(questions))
    steps = np.where(by_all >= 0, by_all, steps)
    bad, good = labels.whole_changes(questions)
    for name, question in questions.items():
        bad = bad | labels.stale_fails(name) | disputed_as(labels, question, "fail")
    places = np.flatnonzero(others & bad & ~_ruled_out_by_column(dataset))
    if dataset.states:
        places = places[_allowed_by_rules(dataset, places)]
    tags = labels.cases["tags"].gather(places).to_list()
    places = places[np.array([INELIGIBLE not in (own or ()) for own in tags], np.bool_)]
    return OffList(int((others & (bad | good)).sum()), tuple(steps[places].tolist()))


def scored_rows(dataset: Dataset, rows: BudgetList, budgets: Budgets) -> ScoredRows:
    """Scores each row by its worst grade among the list's questions."""
    steps = _worst_steps(dataset, rows.questions)
    own = {"steps": steps[rows.cases], "off_list": _off_list(dataset, rows, steps)}
    return from_arguments(ScoredRows, vars(rows), budgets=budgets, **own)


def known_bad_steps(dataset: Dataset, further: Collection[str] = ()) -> dict[int, int]:
    """Gives, by its place, the highest step that any run of each known-bad case has.

    The `further` questions score only the cases that fail no other, so that they loosen no line.
    """
    known_bad = ~dataset.labels.ordinary
    if not further:
        return highest_steps(dataset, known_bad, dataset.gate_questions)
    sealed = [name for name in dataset.gate_questions if name not in further]
    is_theirs = dataset.labels.whole_changes(further).bad
    is_theirs &= ~dataset.labels.whole_changes(sealed).bad
    theirs = highest_steps(dataset, known_bad & is_theirs, dataset.gate_questions)
    return highest_steps(dataset, known_bad & ~is_theirs, sealed) | theirs


def highest_steps(dataset: Dataset, cases: Flags, questions: Iterable[str]) -> dict[int, int]:
    """Gives, by its place, the highest step that any run of each of these cases has."""
    if not cases.any():
        return {}
    found: dict[int, list[Steps]] = defaultdict(list)
    for name in questions:
        data = dataset.by_question[name].take(cases[dataset.by_question[name].rows])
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
