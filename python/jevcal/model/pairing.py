"""Lines up datasets case by case, with one set of labels and groups for all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.hashing import content_hash
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.labels import BAND
from jevcal.stats.arrays import UNLABELLED, Flags, GroupCodes
from jevcal.stats.near_duplicates import components
from jevcal.stats.sample import Sample


@dataclass(frozen=True)
class Matched:
    """Holds OLD's and NEW's data on the cases that they share.

    `missing` names the cases that were graded in OLD, but not fully in NEW.
    """

    old: QuestionData
    new: QuestionData
    missing: tuple[str, ...]
    only_in_new: int


def places_in(new: Dataset, old: Dataset) -> NDArray[np.int64]:
    """Returns each old case's position among the new cases, or -1 if NEW lacks it."""
    if new.cases["id"].equals(old.cases["id"]):
        return np.arange(len(old.cases))
    theirs = new.cases.select("id", place=pl.int_range(pl.len()))
    joined = old.cases.join(theirs, on="id", how="left", maintain_order="left")
    return joined["place"].fill_null(-1).to_numpy()


def _is_in_place(places: NDArray[Any]) -> bool:
    """Whether these are the positions 0, 1, 2 and so on, as for two graders of the same cases."""
    return bool(np.array_equal(places, np.arange(len(places))))


def joint_groups(old: GroupCodes, new: GroupCodes, places: NDArray[np.int64]) -> GroupCodes:
    """Gives each old case a group, keeping together the cases that OLD or NEW groups together."""
    if np.array_equal(old, new) and _is_in_place(places):
        return old
    first = int(old.max(initial=0)) + 1
    shared = places >= 0
    links = np.column_stack([old[shared], first + new[places[shared]]])
    return components(first + int(new.max(initial=0)) + 1, links.astype(np.int64))[old]


def answered(sample: Sample) -> Flags:
    return sample.answered | sample.refused


def _option_names(data: QuestionData) -> NDArray[np.object_]:
    return np.array([*data.question.options, None], dtype=object)[data.sample.labelled_options]


def _with_labels_of(data: QuestionData, other: QuestionData) -> QuestionData:
    own = data.sample.labels
    theirs = other.sample.labels
    if data.question.polarity != other.question.polarity:
        theirs = np.where(theirs == UNLABELLED, theirs, theirs ^ 1)
    conflict = (own != theirs) & (own != UNLABELLED) & (theirs != UNLABELLED)
    options = data.sample.labelled_options
    both = (data.sample.labelled_options >= 0) & (other.sample.labelled_options >= 0)
    if data.question.options:
        conflict |= both & (_option_names(data) != _option_names(other))
        # An option that this grader never picked has a number that matches no answer.
        mine = {name: at for at, name in enumerate(data.question.options)}
        places = (mine.get(name, len(mine)) for name in other.question.options)
        numbers = np.array([*places, -1], np.int32)
        options = np.where(options >= 0, options, numbers[other.sample.labelled_options])
    if conflict.any():
        raise InputError(
            f"the sources label {listed(map(quoted, data.sample.names(conflict)))} differently "
            f"for question {quoted(data.question.id)}. Give both the same labels."
        )
    labels = np.where(own == UNLABELLED, theirs, own)
    if options is data.sample.labelled_options and np.array_equal(labels, own):
        return data
    return replace(data, sample=replace(data.sample, labels=labels, labelled_options=options))


def match(
    old: QuestionData, new: QuestionData | None, places: NDArray[np.int64], groups: GroupCodes
) -> Matched:
    new_rows = np.empty(0, np.intp) if new is None else new.rows
    new = new or old
    row_of = np.full(max(places.max(initial=0), new_rows.max(initial=0)) + 2, -1, np.int32)
    row_of[new_rows] = np.arange(len(new_rows), dtype=np.int32)
    at = row_of[places][old.rows]
    graded = answered(old.sample)
    whole = np.append(~new.sample.incomplete, False)[at]
    kept = graded & np.append(answered(new.sample), False)[at]
    before = old.take(kept)
    after = new if len(at := at[kept]) == len(new.rows) and _is_in_place(at) else new.take(at)
    parts = np.where(after.parts == BAND, np.int8(BAND), before.parts)
    shared, fresh = groups[before.rows], before.fresh

    def lined_up(data: QuestionData) -> QuestionData:
        is_same = np.array_equal(data.sample.groups, shared)
        sample = data.sample if is_same else replace(data.sample, groups=shared)
        return replace(data, sample=sample, parts=parts, fresh=fresh)

    before, after = lined_up(before), lined_up(after)
    return Matched(
        old=_with_labels_of(before, after),
        new=_with_labels_of(after, before),
        missing=old.sample.names(graded & ~whole),
        only_in_new=int(answered(new.sample).sum()) - len(at) if len(new_rows) else 0,
    )


def differing_states(old: Dataset, new: Dataset) -> list[str]:
    """Lists the ids whose state differs between OLD and NEW.

    If a state has only moved to another id, the ids can't be paired, and this raises `InputError`.
    """
    differing = [
        name
        for name, state in old.states.items()
        if new.states.get(name, state) != state and type(new.states[name]) is type(state)
    ]
    places = {content_hash(new.states[name]): name for name in differing}
    for name in differing:
        if other := places.get(content_hash(old.states[name])):
            raise InputError(
                f"the state that OLD has as {quoted(name)} is {quoted(other)} in NEW, so their ids "
                "don't pair. Give each change the same id in both."
            )
    return differing


def shared_by_all(datasets: Sequence[Dataset], question: str) -> list[QuestionData]:
    """Returns each dataset's answers on the cases that all of them answered in full."""
    first, *others = datasets
    places = [places_in(other, first) for other in others]
    groups = first.labels.groups
    for dataset, own in zip(others, places, strict=True):
        groups = joint_groups(groups, dataset.labels.groups, own)
    base = _fully_answered(first.by_question[question])
    rest = [_fully_answered(other.by_question[question]) for other in others]
    for other, own in zip(rest, places, strict=True):
        matched = match(base, other, own, groups)
        is_fresh = np.zeros(int(other.rows.max(initial=0)) + 1, np.bool_)
        is_fresh[other.rows] = other.fresh
        base = replace(matched.old, fresh=matched.old.fresh & is_fresh[matched.new.rows])
    pairs = zip(rest, places, strict=True)
    return [base, *(match(base, other, own, groups).new for other, own in pairs)]


def _fully_answered(data: QuestionData) -> QuestionData:
    return replace(data.take(data.sample.answered & ~data.sample.incomplete), ungraded=())
