"""Lines up datasets case by case, with one set of labels and groups for all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.hashing import content_hash
from jevcal.data.dataset import BAND, Dataset, QuestionData
from jevcal.stats.arrays import UNLABELLED, Flags, GroupCodes, LabelCodes
from jevcal.stats.near_duplicates import components
from jevcal.stats.sample import Sample


@dataclass(frozen=True)
class Matched:
    """`old` and `new` hold the same cases. `missing` were graded in OLD, but not fully in NEW."""

    old: QuestionData
    new: QuestionData
    missing: tuple[str, ...]
    only_in_new: int


def places_in(new: Dataset, old: Dataset) -> NDArray[np.int64]:
    """Each old case's position among the new ones, or -1."""
    theirs = new.cases.select("id", place=pl.int_range(pl.len()))
    return (
        old.cases.join(theirs, on="id", how="left", maintain_order="left")["place"]
        .fill_null(-1)
        .to_numpy()
    )


def joint_groups(old: Dataset, new: Dataset, places: NDArray[np.int64]) -> GroupCodes:
    """Per old case. Cases that either side holds together stay together."""
    first = int(old.groups.max(initial=0)) + 1
    shared = places >= 0
    links = np.column_stack([old.groups[shared], first + new.groups[places[shared]]])
    count = first + int(new.groups.max(initial=0)) + 1
    return components(count, links.astype(np.int64))[old.groups]


def answered(sample: Sample) -> Flags:
    return sample.answered | sample.refused


def _in_terms_of(asked: QuestionData, other: QuestionData, labels: LabelCodes) -> LabelCodes:
    same = asked.question.polarity == other.question.polarity
    return labels if same else np.where(labels == UNLABELLED, labels, labels ^ 1)


def _option_names(asked: QuestionData) -> NDArray[np.object_]:
    return np.array([*asked.question.options, None], dtype=object)[asked.sample.labelled_options]


def _with_labels_of(asked: QuestionData, other: QuestionData) -> QuestionData:
    own = asked.sample.labels
    theirs = _in_terms_of(asked, other, other.sample.labels)
    conflict = (own != theirs) & (own != UNLABELLED) & (theirs != UNLABELLED)
    options = asked.sample.labelled_options
    both = (asked.sample.labelled_options >= 0) & (other.sample.labelled_options >= 0)
    if asked.question.options:
        conflict |= both & (_option_names(asked) != _option_names(other))
        # An option that this grader never picked has a number that matches no answer.
        mine = {name: at for at, name in enumerate(asked.question.options)}
        numbers = np.array(
            [*(mine.get(name, len(mine)) for name in other.question.options), -1], np.int32
        )
        options = np.where(options >= 0, options, numbers[other.sample.labelled_options])
    if conflict.any():
        raise InputError(
            f"the sources label {listed(map(quoted, asked.sample.names(conflict)))} differently "
            "for "
            f"question {quoted(asked.question.id)}. Give both the same labels."
        )
    labels = np.where(own == UNLABELLED, theirs, own)
    return replace(asked, sample=replace(asked.sample, labels=labels, labelled_options=options))


def match(
    old: QuestionData, new: QuestionData | None, places: NDArray[np.int64], groups: GroupCodes
) -> Matched:
    new_rows = np.empty(0, np.intp) if new is None else new.rows
    new = new or old
    row_of = np.full(max(places.max(initial=0), new_rows.max(initial=0)) + 2, -1)
    row_of[new_rows] = np.arange(len(new_rows))
    at = row_of[places[old.rows]]
    graded = answered(old.sample)
    whole, there = (
        np.append(flags, False)[at] for flags in (~new.sample.incomplete, answered(new.sample))
    )
    kept = np.flatnonzero(graded & there)
    parts = np.where(new.parts[at[kept]] == BAND, np.int8(BAND), old.parts[kept])

    def cut(asked: QuestionData, rows: NDArray[np.intp]) -> QuestionData:
        sample = replace(asked.sample.take(rows), groups=groups[old.rows[kept]])
        return replace(
            asked, sample=sample, rows=asked.rows[rows], parts=parts, fresh=old.fresh[kept]
        )

    before = cut(old, kept)
    after = cut(new, at[kept])
    return Matched(
        old=_with_labels_of(before, after),
        new=_with_labels_of(after, before),
        missing=old.sample.names(graded & ~whole),
        only_in_new=int(answered(new.sample).sum()) - len(kept) if len(new_rows) else 0,
    )


def differing_states(old: Dataset, new: Dataset) -> list[str]:
    """The ids that stand for another state in NEW. Ids that were only dealt anew are refused."""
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
    """Each dataset's answers on the cases that all of them answered in full."""
    first, *others = datasets
    places = [places_in(other, first) for other in others]
    for dataset, own in zip(others, places, strict=True):
        groups = joint_groups(first, dataset, own)
        first = replace(first, cases=first.cases.with_columns(group=groups))
    base = _whole(datasets[0].asked[question])
    rest = [_whole(other.asked[question]) for other in others]
    for other, own in zip(rest, places, strict=True):
        matched = match(base, other, own, first.groups)
        theirs = other.fresh[np.searchsorted(other.rows, matched.new.rows)]
        base = replace(matched.old, fresh=matched.old.fresh & theirs)
    pairs = zip(rest, places, strict=True)
    return [base, *(match(base, other, own, first.groups).new for other, own in pairs)]


def _whole(asked: QuestionData) -> QuestionData:
    kept = np.flatnonzero(asked.sample.answered & ~asked.sample.incomplete)
    return replace(
        asked,
        sample=asked.sample.take(kept),
        rows=asked.rows[kept],
        parts=asked.parts[kept],
        fresh=asked.fresh[kept],
        ungraded=(),
    )
