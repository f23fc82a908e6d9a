"""Builds the table per cutoff for each of a source's questions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from jevcal.analysis.results.exploring import SweepTables
from jevcal.analysis.results.origin import sourced
from jevcal.analysis.results.presented import Presenter
from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.calibration.evidence import why_no_lines
from jevcal.model.budget_options import refuse_under_budget, refuse_without_tuning
from jevcal.model.labels import sides_read
from jevcal.model.read_options import ReadOptions, TableOptions
from jevcal.model.scales import as_grade
from jevcal.source import open_source
from jevcal.stats.arrays import Resampling, ascending_cutoffs
from jevcal.stats.curve import curve_of
from jevcal.stats.sample import Sample

_MOST_CUTOFFS = 512


def _stacked(samples: Sequence[Sample]) -> Sample:
    width = max(sample.grades.shape[1] for sample in samples)
    grades = [
        np.pad(s.grades, [(0, 0), (0, width - s.grades.shape[1])], constant_values=np.nan)
        for s in samples
    ]
    labels, groups, refused, incomplete = (
        np.concatenate([getattr(sample, name) for sample in samples])
        for name in ("labels", "groups", "refused", "incomplete")
    )
    return replace(
        Sample.of_grades(np.concatenate(grades), labels, groups),
        refused=refused,
        incomplete=incomplete,
    )


def sweep_source(
    source: Any,
    presenter: Presenter,
    *,
    cutoffs: Sequence[float] | None = None,
    tuning_only: bool = False,
    seed: int = 0,
    validation_share: float = 0.5,
    confidence: float = 0.95,
    resamples: int = 2000,
    **options: Unpack[TableOptions],
) -> SweepTables:
    """Measures each of a source's questions at each cutoff.

    A suite is always swept on its tuning cases alone, so a sweep is never a look at validation.
    """
    if cutoffs is not None and len(cutoffs) > _MOST_CUTOFFS:
        raise InputError(
            f"{len(cutoffs):,} cutoffs is over the limit of {_MOST_CUTOFFS}. Give fewer."
        )
    opened = open_source(
        source, replace(ReadOptions.of("sweep", options, locals()), needs_split=tuning_only)
    )
    plan = Resampling(resamples, confidence, seed)
    sides = sides_read(tuning_only or opened.suite is not None)
    dataset = opened.only_dataset().counting("today")
    if dataset.is_budget:
        refuse_under_budget({"validation_share": validation_share})
    if tuning_only:
        refuse_without_tuning(dataset, "tuning_only")
    chosen = None
    samples = []
    curves = {}
    notes = []
    for name, data in dataset.by_question.items():
        if obstacle := why_no_lines(data):
            notes.append(Reason(obstacle.code, f"{name}: {obstacle.message}"))
            continue
        if cutoffs:
            scale = data.question.scale
            chosen = ascending_cutoffs([as_grade(c, scale, "a cutoff") for c in cutoffs])[0]
        samples.append(sample := data.part(*sides))
        curves[name] = curve_of(sample, data.question.polarity, plan, chosen)
        if missing := sample.names(sample.incomplete):
            message = f"{name}: grades are missing for {listed(missing)}."
            notes.append(Reason("missing_grades", message))
    if not curves:
        raise InputError(
            f"{dataset.provenance.source}: nothing to sweep. "
            f"{notes[0].message} Try `jevcal diagnose` or `jevcal calibrate`."
        )
    meanings = {curve.yes_means for curve in curves.values()}
    scales = {dataset.questions[name].scale for name in curves}
    together = len(curves) > 1 and len(meanings) == len(scales) == 1
    pooled = None
    if together:
        # A pooled row is one question's label on a case, so it has no id to name.
        pooled = replace(
            curve_of(_stacked(samples), meanings.pop(), plan, chosen),
            unsteady_cases=(),
            mean_variance=None,
        )
    return SweepTables(
        **sourced(dataset, *notes),
        tuning_only=len(sides) == 1,
        confidence=plan.confidence,
        resamples=plan.resamples,
        questions=curves,
        pooled=pooled,
        _presenter=presenter,
    )
