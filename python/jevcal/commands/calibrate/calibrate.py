"""From grades and labels to lines and a verdict, per question."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jevcal.checks import one_of
from jevcal.commands.calibrate import advice
from jevcal.commands.calibrate.looks import count_look
from jevcal.commands.calibrate.steps import cases_of, why_no_lines
from jevcal.commands.source import load, suite_folder
from jevcal.data.dataset import BAND, KNOWN_BAD, Asked, Dataset
from jevcal.data.reading import PathLike, Reading
from jevcal.errors import counted
from jevcal.lines import Lines
from jevcal.reasons import Reason
from jevcal.result import optional
from jevcal.results.calibration import Calibration, QuestionCalibration, TagSlice
from jevcal.results.origin import sourced
from jevcal.rules.measures import Measures, Request, measure
from jevcal.rules.rule import Certificate, Choice, Terms, rule_named
from jevcal.stats import recalibrate as recalibration
from jevcal.stats.accuracy import measure_options
from jevcal.stats.arrays import Resampling
from jevcal.stats.distribution import DEFAULT_THRESHOLD, describe
from jevcal.stats.split import TUNING, VALIDATION

if TYPE_CHECKING:
    from jevcal.suites.suite import Suite

_MOST_TAGS = 30


@dataclass(frozen=True, kw_only=True)
class _Frozen:
    """What is fixed on tuning, before validation is read."""

    asked: Asked
    obstacle: Reason | None
    choice: Choice
    certificate: Certificate
    requests: list[Request]

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        suite: "Suite | None",
        asked: Asked,
        plan: Resampling,
        tuning_only: bool,
    ) -> "_Frozen":
        obstacle = why_no_lines(asked)
        cases = cases_of(asked, tuning_only=tuning_only)
        terms = Terms(policy=asked.question.policy, confidence=plan.confidence)
        rule = rule_named(terms.policy.rule)
        if obstacle:
            none = Lines(cases.yes_means, None, None)
            cases = replace(
                cases, tuning=asked.part(), evidence=asked.part(), known_bad=asked.part()
            )
        choice = Choice(lines=none, observed=none) if obstacle else rule.choose(cases, terms)
        tries = 1 if tuning_only else count_look(suite, dataset, asked, choice.lines, record=True)
        certificate = rule.certify(cases, choice.lines, replace(terms, tries=tries))
        if obstacle:
            missing = [cases.missing_reason()] if cases.missing else []
            certificate = replace(certificate, verdict="unproven", reasons=(obstacle, *missing))
        elif tuning_only:
            kept = (reason for reason in certificate.reasons if not reason.code.endswith("_labels"))
            unread = Reason("tuning_only", "Validation was not read, so nothing is proven.")
            certificate = replace(certificate, reasons=(*kept, unread))
        band = asked.part() if obstacle else asked.part(BAND)
        baseline = optional(cases.tuning.histogram.yes_share)
        samples = [(cases.tuning, 1), (cases.evidence, tries), (band, 1)]
        requests = [Request(sample, choice.lines, baseline, n) for sample, n in samples]
        return cls(
            asked=asked,
            obstacle=obstacle,
            choice=choice,
            certificate=certificate,
            requests=requests,
        )


def _tag_slices(
    dataset: Dataset, asked: Asked, read: np.ndarray, lines: Lines
) -> dict[str, TagSlice]:
    if not dataset.cases["tags"].count():
        return {}
    tags = dataset.cases["tags"].gather(asked.rows).to_frame().with_row_index("row")
    tagged = (
        tags.filter(read & asked.sample.labelled).drop_nulls().explode("tags").drop_nulls().unique()
    )
    common = (
        tagged.group_by("tags").len().sort("len", "tags", descending=[True, False])[:_MOST_TAGS]
    )
    slices = {}
    for tag in common["tags"]:
        t = asked.sample.take(tagged.filter(tags=tag)["row"].to_numpy()).totals(lines)
        slices[tag] = TagSlice(
            cases=int(t.cases.sum()),
            false_passes=int(t.bad_passed.sum()),
            fail_runs=int(t.bad.sum()),
            false_fails=int(t.good_failed.sum()),
            pass_runs=int(t.good.sum()),
            escalated=int(t.escalated.sum()),
        )
    return slices


def _history(dataset: Dataset, name: str, tries: int) -> Iterator[Reason]:
    if spent := dataset.spent.get(name):
        cases = counted(len(spent), "validation case")
        yield Reason(
            "validation_spent",
            f"It was reworded after a look at {cases}, which now count as tuning. Proof needs "
            "fresh ones.",
        )
    if tries > 1:
        yield Reason(
            "lines_tried",
            f"{tries} pairs of lines were tried on these validation grades, and the bounds allow "
            "for that.",
        )


def _question(
    dataset: Dataset,
    frozen: _Frozen,
    measured: Sequence[Measures],
    plan: Resampling,
    tuning_only: bool,
    method: str | None,
) -> QuestionCalibration:
    (tuning, validation, band) = measured
    (on_tuning, on_validation, _) = frozen.requests
    asked = frozen.asked
    question = frozen.asked.question
    choice = frozen.choice
    sides = (TUNING,) if tuning_only else (TUNING, VALIDATION)
    read = asked.within(*sides)
    sample = asked.sample.take(read)
    verdict = frozen.certificate.verdict
    reasons = frozen.certificate.reasons
    shown = None if tuning_only else validation
    warnings = (
        [] if frozen.obstacle else list(advice.warnings(asked, tuning, shown, sample.mean_variance))
    )
    needed = frozen.certificate.labels_needed
    options = measure_options(sample, question.options, plan) if question.options else None
    histograms = on_tuning.sample.histogram, on_validation.sample.histogram
    return QuestionCalibration(
        verdict=verdict,
        reasons=tuple(reasons),
        next_step=advice.next_step(
            verdict, [*reasons, *warnings], tuning, needed, kept_start=choice.kept_start
        ),
        warnings=(*warnings, *_history(dataset, question.id, on_validation.tries)),
        type=question.type,
        yes_means=question.yes_means,
        passing=question.passing,
        question_hash=question.hash,
        rule=question.policy.rule,
        max_false_pass=question.policy.max_false_pass,
        max_false_fail=question.policy.max_false_fail,
        max_escalation=question.policy.max_escalation,
        pass_line=choice.lines.pass_line,
        fail_line=choice.lines.fail_line,
        observed_pass_line=choice.observed.pass_line,
        observed_fail_line=choice.observed.fail_line,
        kept_start=choice.kept_start,
        lines_tried=on_validation.tries,
        baseline_rate=on_tuning.baseline_rate,
        mean_variance=sample.mean_variance,
        labels_needed=needed,
        unlabelled=int((~asked.labelled & ~asked.within(KNOWN_BAD)).sum()),
        tuning=tuning,
        validation=shown,
        band=band if band.cases else None,
        known_bad=frozen.certificate.known_bad,
        tags={} if frozen.obstacle else _tag_slices(dataset, asked, read, choice.lines),
        accuracy=options.accuracy if options else None,
        confusion=options.confusion if options else None,
        coverage=options.coverage if options else None,
        distribution=describe(sample, DEFAULT_THRESHOLD)
        if frozen.obstacle and asked.has_grades
        else None,
        recalibration=recalibration.recalibrate(method, *histograms) if method else None,
    )


def _calibrate(
    source: Any, reading: Reading, plan: Resampling, tuning_only: bool, method: str | None
) -> Calibration:
    dataset, suite = load(source, reading)
    if suite is not None:
        suite.save()
    frozen = {
        name: _Frozen.of(dataset, suite, asked, plan, tuning_only)
        for name, asked in dataset.asked.items()
    }
    measured = measure([request for each in frozen.values() for request in each.requests], plan)
    untracked = Reason(
        "looks_not_tracked",
        "Looks at validation are not tracked for a bare table: the bounds hold for the first "
        "lines you try.",
    )
    return Calibration(
        **sourced(dataset, *([] if suite or tuning_only else [untracked])),
        graded_at=dataset.graded_at,
        known_bad_hash=dataset.known_bad_hash,
        seed=int(plan.seed),
        validation_share=reading.validation_share,
        confidence=plan.confidence,
        resamples=plan.resamples,
        tuning_only=tuning_only,
        looks_tracked=suite is not None,
        questions={
            name: _question(dataset, each, measured[3 * at : 3 * at + 3], plan, tuning_only, method)
            for at, (name, each) in enumerate(frozen.items())
        },
    )


def calibrate(
    source: Any,
    *,
    yes_means: str | Mapping[str, str] | None = None,
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    max_escalation: float | None = None,
    rule: str | None = None,
    start_pass_line: float | None = None,
    start_fail_line: float | None = None,
    seed: int = 0,
    validation_share: float = 0.5,
    confidence: float = 0.95,
    resamples: int = 2000,
    tuning_only: bool = False,
    recalibrate: str | None = None,
    passing: Mapping[str, Sequence[object]] | None = None,
    config: PathLike | None = None,
    model: str | None = None,
    run: str | None = None,
    columns: Mapping[str, str] | None = None,
    label_words: Mapping[str, str] | None = None,
    labels: Any = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Calibration:
    """Chooses each question's lines on tuning, and judges them on validation.

    `source` is a suite's folder, a grade table's path, or a pandas or polars frame. The options
    are those of `jevcal calibrate`. On a suite, the look at validation goes in its ledger.
    """
    plan = Resampling(resamples, confidence, seed)
    if recalibrate is not None:
        one_of(recalibrate, "recalibrate", recalibration.METHODS)
    policy = {
        "max_false_pass": max_false_pass,
        "max_false_fail": max_false_fail,
        "max_escalation": max_escalation,
        "rule": rule,
        "start_pass_line": start_pass_line,
        "start_fail_line": start_fail_line,
    }
    reading = Reading(
        yes_means=yes_means,
        passing=passing,
        config=config,
        model=model,
        run=run,
        columns=columns,
        label_words=label_words,
        labels=labels,
        encoding=encoding,
        sheet=sheet,
        seed=seed,
        validation_share=validation_share,
        policy=policy,
    )
    if (folder := suite_folder(source)) is None:
        return _calibrate(source, reading, plan, tuning_only, recalibrate)
    from jevcal.suites.suite import editing

    with editing(folder):
        return _calibrate(source, reading, plan, tuning_only, recalibrate)
