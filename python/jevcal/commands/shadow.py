"""Jev beside the old grader, from the journal."""

from pathlib import Path

from jevcal.gate.shadow import (
    ShadowReport,
    shadow_report,
)
from jevcal.model.read_options import PathLike
from jevcal.suite.journal import Journal
from jevcal.suite.suite import Suite


def shadow(
    suite: PathLike, *, journal: PathLike | None = None, model: str | None = None
) -> ShadowReport:
    """Sets the journal's verdicts beside the old grader's, and beside the labels.

    Parameters
    ----------
    suite : path
        The suite's folder.
    journal : path
        A journal, or a folder of journals, if it is not the suite's own.
    model : str
        Whose verdicts to read. The default is the model that answered last.

    Returns
    -------
    ShadowReport

    Examples
    --------
    >>> shadow("grader").agreement.value  # doctest: +SKIP
    """
    return shadow_report(Suite(Path(suite)), Journal(Path(suite), journal), model)
