"""The label table: the one answer to which labels count, and whether a whole change is bad."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base.files.coded import are_used, first_rows, looked_up
from jevcal.model.amendments import Amendments
from jevcal.model.questions import OTHER_REASON
from jevcal.stats.alike import without_gaps
from jevcal.stats.arrays import Flags, GroupCodes
from jevcal.stats.split import FREE, TUNING, VALIDATION, Sides, split_groups
from jevcal.stats.texts import CaseIds

SIDES = {"tuning": TUNING, "validation": VALIDATION}
# Beside the two sides, a case may belong to one of these parts. Neither is ever evidence.
BAND = 2
KNOWN_BAD = 3

Status = Literal["current", "stale", "disputed", "withdrawn", "held", "amended"]
View = Literal["counted", "unamended", "today"]

# Each of these takes a byte for a row, where text takes sixteen.
ORIGIN = pl.Enum(["sampled", "band", "known_bad", "restored"])
VERDICT = pl.Enum(["fail", "pass"])
STATUS = pl.Enum(get_args(Status))
# `question` and `case` are positions, and `option` is a position among the options, or -1.
# The label `other` is a fail whose `option` is `OTHER_REASON`.
LABEL_COLUMNS: Any = {
    "question": pl.UInt32,
    "case": pl.UInt32,
    "verdict": VERDICT,
    "option": pl.Int32,
    "reason": pl.String,
}
# A row with `seen_as` is a label as a look saw it, and names the id that its case then had.
STATUS_COLUMNS: Any = {"status": STATUS, "seen_as": pl.String}
# What each named reviewer said, where a question has several. `vote` is a verdict or an option.
OPINION_COLUMNS: Any = {
    "question": pl.UInt32,
    "case": pl.UInt32,
    "reviewer": pl.String,
    "vote": pl.String,
    "rating": pl.Float64,
}


_STATUS = pl.col("status")
_IS_OTHER = pl.col("option") == OTHER_REASON
_IS_TODAYS = pl.col("seen_as").is_null()
_COUNTS: dict[View, pl.Expr] = {
    # What every verdict rests on: a held case counts as the look saw it.
    "counted": pl.when(_IS_TODAYS)
    .then(_STATUS.is_in(["current", "amended"]))
    .otherwise(_STATUS == "held"),
    # As if nothing that a look saw had been amended or withdrawn since.
    "unamended": ~_IS_TODAYS | (_STATUS == "current"),
    # For pairing graders, since a case as it was once seen has only one grader's grades.
    "today": _IS_TODAYS & _STATUS.is_in(["current", "amended", "held"]),
}


class Placement(NamedTuple):
    """Each case's part, and whether it is `fresh`: sampled, and no help in wording the question."""

    parts: NDArray[np.int8]
    fresh: Flags


class WholeChanges(NamedTuple):
    """Which changes are bad and which are good. One that is neither still lacks a label."""

    bad: Flags
    good: Flags


