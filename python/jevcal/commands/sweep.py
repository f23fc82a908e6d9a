"""The table per cutoff for a source's questions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jevcal.commands.calibrate.steps import why_no_lines
from jevcal.commands.source import load
from jevcal.data.reading import Reading
from jevcal.errors import InputError, listed
from jevcal.reasons import Reason
from jevcal.results.exploring import SweepTables
from jevcal.results.origin import sourced
from jevcal.stats.arrays import Resampling, ascending_cutoffs
from jevcal.stats.curve import curve_of
from jevcal.stats.sample import Sample
from jevcal.stats.split import TUNING, VALIDATION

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
    reading: Reading,
    plan: Resampling,
    cutoffs: Sequence[float] | None,
    *,
    tuning_only: bool,
) -> SweepTables:
    """A suite is always swept on tuning alone, so that this is never a look at validation."""
    chosen = ascending_cutoffs(cutoffs)[0] if cutoffs else None
    if chosen is not None and len(chosen) > _MOST_CUTOFFS:
        raise InputError(
            f"{len(chosen):,} cutoffs is over the limit of {_MOST_CUTOFFS}. Give fewer."
        )
    dataset, suite = load(source, reading)
    sides = (TUNING,) if tuning_only or suite else (TUNING, VALIDATION)
    samples = []
    curves = {}
    notes = []
    for name, asked in dataset.asked.items():
        if obstacle := why_no_lines(asked):
            notes.append(Reason(obstacle.code, f"{name}: {obstacle.message}"))
            continue
        samples.append(sample := asked.part(*sides))
        curves[name] = curve_of(sample, asked.question.polarity, plan, chosen)
        if missing := sample.names(sample.incomplete):
            notes.append(
                Reason("missing_grades", f"{name}: grades are missing for {listed(missing)}.")
            )
    if not curves:
        raise InputError(
            f"{dataset.source}: nothing to sweep. {notes[0].message} Try `jevcal diagnose` or "
            "`jevcal calibrate`."
        )
    meanings = {curve.yes_means for curve in curves.values()}
    together = len(curves) > 1 and len(meanings) == 1
    return SweepTables(
        **sourced(dataset, *notes),
        tuning_only=len(sides) == 1,
        confidence=plan.confidence,
        resamples=plan.resamples,
        questions=curves,
        pooled=curve_of(_stacked(samples), meanings.pop(), plan, chosen) if together else None,
    )
