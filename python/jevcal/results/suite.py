"""The results of `init`, `import`, `groups`, `run` and `pack`."""

from dataclasses import dataclass
from typing import Literal

from jevcal.base.reasons import Reason
from jevcal.base.result import Result, result_type


@result_type
class NewSuite(Result):
    schema: int
    folder: str
    cases: int
    labelled: int
    # Cases that were later reverted or fixed.
    hinted: int
    questions: tuple[str, ...]
    notes: tuple[Reason, ...]
    done: Literal["started", "added", "converted"] = "started"


@result_type
class Imported(Result):
    schema: int
    out: str
    rows: int
    cases: int
    labelled_cases: int
    missing_grades: int
    questions: tuple[str, ...]
    skipped: dict[str, int]
    notes: tuple[Reason, ...]


@dataclass(frozen=True, kw_only=True)
class Composition:
    cases: int
    groups: int
    validation_groups: int
    known_bad: int
    production_failures: int
    escalations: int
    labels: dict[str, dict[str, int]]
    joined: int


@dataclass(frozen=True, kw_only=True)
class Group:
    """`joined` is true where jevcal put together what the user's own groups kept apart."""

    side: str
    joined: bool
    cases: tuple[str, ...]


@result_type
class Groups(Result):
    schema: int
    source: str
    similarity: float
    total: int
    groups: tuple[Group, ...]
    notes: tuple[Reason, ...]


@dataclass(frozen=True, kw_only=True)
class RunPlan:
    """What is still to be asked. Tokens, and so cost and time, are estimates."""

    source: str
    run: str
    resumed: bool
    requested_model: str
    simulated: bool
    repeats: int
    cases: int
    requests: int
    tokens: int
    cost: float
    priced: bool
    seconds: float
    composition: Composition
    notes: tuple[Reason, ...]


@result_type
class RunResult(Result):
    """`complete` is about the whole suite, and `remaining` about what was planned."""

    schema: int
    plan: RunPlan
    dry_run: bool
    pilot: bool
    simulated: bool
    complete: bool
    remaining: int
    requests: int
    tokens: int
    cost: float
    seconds: float
    models: dict[str, int]
    refused: dict[str, str]
    errors: dict[str, int]
    retries: dict[str, int]
    stopped: Reason | None
    notes: tuple[Reason, ...]


@dataclass(frozen=True, kw_only=True)
class PackedFile:
    path: str
    bytes_before: int
    bytes_after: int


@result_type
class Packed(Result):
    schema: int
    source: str
    unpacked: bool
    files: tuple[PackedFile, ...]
    notes: tuple[Reason, ...]