@dataclass(frozen=True, kw_only=True)
class LabelTable:
    """Holds a row for each label, with its status, and says which of them count.

    `cases` is sorted by id, and has `id`, `group` (a number), `side`, `origin` and `tags`. A grade
    table's cases may have a `slice`, and a suite's have a `state_hash`. Cases that were changed
    after a look come last, as the look saw them, with the origin `restored`.
    """

    questions: tuple[str, ...]
    cases: pl.DataFrame
    rows: pl.DataFrame
    opinions: pl.DataFrame
    # Per question: the cases that a look read before the question was reworded.
    spent: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Per question: the cases that helped to word it, or that were graded in other words.
    worded: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Per question: labelled cases for which a grade table has no row at all.
    ungraded: Mapping[str, Sequence[str]] = field(default_factory=dict)
    view: View = "counted"

    @cached_property
    def ids(self) -> CaseIds:
        return CaseIds.of(self.cases["id"])

    @cached_property
    def groups(self) -> GroupCodes:
        return self.cases["group"].to_numpy()

    def has_origin(self, origin: str) -> Flags:
        return self._flags(origin, lambda: (self.cases["origin"] == origin).to_numpy())

    @cached_property
    def _found(self) -> dict[object, Flags]:
        return {}

    def _flags(self, key: object, find: Callable[[], Flags]) -> Flags:
        """Finds these flags only once, since every run of a suite asks for them again."""
        if key not in self._found:
            self._found[key] = find()
        return self._found[key].copy()

    @cached_property
    def _rows_of(self) -> dict[str, pl.DataFrame]:
        return {name: self.rows.filter(question=at) for at, name in enumerate(self.questions)}

    @cached_property
    def _for_the_gate(self) -> dict[str, pl.DataFrame]:
        return {name: rows.filter(_COUNTS[self.view]) for name, rows in self._rows_of.items()}

    @cached_property
    def stopped_for_other_reason(self) -> Flags:
        """Whether each case is labelled `other`: bad, for a reason that no question asks about."""
        return self._cases_in(self.rows.filter(_IS_OTHER).filter(_COUNTS[self.view]))

    @cached_property
    def _counted(self) -> dict[str, pl.DataFrame]:
        if not (stopped := self.stopped_for_other_reason).any():
            return self._for_the_gate
        # A fail that a reviewer gave beside `other` stays, so that `other` can't hide a miss.
        is_own_fail = (pl.col("verdict") == "fail") & ~_IS_OTHER
        is_kept = is_own_fail | ~pl.col("case").is_in(np.flatnonzero(stopped).tolist())
        return {name: rows.filter(is_kept) for name, rows in self._for_the_gate.items()}

    def counted(self, question: str) -> pl.DataFrame:
        """The rows of this question's labels that count in its own rates."""
        return self._counted[question]

    def counted_for_the_gate(self, question: str) -> pl.DataFrame:
        """The same rows, and those of the changes that are labelled `other`, which is a fail."""
        return self._for_the_gate[question]

    def _cases_in(self, rows: pl.DataFrame) -> Flags:
        return are_used(rows["case"].to_numpy(), len(self.cases))

    def verdicts(self, question: str, verdict: str) -> Flags:
        """Whether each case has a label that counts, with this verdict."""

        def find() -> Flags:
            rows = self.counted(question).select("case", "verdict")
            return self._cases_in(rows.filter(verdict=verdict))

        return self._flags((question, verdict), find)

    def stale_fails(self, question: str) -> Flags:
        """Whether each case was labelled fail under another wording, and has no label since."""
        return self._cases_in(self._rows_of[question].filter(status="stale", verdict="fail"))

    def in_view(self, *questions: str) -> Flags:
        """Every case of today, and each restored one whose label counts for such a question."""
        if not (shown := ~self.has_origin("restored")).all():
            for question in questions:
                shown[self.counted(question)["case"].to_numpy()] = True
        return shown

    def whole_changes(self, questions: Collection[str]) -> WholeChanges:
        """A change is bad if any of these questions is labelled fail, and good if all pass.

        One that is labelled `other` is bad, whatever the questions.
        """
        bad = self.stopped_for_other_reason.copy()
        passes = np.zeros(len(self.cases), np.int32)
        for question in questions:
            bad |= self.verdicts(question, "fail")
            passes += self.verdicts(question, "pass")
        # A restored case has only the labels that the grader missed.
        needed = np.where(self.has_origin("restored"), np.int32(1), len(questions))
        return WholeChanges(bad=bad, good=~bad & (passes >= needed))

    def having(self, question: str, *statuses: Status) -> Flags:
        """Whether each of today's cases has a label with one of these statuses, or with any."""
        own = self._rows_of[question].filter(_IS_TODAYS)
        return self._cases_in(own.filter(_STATUS.is_in(statuses)) if statuses else own)

    @property
    def ordinary(self) -> Flags:
        """The cases that are not known-bad ones, today's or restored."""
        was_known_bad: Flags = (self.cases["side"] == KNOWN_BAD).to_numpy()
        return ~(self.has_origin("known_bad") | was_known_bad)

    def without(self, left_out: Flags) -> Self:
        """The same table, as if these cases had no labels."""
        return replace(self, rows=self.rows.filter(~left_out[self.rows["case"].to_numpy()]))

    def unlabelled(self, question: str) -> Flags:
        return ~(self.having(question) | self.has_origin("known_bad") | self.has_origin("restored"))

    def amendments(self, question: str) -> Amendments:
        seen = self._rows_of[question].filter(~_IS_TODAYS)
        statuses = ("held", "amended", "withdrawn")
        ids: Any = {status: tuple(seen.filter(status=status)["seen_as"]) for status in statuses}
        return Amendments(**ids)

    @property
    def has_amendments(self) -> bool:
        return bool(len(self.rows.filter(~_IS_TODAYS, _STATUS != "held")))

    def _in_groups_of(self, ids: Sequence[str]) -> Flags:
        if not ids:
            return np.zeros(len(self.cases), np.bool_)
        return np.isin(self.groups, self.cases.filter(pl.col("id").is_in(list(ids)))["group"])

    def placement(self, question: str) -> Placement:
        apart = [self.has_origin("band"), self.has_origin("known_bad")]
        parts = np.select(apart, [BAND, KNOWN_BAD], self.cases["side"].to_numpy()).astype(np.int8)
        spent = self._in_groups_of(self.spent.get(question, ()))
        parts[spent & (parts == VALIDATION)] = TUNING
        helped = spent | self._in_groups_of(self.worded.get(question, ()))
        return Placement(parts, fresh=(parts == VALIDATION) | ((parts == TUNING) & ~helped))


def assign_split(
    cases: pl.DataFrame, labelled: NDArray[Any], strata: NDArray[Any], seed: int, share: float
) -> Sides:
    """Gives a side to each case that has none. Case `labelled[i]` is in stratum `strata[i]`."""
    given = cases["side"].to_numpy()
    if (given == VALIDATION).all():
        return given
    groups = without_gaps(cases["group"].to_numpy())
    sampled = (cases["origin"] == "sampled").to_numpy()
    # A group draws its lot by its first case, so its name and the row order never matter.
    first = first_rows(groups)
    fixed = np.full(len(first), FREE, dtype=np.int8)
    fixed[groups[given == VALIDATION]] = VALIDATION
    fixed[groups[given == TUNING]] = TUNING
    holds = np.zeros((int(strata.max(initial=0)) + 1, len(first)), dtype=np.bool_)
    if not sampled.all():
        strata, labelled = strata[sampled[labelled]], labelled[sampled[labelled]]
    holds[strata, looked_up(groups, labelled)] = True
    are_singles = len(first) == len(groups) and (first[1:] > first[:-1]).all()
    names = cases["id"] if are_singles else cases["id"].gather(first)
    return looked_up(split_groups(names, holds, fixed, seed=seed, validation_share=share), groups)


def sides_read(tuning_only: bool) -> tuple[int, ...]:
    return (TUNING,) if tuning_only else (TUNING, VALIDATION)


def without_split(cases: pl.DataFrame) -> pl.DataFrame:
    """Under `budget` no case is held out, so only those that were marked as tuning are tuning."""
    return cases.with_columns(pl.col("side").replace(FREE, VALIDATION))
