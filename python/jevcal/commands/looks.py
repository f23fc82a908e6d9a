"""One look at a source's evidence: its certificates, and what a suite records of it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from jevcal.base.reasons import Reason
from jevcal.calibration.budget import as_certified, table_verdict
from jevcal.calibration.budget_list import table_notes
from jevcal.calibration.cautions import history_warnings
from jevcal.calibration.certification import (
    CalibrateOptions,
    certify_all,
    with_slices,
)
from jevcal.calibration.findings import Look
from jevcal.model.dataset import Dataset
from jevcal.source import Source

if TYPE_CHECKING:
    from jevcal.suite.sealing import SealedList


_PICKED_BY_SCORE = Reason(
    "biased_labels",
    "Rounds of the rule budget picked some of these labels for their low scores, which flatters "
    "the grader. Another rule needs every case labelled.",
)


def _assumptions(source: Source, models: Collection[str | None]) -> Iterator[Reason]:
    merged = (
        " These changes were already reviewed and merged, so new ones may be bad more often."
        if source.suite and source.suite.is_merged_history
        else ""
    )
    message = f"This assumes that the list is a fair sample of what the gate will meet.{merged}"
    yield Reason.note(message)
    if (count := len(models)) > 1:
        yield Reason.note(
            f"{count} models were tried on these labels. To keep the best of them, the risk must "
            f"be divided by {count}: as it stands, each claim has up to {count} times its risk.",
        )


def take_budget_look(
    source: Source,
    dataset: Dataset,
    settings: CalibrateOptions,
    revoked: "Callable[[SealedList], Sequence[Reason]]",
) -> Look:
    """Certifies the whole gate. `revoked` says whether audits have ended a list's approvals."""
    notes: list[Reason] = []
    models = {dataset.model}
    if suite := source.suite:
        from jevcal.gate.checks.passed_over import runs_passed_over
        from jevcal.gate.sealed_look import take_sealed_look

        budget, sealed = take_sealed_look(suite, dataset, settings.plan, revoked, notes)
        models |= {each.model for each in sealed.certificates if each.labels}
        notes += (warning for _, warning in runs_passed_over(suite, dataset))
    else:
        notes += table_notes(dataset)
        budget = table_verdict(dataset, settings.plan)
    found = {
        name: with_slices(as_certified(data, budget, settings.plan.confidence), dataset, settings)
        for name, data in dataset.by_question.items()
    }
    notes += _assumptions(source, models)
    return Look(dataset=dataset, questions=found, budget=budget, notes=notes)


def take_look(source: Source, dataset: Dataset, settings: CalibrateOptions) -> Look:
    """Certifies every question. A suite must have been opened for `recording`."""
    suite = source.suite
    recorders = {}
    if suite is not None:
        from jevcal.gate.checks.passed_over import runs_passed_over
        from jevcal.suite.look_recorder import LookRecorder, save_looks

        suite.save()
        if not settings.tuning_only:
            recorders = {n: LookRecorder(suite, dataset, d) for n, d in dataset.by_question.items()}

    found, cap = certify_all(dataset, settings)
    if suite and (gap := suite.gap or suite.gap_in_runs([dataset.run or ""])):
        found = {name: each.withheld(gap.reason) for name, each in found.items()}
    if suite and suite.has_rounds and any(dataset.labels.unlabelled(n).any() for n in found):
        found = {name: each.withheld(_PICKED_BY_SCORE) for name, each in found.items()}
    unamended = found
    if dataset.labels.has_amendments:
        unamended, _ = certify_all(dataset.counting("unamended"), settings)
    warnings: dict[str, list[Reason]] = {name: [] for name in found}
    for about, warning in runs_passed_over(suite, dataset) if suite and recorders else ():
        for name in (each for each in found if about in (None, each)):
            warnings[name].append(warning)
    for name, each in found.items():
        sizes = recorders[name].sizes if recorders else None
        warnings[name] += history_warnings(each, dataset.labels, sizes)
    snapshots: dict[str, str | None] = {}
    if suite and recorders:
        events = {n: each.draft(found[n].certificate.lines) for n, each in recorders.items()}
        save_looks(suite, events.values())
        snapshots = {name: event.saw for name, event in events.items() if event}
    return Look(
        dataset=dataset,
        questions=found,
        cap=cap,
        warnings=warnings,
        snapshots=snapshots,
        unamended={name: each.certificate.mode for name, each in unamended.items()},
    )
