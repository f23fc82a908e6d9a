"""Decides which cases a rate is about, and which of their labels are a random sample of them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base.files.coded import first_rows
from jevcal.base.reasons import Reason
from jevcal.calibration.budget_list import BudgetList
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.stats.arrays import Flags, Floats, GroupCodes
from jevcal.stats.split import TUNING, VALIDATION
from jevcal.stats.true_rate import (
    NO_GRADE,
    TOO_UNLIKELY,
    Strata,
    chance_of_labelling,
    chance_of_strata,
    shared_groups,
    strata_of,
)

# Ranks within a stratum are spread evenly in each, so one test can take all strata together.
_RANK = ((pl.col("value").rank("random", seed=0) - 0.5) / pl.len()).over("stratum")
_JUDGE = re.compile("judge|grade|score|prob(?!lem)", re.IGNORECASE)
_ONLY_ELIGIBLE = Reason.note(
    "Labels were given mostly to changes that are eligible for approval, so the rate is of "
    "eligible changes only."
)
_ONE_OF_EACH_GROUP = Reason.note(
    "Only one case of each group of similar ones was labelled, so each group counts as one case."
)


@dataclass(frozen=True, kw_only=True)
class Population:
    """The cases that a rate is about. `rows` are their positions among the question's cases."""

    rows: NDArray[np.intp]
    # Each case's mean grade, or `NO_GRADE`.
    grades: Floats
    labelled: Flags
    bad: Flags
    group_codes: GroupCodes
    notes: tuple[Reason, ...] = ()
    # What else the table holds for each of the question's cases, such as another judge's grades.
    other_numbers: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, data: QuestionData) -> Self:
        """Take all of a question's cases, even those that are no sample of anything."""
        sample = data.sample
        grades = sample.spread.mean
        return cls(
            rows=np.arange(len(sample)),
            grades=np.where(gaps, NO_GRADE, grades) if (gaps := np.isnan(grades)).any() else grades,
            labelled=sample.labelled,
            bad=sample.is_bad(data.question.polarity),
            group_codes=sample.groups,
        )

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: NDArray[np.intp] | Flags) -> Self:
        if chosen.dtype == np.bool_ and chosen.all():
            return self
        return replace(
            self,
            rows=self.rows[chosen],
            grades=self.grades[chosen],
            labelled=self.labelled[chosen],
            bad=self.bad[chosen],
            group_codes=self.group_codes[chosen],
        )

    def with_labels_of(self, chosen: Flags) -> Self:
        return replace(self, labelled=self.labelled & chosen)

    def noting(self, note: Reason) -> Self:
        return replace(self, notes=(*self.notes, note))

    @cached_property
    def groups(self) -> GroupCodes | None:
        return shared_groups(self.group_codes)

    @cached_property
    def strata(self) -> Strata:
        return strata_of(self.grades, self.labelled, self.groups)

    def labels_follow(self, values: Floats) -> bool:
        """Whether the labelled cases differ from the others in these values, beyond chance."""
        return chance_of_labelling(values, self.labelled, self.groups) < TOO_UNLIKELY

    def picked_by(self, tests: int) -> str | None:
        """Name what shows a stratum's labels to be no random sample. `tests` share false alarms."""
        chance = chance_of_strata(self.grades, self.labelled, self.groups, self.strata)
        if chance * tests < TOO_UNLIKELY:
            return "their grades"
        for name, numbers in self.other_numbers.items():
            known = ~np.isnan(numbers[self.rows])
            cases, values = self.take(known), numbers[self.rows[known]]
            ranks = pl.DataFrame({"value": values, "stratum": self.strata[known]}).select(_RANK)
            chance = chance_of_labelling(ranks.to_series().to_numpy(), cases.labelled, cases.groups)
            is_uneven = chance * tests * len(self.other_numbers) < TOO_UNLIKELY
            if is_uneven and (_JUDGE.search(name) or cases._goes_with_quality(values)):
                return f"the {name}"
        return None

    def _goes_with_quality(self, values: Floats) -> bool:
        """A fair sample may follow a row number or a random key, which tell nothing of a case."""
        halves = (self.grades < np.median(self.grades), self.grades > np.median(self.grades))
        chances = [chance_of_labelling(values, half, None) for half in halves]
        chances.append(chance_of_labelling(values[self.labelled], self.bad[self.labelled], None))
        return min(chances) < TOO_UNLIKELY


def _sampled(data: QuestionData) -> Population:
    """Leave out known-bad cases, and those that were queued for their grade."""
    return Population.of(data).take(data.within(TUNING, VALIDATION))


def table_population(dataset: Dataset, data: QuestionData) -> Population:
    cases = _sampled(data)
    if "eligible" in dataset.cases.columns:
        is_eligible = (
            dataset.cases["eligible"].ne_missing("false").to_numpy()[data.rows[cases.rows]]
        )
        if cases.labels_follow(is_eligible * 1.0):
            return cases.take(is_eligible).noting(_ONLY_ELIGIBLE)
    return cases


def suite_population(data: QuestionData) -> Population:
    """`review` serves one case of each group first, and such labels are a sample of the groups."""
    cases = _sampled(data)
    if cases.groups is None or np.bincount(cases.groups, cases.labelled).max() != 1:
        return cases
    chosen = first_rows(cases.groups).astype(np.intp)
    chosen[cases.groups[cases.labelled]] = np.flatnonzero(cases.labelled)
    return cases.take(np.sort(chosen)).noting(_ONE_OF_EACH_GROUP)


def _listed_samples(data: QuestionData, listing: BudgetList) -> Iterator[Population]:
    """Yield the list's changes and then its eligible ones, each labelled up to its first gap."""
    is_known = np.isin(listing.cases, data.rows)
    for chosen in (is_known, is_known & listing.eligible):
        cases = Population.of(data).take(data.rows.searchsorted(listing.cases[chosen]))
        # A label that is disputed or withdrawn was asked for in its turn, so it ends no run.
        is_gap = ~cases.labelled & listing.waiting[chosen]
        yield cases.with_labels_of(~np.logical_or.accumulate(is_gap))


def sealed_population(data: QuestionData, listing: BudgetList) -> Population:
    """Use the labels that were given in a sealed list's shuffled order.

    Rounds go through its eligible changes in that order, and pick others only for a low grade.
    """
    whole, eligible = _listed_samples(data, listing)
    if whole.labelled.sum() >= eligible.labelled.sum():
        return whole
    return eligible.noting(_ONLY_ELIGIBLE)
