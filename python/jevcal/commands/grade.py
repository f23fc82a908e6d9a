"""Grades one change at the saved lines, and records it in the journal."""

from typing import Any

from jevcal.base.arguments import from_arguments
from jevcal.base.files.models import checked
from jevcal.gate.grading import GradeOptions, GradeResult, grade_change
from jevcal.model.read_options import PathLike
from jevcal.model.status import DEFAULT_MAX_AGE_DAYS
from jevcal.suite.journal import OldGrade


def grade(
    suite: PathLike,
    state: Any = None,
    *,
    from_git: str | None = None,
    repo: PathLike = ".",
    title: str | None = None,
    id: str | None = None,
    shadow: bool = False,
    old_verdict: str | None = None,
    old_seconds: float | str | None = None,
    old_cost: float | str | None = None,
    thresholds: PathLike | None = None,
    journal: PathLike | None = None,
    model: str | None = None,
    base_url: str | None = None,
    simulate: bool = False,
    timeout: float | None = None,
    retries: int | None = None,
    uncommitted: bool = False,
    locate: bool = True,
    max_age_days: float = DEFAULT_MAX_AGE_DAYS,
) -> GradeResult:
    """Grades one change at the saved lines, and records the decision in the journal.

    It approves only while `check` passes on the suite.

    Parameters
    ----------
    suite : path
        The suite's folder.
    state : str, dict or list
        The change. Give this or `from_git`.
    from_git, repo, title : str
        A range such as `main..HEAD`, its repository, and the pull request's title.
    uncommitted : bool
        Grades the tracked and staged files as they are, against the base of `from_git` or else
        HEAD. It approves nothing, and is recorded only in a `journal` that you name.
    locate : bool
        After a fail, looks for its place with at most 20 further requests.
    max_age_days : float
        How old the suite's grades may be, as for `check`.
    id : str
        The change's name in the journal.
    shadow : bool
        Only records the verdict, and approves nothing.
    old_verdict, old_seconds, old_cost
        What your earlier grader said, how long it took, and what it cost in dollars.
    thresholds, journal : path
        The saved lines and the journal, if they are not the suite's own.
    model, base_url : str
        The model to ask, and its server.
    simulate : bool
        Asks a simulated grader instead, which needs no key. In the place of a real model, it
        approves nothing, and is recorded only in a `journal` that you name.
    timeout, retries : float, int
        How many seconds to wait for the reply, and how often to ask again.

    Returns
    -------
    GradeResult

    Examples
    --------
    >>> grade("grader", from_git="main..HEAD").approved  # doctest: +SKIP
    True
    """
    given = dict(locals())
    earlier = {"verdict": old_verdict, "seconds": old_seconds, "cost": old_cost}
    old = checked(OldGrade, earlier, "the old grader's options")
    return grade_change(from_arguments(GradeOptions, given, old=old))
