"""Finds the cases that a certificate rests on, in a dataset of today."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from jevcal.data.dataset import Dataset, QuestionData
from jevcal.gate.thresholds import SavedQuestion
from jevcal.stats.split import TUNING, VALIDATION
from jevcal.suites.audit.looks import SeenCase, short
from jevcal.suites.suite import Suite

OwnCases = Mapping[str, SeenCase]


def cases_behind(suite: Suite, saved: SavedQuestion) -> dict[str, SeenCase] | None:
    """What a certificate's look saw. None if the thresholds name no look, or its record is lost."""
    snapshot = suite.looks.all.get(saved.look or "")
    is_own = snapshot is not None and snapshot.question_hash == saved.question_hash
    return suite.looks.cases(saved.look) if is_own else None


def restricted(
    dataset: Dataset,
    name: str,
    own: OwnCases,
    *,
    with_restored: bool = False,
) -> QuestionData:
    """With only the certificate's own cases as evidence, in the groups that they then had."""
    data = dataset.by_question[name]
    sample = data.sample
    numbers: dict[str, int] = {}
    group_of = {(s.state, s.label): numbers.setdefault(s.group, len(numbers)) for s in own.values()}
    states = dataset.cases["state_hash"].gather(data.rows).to_list()
    labels = np.where(sample.is_bad(data.question.polarity), "fail", "pass").tolist()
    groups = np.array(
        [group_of.get((short(s), label), -1) for s, label in zip(states, labels, strict=True)],
        np.int64,
    )
    # A later case with an earlier one's state is not the certificate's.
    was_there = sample.answered | np.array([case in own for case in sample.ids], np.bool_)
    is_own = (groups >= 0) & sample.labelled & was_there & data.within(TUNING, VALIDATION)
    also = (
        (dataset.cases["origin"] == "restored").to_numpy()[data.rows]
        & sample.labelled
        & with_restored
    )
    codes = np.where(is_own, groups, len(numbers) + sample.groups).astype(np.uint32)
    return replace(data, sample=replace(sample, groups=codes), fresh=is_own | also)


def changes_to(own: OwnCases, certified: QuestionData, *, today: QuestionData) -> Iterator[str]:
    """What became of a certificate's cases. `certified` is `today`, restricted to them."""
    if (gone := len(own) - int(certified.fresh.sum())) > 0:
        yield (
            f"{gone:,} of the {len(own):,} cases that it was certified on were since changed or "
            "removed, and are left out."
        )
    then, now = (data.sample.groups[certified.fresh].tolist() for data in (certified, today))
    # By pairs, so that a group that was parted can't make up for two that were joined.
    if joined := len(set(zip(then, now, strict=True))) - len(set(now)):
        yield (
            f"{joined:,} of the {len(set(then)):,} groups that it was certified on were since "
            "joined to others, so its bounds may be too tight. Calibrate again."
        )
