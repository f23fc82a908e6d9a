"""From grades and labels to lines and a verdict, per question."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from jevcal.analysis.outlook import Traffic, budget_outlook, monthly_outlook
from jevcal.analysis.results.calibration import Calibration
from jevcal.analysis.results.origin import sourced
from jevcal.analysis.results.question_calibration import question_result
from jevcal.base.arguments import from_arguments
from jevcal.base.reasons import Reason
from jevcal.calibration.certification import CalibrateOptions
from jevcal.calibration.findings import Look
from jevcal.calibration.gate_rates import measure_gate
from jevcal.calibration.rules.measures import Measures, measure
from jevcal.commands.looks import take_budget_look, take_look
from jevcal.model.budget_options import refuse_under_budget
from jevcal.model.dataset import Dataset
from jevcal.model.pinning import OtherModel
from jevcal.model.read_options import PathLike, ReadOptions, ShapeOptions, describes_read_options
from jevcal.report.presenter import PRESENTER
from jevcal.source import Source, open_source, recording
from jevcal.stats.arrays import Resampling
from jevcal.stats.threads import map_in_threads

if TYPE_CHECKING:
    from jevcal.suite.sealing import SealedList


class FurtherOptions(ShapeOptions, total=False):
    max_escapes: float | None
    max_wrong_blocks: float | None


def _revoked(sealed: "SealedList") -> list[Reason]:
    from jevcal.gate.revocation import record_revocation

    return record_revocation(sealed)


def _measure_parts(look: Look, plan: Resampling) -> dict[str, dict[str, Measures]]:
    """Measures each part of each question's cases, such as tuning and validation."""
    requests = {name: each.parts_to_measure() for name, each in look.questions.items()}
    rates = iter(measure([part for each in requests.values() for part in each.values()], plan))
    return {name: {part: next(rates) for part in parts} for name, parts in requests.items()}


def _other_model(source: Source, dataset: Dataset) -> OtherModel | None:
    if not source.suite:
        return None
    from jevcal.gate.checks.freshness import unpinned_model

    return unpinned_model(source.suite, dataset, named=source.options.model)


def _result(
    look: Look, source: Source, settings: CalibrateOptions, traffic: Traffic
) -> Calibration:
    dataset, found, plan = look.dataset, look.questions, settings.plan
    measured = _measure_parts(look, plan)
    gate = outlook = None
    members = {name: each.member for name, each in found.items() if not each.no_lines}
    if budget := look.budget:
        # A round favours low scores, so the labelled cases' own rates say nothing of a month.
        outlook = budget_outlook(budget, traffic, dataset, plan.confidence)
        if budget.audit_delay and traffic.changes_per_month:
            delay = replace(budget.audit_delay, changes_per_month=traffic.changes_per_month)
            budget = replace(budget, audit_delay=delay)
    elif members and not settings.tuning_only:
        gated = [name for name, each in found.items() if each.is_gated]
        gate = measure_gate(dataset.labels, members, gated, look.cap, plan)
        queued = source.suite.queued if source.suite else {}
        outlook = monthly_outlook(gate, traffic, dataset, queued, plan.confidence)
    notes = list(look.notes)
    if settings.max_error is not None and not any(q.options for q in dataset.questions.values()):
        message = "--max-error is for choices and scores, and there are none."
        notes.append(Reason.note(message))
    results = map_in_threads(lambda n: question_result(look, n, measured[n], settings), found)
    return Calibration(
        **sourced(dataset, *notes),
        _presenter=PRESENTER,
        _other_model=_other_model(source, dataset),
        graded_at=dataset.provenance.graded_at,
        known_bad_hash=dataset.provenance.known_bad_hash,
        seed=int(plan.seed),
        validation_share=source.options.validation_share,
        confidence=plan.confidence,
        resamples=plan.resamples,
        tuning_only=settings.tuning_only,
        looks_tracked=source.suite is not None,
        max_gate_false_fail=None if look.budget else dataset.gate_policy.max_false_fail,
        budget=budget,
        by=settings.by,
        gate=gate,
        outlook=outlook,
        questions=dict(zip(found, results, strict=True)),
    )


@describes_read_options
def calibrate(
    source: Any,
    *,
    yes_means: str | Mapping[str, str] | None = None,
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    max_escalation: float | None = None,
    max_gate_false_fail: float | None = None,
    max_error: float | None = None,
    threshold: float | None = None,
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
    **shape: Unpack[FurtherOptions],
) -> Calibration:
    """Says how good the grader is on each question, and at which lines it can be trusted.

    On a suite, the look at its evidence is recorded in the ledger.

    Parameters
    ----------
    source : path or frame
        A suite's folder, a grade table's path, or a pandas or polars frame.
    max_false_pass, max_false_fail : float
        The share of bad cases that may pass (0.05), and of good ones that may fail (0.10).
    max_escalation : float
        The share of cases that may go to a person.
    max_gate_false_fail : float
        The share of good changes that all questions together may block.
    max_error : float
        For choices and scores, the share of accepted answers that may be wrong.
    threshold : float
        For the `summary`: a grade counts as yes from this value on (0.5, or mid-scale for scores).
    by : str
        Also gives the rates within each value of this column, or within each of the `"tags"`.
    require_slices : bool
        Withholds a claim if any slice is certainly over its limit.
    changes_per_month, bad_share, review_minutes : float
        For the outlook: how many changes come, the share that is bad, and how long a review takes.
    rule : str
        How lines are chosen and proven: `anytime` (the default), `exact`, `observed` or `budget`.
    max_escapes, max_wrong_blocks : float
        Under `budget`, the shares of all changes that may be bad and approved (0.02), and good and
        blocked (0.05).
    start_pass_line, start_fail_line : float
        The lines that are kept until the labels support others.
    validation_share : float
        The share of groups that go to validation.
    tuning_only : bool
        Leaves validation unread, and so proves nothing.
    recalibrate : "isotonic" or "sigmoid"
        Also scores a map from the grades to better probabilities.
    seed : int
        Seeds the split into tuning and validation, and the resampling.
    confidence : float
        The confidence level of intervals and bounds.
    resamples : int
        How many resamples each interval is made from.
    {read_options}

    Returns
    -------
    Calibration

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"probability": [0.97, 0.03] * 70, "label": ["pass", "fail"] * 70})
    >>> result = calibrate(table.with_row_index("case_id"), yes_means="pass")
    >>> result.questions["grade"].verdict
    'proven'
    """
    given = dict(locals())
    settings = from_arguments(CalibrateOptions, given, plan=from_arguments(Resampling, given))
    traffic = from_arguments(Traffic, given)
    budgets = {name: given["shape"].pop(name, None) for name in ("max_escapes", "max_wrong_blocks")}
    options = ReadOptions.of("calibrate", shape, given)
    with recording(source, options) as opened:
        dataset = opened.only_dataset()
        policy = dataset.gate_policy.with_budgets(budgets, is_budget=dataset.is_budget)
        if dataset.is_budget:
            refuse_under_budget(given)
            dataset = replace(dataset, gate_policy=policy)
            look = take_budget_look(opened, dataset, settings, _revoked)
            return _result(look, opened, settings, traffic)
        if opened.suite:
            from jevcal.gate.checks.passed_over import record_shown_misses

            if record_shown_misses(opened.suite, dataset):
                opened = open_source(source, options)
                dataset = opened.dataset()
        if max_gate_false_fail is not None:
            dataset = replace(
                dataset, gate_policy=replace(policy, max_false_fail=max_gate_false_fail)
            )
        look = take_look(opened, dataset, settings)
    return _result(look, opened, settings, traffic)
