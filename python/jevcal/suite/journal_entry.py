"""What the journal records about a change, and when that includes the change's text."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import Field

from jevcal.base.files.models import Moment, Record
from jevcal.base.hashing import compact_json, content_hash
from jevcal.model.diffs.credentials import mask_credentials
from jevcal.stats.arrays import Flags
from jevcal.stats.lines import IN_BAND, GateVerdict, overall
from jevcal.stats.split import lottery
from jevcal.suite.runs.records import RequestRecord

# More than any grader reads, and far less than a file in git may hold.
LONGEST_TEXT = 4 * 2**20
# Not the split's seed, or being sampled would decide a change's side too.
_SAMPLE_SEED = -1


def in_sample(state_hashes: Sequence[str], rate: float) -> Flags:
    """Draws changes for audit by their hashes, so a change that comes back is drawn alike."""
    return lottery(state_hashes, _SAMPLE_SEED) / 2.0**64 < rate


def is_too_long_to_keep(state: Any) -> bool:
    return len(compact_json(state)) > LONGEST_TEXT


class JournalGrade(Record):
    verdict: GateVerdict
    mode: str
    grade: float | None
    reason: str | None = None


class OldGrade(Record):
    verdict: Literal["pass", "fail", "escalate"] | None = None
    seconds: float | None = None
    cost: float | None = None


class Override(Record):
    """Someone's decision to let one commit through, and their reason."""

    by: str
    commit: str
    reason: str


class Entry(RequestRecord):
    """One decision on a change. `state` is the change's text, or None where it was not kept."""

    id: str
    state: Any
    # The same for a change and for what a rebase makes of it.
    edit_hash: str | None = None
    # The same under any title too.
    diff_hash: str | None = None
    commit: str | None = None
    shadow: bool
    verdict: GateVerdict
    approved: bool | None = None
    questions: dict[str, JournalGrade]
    seconds: float
    cost: float
    priced: bool = True
    old: OldGrade = OldGrade()
    # Whether the gate could have approved it at all, had its grades been good.
    eligible: bool | None = None
    # Under `budget`: the sealed list and the certificate behind the lines.
    seal: str | None = None
    certificate: str | None = None
    # Whether it was drawn as an audit. No later change of the rate undoes that.
    audit: bool | None = None
    override: Override | None = None
    # Whether it is a rerun that could not find the change's first grades.
    first_grades_lost: bool = False

    @property
    def identity(self) -> tuple[object, ...]:
        return self.id, self.state_hash, self.at, self.seconds

    def is_known_by(self, hashes: Collection[str]) -> bool:
        return self.state_hash in hashes or self.edit_hash in hashes or self.diff_hash in hashes

    @property
    def settled(self) -> list[str]:
        """The questions that the model answered or refused. An outage settles none."""
        return [] if self.error else [*self.answered, *self.declined]

    @property
    def in_band(self) -> bool:
        return any(question.reason == IN_BAND for question in self.questions.values())

    @property
    def verdict_of_all(self) -> GateVerdict:
        """As if every question were in block mode."""
        return overall(question.verdict for question in self.questions.values())

    @property
    def acting(self) -> list[str]:
        return [name for name, question in self.questions.items() if question.mode != "shadow"]

    @property
    def gated(self) -> list[str]:
        """The questions that can stop a change or, while there are none, all of them."""
        return self.acting or list(self.questions)

    @property
    def gate_verdict(self) -> GateVerdict:
        return self.verdict if self.acting else self.verdict_of_all

    def needs_a_person(self, *, under_budget: bool) -> bool:
        """Whether `review` queues it, even if it was not drawn for audit.

        While no question acts, the band stands for the escalations that there would be.
        """
        if self.override:
            return True
        if self.acting or under_budget:
            return self.in_band and self.verdict == "escalate" and not self.shadow
        return self.in_band

    def without_text(self) -> Self:
        return self.model_copy(update={"state": None})

    def masked(self) -> Self:
        """Masks any credential in the change's text, which also gives it another hash."""
        if (state := mask_credentials(self.state)) == self.state:
            return self
        return self.model_copy(update={"state": state, "state_hash": content_hash(state)})

    def as_stored(self, *, under_budget: bool) -> Self:
        """Drops the change's text, unless someone is to review it.

        An audit keeps its text whatever its verdict, or rows would leave the list by their scores.
        """
        is_reviewed = self.audit is not False or self.needs_a_person(under_budget=under_budget)
        was_refused = self.error is not None and self.error.kind == "too_long"
        is_kept = is_reviewed and not was_refused and not is_too_long_to_keep(self.state)
        return self if is_kept else self.without_text()


class Audit(Record):
    """What a status needs of an entry that was drawn for audit. It reads thousands of these."""

    id: str
    state_hash: str
    at: Moment
    approved: bool | None = None
    seal: str | None = None


class JournalCollection(Record):
    """One attempt to bring the entries that CI jobs wrote into the suite."""

    at: Moment = Field(default_factory=lambda: datetime.now(UTC))
    # The ids of the artifacts that need no further attempt: they were read, or are lost for good.
    artifacts: list[int] = Field(default_factory=list)
    # Why some entries did not arrive. None for a clean collection.
    failure: str | None = None


def once_each(entries: Iterable[Entry]) -> dict[str, Entry]:
    """By state hash: a change's latest entry that was answered, or else its latest."""
    answered_last = sorted(entries, key=lambda entry: entry.error is None)
    return {entry.state_hash: entry for entry in answered_last}
