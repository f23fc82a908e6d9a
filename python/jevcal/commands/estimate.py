"""The true share of bad cases, from all the grades and the labels that exist."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike as OsPath
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from jevcal.analysis.estimation import (
    PICKED,
    QuestionEstimate,
    RateEstimator,
    slices_of,
    with_random_labels,
)
from jevcal.analysis.populations import (
    Population,
    sealed_population,
    suite_population,
    table_population,
)
from jevcal.analysis.results.estimation import Estimation, ExportedSheet
from jevcal.analysis.results.origin import sourced
from jevcal.analysis.sample_sheet import sample_sheet
from jevcal.base import limits
from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.outputs import require_free, write_output
from jevcal.base.reasons import Reason
from jevcal.base.validation import share, whole_number
from jevcal.model.dataset import Dataset
from jevcal.model.read_options import PathLike, ReadOptions, TableOptions, describes_read_options
from jevcal.report.presenter import PRESENTER
from jevcal.source import Source, open_source, suite_folder
from jevcal.stats.arrays import Resampling
from jevcal.tables.grade_table import RESCALED, GradeTable

_USUAL_SHEET = 100


def _sheet_path(source: Any, reading: ReadOptions, export: PathLike) -> Path:
    """Refuse an export that can't be made, before anything is read."""
    if folder := suite_folder(source):
        raise InputError(
            f"{folder}: a suite keeps its own labels. For a sheet in random order, run "
            f"`jevcal review {folder} --unlabelled --export {export}`."
        )
    if (path := Path(export)).suffix.lower() != ".csv":
        raise InputError(f"{path}: the sheet is written as CSV. Give a name that ends in .csv.")
    inputs = (Path(each) for each in (source, reading.labels) if isinstance(each, str | OsPath))
    require_free(path, "sample.csv", inputs)
    return path


def _populations(opened: Source, dataset: Dataset) -> Iterator[tuple[str, Population]]:
    """Give the cases of each question that has a meaning of pass and fail."""
    listing = None
    if opened.suite:
        from jevcal.suite.sealing import sealed_list

        listing = sealed.rows() if (sealed := sealed_list(opened.suite)) else None
    for name, data in dataset.by_question.items():
        if data.question.options and not data.question.passing:
            continue
        if listing:
            yield name, sealed_population(data, listing)
        else:
            yield name, suite_population(data) if opened.suite else table_population(dataset, data)


def _refusal(opened: Source, dataset: Dataset, question: str, cause: str) -> InputError:
    cure = (
        f"Label more cases in random order, with `jevcal review {opened.given} --unlabelled`."
        if opened.suite
        else "Draw one with --export sheet.csv --limit 200, label it, and give it as --labels."
    )
    return InputError(
        f"{dataset.provenance.source}: for question {quoted(question)}, the labelled cases differ "
        f"from the rest in {cause}, beyond chance. They seem to have been picked, and a true "
        f"rate needs a random sample. {cure}"
    )


@describes_read_options
def estimate(
    source: Any,
    *,
    by: str | None = None,
    width: float | None = None,
    export: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    confidence: float = 0.95,
    **options: Unpack[TableOptions],
) -> Estimation:
    """Estimates the true share of bad cases, from all the grades and a random sample of labels.

    The labels correct the grader's errors, and the grades narrow the labels' interval. Labels that
    were plainly picked, by their grades or by another column of the table, are refused.

    Parameters
    ----------
    source : path or frame
        A suite's folder, a grade table's path, or a pandas or polars frame.
    by : str
        Also gives the rate for each value of this column, or each of the `"tags"`, from its own
        labels, and the differences between them.
    width : float
        Counts the labels that would make each interval this narrow, from its low to its high end.
    export : path
        Writes a random sheet of a table's cases to label, which `labels` reads back.
    limit : int
        How many cases the sheet asks labels for (100).
    seed : int
        Seeds the draw of the sheet.
    confidence : float
        The confidence level of the intervals.
    {read_options}

    Returns
    -------
    Estimation

    Examples
    --------
    The grader fails half of these cases, but the labels show that half of those are good:

    >>> import polars as pl
    >>> labels = ["pass", "fail", "pass", "pass"] * 25 + [None] * 900
    >>> table = pl.DataFrame({"probability": [0.9, 0.1] * 500, "label": labels})
    >>> found = estimate(table.with_row_index("case_id"), yes_means="pass").questions["grade"]
    >>> found.grader_alone, found.fail_rate.value
    (0.5, 0.25)
    """
    plan = Resampling(confidence=confidence, seed=seed)
    width = None if width is None else share(width, "width", ends=False)
    if limit is not None and export is None:
        raise InputError("--limit is the size of a sheet. Say where to write it, with --export.")
    limit = whole_number(_USUAL_SHEET if limit is None else limit, "limit", 1, limits.SHEET_CASES)
    reading = replace(ReadOptions.of("estimate", options, {"by": by}), needs_split=False)
    path = None if export is None else _sheet_path(source, reading, export)
    opened = open_source(source, reading)
    dataset = opened.dataset().counting("today")
    filed, others = {}, {}
    if isinstance(table := opened.content, GradeTable):
        filed, others = table.ids_in_label_file(), table.other_numbers(dataset.cases["id"])
        table.close()
    if not (populations := dict(_populations(opened, dataset))):
        raise InputError(
            f"{dataset.provenance.source}: nothing says which answers are bad. Name the options "
            "that pass, with --passing."
        )
    questions, in_label_file = {}, {}
    for name, cases in populations.items():
        data = dataset.by_question[name]
        own = {title: numbers[data.rows] for title, numbers in others.items()}
        cases = replace(cases, other_numbers=own)
        slices = slices_of(dataset, data, cases, by)
        in_label_file[name] = np.zeros(len(cases), np.bool_)
        if (ids := filed.get(name, filed.get(""))) is not None:
            is_filed = dataset.cases["id"].is_in(ids.implode()).to_numpy()
            in_label_file[name] = is_filed[data.rows[cases.rows]]
        rates = RateEstimator(
            yes_means=data.question.polarity, confidence=plan.confidence, width=width
        )
        usable = with_random_labels(cases, slices, in_label_file[name], len(populations))
        if isinstance(usable, Population):
            populations[name], questions[name] = usable, rates.question(usable, slices)
        elif path:
            populations[name] = cases.with_labels_of(np.zeros(len(cases), np.bool_))
            questions[name] = QuestionEstimate(**vars(rates.unknown(cases, PICKED)))
        else:
            raise _refusal(opened, dataset, name, usable)
    notes = list(dict.fromkeys(note for cases in populations.values() for note in cases.notes))
    if skipped := [name for name in dataset.questions if name not in questions]:
        notes.append(Reason.note(f"{listed(skipped)}: left out, since --passing names no option."))
    exported = None
    if path:
        sheet = sample_sheet(dataset, populations, in_label_file, limit, int(plan.seed))
        if not sheet.drawn:
            raise InputError(f"{dataset.provenance.source}: every case has a label already.")
        write_output(path, "sample.csv", sheet.csv)
        exported = ExportedSheet(path=str(path), cases=sheet.drawn)
    # That note is about Brier scores and lines, and an estimate has neither.
    dataset = replace(dataset, notes=tuple(note for note in dataset.notes if note != RESCALED))
    return Estimation(
        **sourced(dataset, *notes),
        confidence=plan.confidence,
        by=by,
        width=width,
        exported=exported,
        questions=questions,
        _is_suite=opened.suite is not None,
        _presenter=PRESENTER,
    )
