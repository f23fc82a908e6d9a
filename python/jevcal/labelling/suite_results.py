"""Defines the results of `init`, `groups`, `run` and `pack`."""

from dataclasses import dataclass
from typing import Literal

from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, result_type
from jevcal.calibration.rounds import Round
from jevcal.gate.workflows import Workflows
from jevcal.labelling.composition import Composition, Group
from jevcal.suite.runs.packing import PackedFile


@result_type
class NewSuite(Result):
    """Holds the result of `init`: what was written to the suite's folder."""

    schema: int = JSON_SCHEMA
    folder: str
    cases: int
    labelled: int = 0
    # Cases that were later reverted or fixed.
    questions: tuple[str, ...]
    notes: tuple[Reason, ...] = ()
    done: Literal["started", "added", "kept"] = "started"
    # The rule of the whole gate, if it has one, and about what its first round will take.
    rule: str | None = None
    round: Round | None = None
    workflows: Workflows | None = None


@result_type
class Groups(Result):
    """Holds the result of `groups`: their `total` number, and those that have several cases."""

    schema: int = JSON_SCHEMA
    source: str
    similarity: float
    total: int
    groups: tuple[Group, ...]
    notes: tuple[Reason, ...]


@dataclass(frozen=True, kw_only=True)
class RunPlan:
    """Says which requests a run still has to send, and estimates their tokens, cost and time."""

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
    """Holds the result of `run`.

    `complete` says whether the whole suite is graded. `remaining` counts the planned requests that
    are still to be sent.
    """

    schema: int = JSON_SCHEMA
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


@result_type
class Packed(Result):
    """Holds the result of `pack`: each file that was packed or unpacked, with its sizes."""

    schema: int = JSON_SCHEMA
    source: str
    unpacked: bool
    files: tuple[PackedFile, ...]
    notes: tuple[Reason, ...]
