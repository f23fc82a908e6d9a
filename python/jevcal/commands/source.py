"""Opens a source: a suite's folder, a grade table or a data frame."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jevcal.data.dataset import Dataset
from jevcal.data.reading import Reading
from jevcal.readers.tables.grade_table import read_grade_table

if TYPE_CHECKING:
    from jevcal.suites.suite import Suite


def suite_folder(source: Any) -> Path | None:
    # Unlike `Path.is_dir`, this never raises, and leaves a bad path for the reader to explain.
    is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)  # noqa: PTH112
    return Path(source) if is_folder else None


def load(source: Any, reading: Reading) -> tuple[Dataset, "Suite | None"]:
    if (folder := suite_folder(source)) is None:
        return read_grade_table(source, reading), None
    # Tables need none of the suites' models, which are slow to build.
    from jevcal.suites.grades import read_suite_grades
    from jevcal.suites.suite import Suite

    suite = Suite(folder, reading.seed, reading.validation_share)
    return read_suite_grades(suite, reading), suite
