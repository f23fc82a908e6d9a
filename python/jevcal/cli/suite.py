"""The commands that build a suite and get its grades."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from jevcal.cli import options as o
from jevcal.cli.output import SERVICE_FAILED, emit
from jevcal.cli.process import collect_as_usual


def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("jevcal-demo"),
    json: o.Json = False,
) -> None:
    """Run an example against a simulated grader. Needs no key."""
    from jevcal.cli.running import watching
    from jevcal.commands.demo import demo as run_demo
    from jevcal.report.calibration import calibration_blocks

    with watching("Asking the simulated grader", shows_plan=False):
        result = run_demo(folder)
    remark = f"The simulated suite is in {folder}. Open its report: {folder / 'report.html'}"
    emit(result, calibration_blocks(result), json, [remark])


def init(
    folder: Annotated[Path, Argument(metavar="[DIR]")] = Path(),
    from_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Make a case of each file here.")
    ] = None,
    labels: o.Labels = None,
    from_git: Annotated[
        str | None, Option(metavar="RANGE", help="Make a case of each commit, as in main~50..main.")
    ] = None,
    repo: o.Repo = Path(),
    pull_requests: Annotated[
        bool, Option("--pull-requests", help="A case per step of the main line, with its title.")
    ] = False,
    include: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Only these files, as in .gitignore.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Leave out these files, such as *.lock.")
    ] = None,
    add: Annotated[
        bool, Option("--add", help="Add the range's new commits to an existing suite.")
    ] = False,
    convert: Annotated[
        bool, Option("--convert", help="Give an older suite the layout that merges.")
    ] = False,
    yes_means: o.YesMeans = None,
    column: o.Column = None,
    label_word: o.LabelWord = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    json: o.Json = False,
) -> None:
    """Start a suite: from examples, a folder of diffs, or git."""
    from jevcal.cli.progress import working
    from jevcal.commands.init import init as start_suite
    from jevcal.report.suite import new_suite_blocks

    with working():
        result = start_suite(
            folder,
            from_dir=from_dir,
            labels=labels,
            from_git=from_git,
            repo=repo,
            pull_requests=pull_requests,
            include=include or (),
            exclude=exclude or (),
            add=add,
            convert=convert,
            yes_means=o.yes_means_of(yes_means),
            columns=o.pairs(column, "--column"),
            label_words=o.pairs(label_word, "--label-word"),
            encoding=encoding,
            sheet=sheet,
        )
    emit(result, new_suite_blocks(result), json)


def groups(suite: o.SuiteFolder = Path(), json: o.Json = False) -> None:
    """Show which of a suite's cases count as one."""
    from jevcal.analysis.composition import groups as list_groups
    from jevcal.cli.progress import working
    from jevcal.report.suite import groups_blocks

    with working():
        result = list_groups(suite)
    emit(result, groups_blocks(result), json)


def run(
    suite: o.SuiteFolder = Path(),
    repeats: Annotated[int | None, Option(help="Runs per case. [default: jevcal.toml's]")] = None,
    model: o.AskedModel = None,
    base_url: o.BaseUrl = None,
    new: Annotated[
        bool, Option("--new", help="Start a fresh run, instead of resuming the latest.")
    ] = False,
    limit: Annotated[int | None, Option(help="A pilot on this many tuning cases.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the suite and estimate; send nothing.")
    ] = False,
    max_cost: Annotated[
        float | None, Option(help="Stop before this command spends more dollars.")
    ] = None,
    nonce: Annotated[
        bool, Option("--nonce", help="Add a random uid to each state, to get past a cache.")
    ] = False,
    requests_per_second: Annotated[float | None, Option(help="[default: 20]")] = None,
    tokens_per_second: Annotated[float | None, Option(help="[default: 100000]")] = None,
    concurrency: Annotated[
        int | None, Option(help="Requests in flight. [default: a second's worth, 4 to 64]")
    ] = None,
    timeout: o.Timeout = None,
    retries: o.Retries = None,
    seed: Annotated[int, Option(help="Seeds the sides of new groups.")] = 0,
    json: o.Json = False,
) -> None:
    """Get a suite's grades. Run it again to resume."""
    from jevcal.cli.running import watching
    from jevcal.commands.run import run as run_suite
    from jevcal.report.suite import run_blocks

    with watching("Asking", shows_plan=True, stderr=json):
        result = run_suite(
            suite,
            repeats=repeats,
            model=model,
            base_url=base_url,
            new=new,
            limit=limit,
            dry_run=dry_run,
            max_cost=max_cost,
            nonce=nonce,
            requests_per_second=requests_per_second,
            tokens_per_second=tokens_per_second,
            concurrency=concurrency,
            timeout=timeout,
            retries=retries,
            seed=seed,
        )
    blocks = list(run_blocks(result))
    failed = bool(result.remaining) and not dry_run
    emit(result, blocks, json, [str(blocks[-1])] if json and failed else [])
    raise typer.Exit(SERVICE_FAILED if failed else 0)


