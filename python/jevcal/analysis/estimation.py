"""Estimates one question's true share of bad cases: in all, in each slice, and between slices."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from jevcal.analysis.populations import Population
from jevcal.base import limits
from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.reasons import Reason
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.slicing import slice_rows
from jevcal.stats import true_rate
from jevcal.stats.arrays import Flags, Floats
from jevcal.stats.lines import ByAnswer, YesMeans
from jevcal.stats.rates import Estimate
from jevcal.stats.true_rate import LABELS_PER_STRATUM, NO_GRADE, Strata, Stratified, width_of

UNKNOWN = Estimate(value=None, low=None, high=None)
NO_LABELS = "No case has a label."
PICKED = "The labelled cases seem to have been picked, and are no random sample."
# A gain of less than this share of the labels is within the noise of an interval's width.
_LEAST_GAIN = 0.1
Slices = Mapping[str, NDArray[np.intp]]


@dataclass(frozen=True, kw_only=True)
class TrueRate:
    """The share of some `cases` that is bad. Of the `labelled` ones, `bad` are labelled fail.

    `fail_rate` rests on grades and labels together, and `reason` says why it is unknown, if it is.
    `grader_alone` is the share that the grader fails at the middle of its scale. `labels_saved` is
    how many more labels `labels_alone` would need to be as narrow. Both are unknown where some
    kinds of case were labelled more often than others. `labels_needed` is the number in all that
    would reach the width that was asked for, or None if labelling every case would not.
    """

    fail_rate: Estimate = UNKNOWN
    reason: str | None = None
    grader_alone: float | None
    labels_alone: Estimate = UNKNOWN
    labels_saved: int | None = None
    labels_needed: int | None = None
    cases: int
    labelled: int
    bad: int


@dataclass(frozen=True, kw_only=True)
class RateDifference(Estimate):
    """The fail rate of the slice `first`, less that of the slice `second`."""

    first: str
    second: str


@dataclass(frozen=True, kw_only=True)
class QuestionEstimate(TrueRate):
    """One question's rate over all its cases, with each slice's own and their differences."""

    slices: dict[str, TrueRate] = field(default_factory=dict)
    differences: tuple[RateDifference, ...] = ()


def slices_of(dataset: Dataset, data: QuestionData, cases: Population, by: str | None) -> Slices:
    """Give the positions in `cases` of each value of the column `by`, or of each tag."""
    if by is None:
        return {}
    own = replace(data, rows=data.rows[cases.rows])
    found = slice_rows(dataset, own, np.ones(len(cases), np.bool_), by)
    slices = {name: rows for name, (column, rows) in found.items() if column == by}
    source = dataset.provenance.source
    if not slices:
        raise InputError(f"{source}: no case has a value in {quoted(by)}. Check --by.")
    if len(slices) > limits.ESTIMATED_SLICES:
        raise InputError(
            f"{source}: {quoted(by)} has {len(slices):,} values, over the limit of "
            f"{limits.ESTIMATED_SLICES}. Each needs its own labels, so give --by a coarser column."
        )
    return slices


def _places(cases: Population, slices: Slices) -> Floats:
    """Number each case by its last slice, or 0 if it is in none."""
    places = np.zeros(len(cases))
    for at, rows in enumerate(slices.values(), 1):
        places[rows] = at
    return places


def _picked_by(cases: Population, slices: Slices, questions: int) -> str | None:
    """Test each slice, and the whole too unless each slice has an ample sample of its own size."""
    parts = [cases]
    if slices:
        places = _places(cases, slices)
        parts = [cases.take(rows) for rows in (*slices.values(), places == 0)]
        has_few = any(0 < part.labelled.sum() < LABELS_PER_STRATUM for part in parts)
        if has_few or not cases.labels_follow(places):
            parts.append(cases)
    return next(filter(None, (part.picked_by(questions * len(parts)) for part in parts)), None)


def with_random_labels(
    cases: Population, slices: Slices, in_label_file: Flags, questions: int
) -> Population | str:
    """Keep the labels that may be a random sample, or with none such, name what they follow.

    A table's own labels are tested apart from a label file's, so that a random sheet can replace
    picked labels, and can't hide them.
    """
    own = cases.with_labels_of(~in_label_file)
    if in_label_file.any() and (cause := _picked_by(own, slices, questions)):
        note = Reason.note(
            f"The table's own labels follow {cause}, so only those of --labels count."
        )
        cases = cases.with_labels_of(in_label_file).noting(note)
    return _picked_by(cases, slices, questions) or cases


@dataclass(frozen=True, kw_only=True)
class RateEstimator:
    """Estimates one question's rates. `width` is the width of interval to count labels for."""

    yes_means: YesMeans
    confidence: float
    width: float | None

    def _counted(self, cases: Population) -> TrueRate:
        graded = int(np.count_nonzero(cases.grades != NO_GRADE))
        no = int(np.count_nonzero(cases.grades < 0.5))
        failed = ByAnswer(yes=graded - no, no=no).by_verdict(self.yes_means).failed
        return TrueRate(
            grader_alone=failed / graded if graded else None,
            cases=len(cases),
            labelled=int(np.count_nonzero(cases.labelled)),
            bad=int(np.count_nonzero(cases.labelled & cases.bad)),
        )

    def unknown(self, cases: Population, reason: str) -> TrueRate:
        needed = self.width and true_rate.first_labels_for_width(self.width, self.confidence)
        within_reach = int(needed) if needed and needed <= len(cases) else None
        return replace(self._counted(cases), reason=reason, labels_needed=within_reach)

    def _rate(self, cases: Population, strata: Strata, *, is_even: bool = True) -> TrueRate:
        if not cases.labelled.any():
            return self.unknown(cases, NO_LABELS)
        stratified = Stratified(strata, cases.labelled, cases.bad, cases.groups)
        found = replace(self._counted(cases), fail_rate=stratified.estimate(self.confidence))
        if self.width:
            needed = stratified.labels_for_width(self.width, self.confidence)
            found = replace(found, labels_needed=needed)
        if not is_even or cases.labels_follow(cases.grades):
            return found
        groups = None if cases.groups is None else cases.groups[cases.labelled]
        alone = true_rate.from_labels_alone(cases.bad[cases.labelled], groups, self.confidence)
        gain = (width_of(alone) / width_of(found.fail_rate)) ** 2 - 1
        saved = round(gain * found.labelled) if gain >= _LEAST_GAIN else 0
        return replace(found, labels_alone=alone, labels_saved=saved)

    def _whole(self, cases: Population, slices: Slices) -> TrueRate:
        """Pool the slices if they were labelled alike, and else weigh each by its own size."""
        if not slices or not cases.labelled.any():
            return self._rate(cases, cases.strata)
        places = _places(cases, slices)
        is_even = not cases.labels_follow(places)
        parts = [np.flatnonzero(places == at) for at in np.unique(places)]
        fewest = min(int(cases.labelled[rows].sum()) for rows in parts)
        if is_even and fewest < LABELS_PER_STRATUM:
            return self._rate(cases, cases.strata)
        if not fewest:
            lacking = [name for name, rows in slices.items() if not cases.labelled[rows].any()]
            named = listed(lacking) or "cases outside the slices"
            return self.unknown(cases, f"There are no labels for {named}.")
        strata = np.zeros(len(cases), np.uint16)
        used = 0
        for rows in parts:
            own = cases.take(rows).strata
            strata[rows] = used + own
            used += int(own.max()) + 1
        return self._rate(cases, strata, is_even=is_even)

    def question(self, cases: Population, slices: Slices) -> QuestionEstimate:
        parts = ((name, cases.take(rows)) for name, rows in slices.items())
        rates = {name: self._rate(part, part.strata) for name, part in parts}
        known = [name for name, each in rates.items() if each.reason is None]
        differences = tuple(
            RateDifference(
                first=first,
                second=second,
                **vars(true_rate.difference(rates[first].fail_rate, rates[second].fail_rate)),
            )
            for second, first in combinations(known, 2)
        )
        whole = self._whole(cases, slices)
        return QuestionEstimate(**vars(whole), slices=rates, differences=differences)
