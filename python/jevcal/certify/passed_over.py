"""The runs that new lines would leave behind, so that asking until it passes doesn't go unseen."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.certify import drift
from jevcal.certify.certification import Judged
from jevcal.certify.evidence import cases_of
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.data.read_options import ReadOptions
from jevcal.gate.thresholds import read_thresholds
from jevcal.rules.known_bad import KnownBad
from jevcal.suites.grades import read_suite_grades
from jevcal.suites.runs.choice import calibrated_log
from jevcal.suites.runs.files import log_paths
from jevcal.suites.suite import Suite


def _runs_between(suite: Suite, reading: ReadOptions, dataset: Dataset) -> Iterator[Dataset]:
    """This model's, after the calibrated run and before the one at hand."""
    # Neither a damaged file nor another model's log may keep a team from calibrating.
    calibrated = None
    with suppress(InputError):
        calibrated = calibrated_log(suite, read_thresholds(suite.folder / "thresholds.toml"))
    for run in (path.stem for path in log_paths(suite.folder)):
        if calibrated and calibrated < run < (dataset.run or ""):
            with suppress(InputError):
                yield read_suite_grades(suite, replace(reading, model=dataset.model, run=run))


def _contradictions(judged: Judged, asked: QuestionData) -> Iterator[str]:
    if (mode := judged.member.mode) == "shadow":
        return
    cases = cases_of(asked)
    yield from drift.over_tolerance(cases.evidence, judged.lines, judged.terms.policy, mode)
    if KnownBad.of(cases.known_bad, judged.lines).not_failed:
        yield "a known-bad case is not failed"


def warn_of_runs_passed_over(
    suite: Suite, reading: ReadOptions, dataset: Dataset, judged: Mapping[str, Judged]
) -> None:
    for run in _runs_between(suite, reading, dataset):
        for name, each in judged.items():
            each.warnings += (
                Reason(
                    "run_passed_over",
                    f"In the earlier run {run.run}, {what}. New lines would leave that run behind.",
                )
                for what in _contradictions(each, run.asked[name])
            )
