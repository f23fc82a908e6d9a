"""A suite's record: its saved lines, and the labels and runs that they are judged by."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from jevcal.calibration.saved_lines import saved_policy, with_saved
from jevcal.model.dataset import Dataset
from jevcal.model.read_options import ModelChoiceError, ReadOptions
from jevcal.model.thresholds import Thresholds
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.source import Source
from jevcal.suite.judged_runs import JudgedRuns, parts_on_disk
from jevcal.suite.known_cases import KnownCases
from jevcal.suite.label_history import LabelHistory
from jevcal.suite.sealing import SealedList, sealed_list
from jevcal.suite.suite import Suite


@dataclass(frozen=True)
class Record:
    """Everything that a suite's status is computed from. Reading it changes no file."""

    suite: Suite
    saved: Thresholds
    reading: ReadOptions = field(default_factory=ReadOptions)

    @cached_property
    def _source(self) -> Source:
        return Source(self.suite.folder, with_saved(self.reading, self.saved), self.suite)

    @cached_property
    def newest(self) -> Dataset:
        """The latest run, even if it is unfinished or by another model."""
        return self._source.dataset(needs_yes_means=False, even_incomplete=True)

    @cached_property
    def calibrated_run(self) -> str | None:
        return self.suite.calibrated_run(self.saved)

    def _read(self, run: str | None) -> Dataset | None:
        """Returns None if the log is gone, or has nothing from the calibrated model."""
        with suppress(ModelChoiceError):
            if (run, self.saved.model) == (self.newest.run, self.newest.model):
                return self.newest
        with suppress(ModelChoiceError):
            if run in self.suite.logs.names:
                return self._source.picking(model=self.saved.model, run=run).dataset()
        return None

    @cached_property
    def calibrated(self) -> Dataset | None:
        # Lines that name no run, and that no log fits, are judged on the newest.
        return self._read(self.calibrated_run or self.newest.run)

    @cached_property
    def certified_repeats(self) -> int:
        """The repeats that the calibrated run had when the lines were found, or 0 if unknown."""
        return self.suite.repeats_behind(self.saved, self.calibrated_run) or 0

    @cached_property
    def judged(self) -> JudgedRuns:
        return JudgedRuns(self.suite.ledger, self.saved)

    def _bears_on_lines(self, run: str) -> bool:
        """Whether it is the calibrated run, a later one, or one that the calibration never saw."""
        return run >= (self.calibrated_run or self.newest.run or "") or self.saved.overlooked(run)

    @cached_property
    def runs_to_read(self) -> list[str]:
        """The calibrated run, the newest, and any other that bears on the lines and is unjudged."""
        last = self.newest.run or ""
        needed = self.judged.to_read(parts_on_disk(self.suite.folder)) | {last}
        return sorted(run for run in needed if self._bears_on_lines(run) and run <= last)

    @property
    def lost_runs(self) -> list[str]:
        """The runs that may have contradicted the lines, and whose logs went unjudged."""
        lost = set(self.suite.lost_runs()) - {self.calibrated_run} - self.judged.objections.keys()
        return sorted(filter(self._bears_on_lines, lost))

    def runs(self) -> Iterator[tuple[str, Dataset | None]]:
        """Reads those runs in turn. One that the calibrated model had no part in gives None."""
        for run in self.runs_to_read:
            yield run, self.calibrated if run == self.calibrated_run else self._read(run)

    def stages_of(self, run: Dataset) -> list[Dataset]:
        """The run before each time that it was extended, so that more repeats hide no drift."""
        least = self.certified_repeats if run.run == self.calibrated_run else 0
        return [each for each in run.stages if (each.provenance.stage or least) >= least]

    def is_as_saved(self, name: str) -> bool:
        """Whether the suite still asks this question in the words and the sense that were saved."""
        saved, asked = self.saved.questions[name], self.newest.questions.get(name)
        return bool(asked and asked.hash == saved.question_hash and asked.means_as_saved(saved))

    @cached_property
    def known(self) -> KnownCases:
        """Every label that is known for the questions that were certified one by one."""
        rules = {
            name: saved_policy(each).rule
            for name, each in self.saved.questions.items()
            if each.rule != "budget" and self.is_as_saved(name)
        }
        return KnownCases(LabelHistory(self.suite, self.newest.questions), self.saved, rules)

    @cached_property
    def sealed(self) -> SealedList | None:
        """The sealed list that the saved budget was certified on, if it is still the suite's."""
        if self.saved.budget is None or (found := sealed_list(self.suite)) is None:
            return None
        return found if found.id == self.saved.budget.seal else None


def load_suite(
    folder: Path, saved: Thresholds | None = None, reading: ReadOptions | None = None
) -> Record:
    """Opens a suite with its own saved lines or with these, and leaves its old runs unread."""
    saved = saved or read_thresholds(folder / "thresholds.toml")
    suite = Suite(folder, saved.seed, saved.validation_share)
    if suite.setup.gate_policy.vouches_for(saved.model):
        saved = replace(saved, model_is_vouched=True)
    record = Record(suite, saved, reading or ReadOptions())
    if not (record.reading.run or record.reading.model):
        suite.logs.limit_to(record.judged.to_read(parts_on_disk(folder)))
    return record
