"""`review` without a person at the keyboard: what is waiting, and sheets."""

from pathlib import Path

from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Reviewed, Session
from jevcal.labelling.sheet import read_sheet, write_sheet
from jevcal.model.read_options import PathLike


def review(
    suite: PathLike,
    *,
    export: PathLike | None = None,
    import_sheet: PathLike | None = None,
    reviewer: str = "",
    unlabelled: bool = False,
    overlap: float | None = None,
    sample_rate: float | None = None,
    journal: PathLike | None = None,
    encoding: str | None = None,
) -> Reviewed:
    """Says what waits for a reviewer, or writes that as a sheet, or reads a filled-in sheet.

    Parameters
    ----------
    suite : path
        The suite's folder.
    export, import_sheet : path
        The CSV sheet to write, or to read.
    encoding : str
        The text encoding of the sheet that is read.
    unlabelled : bool
        Also queues the suite's unlabelled cases. Under `budget`, it opens the next round.
    reviewer : str
        Your name, which is kept with each label. The default is git's `user.name`.
    overlap : float
        The share of changes that a second reviewer gets too.
    sample_rate : float
        The share of the journal's changes to review, beside those in the band. The default, and
        the most, is `audit_rate` in jevcal.toml.
    journal : path
        A journal, or a folder of journals, if it is not the suite's own.

    Returns
    -------
    Reviewed

    Examples
    --------
    >>> review("grader", export="sheet.csv", unlabelled=True).waiting  # doctest: +SKIP
    """
    if export and import_sheet:
        raise InputError("give only one of --export, --import, --web and --second-look.")
    session = Session(Path(suite), from_arguments(QueueOptions, locals()))
    if export:
        write_sheet(session, Path(export))
    if import_sheet:
        read_sheet(session, Path(import_sheet), encoding)
    return session.result(Path(export) if export else None)
