"""The events that a ledger holds, one on each line."""

from typing import Literal, Self

from pydantic import Field

from jevcal.base.files.models import Moment, Record, now
from jevcal.base.hashing import content_hash
from jevcal.model.status import Objection


class Event(Record):
    event: str
    at: Moment = Field(default_factory=now)


class SideEvent(Event):
    """`cases` maps ids to state hashes, so that a renamed case keeps its side.

    `band` lists those outside the sample. It is None where that was not recorded.
    """

    event: str = "side"
    side: Literal["tuning", "validation"]
    cases: dict[str, str]
    band: list[str] | None = None


class TriedEvent(SideEvent):
    """Cases that a trial planted faults in. They are tuning, and stay off every sealed list."""

    event: str = "tried"


class WordingEvent(Event):
    """`labels` maps case ids to the label that was given against this wording."""

    event: str = "wording"
    question: str
    question_hash: str
    labels: dict[str, str]
    # A run that asks this wording, so that deleting its log is noticed.
    run: str | None = None


class DisputedEvent(Event):
    """`verdicts` gives, by state hash, what half or more of a disputed case's reviewers say."""

    event: str = "disputed"
    question: str
    question_hash: str
    verdicts: dict[str, list[Literal["pass", "fail"]]]


class LookEvent(Event):
    """`cases` lists those that no earlier look at this wording had read.

    `saw` names its snapshot.
    """

    event: str = "look"
    question: str
    question_hash: str
    run: str | None
    model: str | None
    pass_line: float | None
    fail_line: float | None
    passing: list[str] | None
    saw: str | None = None
    repeats: int | None = None
    cases: dict[str, str]

    @property
    def grades(self) -> tuple[object, ...]:
        return self.question, self.question_hash, self.run, self.model


class QueuedEvent(Event):
    """`origins` maps state hashes to why they were picked, which a blind sheet must not show."""

    event: str = "queued"
    origins: dict[str, Literal["sampled", "band"]]


class WithdrawnEvent(Event):
    event: str = "withdrawn"
    case_id: str
    state_hash: str
    reason: str
    reviewer: str | None = None


class LostEvent(Event):
    """Written before a ledger with gaps is added to, so that the gaps aren't forgotten."""

    event: str = "lost"


class RestartEvent(Event):
    """Accepts a loss: of lines of the ledger, of the looks in `sights`, or of listed `files`."""

    event: str = "restart"
    reason: str
    sights: list[str]
    # Each file's name, with the hash under which it was listed.
    files: list[tuple[str, str]] = Field(default_factory=list)


class FilesEvent(Event):
    """Lists files that the suite's evidence rests on, each by its name, length and hash."""

    event: str = "files"
    files: dict[str, tuple[int, str]]


class JudgedEvent(Event):
    """What a run showed against saved lines, so that its log need not be read again.

    `lines` is a hash of what thresholds.toml claimed, and `parts` counts the log's files.
    """

    event: str = "judged"
    lines: str
    run: str
    parts: int
    objections: list[Objection]


class SimulationEndedEvent(Event):
    """Voids what earlier events say of these simulated runs, and the rounds with these ids."""

    event: str = "simulation_ended"
    runs: list[str]
    rounds: list[str]


class LayoutEvent(Event):
    """The first line of a suite that `init` made."""

    event: str = "layout"
    layout: Literal[2] = 2
    # The `[git]` settings with which the cases were built, if they came from git.
    git: list[str] | None = None


class HintsEvent(Event):
    """Stored ledgers may hold this. Nothing depends on it."""

    event: str = "hints"


class SealTerms(Record):
    """What a seal fixes, beside its rows. `questions` gives each one's wording and meaning."""

    questions: dict[str, tuple[str, str | list[str]]]
    max_escapes: float
    max_wrong_blocks: float
    confidence: float
    max_lines: int | None
    never: list[str]
    skip_authors: list[str]


