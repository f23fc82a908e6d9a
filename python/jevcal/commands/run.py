"""Gets a suite's grades: plans what is missing from a run log, and asks for it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jevcal.analysis.composition import composition, shortcomings
from jevcal.base import limits
from jevcal.base.errors import InputError, counted, listed
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.base.validation import whole_number
from jevcal.data.config import Service, config_path, read_config, service_settings
from jevcal.data.read_options import PathLike, unknown_version
from jevcal.files.storage import appending, locked, new_part
from jevcal.gate.model_names import is_alias, is_simulated
from jevcal.grader.endpoint import Endpoint, choose_model, has_price, without_price
from jevcal.grader.pacing import STEADY_SHARE
from jevcal.grader.routes import route_of
from jevcal.grader.runner import Runner, Tally
from jevcal.grader.tokens import TokenEstimate, tokens_in
from jevcal.results.suite import RunPlan, RunResult
from jevcal.stats.split import lottery
from jevcal.suites.cases.case import Case
from jevcal.suites.runs.coverage import RunCoverage
from jevcal.suites.runs.files import files_of, lock_path, log_paths, new_log_path, packed
from jevcal.suites.suite import Suite, editing

_LARGE_LOG_BYTES = 25_000_000


class Watcher:
    """Follows a run. This one shows nothing."""

    def planned(self, plan: RunPlan) -> None: ...

    def asking(self) -> AbstractContextManager[Callable[[Tally], None]]:
        return nullcontext(lambda _: None)


_UNWATCHED = Watcher()
watcher: ContextVar[Watcher] = ContextVar("watcher", default=_UNWATCHED)


@dataclass(frozen=True)
class RunOptions:
    repeats: int | None = None
    model: str | None = None
    base_url: str | None = None
    sends_key: bool = True
    dry_run: bool = False
    new: bool = False
    limit: int | None = None
    max_cost: float | None = None
    nonce: bool = False
    seed: int = 0
    service: Mapping[str, Any] = field(default_factory=dict)


def _open_log(
    suite: Suite, options: RunOptions, model: str, notes: list[Reason]
) -> tuple[Path, RunCoverage]:
    fresh = (
        new_log_path(suite.folder, unique=suite.ledger.in_parts),
        RunCoverage(suite.cases, suite.setup.hashes),
    )
    if options.new or not (paths := log_paths(suite.folder)):
        return fresh
    coverage = suite.coverage(paths[-1])
    if coverage.requested_model and (coverage.requested_model, coverage.with_nonce) != (
        model,
        options.nonce,
    ):
        was = coverage.requested_model + " with a nonce" * coverage.with_nonce
        notes.append(
            Reason("new_log", f"Run {paths[-1].stem} asked {was}, so this starts a new run.")
        )
        return fresh
    for note in suite.logs[paths[-1]].notes:
        notes.append(Reason(note.code, f"{note.message} That request is sent again."))
    return paths[-1], coverage


def _repeats(
    suite: Suite, options: RunOptions, path: Path, coverage: RunCoverage, notes: list[Reason]
) -> int:
    repeats = options.repeats if options.repeats is not None else suite.config.repeats
    repeats = whole_number(repeats, "--repeats", 1, limits.RUNS)
    if options.repeats is None and 0 < coverage.repeats < repeats and not coverage.complete:
        notes.append(
            Reason(
                "more_repeats",
                f"This run had {coverage.repeats} repeats, and jevcal.toml asks for {repeats}. "
                f"Give --repeats {coverage.repeats} to keep to those.",
            )
        )
    if repeats < coverage.repeats and not coverage.complete:
        longer = f"Run {path.stem} has {coverage.repeats} repeats, and a run can't be shortened."
        if options.repeats is not None:
            raise InputError(
                f"{longer} Resume it with --repeats {coverage.repeats}, or start afresh with --new."
            )
        notes.append(Reason("more_repeats", longer))
    return max(repeats, coverage.repeats)


def _pilot(suite: Suite, limit: int, seed: int) -> list[Case]:
    tuning = [case for side, cases in suite.members() if side == "tuning" for case in cases]
    draws = lottery([case.id for case in tuning], seed)
    order = sorted(range(len(tuning)), key=lambda at: (not tuning[at].labels, draws[at]))
    return [tuning[at] for at in order[: whole_number(limit, "--limit", 1, 10**9)]]


def _afterwards(coverage: RunCoverage, tally: Tally) -> Iterator[Reason]:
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
            yield Reason(kind, f"Refused as {why}, and counted as escalated: {listed(names, 20)}.")
    if timeouts := tally.retries["timeout"] + tally.errors["timeout"]:
        yield Reason(
            "timeouts",
            f"{counted(timeouts, 'request')} timed out. If the server is slow even with one at a "
            "time, raise --timeout.",
        )
    if tally.first_error:
        yield Reason(
            "errors",
            f"{counted(tally.errors.total(), 'request')} had errors. The first was "
            f"{tally.first_error}.",
        )


def _large_log(folder: Path, path: Path) -> Iterator[Reason]:
    size = sum(file.stat().st_size for file in files_of(path) if file.exists())
    if size > _LARGE_LOG_BYTES:
        yield Reason(
            "large_log",
            f"This run's log has {size / 1e6:,.0f} MB, and GitHub refuses files over 100 MB. "
            f"Before you commit it, shrink it with `jevcal pack {folder}`.",
        )


def _unpriced(service: Service, max_cost: float | None, notes: list[Reason]) -> Service:
    advice = "Set price_per_million_tokens under [service]."
    if max_cost is None:
        return without_price(service)
    if service.route != "systemone":
        raise InputError(f"--max-cost needs this server's price. {advice}")
    message = f"This server's price is unknown, so --max-cost counts as if it were Jev's. {advice}"
    notes.append(Reason("price_unknown", message))
    return service


def _run(
    folder: Path,
    options: RunOptions,
    endpoint: Endpoint | None,
) -> RunResult:
    with nullcontext() if options.dry_run else editing(folder):
        suite = Suite(folder, options.seed)
        if not suite.cases:
            raise InputError(f"{folder / 'cases.jsonl'}: has no cases. Add some.")
        made_of = composition(suite)
        if not options.dry_run:
            suite.save()
    service = service_settings(suite.config.service, options.service)
    route = route_of(service)
    model = choose_model(service, options.model, suite.config.model)
    state_tokens = {case.id: tokens_in(case.state) for case in suite.cases}
    notes = [
        *suite.notes,
        *([suite.gap.reason] if suite.gap else []),
        *shortcomings(suite, made_of, state_tokens),
    ]
    if not (priced := has_price(service, options.base_url, model)):
        service = _unpriced(service, options.max_cost, notes)
    if is_alias(model):
        notes.append(
            Reason(
                "alias",
                f"{model} is an alias, and can move to another version. Pin one, such as "
                "jev-1.14.0 (on OpenRouter, typesafe/jev-1.14)."
                if "jev" in model
                else f"{model} shows no version, so a change of model can't be seen.",
            )
        )
    path, coverage = _open_log(suite, options, route.grader(model), notes)
    repeats = _repeats(suite, options, path, coverage, notes)
    cases = suite.cases if options.limit is None else _pilot(suite, options.limit, options.seed)
    estimate = TokenEstimate(suite.questions.values(), route)
    requests = 0
    exchanges = 0
    tokens = 0
    for case, _, names in coverage.open_requests(cases, repeats):
        requests = requests + 1
        exchanges = exchanges + (len(names) if route.asks_one_by_one else 1)
        tokens = tokens + estimate.of(state_tokens[case.id], names)
    seconds = (
        max(exchanges / service.requests_per_second, tokens / service.tokens_per_second)
        / STEADY_SHARE
    )
    plan = RunPlan(
        source=str(folder),
        run=path.stem,
        resumed=path in log_paths(folder),
        requested_model=route.grader(model),
        simulated=is_simulated(model),
        repeats=repeats,
        cases=len(cases),
        requests=requests,
        tokens=tokens,
        cost=service.cost(tokens),
        priced=priced,
        seconds=seconds,
        composition=made_of,
        notes=tuple(notes),
    )
    watcher.get().planned(plan)
    tally = Tally(requests)
    if endpoint is not None and requests:
        # A log that is packed, or has parts, is never appended to: its lines stay in order.
        is_closed = suite.ledger.in_parts or packed(path).exists() or len(files_of(path)) > 1
        file = new_part(path.with_suffix("")) if plan.resumed and is_closed else path
        with watcher.get().asking() as on_progress, appending(file) as log:
            runner = Runner(
                endpoint=endpoint,
                service=service,
                model=model,
                questions=suite.questions,
                repeats=repeats,
                nonce=options.nonce,
                max_cost=options.max_cost,
                coverage=coverage,
                tally=tally,
                on_progress=on_progress,
            )
            runner.run(log, coverage.open_requests(cases, repeats))
    remaining = sum(1 for _ in coverage.open_requests(cases, repeats))
    return RunResult(
        schema=JSON_SCHEMA,
        plan=plan,
        dry_run=options.dry_run,
        pilot=options.limit is not None,
        simulated=plan.simulated or any(map(is_simulated, coverage.models)),
        complete=not remaining and coverage.complete,
        remaining=remaining,
        requests=tally.done,
        tokens=tally.tokens,
        cost=tally.cost,
        seconds=tally.seconds,
        models=coverage.models,
        refused=coverage.refused,
        errors=dict(tally.errors),
        retries=dict(tally.retries),
        stopped=tally.stopped,
        notes=(*_afterwards(coverage, tally), *_large_log(folder, path)),
    )


def run_suite(
    folder: Path,
    options: RunOptions,
) -> RunResult:
    service = read_config(config_path(folder)).config.service
    endpoint = None
    if not options.dry_run:
        endpoint = Endpoint.find(options.base_url, service, sends_key=options.sends_key)
    if options.max_cost is not None and not options.max_cost >= 0:
        raise InputError(
            f"--max-cost is {options.max_cost}. Give a number of dollars, such as 2.50."
        )
    busy = "another `jevcal run` is writing here"
    with nullcontext() if options.dry_run else locked(lock_path(folder), wait=0, busy=busy):
        return _run(folder, options, endpoint)


def run(
    suite: PathLike,
    *,
    repeats: int | None = None,
    model: str | None = None,
    base_url: str | None = None,
    new: bool = False,
    limit: int | None = None,
    dry_run: bool = False,
    max_cost: float | None = None,
    nonce: bool = False,
    requests_per_second: float | None = None,
    tokens_per_second: float | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    seed: int = 0,
) -> RunResult:
    """Gets a suite's grades, or resumes. The options are those of `jevcal run`.

    It works inside a running event loop, as in a notebook. A run that stops short doesn't raise:
    see `complete`, `remaining` and `stopped`.
    """
    options = RunOptions(
        repeats=repeats,
        model=model,
        base_url=base_url,
        dry_run=dry_run,
        new=new,
        limit=limit,
        max_cost=max_cost,
        nonce=nonce,
        seed=seed,
        service={
            "requests_per_second": requests_per_second,
            "tokens_per_second": tokens_per_second,
            "concurrency": concurrency,
            "timeout": timeout,
            "retries": retries,
        },
    )
    return run_suite(Path(suite), options)
