"""The three frames that every source becomes, and each question's cases as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base import limits
from jevcal.base.errors import InputError, quoted
from jevcal.base.reasons import Reason
from jevcal.data.questions import Question
from jevcal.files.coded import are_used, looked_up
from jevcal.gate.model_names import is_simulated
from jevcal.gate.states import StateShape
from jevcal.stats.arrays import UNLABELLED, Flags
from jevcal.stats.sample import Sample
from jevcal.stats.split import FREE, TUNING, VALIDATION, Sides, split_groups

SIDES = {"tuning": TUNING, "validation": VALIDATION}
BAND = 2
KNOWN_BAD = 3

# `case` and `question` are positions, and `choice` and `option` a position among the options or -1.
GRADE_COLUMNS: Any = {
    "question": pl.UInt32,
    "case": pl.UInt32,
    "run": pl.UInt32,
    "probability": pl.Float64,
    "choice": pl.Int32,
    "confidence": pl.Float64,
    "top": pl.Float64,
    "refused": pl.Boolean,
}
LABEL_COLUMNS: Any = {
    "question": pl.UInt32,
    "case": pl.UInt32,
    "verdict": pl.String,
    "option": pl.Int32,
    "reason": pl.String,
}


# What each named reviewer said, where a question has several. `vote` is a verdict or an option.
OPINION_COLUMNS: Any = {
    "question": pl.UInt32,
    "case": pl.UInt32,
    "reviewer": pl.String,
    "vote": pl.String,
    "rating": pl.Float64,
}


class NoGradesError(InputError):
    """The suite has never been run."""


@dataclass(frozen=True)
class QuestionData:
    """The cases of one question. `rows` are their positions, and `parts` where each belongs."""

    question: Question
    sample: Sample
    rows: NDArray[np.intp]
    parts: NDArray[np.int8]
    has_grades: bool
    # Labelled cases that the source has no row for at all.
    ungraded: Sequence[str]
    # Sampled cases that had no part in the wording.
    fresh: Flags

    def evidence(self, *, holds_out: bool) -> Flags:
        return self.within(VALIDATION) if holds_out else self.fresh

    @property
    def labelled(self) -> Flags:
        return self.sample.labelled | (self.sample.labelled_options >= 0)

    def within(self, *parts: int) -> Flags:
        return np.isin(np.arange(KNOWN_BAD + 1), parts)[self.parts]

    def part(self, *parts: int) -> Sample:
        """The cases there that have a pass or fail label."""
        return self.sample.take(self.within(*parts) & self.sample.labelled)


@dataclass(frozen=True)
class Dataset:
    """One model's grades from one run log, with one wording per question.

    `cases` is sorted by id, and has `id`, `group` (a number), `side`, `origin` and `tags`. A
    table's has `marked_tuning` and maybe `slice`, and a suite's has `state_hash`.
    `grades` is sorted by question, case and run, and has a row for each run that should exist.
    """

    source: str
    questions: Mapping[str, Question]
    cases: pl.DataFrame
    grades: pl.DataFrame
    labels: pl.DataFrame
    model: str | None = None
    run: str | None = None
    graded_at: datetime | None = None
    known_bad_hash: str | None = None
    notes: tuple[Reason, ...] = ()
    states: Mapping[str, Any] = field(default_factory=dict)
    # Per question: validation cases that a rewording used up.
    spent: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Per question: cases that were graded under another wording.
    worded: Mapping[str, Sequence[str]] = field(default_factory=dict)
    requested_model: str | None = None
    repeats: int | None = None
    state_shape: StateShape | None = None
    git_settings: tuple[str, ...] | None = None
    # Per question: the missed cases that were changed after a look, by what became of them.
    changed: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)
    disputed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    withdrawn: Sequence[str] = ()
    unamended: "Dataset | None" = None
    max_gate_false_fail: float | None = None
    # In dollars: the cost of one request for each graded case.
    costs: Sequence[float] = ()
    ungraded: Mapping[str, Sequence[str]] = field(default_factory=dict)
    opinions: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=OPINION_COLUMNS))

    @property
    def simulated(self) -> bool:
        return is_simulated(self.model)

    @cached_property
    def ids(self) -> NDArray[np.object_]:
        return self.cases["id"].to_numpy()

    @cached_property
    def groups(self) -> NDArray[np.uint32]:
        return self.cases["group"].to_numpy()

    def with_split(self, seed: int, validation_share: float) -> Self:
        labels = self.labels.filter(pl.col("verdict").is_not_null())
        strata = (labels["question"] * 2 + (labels["verdict"] == "pass")).to_numpy()
        sides = assign_split(self.cases, labels["case"].to_numpy(), strata, seed, validation_share)
        return replace(
            self,
            cases=self.cases.with_columns(
                side=sides, marked_tuning=(pl.col("side") == TUNING).any().over("group")
            ),
        )

    @cached_property
    def _parts(self) -> NDArray[np.int8]:
        origin = self.cases["origin"].to_numpy()
        apart = [origin == "band", origin == "known_bad"]
        return np.select(apart, [BAND, KNOWN_BAD], self.cases["side"].to_numpy()).astype(np.int8)

    @cached_property
    def asked(self) -> dict[str, QuestionData]:
        return {name: self._asked(at, q) for at, (name, q) in enumerate(self.questions.items())}

    @cached_property
    def _starts(self) -> list[int]:
        """Where each question's grades start, and the last one's end."""
        positions = np.arange(len(self.questions) + 1, dtype=np.uint32)
        return list(self.grades["question"].to_numpy().searchsorted(positions).tolist())

    def _in_groups_of(self, ids: Sequence[str]) -> Flags:
        if not ids:
            return np.zeros(len(self.ids), dtype=np.bool_)
        return np.isin(self.groups, self.cases.filter(pl.col("id").is_in(list(ids)))["group"])

    def _asked(self, position: int, question: Question) -> QuestionData:
        grades = self.grades[self._starts[position] : self._starts[position + 1]]
        labels = self.labels.filter(question=position)
        present = are_used(grades["case"].to_numpy(), len(self.ids))
        present[labels["case"].to_numpy()] = True
        rows = np.flatnonzero(present)
        has_grades = question.type == "noul" or grades["probability"].count() > 0
        sample = _sample(self, question, grades, labels, present, has_grades)
        parts = self._parts[rows]
        spent = self._in_groups_of(self.spent.get(question.id, ()))[rows]
        parts[spent & (parts == VALIDATION)] = TUNING
        worded = self._in_groups_of(self.worded.get(question.id, ()))[rows]
        if "marked_tuning" in self.cases.columns:
            worded |= self.cases["marked_tuning"].to_numpy()[rows]
        fresh = (parts == VALIDATION) | ((parts == TUNING) & ~spent & ~worded)
        return QuestionData(
            question=question,
            sample=sample,
            rows=rows,
            parts=parts,
            has_grades=has_grades,
            ungraded=self.ungraded.get(question.id, ()),
            fresh=fresh,
        )


def assign_split(
    cases: pl.DataFrame, labelled: NDArray[Any], strata: NDArray[Any], seed: int, share: float
) -> Sides:
    """Each case's side, keeping those already set. Case `labelled[i]` is in stratum `strata[i]`."""
    groups = cases["group"].to_numpy()
    sampled = (cases["origin"] == "sampled").to_numpy()
    # A group draws its lot by its first case, so its name and the row order never matter.
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    given = cases["side"].to_numpy()
    fixed = np.full(len(first), FREE, dtype=np.int8)
    fixed[groups[given == VALIDATION]] = VALIDATION
    fixed[groups[given == TUNING]] = TUNING
    holds = np.zeros((int(strata.max(initial=0)) + 1, len(first)), dtype=np.bool_)
    holds[strata[sampled[labelled]], groups[labelled[sampled[labelled]]]] = True
    names = cases["id"].gather(first).to_list()
    return split_groups(names, holds, fixed, seed=seed, validation_share=share)[groups]


