"""`review` without a person at the keyboard: what is waiting, and sheets."""

from pathlib import Path

from jevcal.base.errors import InputError
from jevcal.data.read_options import PathLike
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session
from jevcal.labelling.sheet import read_sheet, write_sheet
from jevcal.results.labelling import Reviewed


def review(
    suite: PathLike,
    *,
    export: PathLike | None = None,
    import_sheet: PathLike | None = None,
    reviewer: str = "",
    unlabelled: bool = False,
    overlap: float | None = None,
    hints: bool = True,
    sample_rate: float = 0.1,
    journal: PathLike | None = None,
    encoding: str | None = None,
) -> Reviewed:
    """Says what waits for a reviewer, or writes that as a sheet, or reads a filled-in one.

    The options are those of `jevcal review`.
    """
    if export and import_sheet:
        raise InputError("give only one of --export, --import, --web and --second-look.")
    options = QueueOptions(
        reviewer=reviewer,
        unlabelled=unlabelled,
        overlap=overlap,
        hints=hints,
        sample_rate=sample_rate,
        journal=None if journal is None else Path(journal),
    )
    session = Session(Path(suite), options)
    if export:
        write_sheet(session, Path(export))
        return session.result(Path(export))
    if import_sheet:
        read_sheet(session, Path(import_sheet), encoding)
    return session.result()
