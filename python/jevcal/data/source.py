"""Opens a source: a suite's folder, a grade table or a data frame."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jevcal.data.dataset import Dataset
from jevcal.data.grade_table import read_grade_table
from jevcal.data.reading import Reading

if TYPE_CHECKING:
    from jevcal.data.suite import Suite


def suite_folder(source: Any) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) and os.path.isdir(source) else None  # noqa: PTH112


def load(source: Any, reading: Reading) -> tuple[Dataset, "Suite | None"]:
    if (folder := suite_folder(source)) is None:
        return read_grade_table(source, reading), None
    # Tables need none of the suites' models, which are slow to build.
    from jevcal.data.suite import Suite
    from jevcal.data.suite_grades import read_suite_grades

    suite = Suite(folder, reading.seed, reading.validation_share)
    return read_suite_grades(suite, reading), suite
