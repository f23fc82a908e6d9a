"""Opens a source: a suite's folder, a grade table or a data frame."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from jevcal.base.errors import InputError, ShapeError
from jevcal.data.dataset import Dataset
from jevcal.data.read_options import ReadOptions
from jevcal.readers.tables.grade_table import GradeTable

if TYPE_CHECKING:
    from jevcal.suites.suite import Suite


def suite_folder(source: Any) -> Path | None:
    # Unlike `Path.is_dir`, this never raises, and leaves a bad path for the reader to explain.
    is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)  # noqa: PTH112
    return Path(source) if is_folder else None


@contextmanager
def with_suggestions(source: Any, reading: ReadOptions) -> Iterator[None]:
    """Adds what would probably work to the error of a table that doesn't load."""
    try:
        yield
    except InputError as error:
        from jevcal.readers.importers.formats import import_advice
        from jevcal.readers.tables.suggesting import suggested_options

        if isinstance(source, str | os.PathLike) and (advice := import_advice(Path(source))):
            raise InputError(advice) from None
        if isinstance(error, ShapeError):
            options = None
            with suppress(InputError, pl.exceptions.PolarsError):
                options = suggested_options(source, reading)
            raise ShapeError(error.problem, options) from None
        raise


def open_suite(folder: Path, reading: ReadOptions) -> "Suite":
    # Tables need none of the suites' models, which are slow to build.
    from jevcal.suites.suite import Suite

    with with_suggestions(folder, reading):
        return Suite(folder, reading.seed, reading.validation_share)


def load_tables(sources: Sequence[Any], readings: Sequence[ReadOptions]) -> list[Dataset]:
    """An option may name a grader of any of them."""
    tables = []
    for source, reading in zip(sources, readings, strict=True):
        with with_suggestions(source, reading):
            tables.append(GradeTable(source, reading))
    graders = [model for table in tables for model in table.models]
    datasets = []
    for source, reading in zip(sources, readings, strict=True):
        with with_suggestions(source, reading):
            datasets.append(tables.pop(0).dataset(reading.model, graders))
    return datasets


def load(source: Any, reading: ReadOptions) -> tuple[Dataset, "Suite | None"]:
    if (folder := suite_folder(source)) is None:
        with with_suggestions(source, reading):
            return GradeTable(source, reading).dataset(reading.model), None
    from jevcal.suites.grades import read_suite_grades

    suite = open_suite(folder, reading)
    return read_suite_grades(suite, reading), suite
