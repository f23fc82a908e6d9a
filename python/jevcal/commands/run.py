"""Gets a suite's grades: plans what is missing from a run log, and asks for it."""

from contextlib import nullcontext
from pathlib import Path

from jevcal.base.errors import InputError
from jevcal.base.files.storage import appending, locked, new_part
from jevcal.base.reasons import Reason
from jevcal.gate.checks.passed_over import record_judged_runs
from jevcal.grader.endpoint import Endpoint
from jevcal.grader.pacing import STEADY_SHARE
from jevcal.grader.runner import Runner, Tally, watcher
from jevcal.grader.simulator.standing_in import service_to_ask, simulator_if_asked
from jevcal.grader.suite_run import (
    RunOptions,
    chosen_grader,
    large_log_note,
    open_log,
    pilot_cases,
    repeats_of,
    run_notes,
)
from jevcal.grader.tokens import TokenEstimate, tokens_in
from jevcal.labelling.composition import composition, shortcomings
from jevcal.labelling.suite_results import RunPlan, RunResult
from jevcal.model.config import config_path, read_config
from jevcal.model.model_names import is_alias, is_simulated, is_stand_in
from jevcal.model.read_options import PathLike
from jevcal.suite.acts import listed_afterwards, record_run
from jevcal.suite.runs.files import lock_path, log_paths
from jevcal.suite.simulation import end_simulation, require_no_real_grades
from jevcal.suite.suite import Suite, editing


def _run(folder: Path, options: RunOptions, endpoint: Endpoint | None) -> RunResult:
    with nullcontext() if options.dry_run else editing(folder):
        suite = Suite(folder, options.seed)
        if not suite.cases:
            raise InputError(f"{folder / 'cases.jsonl'}: has no cases. Add some.")
        ended = None
        if is_stand_in(options.model):
            require_no_real_grades(suite)
        elif not options.dry_run and (ended := end_simulation(suite)):
            suite = Suite(folder, options.seed)
        made_of = composition(suite)
        if not options.dry_run:
            suite.save()
    state_tokens = {case.id: tokens_in(case.state) for case in suite.cases}
    notes = [
        *([ended] if ended else []),
        *suite.notes,
        *([suite.gap.reason] if suite.gap else []),
        *shortcomings(suite, made_of, state_tokens),
    ]
    grader = chosen_grader(suite, options, notes)
    service, route, model = grader.service, grader.route, grader.model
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
    path, coverage = open_log(suite, options, grader.name, notes)
    repeats = repeats_of(suite, options, path, coverage, notes)
    is_pilot = options.limit is not None
    cases = pilot_cases(suite, options.limit or 0, options.seed) if is_pilot else suite.cases
    estimate = TokenEstimate(suite.questions.values(), route)
    requests = exchanges = tokens = 0
    for case, _, names in coverage.open_requests(cases, repeats):
        requests += 1
        exchanges += len(names) if route.asks_one_by_one else 1
        tokens += estimate.of(state_tokens[case.id], names)
    at_full_pace = max(exchanges / service.requests_per_second, tokens / service.tokens_per_second)
    plan = RunPlan(
        source=str(folder),
        run=path.stem,
        resumed=path in log_paths(folder),
        requested_model=grader.name,
        simulated=is_simulated(model),
        repeats=repeats,
        cases=len(cases),
        requests=requests,
        tokens=tokens,
        cost=service.cost(tokens),
        priced=grader.is_priced,
        seconds=at_full_pace / STEADY_SHARE,
        composition=made_of,
        notes=tuple(notes),
    )
    watcher.get().planned(plan)
    tally = Tally(requests)
    if endpoint is not None and requests:
        file = new_part(path.with_suffix("")) if plan.resumed else path
        if not plan.resumed:
            record_judged_runs(folder)
        with listed_afterwards(suite, file), appending(file) as log:
            record_run(suite, path.stem)
            runner = Runner(
                endpoint=endpoint,
                grader=grader,
                questions=suite.questions,
                repeats=repeats,
                nonce=options.nonce,
                max_cost=options.max_cost,
                coverage=coverage,
                tally=tally,
            )
            runner.run(log, coverage.open_requests(cases, repeats))
    remaining = sum(1 for _ in coverage.open_requests(cases, repeats))
    return RunResult(
        plan=plan,
        dry_run=options.dry_run,
        pilot=is_pilot,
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
        notes=(*run_notes(coverage, tally), *large_log_note(folder, path)),
    )


def run_suite(folder: Path, options: RunOptions) -> RunResult:
    config = read_config(config_path(folder)).config
    with simulator_if_asked(options, config) as options:
        if options.dry_run:
            return _run(folder, options, None)
        service = service_to_ask(config, simulate=options.simulate)
        endpoint = Endpoint.find(options.base_url, service, sends_key=not options.simulate)
        with locked(lock_path(folder), wait=0, busy="another `jevcal run` is writing here"):
            return _run(folder, options, endpoint)


def run(
    suite: PathLike,
    *,
    repeats: int | None = None,
    model: str | None = None,
    base_url: str | None = None,
    simulate: bool = False,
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
    """Gets a suite's grades, or resumes its latest run.

    It works inside a running event loop, as in a notebook. A run that stops short doesn't raise:
    see `complete`, `remaining` and `stopped` in its result.

    Parameters
    ----------
    suite : path
        The suite's folder.
    repeats : int
        How often to ask about each case.
    model, base_url : str
        The model to ask, and its server.
    simulate : bool
        Asks a simulated grader instead, which needs no key and answers at random. Its grades
        prove nothing, and the first real run deletes them.
    new : bool
        Starts a fresh run instead of resuming.
    limit : int
        Makes a pilot on this many tuning cases.
    dry_run : bool
        Checks the suite and estimates the cost, but sends nothing.
    max_cost : float
        Stops before this call spends more dollars.
    nonce : bool
        Adds a random id to each state, to get past a cache.
    requests_per_second, tokens_per_second, concurrency, timeout, retries
        Replace the settings of these names under `[service]` in `jevcal.toml`.
    seed : int
        Seeds the sides of new groups.

    Returns
    -------
    RunResult

    Examples
    --------
    >>> run("grader", dry_run=True).plan.cost  # doctest: +SKIP
    """
    return run_suite(Path(suite), RunOptions.of(locals()))
