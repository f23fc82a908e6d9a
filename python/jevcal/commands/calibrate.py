"""From grades and labels to lines and a verdict, per question."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from jevcal.analysis.outlook import Traffic, outlook
from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.base.validation import one_of, share
from jevcal.certify.certification import CalibrateOptions, Judged, judge_all
from jevcal.certify.evidence import changes_of
from jevcal.certify.gate_rates import measure_gate
from jevcal.data.read_options import PathLike, ReadOptions, ShapeOptions
from jevcal.report.presenter import PRESENTER
from jevcal.results.calibration import Calibration
from jevcal.results.origin import sourced
from jevcal.results.question_calibration import question_result, requests_for
from jevcal.rules.measures import measure
from jevcal.sources import load, suite_folder, with_suggestions
from jevcal.stats import recalibrate as recalibration
from jevcal.stats.arrays import Resampling

if TYPE_CHECKING:
    from jevcal.suites.suite import Suite


def _notes(
    judged: Mapping[str, Judged], suite: "Suite | None", options: CalibrateOptions
) -> Iterator[Reason]:
    if options.max_error is not None and not any(j.asked.question.options for j in judged.values()):
        yield Reason("no_options", "--max-error is for choices and scores, and there are none.")
    if suite or options.tuning_only:
        return
    if any(each.rule.holds_out for each in judged.values()):
        yield Reason(
            "looks_not_tracked",
            "Looks at validation are not tracked for a bare table: the bounds hold for the first "
            "lines you try.",
        )
    if options.max_error or not all(each.rule.holds_out for each in judged.values()):
        yield Reason(
            "wording_assumed",
            "This assumes that no case helped to word the questions. Mark any that did with "
            "split = tuning.",
        )


def _calibrate(
    source: Any, reading: ReadOptions, options: CalibrateOptions, traffic: Traffic
) -> Calibration:
    dataset, suite = load(source, reading)
    if options.max_gate_false_fail is None:
        options = replace(options, max_gate_false_fail=dataset.max_gate_false_fail)
    looks = {}
    if suite is not None:
        from jevcal.suites.look_recorder import Looks

        suite.save()
        if not options.tuning_only:
            looks = {name: Looks(suite, dataset, asked) for name, asked in dataset.asked.items()}
    judged, cap = judge_all(dataset, options, looks)
    if suite and suite.gap and suite.gap.after_a_look:
        for each in judged.values():
            each.withhold(suite.gap.reason)
    if suite and not options.tuning_only:
        from jevcal.certify.passed_over import warn_of_runs_passed_over

        warn_of_runs_passed_over(suite, reading, dataset, judged)
    unamended = judge_all(dataset.unamended, options, looks)[0] if dataset.unamended else judged
    sights = {name: each.record(judged[name].lines) for name, each in looks.items()}
    requests = {name: requests_for(each, options) for name, each in judged.items()}
    plan = options.plan
    found = iter(measure([r for each in requests.values() for r in each.values()], plan))
    measured = {name: {part: next(found) for part in parts} for name, parts in requests.items()}
    gate = None
    with_lines = {name: each.member for name, each in judged.items() if not each.obstacle}
    if with_lines and not options.tuning_only:
        gated = [name for name, each in judged.items() if each.is_gated]
        gate = measure_gate(changes_of(dataset), with_lines, gated, cap, plan)
    return Calibration(
        **sourced(dataset, *_notes(judged, suite, options)),
        _presenter=PRESENTER,
        graded_at=dataset.graded_at,
        known_bad_hash=dataset.known_bad_hash,
        seed=int(plan.seed),
        validation_share=reading.validation_share,
        confidence=plan.confidence,
        resamples=plan.resamples,
        tuning_only=options.tuning_only,
        looks_tracked=suite is not None,
        max_gate_false_fail=options.max_gate_false_fail,
        by=options.by,
        gate=gate,
        outlook=outlook(gate, traffic, dataset, suite, plan.confidence) if gate else None,
        questions={
            name: question_result(
                dataset,
                each,
                measured[name],
                options,
                look=sights.get(name),
                unamended=unamended[name],
            )
            for name, each in judged.items()
        },
    )


def calibrate(
    source: Any,
    *,
    yes_means: str | Mapping[str, str] | None = None,
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    max_escalation: float | None = None,
    max_gate_false_fail: float | None = None,
    max_error: float | None = None,
    by: str | None = None,
    require_slices: bool = False,
    changes_per_month: float | None = None,
    bad_share: float | None = None,
    review_minutes: float | None = None,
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
    **shape: Unpack[ShapeOptions],
) -> Calibration:
    """Finds each question's lines, and says whether it may block and approve changes.

    `source` is a suite's folder, a grade table's path, or a pandas or polars frame. The options
    are those of `jevcal calibrate`. On a suite, the look goes in its ledger.
    """
    plan = Resampling(resamples, confidence, seed)
    if recalibrate is not None:
        one_of(recalibrate, "recalibrate", recalibration.METHODS)
    if max_gate_false_fail is not None:
        max_gate_false_fail = share(max_gate_false_fail, "max_gate_false_fail")
    if max_error is not None and tuning_only:
        raise InputError("--tuning-only certifies nothing. Leave out --max-error.")
    options = CalibrateOptions(
        max_error=None if max_error is None else share(max_error, "max_error", ends=False),
        plan=plan,
        tuning_only=tuning_only,
        max_gate_false_fail=max_gate_false_fail,
        by=by,
        require_slices=require_slices,
        recalibrate=recalibrate,
    )
    traffic = Traffic(
        changes_per_month=changes_per_month, bad_share=bad_share, review_minutes=review_minutes
    )
    policy = {
        "max_false_pass": max_false_pass,
        "max_false_fail": max_false_fail,
        "max_escalation": max_escalation,
        "rule": rule,
        "start_pass_line": start_pass_line,
        "start_fail_line": start_fail_line,
    }
    reading = ReadOptions(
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
        by=by,
        with_history=True,
        seed=seed,
        validation_share=validation_share,
        policy=policy,
        with_worded=max_error is not None,
        **shape,
    )
    if (folder := suite_folder(source)) is None:
        return _calibrate(source, reading, options, traffic)
    from jevcal.suites.suite import editing

    with with_suggestions(folder, reading), editing(folder):
        return _calibrate(source, reading, options, traffic)