class BudgetEvent(Event):
    """An event of the rule `budget`. Its `id` is the hash of its content, so damage shows."""

    id: str = ""

    @property
    def digest(self) -> str:
        return content_hash(self.model_dump(mode="json", exclude={"id", "at"}))[:16]

    def signed(self) -> Self:
        return self.model_copy(update={"id": self.digest})


class SealEvent(BudgetEvent):
    """`rows` gives each row's name, and whether it is eligible.

    A row's name is its state hash, followed by `#1`, `#2` and so on where that state recurs.
    """

    event: str = "seal"
    terms: SealTerms
    rows: list[tuple[str, bool]]
    # The seals that it ends and, for `--reseal`, the reason and the rows that become tuning.
    replaces: list[str]
    reason: str | None = None
    tuning: list[str] = Field(default_factory=list)
    # Whether its reviewers can answer `other`. If not, its claims cover only its questions.
    covers_any_reason: bool = False

    @property
    def digest(self) -> str:
        # A seal that covers only its questions was signed without that key.
        unsigned = {"id", "at"} if self.covers_any_reason else {"id", "at", "covers_any_reason"}
        return content_hash(self.model_dump(mode="json", exclude=unsigned))[:16]


class RowsEvent(BudgetEvent):
    event: str = "rows"
    seal: str
    rows: list[tuple[str, bool]]


class RoundEvent(BudgetEvent):
    """`number` is the round's checkpoint, counted from 0."""

    event: str = "round"
    seal: str
    number: int
    states: list[str]


class CertificateEvent(BudgetEvent):
    """A look at a sealed list: the labels that it showed scores for, and the steps it found."""

    event: str = "certificate"
    seal: str
    run: str | None
    model: str | None
    rows: int
    labels: dict[str, Literal["pass", "fail"]]
    known_bad: dict[str, int]
    approve: int | None
    block: int | None
    # The rows up to the checkpoint at which it was certified, and all those that it approves.
    checkpoint: int
    approved: int


class RevokedEvent(BudgetEvent):
    """`escapes` gives, by state hash, the score step at which `model` had each escape approved."""

    event: str = "revoked"
    seal: str
    model: str | None = None
    escapes: dict[str, int] = Field(default_factory=dict)

    @property
    def digest(self) -> str:
        # An event that names no escapes was signed without those keys.
        unsigned = {"id", "at"} if self.escapes else {"id", "at", "model", "escapes"}
        return content_hash(self.model_dump(mode="json", exclude=unsigned))[:16]


class JoinedEvent(BudgetEvent):
    """A further question joined the gate, with this wording and meaning, after so many `rows`."""

    event: str = "joined"
    seal: str
    question: str
    asks: tuple[str, str | list[str]]
    rows: int


class EscapedEvent(BudgetEvent):
    """Someone reported that `change` was bad, which `model` had approved at the score `step`."""

    event: str = "escaped"
    seal: str
    change: str
    state_hash: str
    graded_at: Moment
    model: str | None
    step: int
    # The diff of each approved push, so that it is known under any title.
    diff_hashes: list[str] = Field(default_factory=list, exclude_if=lambda hashes: not hashes)
    reason: str
    reviewer: str | None = None


EVENTS: dict[str, type[Event]] = {
    "side": SideEvent,
    "tried": TriedEvent,
    "wording": WordingEvent,
    "disputed": DisputedEvent,
    "look": LookEvent,
    "queued": QueuedEvent,
    "withdrawn": WithdrawnEvent,
    "lost": LostEvent,
    "layout": LayoutEvent,
    "hints": HintsEvent,
    "restart": RestartEvent,
    "files": FilesEvent,
    "judged": JudgedEvent,
    "simulation_ended": SimulationEndedEvent,
    "seal": SealEvent,
    "rows": RowsEvent,
    "round": RoundEvent,
    "certificate": CertificateEvent,
    "revoked": RevokedEvent,
    "joined": JoinedEvent,
    "escaped": EscapedEvent,
}
