"""Opens a source: a suite's folder, a grade table or a data frame."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jevcal.base.errors import InputError, ShapeError
from jevcal.model.dataset import Dataset
from jevcal.model.read_options import ReadOptions
from jevcal.tables.folder import table_files
from jevcal.tables.grade_table import GradeTable

if TYPE_CHECKING:
    from jevcal.suite.suite import Suite


_MARKS_OF_A_SUITE = ("jevcal.toml", "ledger.jsonl", "known-bad.jsonl")


def suite_folder(source: Any) -> Path | None:
    """Any folder is taken for a suite, unless it holds tables and none of a suite's files."""
    # Unlike `Path.is_dir`, this never raises, and leaves a bad path for the reader to explain.
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(source)):  # noqa: PTH112
        return None
    folder = Path(source)
    with suppress(OSError):
        if not any((folder / name).exists() for name in _MARKS_OF_A_SUITE) and table_files(folder):
            return None
    return folder


@contextmanager
def with_suggestions(source: Any, reading: ReadOptions) -> Iterator[None]:
    """Adds what would probably work to the error of a table that doesn't load."""
    try:
        yield
    except InputError as error:
        from jevcal.tables.importers.formats import import_advice
        from jevcal.tables.suggesting import with_suggestion

        if isinstance(source, str | os.PathLike) and (advice := import_advice(Path(source))):
            raise InputError(advice) from None
        if isinstance(error, ShapeError):
            raise with_suggestion(error, source, reading) from None
        raise


@dataclass(frozen=True)
class Source:
    """A table or a suite that has been read once, and gives datasets. Reading changes nothing."""

    given: Any
    options: ReadOptions
    content: "GradeTable | Suite"
    # The graders of all the tables that were opened together, which options may name.
    graders: Sequence[str] = ()

    @property
    def suite(self) -> "Suite | None":
        return None if isinstance(self.content, GradeTable) else self.content

    def picking(self, **model_and_run: Any) -> Self:
        return replace(self, options=replace(self.options, **model_and_run))

    def dataset(
        self,
        *,
        with_labels: bool = True,
        needs_yes_means: bool = True,
        any_wording: bool = False,
        even_incomplete: bool = False,
    ) -> Dataset:
        """Gives the grades of the model and the run that the options pick.

        With `any_wording`, a suite's grades for an older wording are used too. With
        `even_incomplete`, its latest run is read even where an older one is complete.
        """
        if isinstance(self.content, GradeTable):
            with with_suggestions(self.given, self.options):
                return self.content.dataset(
                    self.options.model,
                    self.graders,
                    with_labels=with_labels,
                    needs_yes_means=needs_yes_means,
                )
        from jevcal.suite.grades import read_suite_grades

        dataset = read_suite_grades(
            self.content, self.options, any_wording=any_wording, even_incomplete=even_incomplete
        )
        if with_labels:
            return replace(dataset, notes=(*dataset.notes, *self.content.history_notes))
        return replace(dataset, labels=replace(dataset.labels, rows=dataset.labels.rows.clear()))

    def only_dataset(self) -> Dataset:
        """Gives the dataset to a caller that will read no other from a table."""
        dataset = self.dataset()
        if isinstance(self.content, GradeTable):
            self.content.close()
        return dataset

    def each_model(self) -> list[Dataset]:
        """Gives a dataset for every model, unless the options pick one. A table gives no more."""
        is_picked = self.options.model or self.options.run
        models = [] if is_picked else self.content.models
        found = [self.picking(model=model).dataset() for model in models] or [self.dataset()]
        if isinstance(self.content, GradeTable):
            self.content.close()
        return found


def open_source(given: Any, options: ReadOptions, unnamed: str | None = None) -> Source:
    """`unnamed` is what to call the model of a table that names none."""
    with with_suggestions(given, options):
        if (folder := suite_folder(given)) is None:
            return Source(given, options, GradeTable(given, options, unnamed))
        # Tables need none of the suites' models, which are slow to build.
        from jevcal.suite.suite import Suite

        return Source(given, options, Suite(folder, options.seed, options.validation_share))


def together(sources: Sequence[Source]) -> list[Source]:
    """Lets the options of each source name a grader of any of the tables."""
    graders = [model for source in sources if not source.suite for model in source.content.models]
    return [replace(source, graders=graders) for source in sources]


@contextmanager
def recording(given: Any, options: ReadOptions) -> Iterator[Source]:
    """Opens a source for a look. A suite stays locked meanwhile, so that it can record it."""
    with ExitStack() as stack:
        if folder := suite_folder(given):
            from jevcal.suite.suite import editing

            with with_suggestions(given, options):
                stack.enter_context(editing(folder))
        yield open_source(given, options)
