"""Works out where a suite's run goes and what it asks, and what to say of it afterwards."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from jevcal.base import limits
from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError, counted, listed
from jevcal.base.reasons import Reason
from jevcal.base.validation import whole_number
from jevcal.grader.endpoint import GraderChoice
from jevcal.grader.runner import Tally
from jevcal.grader.simulator.standing_in import service_to_ask
from jevcal.model.config import Service, service_settings
from jevcal.model.model_names import is_alias
from jevcal.model.read_options import unknown_version
from jevcal.stats.split import lottery
from jevcal.suite.cases.case import Case
from jevcal.suite.runs.coverage import RunCoverage
from jevcal.suite.runs.files import files_of, log_paths, new_log_path
from jevcal.suite.suite import Suite

_LARGE_LOG_BYTES = 25_000_000


@dataclass(frozen=True)
class RunOptions:
    repeats: int | None = None
    model: str | None = None
    base_url: str | None = None
    simulate: bool = False
    dry_run: bool = False
    new: bool = False
    limit: int | None = None
    max_cost: float | None = None
    nonce: bool = False
    seed: int = 0
    service: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        service = {name: arguments[name] for name in Service.model_fields if name in arguments}
        return from_arguments(cls, arguments, service=service)

    def __post_init__(self) -> None:
        if self.max_cost is not None and not self.max_cost >= 0:
            raise InputError(
                f"--max-cost is {self.max_cost}. Give a number of dollars, such as 2.50."
            )


def open_log(
    suite: Suite, options: RunOptions, model: str, notes: list[Reason]
) -> tuple[Path, RunCoverage]:
    new_path = new_log_path(suite.folder)
    fresh = new_path, RunCoverage(suite.cases, suite.setup.hashes)
    if options.new or not (paths := log_paths(suite.folder)):
        return fresh
    coverage = suite.logs.coverage(paths[-1])
    is_same = (coverage.requested_model, coverage.with_nonce) == (model, options.nonce)
    if coverage.requested_model and not is_same:
        was = coverage.requested_model + (" with a nonce" if coverage.with_nonce else "")
        message = f"Run {paths[-1].stem} asked {was}, so this starts a new run."
        notes.append(Reason.note(message))
        return fresh
    for note in suite.logs[paths[-1]].notes:
        notes.append(Reason(note.code, f"{note.message} That request is sent again."))
    return paths[-1], coverage


def repeats_of(
    suite: Suite, options: RunOptions, path: Path, coverage: RunCoverage, notes: list[Reason]
) -> int:
    repeats = options.repeats if options.repeats is not None else suite.config.repeats
    repeats = whole_number(repeats, "--repeats", 1, limits.RUNS)
    if options.repeats is None and 0 < coverage.repeats < repeats and not coverage.complete:
        message = (
            f"This run had {coverage.repeats} repeats, and jevcal.toml asks for {repeats}. "
            f"Give --repeats {coverage.repeats} to keep to those."
        )
        notes.append(Reason.note(message))
    if repeats < coverage.repeats and not coverage.complete:
        longer = f"Run {path.stem} has {coverage.repeats} repeats, and a run can't be shortened."
        if options.repeats is not None:
            raise InputError(
                f"{longer} Resume it with --repeats {coverage.repeats}, or start afresh with --new."
            )
        notes.append(Reason.note(longer))
    return max(repeats, coverage.repeats)


def pilot_cases(suite: Suite, limit: int, seed: int) -> list[Case]:
    tuning = [case for side, cases in suite.members() if side == "tuning" for case in cases]
    # Under `budget`, a suite may have no tuning cases.
    tuning = tuning or (suite.ordinary if suite.config.gate.rule else [])
    draws = lottery([case.id for case in tuning], seed)
    order = sorted(range(len(tuning)), key=lambda at: (not tuning[at].labels, draws[at]))
    return [tuning[at] for at in order[: whole_number(limit, "--limit", 1, 10**9)]]


def run_notes(coverage: RunCoverage, tally: Tally) -> Iterator[Reason]:
    if len(coverage.models) > 1:
        models = " and ".join(f"{model} ({count:,})" for model, count in coverage.models.items())
        yield Reason(
            "model_changed",
            f"The answering model changed in mid-run: {models}. Their grades are kept apart. Pin "
            "a version and use --new.",
        )
    yield from (unknown_version(model) for model in coverage.models if is_alias(model))
    refusals = {
        "too_long": "too long",
        "blocked": "blocked by the firewall",
        "declined": "not for the model to answer",
    }
    for kind, why in refusals.items():
        if names := [name for name, refusal in coverage.refused.items() if refusal == kind]:
            yield Reason(kind, f"Refused as {why}, and left to a person: {listed(names, 20)}.")
    if timeouts := tally.retries["timeout"] + tally.errors["timeout"]:
        yield Reason.note(
            f"{counted(timeouts, 'request')} timed out. If the server is slow even with one at a "
            "time, raise --timeout.",
        )
    if tally.first_error:
        yield Reason.note(
            f"{counted(tally.errors.total(), 'request')} had errors. "
            f"The first was {tally.first_error}.",
        )


def large_log_note(folder: Path, path: Path) -> Iterator[Reason]:
    size = sum(file.stat().st_size for file in files_of(path) if file.exists())
    if size > _LARGE_LOG_BYTES:
        yield Reason(
            "large_log",
            f"This run's log has {size / 1e6:,.0f} MB, and GitHub refuses files over 100 MB. "
            f"Before you commit it, shrink it with `jevcal pack {folder}`.",
        )


def chosen_grader(suite: Suite, options: RunOptions, notes: list[Reason]) -> GraderChoice:
    configured = service_to_ask(suite.config, simulate=options.simulate)
    service = service_settings(configured, options.service)
    grader = GraderChoice.of(service, options.base_url, options.model or suite.config.model)
    if grader.is_priced or options.max_cost is None:
        return grader
    advice = "Set price_per_million_tokens under [service]."
    if service.route != "systemone":
        raise InputError(f"--max-cost needs this server's price. {advice}")
    message = f"This server's price is unknown, so --max-cost counts as if it were Jev's. {advice}"
    notes.append(Reason.note(message))
    return replace(grader, service=service)
