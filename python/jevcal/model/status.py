"""A gate's status: what its saved lines may do now, and what stands against them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from jevcal.base.errors import InputError, counted, listed
from jevcal.base.hashing import content_hash
from jevcal.base.reasons import Reason
from jevcal.model.diffs.identity import edit_hash
from jevcal.model.doubts import version_doubt
from jevcal.model.model_names import is_stand_in
from jevcal.model.thresholds import Thresholds

DEFAULT_MAX_AGE_DAYS = 31
CLOCK_SKEW = timedelta(days=1)

ObjectionKind = Literal["stale", "contradicted", "damaged", "revoked", "unaudited"]
_KINDS_IN_WORDS: dict[ObjectionKind, str] = {
    "damaged": "its files are damaged or claim more than was proven",
    "revoked": "escapes have revoked its approval",
    "contradicted": "the evidence contradicts its lines",
    "unaudited": "its audits are not arriving, or no longer vouch for it",
    "stale": "its calibration is not up to date",
}


@dataclass(frozen=True)
class Objection(Reason):
    """Something that stands against the saved lines. Any objection ends their approvals.

    `message` states the problem, and ends with the `cure`.
    """

    kind: ObjectionKind
    cure: str
    # The question that it is about, or None for the gate as a whole.
    question: str | None = None
    # Whether too many good changes are blocked, so that a fail goes to a person instead.
    ends_blocking: bool = False


def objection(
    kind: ObjectionKind,
    code: str,
    problem: str,
    cure: str,
    *,
    question: str | None = None,
    ends_blocking: bool = False,
) -> Objection:
    return Objection(code, f"{problem} {cure}", kind, cure, question, ends_blocking)


def require_age_limit(max_age_days: float) -> float:
    if not max_age_days >= 0:
        raise InputError(f"--max-age-days is {max_age_days}. Give 0 or more.")
    return max_age_days


def too_old(
    graded_at: datetime | None, now: datetime, max_age_days: float, cure: str
) -> Iterator[Objection]:
    """Objects to grades that are past the age limit, or whose age is unknown."""
    if graded_at is None:
        problem = "The grades have no date, so their age is unknown."
    elif (age := now.astimezone(UTC) - graded_at) < -CLOCK_SKEW:
        problem = "The grades are dated in the future, so their age is unknown."
    elif age / timedelta(days=1) > max_age_days:
        days = counted(age.days, "day")
        problem = f"The calibration is {days} old, past the limit of {max_age_days:g}."
    else:
        return
    yield objection("stale", "too_old", problem, cure)


@dataclass(frozen=True, kw_only=True)
class Status:
    """Says whether saved lines may approve and block, and what stands against them.

    `check` prints it. `grade`, `Gate` and the Action pass it to `decide`.
    """

    thresholds: Thresholds
    # Those against the gate as a whole, and against the questions that act.
    objections: tuple[Objection, ...] = ()
    # A suite's lines must say what shape of state they are for. A table's can't.
    is_of_suite: bool = False
    # Whether a change's author must be known, since some authors are never approved.
    skips_authors: bool = False
    # The hashes of the changes that the suite holds a fail label for.
    failed_changes: frozenset[str] = frozenset()

    def doubts_about(self, state: object) -> Iterator[Reason]:
        """Objects to a change that a reviewer has failed, even if it was rebased or retitled."""
        # A state that JSON can't hold is in no suite.
        with suppress(TypeError, ValueError):
            if not self.failed_changes.isdisjoint(
                (content_hash(state), edit_hash(state, with_title=False))
            ):
                yield Reason(
                    "labelled_bad",
                    "The suite has this very change labelled as bad, so it is not approved. Fix "
                    "the change or, if the label is wrong, withdraw its case.",
                )

    @property
    def doubts(self) -> list[Reason]:
        """Why certified lines approve nothing: the objections, and what the file leaves unknown."""
        saved = self.thresholds
        found: list[Reason] = [*self.objections]
        if is_stand_in(saved.model):
            message = (
                "The lines are from simulated grades, so they approve nothing, and a real model's "
                "answers all go to a person. Get real grades with `jevcal run`, and calibrate."
            )
            found.append(Reason("model_changed", message))
        elif saved.acting and not saved.model_is_known:
            found.append(version_doubt(saved.model))
        if self.is_of_suite and saved.may_approve and saved.state_shape is None:
            message = (
                "The lines don't say what shape of state they are for, so they approve nothing. "
                "Save them again with `jevcal calibrate --write`."
            )
            found.append(Reason("other_shape", message))
        return found

    @property
    def may_approve(self) -> bool:
        return self.thresholds.may_approve and not self.doubts

    def has_stopped_blocking(self, question: str) -> bool:
        """Whether the evidence shows that this question's fails are wrong too often."""
        return any(
            each.ends_blocking and each.question in (None, question) for each in self.objections
        )

    @property
    def blocking(self) -> tuple[str, ...]:
        """The questions whose fail blocks a change."""
        saved = self.thresholds
        with_line = (n for n in saved.acting if saved.questions[n].lines.fail_line is not None)
        return tuple(name for name in with_line if not self.has_stopped_blocking(name))

    @property
    def may_block(self) -> bool:
        return bool(self.blocking)

    @property
    def summary(self) -> str:
        """Says in words what may approve and block, and why not."""
        if self.blocking:
            blocks = f"It may block, on {listed(self.blocking)}."
        elif any(each.ends_blocking for each in self.objections):
            blocks = "It may not block, since it fails too many good changes."
        else:
            blocks = "It may not block, since no question that acts has a fail line."
        if self.may_approve:
            return f"The gate may approve. {blocks}"
        kinds = {each.kind for each in self.objections}
        if is_stand_in(self.thresholds.model):
            why = "its lines are from simulated grades"
        elif not self.thresholds.may_approve:
            why = "no question in block mode has earned that"
        elif kinds:
            why = " and ".join(words for kind, words in _KINDS_IN_WORDS.items() if kind in kinds)
        elif not self.thresholds.model_is_known:
            why = "its model's name shows no fixed version"
        else:
            why = "its lines must be saved again"
        return f"The gate may not approve, since {why}. {blocks}"


def status_of_file(saved: Thresholds, now: datetime, max_age_days: float) -> Status:
    """Gives the status of lines that have no suite beside them, of which only the age is known."""
    cure = "Calibrate on new grades, and save the lines again."
    objections = tuple(too_old(saved.graded_at, now, max_age_days, cure))
    return Status(thresholds=saved, objections=objections)


def unreadable(saved: Thresholds, error: InputError) -> Status:
    """Gives the status of lines whose suite can't be read. They go on blocking."""
    problem = "The suite can't be read, so nothing is approved."
    found = objection("damaged", "lines_unchecked", problem, str(error))
    return Status(thresholds=saved, objections=(found,), is_of_suite=True)
