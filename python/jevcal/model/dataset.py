"""Defines the dataset that every source is read into, and one question's cases as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, reduce
from operator import or_
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base import limits
from jevcal.base.errors import InputError, counted, quoted
from jevcal.base.files.coded import Codes, are_used, looked_up
from jevcal.base.reasons import Reason
from jevcal.model.labels import LabelTable, View
from jevcal.model.policy import GatePolicy, Policy
from jevcal.model.questions import Question, gate_questions
from jevcal.model.state_shapes import StateShape
from jevcal.stats.arrays import UNLABELLED, Flags
from jevcal.stats.sample import Sample

# `case` and `question` are positions, and `choice` is a position among the options, or -1.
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


# Stands in for the id of a case whose grade must stay unknown until it is labelled.
HIDDEN_ID = "(not yet labelled)"


class NoGradesError(InputError):
    """The suite has never been run."""


@dataclass(frozen=True)
class QuestionData:
    """Holds the cases of one question.

    `rows` gives each case's position in the dataset. `parts` says whether it is a tuning,
    validation, band or known-bad case.
    """

    question: Question
    sample: Sample
    rows: NDArray[np.intp]
    parts: NDArray[np.int8]
    has_grades: bool
    # Labelled cases that the source has no row for at all.
    ungraded: Sequence[str]
    # Sampled cases that had no part in the wording.
    fresh: Flags

    @property
    def labelled(self) -> Flags:
        return self.sample.labelled | (self.sample.labelled_options >= 0)

    def within(self, *parts: int) -> Flags:
        return reduce(or_, (self.parts == part for part in parts), np.zeros(len(self.parts), bool))

    def part(self, *parts: int) -> Sample:
        """Returns the cases in these parts that have a pass or fail label."""
        return self.sample.take(self.within(*parts) & self.sample.labelled)

    def take(self, chosen: NDArray[Any]) -> Self:
        if chosen.dtype == np.bool_ and chosen.all():
            return self
        return replace(
            self,
            sample=self.sample.take(chosen),
            rows=self.rows[chosen],
            parts=self.parts[chosen],
            fresh=self.fresh[chosen],
        )

    def with_policy(self, policy: Policy) -> Self:
        return replace(self, question=replace(self.question, policy=policy))


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Says where a dataset's grades came from, and under which settings they were made."""

    source: str
    model: str | None = None
    run: str | None = None
    # The runs that its suite had before that one, oldest first.
    earlier_runs: tuple[str, ...] | None = None
    graded_at: datetime | None = None
    # A table's dates may be there and yet be unreadable, which is not the same as having none.
    has_unreadable_dates: bool = False
    known_bad_hash: str | None = None
    requested_model: str | None = None
    repeats: int | None = None
    # The fewer repeats that a run had before it was extended, and the one that it is read at.
    earlier_repeats: tuple[int, ...] = ()
    stage: int | None = None
    # Whether the suite has been labelled in rounds of the rule `budget`.
    has_rounds: bool = False
    state_shape: StateShape | None = None
    git_settings: tuple[str, ...] | None = None
    # In dollars: the cost of one request for each graded case.
    costs: Sequence[float] = ()


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Holds one model's grades from one run, with one wording per question, and their labels.

    `grades` is sorted by question, case and run, and has a row for each run that should exist.
    """

    questions: Mapping[str, Question]
    gate_policy: GatePolicy
    states: Mapping[str, Any]
    grades: pl.DataFrame
    labels: LabelTable
    provenance: Provenance
    notes: tuple[Reason, ...] = ()
    # For a judge that was run in both orders: by `question` and `case`, whether its pick `changed`.
    order_changed: pl.DataFrame | None = None

    @property
    def cases(self) -> pl.DataFrame:
        return self.labels.cases

    @property
    def model(self) -> str | None:
        return self.provenance.model

    @property
    def run(self) -> str | None:
        return self.provenance.run

    @property
    def run_in_words(self) -> str:
        stage = self.provenance.stage
        return f"{self.run}, when it had {counted(stage, 'repeat')}" if stage else f"{self.run}"

    @property
    def is_budget(self) -> bool:
        return any(question.policy.rule == "budget" for question in self.questions.values())

    @property
    def gate_questions(self) -> dict[str, Question]:
        return gate_questions(self.questions)

    @cached_property
    def hidden(self) -> Flags:
        """Under `budget`, the cases whose grades no output may show: those that lack a label."""
        if not (self.is_budget or self.provenance.has_rounds):
            return np.zeros(len(self.cases), np.bool_)
        bad, good = self.labels.whole_changes(self.gate_questions)
        return ~(bad | good) & self.labels.has_origin("sampled")

    def as_of(self, repeats: int) -> Self:
        """Returns the run as it was when it had only this many repeats."""
        grades = self.grades.filter(pl.col("run") < repeats)
        return replace(self, grades=grades, provenance=replace(self.provenance, stage=repeats))

    @property
    def stages(self) -> list[Self]:
        """The run as it was before each time that it was extended, and then as it is."""
        return [*map(self.as_of, self.provenance.earlier_repeats), self]

    def counting(self, view: View) -> Self:
        """Returns the same grades, with the labels that count in this view."""
        return replace(self, labels=replace(self.labels, view=view))

    @cached_property
    def by_question(self) -> dict[str, QuestionData]:
        positions = np.arange(len(self.questions) + 1, dtype=np.uint32)
        starts = self.grades["question"].to_numpy().searchsorted(positions).tolist()
        return {
            name: self._question_data(question, self.grades[starts[at] : starts[at + 1]])
            for at, (name, question) in enumerate(self.questions.items())
        }

    def _question_data(self, question: Question, grades: pl.DataFrame) -> QuestionData:
        if not (shown := self.labels.in_view(question.id)).all():
            grades = grades.filter(shown[grades["case"].to_numpy()])
        labels = self.labels.counted(question.id)
        present = are_used(grades["case"].to_numpy(), len(self.cases))
        present[labels["case"].to_numpy()] = True
        has_grades = question.type == "noul" or grades["probability"].count() > 0
        parts, fresh = self.labels.placement(question.id)
        return QuestionData(
            question=question,
            sample=_sample(self, question, grades, labels, present, has_grades),
            rows=np.flatnonzero(present),
            parts=parts[present],
            has_grades=has_grades,
            ungraded=self.labels.ungraded.get(question.id, ()),
            fresh=fresh[present],
        )


def _run_counts(ascending: Codes, cases: int) -> NDArray[np.intp]:
    """Count the rows of each case. Where each has one, that takes no memory."""
    if len(ascending) == cases and (ascending[1:] > ascending[:-1]).all():
        return np.broadcast_to(np.intp(1), cases)
    return np.bincount(ascending, minlength=cases)


def _sample(
    dataset: Dataset,
    question: Question,
    grades: pl.DataFrame,
    labels: pl.DataFrame,
    present: Flags,
    has_grades: bool,
) -> Sample:
    count = int(present.sum())

    def rows_of(frame: pl.DataFrame) -> Codes:
        cases = frame["case"].to_numpy()
        is_whole = count == len(present)
        return (
            cases if is_whole else looked_up(np.cumsum(present, dtype=np.uint32) - present, cases)
        )

    case = rows_of(grades)
    probabilities = grades["probability"].to_numpy()
    answered = ~np.isnan(probabilities) if has_grades else grades["choice"].to_numpy() >= 0
    refused, incomplete = np.zeros((2, count), dtype=np.bool_)
    refusals = grades["refused"].to_numpy()
    kept: Any = slice(None) if answered.all() else np.flatnonzero(answered)
    refused[case[refusals]] = True
    # A later refusal never erases the grades, or the errors, that a case already has.
    runs = _run_counts(case[kept], count)
    refused &= runs == 0
    incomplete[case[~answered & ~refusals]] = True
    if (width := int(runs.max(initial=1))) > limits.RUNS:
        raise InputError(
            f"{dataset.provenance.source}: case "
            f"{quoted(dataset.labels.ids.take(present)[runs.argmax()])} has {width:,} "
            f"runs of {quoted(question.id)}, over the limit of {limits.RUNS:,}. Check the case ids."
        )

    def padded(column: str, padding: float, dtype: type) -> Any:
        if column != "probability" and question.type == "noul":
            return np.empty((count, 0), dtype)
        values = (probabilities if column == "probability" else grades[column].to_numpy())[kept]
        if len(values) == count * width:
            return values.reshape(count, width)
        table: NDArray[Any] = np.full((count, width), padding, dtype)
        table[np.arange(width) < runs[:, None]] = values
        return table

    at = rows_of(labels)
    codes = np.full(count, UNLABELLED, np.uint8)
    is_yes = labels["verdict"] == question.polarity
    codes[at] = np.nan_to_num(is_yes.cast(pl.UInt8).to_numpy(), nan=UNLABELLED)
    options = np.broadcast_to(np.int32(-1), count)
    if question.options:
        options = options.copy()
        options[at] = labels["option"].to_numpy()
    hidden = dataset.hidden[present] & (runs > 0)
    return Sample(
        ids=dataset.labels.ids.take(present).hiding(hidden, HIDDEN_ID),
        grades=padded("probability", np.nan, np.float64),
        labels=codes,
        groups=dataset.labels.groups if present.all() else dataset.labels.groups[present],
        refused=refused,
        incomplete=(incomplete | (runs == 0)) & ~refused,
        choices=padded("choice", -1, np.int32),
        confidences=padded("confidence", np.nan, np.float64),
        tops=padded("top", np.nan, np.float64),
        labelled_options=options,
    )
