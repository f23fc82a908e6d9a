"""Reads a folder of tables as one, with each file's stem in the column `file`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.reasons import Reason
from jevcal.tables.columns import Columns
from jevcal.tables.sources import FORMATS
from jevcal.tables.table import FROM_FILE, Table, as_text

_FILE = "file"
_ENDINGS = (*FORMATS, ".csv", ".tsv")
_NO_DATA = re.compile(r"(\.|~\$|readme|licen[cs]e|notice).*|.*\.(md|toml)", re.IGNORECASE)
_KEY = ("case_id", "question", "model", "run", "reviewer")


def table_files(folder: Path) -> list[Path]:
    """Leaves out hidden files, and the locks of open workbooks."""
    found = (path for path in folder.iterdir() if path.suffix.lower() in _ENDINGS)
    visible = (path for path in found if not path.name.startswith((".", "~$")))
    return sorted(filter(Path.is_file, visible))


def _with_stem(path: Path, columns: Columns, open_one: Callable[[Path, Columns], Table]) -> Table:
    parts = {ours: theirs.split("+") for ours, theirs in columns.renamed.items()}
    stemmed = {ours: own for ours, own in parts.items() if _FILE in own and ours in columns.names}
    alone = {ours for ours, own in stemmed.items() if own == [_FILE]}
    others = {ours: "+".join(p for p in own if p != _FILE) for ours, own in parts.items()}
    inside = replace(
        columns,
        required=[names for names in columns.required if not alone.intersection(names)],
        renamed={ours: theirs for ours, theirs in others.items() if ours not in alone},
    )
    table = open_one(path, inside)
    frame = pl.DataFrame({name: as_text(table.frame[name]) for name in table.frame.columns})
    stem = pl.lit(normalize("NFC", path.stem))
    for ours, own in stemmed.items():
        pieces = [stem] if ours in alone else [stem, pl.col(ours)][:: 1 if own[0] == _FILE else -1]
        frame = frame.with_columns(pl.concat_str(pieces, separator="/").alias(ours))
    return replace(table, frame=frame.with_columns(pl.lit(table.name).alias(FROM_FILE)))


def _require_apart(table: Table) -> None:
    """Two files' rows on one case may be two graders', two runs' or two cases'."""
    key = [name for name in _KEY if name in table]
    shared = table.frame.filter(pl.col(FROM_FILE).n_unique().over(key) > 1).sort(key)
    if len(shared):
        raise InputError(
            f"{listed(shared[FROM_FILE].unique(maintain_order=True), 2)}: each has the case "
            f"{quoted(shared['case_id'][0])}. Say what a file stands for, with --column "
            "model=file, question=file, run=file or case_id=file+NAME."
        )


def folder_notes(folder: Path, table: Table, labels: object) -> Iterator[Reason]:
    """Names what was not read, and the files that lack the labels which others have."""
    read = {*table_files(folder), *([Path(labels)] if isinstance(labels, str | Path) else ())}
    known = {path.resolve() for path in read}
    others = sorted(path.name for path in folder.iterdir() if path.resolve() not in known)
    if skipped := [name for name in others if not _NO_DATA.fullmatch(name)]:
        yield Reason(
            "paths_left_out",
            f"{folder}: left out {listed(skipped)}. Only the files that lie directly in it, and "
            f"that end in {listed(_ENDINGS, 12)}, are read.",
        )
    if "label" in table and labels is None:
        files = table.frame.group_by(FROM_FILE).agg(pl.col("label").is_null().all())
        if bare := sorted(files.filter("label")[FROM_FILE]):
            yield Reason.note(f"These files have no label: {listed(bare)}.")


def read_folder(
    folder: Path, columns: Columns, open_one: Callable[[Path, Columns], Table], *, without: object
) -> Table:
    """`without` is the table of labels, which may lie in the same folder."""
    other = Path(without).resolve() if isinstance(without, str | Path) else None
    if not (paths := [path for path in table_files(folder) if path.resolve() != other]):
        raise InputError(f"{folder}: holds no table of grades.")
    tables = [_with_stem(path, columns, open_one) for path in paths]
    columns.met[_FILE] = None
    units = {table.unit for table in tables}
    whole = Table(
        name=str(folder),
        frame=pl.concat([table.frame for table in tables], how="diagonal"),
        lines=np.concatenate([table.lines for table in tables]),
        unit=units.pop() if len(units) == 1 else "row",
    )
    _require_apart(whole)
    return whole