def _sample(
    dataset: Dataset,
    question: Question,
    grades: pl.DataFrame,
    labels: pl.DataFrame,
    present: Flags,
    has_grades: bool,
) -> Sample:
    count = int(present.sum())
    row_of = np.cumsum(present) - 1
    case = looked_up(row_of, grades["case"].to_numpy())
    answered = (
        grades["probability"].is_not_null() if has_grades else grades["choice"] >= 0
    ).to_numpy()
    refused, incomplete = np.zeros((2, count), dtype=np.bool_)
    refusals = grades["refused"].to_numpy()
    kept: Any = slice(None) if answered.all() else np.flatnonzero(answered)
    refused[case[refusals]] = True
    # A later refusal never erases the grades, or the errors, that a case already has.
    runs = np.bincount(case[kept], minlength=count)
    refused &= runs == 0
    incomplete[case[~answered & ~refusals]] = True
    if (width := int(runs.max(initial=1))) > limits.RUNS:
        raise InputError(
            f"{dataset.source}: case {quoted(dataset.ids[present][runs.argmax()])} has {width:,} "
            f"runs of {quoted(question.id)}, over the limit of {limits.RUNS:,}. Check the case ids."
        )

    def padded(column: str, padding: float, dtype: type) -> Any:
        if column != "probability" and question.type == "noul":
            return np.empty((count, 0), dtype)
        values = grades[column].to_numpy()[kept]
        if len(values) == count * width:
            return values.reshape(count, width)
        table: NDArray[Any] = np.full((count, width), padding, dtype)
        table[np.arange(width) < runs[:, None]] = values
        return table

    at = row_of[labels["case"].to_numpy()]
    codes = np.full(count, UNLABELLED, np.uint8)
    options = np.full(count, -1, np.int32)
    is_yes = labels["verdict"] == question.polarity
    codes[at] = is_yes.cast(pl.UInt8).fill_null(UNLABELLED).to_numpy()
    options[at] = labels["option"].to_numpy()
    return Sample(
        ids=dataset.ids[present],
        grades=padded("probability", np.nan, np.float64),
        labels=codes,
        groups=dataset.groups[present],
        refused=refused,
        incomplete=(incomplete | (runs == 0)) & ~refused,
        choices=padded("choice", -1, np.int32),
        confidences=padded("confidence", np.nan, np.float64),
        tops=padded("top", np.nan, np.float64),
        labelled_options=options,
    )
