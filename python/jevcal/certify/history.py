"""A suite's runs and looks, from the calibrated one on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from jevcal.base.errors import counted
from jevcal.base.reasons import Reason
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.data.read_options import ModelChoiceError, ReadOptions
from jevcal.gate.thresholds import Thresholds
from jevcal.stats.split import TUNING, VALIDATION
from jevcal.suites.audit.looks import SeenCase, short
from jevcal.suites.grades import read_suite_grades
from jevcal.suites.look_recorder import Looks
from jevcal.suites.runs.choice import calibrated_log
from jevcal.suites.runs.files import log_paths
from jevcal.suites.suite import Suite


class History:
    def __init__(
        self, suite: Suite, saved: Thresholds, reading: ReadOptions, newest: Dataset
    ) -> None:
        self.suite = suite
        self._saved = saved
        self._reading = replace(reading, model=saved.model)
        self._newest = newest
        self.calibrated_run = calibrated_log(suite, saved)

    def _read(self, run: str | None) -> Dataset | None:
        """None if the log is gone, or has nothing from the calibrated model."""
        if run == self._newest.run and self._newest.model == self._saved.model:
            return self._newest
        if run not in [path.stem for path in log_paths(self.suite.folder)]:
            return None
        try:
            return read_suite_grades(self.suite, replace(self._reading, run=run))
        except ModelChoiceError:
            return None

    @cached_property
    def calibrated(self) -> Dataset | None:
        return self._read(self.calibrated_run)

    @cached_property
    def since(self) -> list[Dataset]:
        """The calibrated model's later runs, so that running once more can't clear a red check."""
        if self.calibrated_run is None:
            return []
        stems = (path.stem for path in log_paths(self.suite.folder))
        runs = (stem for stem in stems if self.calibrated_run < stem <= (self._newest.run or ""))
        return [dataset for run in runs if (dataset := self._read(run))]

    def thinner(self) -> Iterator[Reason]:
        usual = self.calibrated.repeats if self.calibrated else None
        if usual and self._newest.repeats and self._newest.repeats < usual:
            yield Reason(
                "thinner_run",
                f"Run {self._newest.run} has {counted(self._newest.repeats, 'repeat')}, and the "
                f"calibrated one has {usual}. Extend it with `jevcal run --repeats {usual}`.",
            )

    def tries(self, name: str) -> int:
        """The pairs of lines that had been tried when the saved ones were found."""
        saved = self._saved.questions[name]
        behind = self.suite.ledger.looks_behind(name, saved, self._saved.model)
        if look := next((each for each in behind if each.run == self.calibrated_run), None):
            return len(self.suite.ledger.attempts(look, only_before=True))
        return Looks(self.suite, self._newest, self._newest.asked[name]).tries(saved.lines)

    def own_cases(self, name: str) -> dict[str, SeenCase] | None:
        """What the certificate's look saw; None if the file names none, or its record is lost."""
        look = self._saved.questions[name].look
        sight = self.suite.sights.all.get(look or "")
        if sight is None or sight.question_hash != self._saved.questions[name].question_hash:
            return None
        return self.suite.sights.cases(look)


def restricted(
    dataset: Dataset,
    asked: QuestionData,
    own: Mapping[str, SeenCase],
    *,
    with_restored: bool = False,
) -> QuestionData:
    """With only the certificate's own cases as evidence, in the groups that they then had."""
    sample = asked.sample
    numbers: dict[str, int] = {}
    group_of = {(s.state, s.label): numbers.setdefault(s.group, len(numbers)) for s in own.values()}
    states = dataset.cases["state_hash"].gather(asked.rows).to_list()
    labels = np.where(sample.is_bad(asked.question.polarity), "fail", "pass").tolist()
    groups = np.array(
        [group_of.get((short(s), label), -1) for s, label in zip(states, labels, strict=True)],
        np.int64,
    )
    # A later case with an earlier one's state is not the certificate's.
    was_there = sample.answered | np.array([name in own for name in sample.ids], np.bool_)
    is_own = (groups >= 0) & sample.labelled & was_there & asked.within(TUNING, VALIDATION)
    also = (
        (dataset.cases["origin"] == "restored").to_numpy()[asked.rows]
        & sample.labelled
        & with_restored
    )
    codes = np.where(is_own, groups, len(numbers) + sample.groups).astype(np.uint32)
    return replace(asked, sample=replace(sample, groups=codes), fresh=is_own | also)


def changes_to(
    own: Mapping[str, SeenCase], certified: QuestionData, *, today: QuestionData
) -> Iterator[str]:
    """What became of a certificate's cases. `certified` is `today`, restricted to them."""
    if (gone := len(own) - int(certified.fresh.sum())) > 0:
        yield (
            f"{gone:,} of the {len(own):,} cases that it was certified on were since changed or "
            "removed, and are left out."
        )
    then, now = (asked.sample.groups[certified.fresh].tolist() for asked in (certified, today))
    # By pairs, so that a group that was parted can't make up for two that were joined.
    if joined := len(set(zip(then, now, strict=True))) - len(set(now)):
        yield (
            f"{joined:,} of the {len(set(then)):,} groups that it was certified on were since "
            "joined to others, so its bounds may be too tight. Calibrate again."
        )
