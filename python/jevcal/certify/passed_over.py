"""Names the runs that new lines would leave behind, so that asking until it passes is seen."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.certify import drift
from jevcal.certify.certification import Certified
from jevcal.certify.evidence import select_evidence
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.files.thresholds import read_thresholds
from jevcal.rules.known_bad import KnownBad
from jevcal.sources import Source, open_source


def _calibrated_run(source: Source) -> str | None:
    # Neither a damaged file nor another model's log may keep a team from calibrating.
    with suppress(InputError):
        if suite := source.suite:
            return suite.calibrated_run(read_thresholds(suite.folder / "thresholds.toml"))
    return None


def _runs_between(source: Source, dataset: Dataset) -> Iterator[Dataset]:
    """This model's runs after the calibrated one, up to the last extension of the one at hand."""
    calibrated = _calibrated_run(source)
    for run in source.suite.logs.names if source.suite else ():
        if calibrated and calibrated < run < (dataset.run or ""):
            with suppress(InputError):
                yield from source.picking(model=dataset.model, run=run).dataset().stages
    if calibrated and calibrated < (dataset.run or ""):
        yield from dataset.stages[:-1]


def _contradictions(certified: Certified, data: QuestionData) -> Iterator[str]:
    _, lines, mode = certified.member
    if mode != "shadow":
        evidence = select_evidence(data)
        yield from drift.over_tolerance(evidence.certified_on, lines, data.question.policy, mode)
        if KnownBad.of(evidence.known_bad, lines).not_failed:
            yield "a known-bad case is not failed"


def runs_passed_over(
    source: Source, dataset: Dataset, found: Mapping[str, Certified]
) -> Iterator[tuple[str, Reason]]:
    """Gives each warning with the question that it is about."""
    for lost in source.suite.lost_runs(after=_calibrated_run(source)) if source.suite else ():
        message = f"The log of run {lost} is gone, so nobody can tell what new lines leave behind."
        yield from ((name, Reason("run_passed_over", message)) for name in found)
    for run in _runs_between(source, dataset):
        for name, certified in found.items():
            for what in _contradictions(certified, run.by_question[name]):
                message = (
                    f"In the earlier run {run.run_in_words}, {what}. "
                    "New lines would leave that run behind."
                )
                yield name, Reason("run_passed_over", message)


def with_shown_errors_held(source: Source, dataset: Dataset) -> Source:
    """Holds the errors that `check` showed since the calibration, if their cases changed."""
    from jevcal.certify.history import RunHistory

    with suppress(InputError):
        if suite := source.suite:
            saved = read_thresholds(suite.folder / "thresholds.toml")
            if saved.budget:
                return source
            history = RunHistory(source, suite, saved, dataset)
            runs = [history.calibrated, *history.since] if history.calibrated else history.since
            has_changed = suite.history_notes or suite.known_bad_hash != saved.known_bad_hash
            if has_changed and history.record.own and history.record.hold_misses(runs):
                return open_source(source.given, source.options)
    return source
