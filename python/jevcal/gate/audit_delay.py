"""How long audits would take to notice that a gate approves too many bad changes."""

import re
from contextlib import suppress
from datetime import timedelta

import numpy as np

from jevcal.base.errors import InputError
from jevcal.calibration.budget import AuditDelay
from jevcal.gate.audits import STEPS_TO_REVOKE, escape_step
from jevcal.git.repository import Repository
from jevcal.suite.journal import Journal
from jevcal.suite.sealing import SealedList
from jevcal.suite.suite import Suite

# The trouble that the forecast is about: escapes at this many times their budget.
_TIMES_THE_BUDGET = 3
_MOST_LEVELS_IN_A_STEP = 100
_MONTH = timedelta(days=365.25 / 12)
# A pace is read from this many changes, which must span this long.
_FEWEST_CHANGES, _MOST_CHANGES = 20, 500
_SHORTEST_SPAN = timedelta(weeks=1)
_COMMIT = re.compile(r"[0-9a-f]{12,64}")


def mean_audits_to_revoke(escape_share: float, budget: float) -> float:
    """Gives the mean number of audits until the level revokes approval, if it starts at 0.

    The level is a Markov chain, so the means from all levels solve one system of equations.
    """
    # A very small budget has many levels, and behaves as a larger one does over more audits.
    scale = max(escape_step(budget) / _MOST_LEVELS_IN_A_STEP, 1)
    step, chance = max(round(escape_step(budget) / scale), 1), min(escape_share * scale, 1)
    levels = STEPS_TO_REVOKE * step
    moves = chance * np.eye(levels, k=step) + (1 - chance) * np.eye(levels, k=-1)
    moves[0, 0] += 1 - chance
    return scale * float(np.linalg.solve(np.eye(levels) - moves, np.ones(levels))[0])


def _per_month(seconds: list[float]) -> float | None:
    """Gives the pace of changes that came at these times, if they are enough to tell."""
    if len(seconds) < _FEWEST_CHANGES:
        return None
    span = timedelta(seconds=max(seconds) - min(seconds))
    return (len(seconds) - 1) * (_MONTH / span) if span >= _SHORTEST_SPAN else None


def _pace_in_journal(suite: Suite) -> float | None:
    graded = {each.state_hash: each.at for each in Journal(suite.folder).latest(_MOST_CHANGES)}
    return _per_month([at.timestamp() for at in graded.values()])


def _pace_in_git(suite: Suite) -> float | None:
    """Dates the cases that are named after commits of the repository that holds the suite."""
    if commits := [case.id for case in suite.ordinary if _COMMIT.fullmatch(case.id)]:
        # Outside a repository there are no dates, and the forecast counts changes.
        with suppress(InputError):
            options = ("--no-walk", "--ignore-missing", "--format=%ct", "--stdin")
            dates = Repository(suite.folder).run("log", *options, stdin="\n".join(commits) + "\n")
            return _per_month(sorted(map(float, dates.split()))[-_MOST_CHANGES:])
    return None


def forecast_audit_delay(sealed: SealedList) -> AuditDelay:
    suite, budget = sealed.suite, sealed.budgets.max_escapes
    escape_share = min(_TIMES_THE_BUDGET * budget, 1)
    audits = mean_audits_to_revoke(escape_share, budget)
    return AuditDelay(
        escape_share=escape_share,
        audits=audits,
        changes=audits / suite.config.review.audit_rate,
        changes_per_month=_pace_in_journal(suite) or _pace_in_git(suite),
    )
