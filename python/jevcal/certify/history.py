"""A suite's runs and looks, from the calibrated one on."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.data.dataset import Dataset
from jevcal.data.read_options import ModelChoiceError
from jevcal.gate.thresholds import Thresholds
from jevcal.sources import Source
from jevcal.suites.record import CertificateRecord
from jevcal.suites.suite import Suite


class RunHistory:
    """A suite's runs by the calibrated model, from the calibrated run on."""

    def __init__(self, source: Source, suite: Suite, saved: Thresholds, newest: Dataset) -> None:
        self.suite = suite
        self.saved = saved
        self._source = source.picking(model=saved.model)
        self._newest = newest
        self.calibrated_run = suite.calibrated_run(saved)
        self.record = CertificateRecord(suite, saved, newest.questions)

    def _read(self, run: str | None) -> Dataset | None:
        """None if the log is gone, or has nothing from the calibrated model."""
        if (run, self.saved.model) == (self._newest.run, self._newest.model):
            return self._newest
        with suppress(ModelChoiceError):
            return self._source.picking(run=run).dataset() if run in self.suite.logs.names else None
        return None

    @cached_property
    def calibrated(self) -> Dataset | None:
        return self._read(self.calibrated_run)

    @cached_property
    def since(self) -> list[Dataset]:
        """The later runs at each stage, so that neither more runs nor repeats clear a red check."""
        first, last = self.calibrated_run, self._newest.run or ""
        runs = (run for run in self.suite.logs.names if first and first < run <= last)
        later = [stage for run in runs if (found := self._read(run)) for stage in found.stages]
        return [*self._extensions(), *later]

    def _extensions(self) -> list[Dataset]:
        """The calibrated run at each stage between its calibration and today."""
        certified = self.suite.repeats_behind(self.saved, self.calibrated_run)
        if not (self.calibrated and certified):
            return []
        stages = self.calibrated.provenance.earlier_repeats
        return [self.calibrated.as_of(repeats) for repeats in stages if repeats > certified]

    def thinner_run(self) -> Iterator[Reason]:
        usual = self.calibrated.provenance.repeats if self.calibrated else None
        repeats = self._newest.provenance.repeats
        if usual and repeats and repeats < usual:
            yield Reason(
                "thinner_run",
                f"Run {self._newest.run} has {counted(repeats, 'repeat')}, and the calibrated one "
                f"has {usual}. Extend it with `jevcal run --repeats {usual}`.",
            )

    def lost_runs(self) -> Iterator[Reason]:
        if lost := self.suite.lost_runs(after=self.calibrated_run):
            yield Reason(
                "grades_missing",
                f"The log of run {listed(lost)} is gone, and may have contradicted the lines. "
                "Restore it, or calibrate again.",
            )

    @cached_property
    def certified(self) -> Dataset | None:
        """The record of what the certificate's looks saw, with the calibrated run's grades."""
        return self.calibrated and self.record.as_certified(self.calibrated)

    @cached_property
    def watched(self) -> list[Dataset]:
        """The recorded cases in each later run, whatever has become of them since."""
        return [self.record.watched(run) for run in self.since]

    @cached_property
    def labelled_since(self) -> list[Dataset]:
        # The later stages of the calibrated run are among the runs since.
        stages = self.calibrated.stages if self.calibrated else []
        judged = {run.provenance.stage for run in self._extensions()}
        runs = [*(each for each in stages if each.provenance.stage not in judged), *self.since]
        return [found for run in runs for found in self.record.labelled_since(run)]
