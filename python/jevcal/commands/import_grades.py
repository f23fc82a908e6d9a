"""Turns another tool's files into a grade table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jevcal.model.read_options import PathLike, ReadOptions
from jevcal.tables.importers.conversion import Imported, write_grade_table
from jevcal.tables.importers.rows import Given


def import_grades(
    format: str,
    path: PathLike,
    *,
    out: PathLike = "grades.csv",
    model: str | None = None,
    yes_means: str | Mapping[str, str] | None = None,
    labels: PathLike | None = None,
    dataset: PathLike | None = None,
    label_field: str | None = None,
    id_field: str | None = None,
    question: str | None = None,
    recordings: Sequence[PathLike] = (),
    label_words: Mapping[str, str] | None = None,
) -> Imported:
    """Writes another tool's files as a grade table.

    Parameters
    ----------
    format : str
        The tool: `inspect`, `mlflow`, `promptfoo`, `huncho`, `abide`, `jevals`, `jevassert`,
        `deepeval` or `label-studio`.
    path, out : path
        The tool's file or folder, and the `.csv` or `.jsonl` table to write.
    model, yes_means : str
        Who answered and what yes means, where the format doesn't say.
    labels, dataset, recordings : path
        huncho's file of labels, the dataset that jevals ran, and jevassert's recordings.
    label_field, id_field : str
        The field that holds the label, and the one that names a case.
    question : str
        The question that the labels judge, if there are several.
    label_words : mapping
        Further words for labels, such as `{"LGTM": "pass"}`.

    Returns
    -------
    Imported
    """
    given = Given(
        path=Path(path),
        model=model,
        labels=Path(labels) if labels else None,
        dataset=Path(dataset) if dataset else None,
        label_field=label_field,
        id_field=id_field,
        question=question,
        recordings=list(map(Path, recordings)),
        label_words=label_words or {},
    )
    return write_grade_table(format, given, ReadOptions(yes_means=yes_means), Path(out))