def pack(
    suite: o.SuiteFolder = Path(),
    unpack: Annotated[bool, Option("--unpack", help="Restore the plain logs.")] = False,
    json: o.Json = False,
) -> None:
    """Compress finished run logs, so that they fit in a repository."""
    from jevcal.cli.progress import working
    from jevcal.commands.pack import pack as pack_logs
    from jevcal.report.suite import packed_blocks

    with working():
        result = pack_logs(suite, unpack=unpack)
    emit(result, packed_blocks(result), json)


def simulate(
    port: Annotated[int, Option(help="On 127.0.0.1; 0 picks a free one.")] = 8009,
    fault: Annotated[
        list[str] | None, Option(metavar="KIND=CHANCE", help="Such as 429=0.1.")
    ] = None,
    delay: Annotated[float, Option(min=0, max=3600, help="Seconds before each reply.")] = 0,
    seed: Annotated[int, Option(help="Seeds the repeat noise and the faults.")] = 0,
) -> None:
    """Serve a simulated grader on loopback, to try a set-up for free."""
    import contextlib
    import time

    from jevcal.commands.simulate import simulate as simulator
    from jevcal.grader.simulator.answers import VERSIONS

    collect_as_usual()
    faults = {
        kind: o.numbers(text, "--fault")[0] for kind, text in o.pairs(fault, "--fault").items()
    }
    with (
        simulator(port=port, faults=faults, delay=delay, seed=seed) as server,
        contextlib.suppress(KeyboardInterrupt),
    ):
        typer.echo(f"A simulated grader ({' and '.join(VERSIONS)}) is at {server.url}")
        while True:
            time.sleep(3600)


def import_grades(
    tool: Annotated[
        str,
        Argument(
            metavar="FORMAT", help="inspect, mlflow, promptfoo, huncho, abide, jevals or jevassert."
        ),
    ],
    path: Annotated[Path, Argument(help="The journal, events, results or pack.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="The grade table to write: .csv or .jsonl.")
    ] = Path("grades.csv"),
    model: Annotated[str | None, Option(help="Who answered, where the format doesn't say.")] = None,
    yes_means: o.YesMeans = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="huncho: its file of labels.")
    ] = None,
    dataset: Annotated[
        Path | None, Option(metavar="FILE", help="jevals: the dataset that was run.")
    ] = None,
    label_field: Annotated[str | None, Option(help="The field that holds the label.")] = None,
    id_field: Annotated[
        str | None, Option(help="mlflow: the input that names the case. [default: the trace's id]")
    ] = None,
    question: Annotated[
        str | None, Option(help="The question that the labels judge, if there are several.")
    ] = None,
    recording: Annotated[
        list[Path] | None, Option(metavar="FILE", help="jevassert: a recording.")
    ] = None,
    label_word: o.LabelWord = None,
    json: o.Json = False,
) -> None:
    """Turn another tool's files into a grade table."""
    from jevcal.commands.import_grades import import_grades as import_file
    from jevcal.report.suite import imported_blocks

    result = import_file(
        tool,
        path,
        out=out,
        model=model,
        yes_means=o.yes_means_of(yes_means),
        labels=labels,
        dataset=dataset,
        label_field=label_field,
        id_field=id_field,
        question=question,
        recordings=recording or (),
        label_words=o.pairs(label_word, "--label-word"),
    )
    emit(result, imported_blocks(result), json)
