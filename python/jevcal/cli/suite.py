"""The commands that build a suite and get its grades."""

import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jevcal
from jevcal.base.process import collect_as_usual
from jevcal.cli import options as o
from jevcal.cli.option_groups import OptionGroup, ParsedBy, with_options
from jevcal.cli.output import SERVICE_FAILED, emit
from jevcal.cli.progress import working
from jevcal.cli.values import named_numbers

_TOOLS = "inspect, mlflow, promptfoo, huncho, abide, jevals, jevassert, deepeval or label-studio"
_DEMOS = {
    "budget": "May it gate pull requests? Here 5 in 100 changes are bad, and few are labelled:",
    "anytime": "Each question by itself, where bad changes are common and all are labelled:",
}


class _DemoOptions(OptionGroup):
    rule: Annotated[
        str | None,
        Option(help="Show one suite: a whole gate, or single questions.", metavar="budget|anytime"),
    ] = None


@with_options(_DemoOptions)
def demo(
    folder: Annotated[Path, Argument(help="Where to write it.")] = Path("jevcal-demo"),
    json: o.Json = False,
    **options: Any,
) -> None:
    """Measure a simulated grader on a table, and then prove a gate. It needs no key."""
    from jevcal.cli.running import watching
    from jevcal.commands.demo import TABLE
    from jevcal.report.calibration import calibration_blocks

    def example(rule: str) -> "jevcal.Calibration":
        with watching("Asking the simulated grader", shows_plan=False):
            return jevcal.demo(folder, rule=rule)

    # One JSON document can hold only one example.
    rule = options["rule"] or ("anytime" if json else None)
    if rule is None:
        example("anytime")
        answer = jevcal.calibrate(table := folder / TABLE, yes_means="pass")
        command = shlex.join(["jevcal", "calibrate", str(table), "--yes-means", "pass"])
        lead = f"How good is a grader? For a table of its grades and your labels:\n{command}"
        emit(answer, [lead, *calibration_blocks(answer, is_saved=False), ""], json)
    result = example(rule := rule or "budget")
    place = Path(result.source)
    remark = f"The simulated suite is in {place}. Open its report: {place / 'report.html'}"
    emit(result, [_DEMOS[rule], *calibration_blocks(result, is_saved=True)], json, [remark])


class _InitOptions(o.LabelTable):
    from_dir: Annotated[Path | None, Option(help="Make a case of each file in this folder.")] = None
    from_git: Annotated[
        str | None, Option(help="Make a case of each commit in this range, such as main~50..main.")
    ] = None
    from_github: Annotated[
        str | None,
        Option(
            help="Make a case of each pull request, as it was first reviewed.", metavar="OWNER/REPO"
        ),
    ] = None
    github_url: Annotated[
        str | None,
        Option(help="Enterprise's API, as in https://HOST/api/v3.", show_default="GitHub's"),
    ] = None
    limit: Annotated[
        int | None,
        Option(help="How many of the newest pull requests to take.", show_default="1000"),
    ] = None
    repo: o.Repo = Path()
    pull_requests: Annotated[
        bool,
        Option(
            "--pull-requests", help="Make a case of each step of the main line, with its title."
        ),
    ] = False
    include: Annotated[
        list[str] | None, Option(help="Keep only the files that match, as in .gitignore.")
    ] = None
    exclude: Annotated[
        list[str] | None, Option(help="Leave out the files that match, such as *.lock.")
    ] = None
    skip_authors: Annotated[
        list[str] | None,
        Option(
            "--skip-author",
            help="Leave out this author, such as a bot, whose changes are then never approved.",
            metavar="PATTERN",
        ),
    ] = None
    rule: Annotated[
        str | None,
        Option(
            help="Prove the gate as a whole, or each question by itself.",
            metavar="budget|anytime",
            show_default="budget, for a history",
        ),
    ] = None
    questions: Annotated[
        list[str] | None,
        Option(
            help="Ask these questions of the gallery.",
            metavar="A,B",
            show_default="those that suit the repository",
        ),
    ] = None
    max_lines: Annotated[
        int | None,
        Option(
            help="The most changed lines that an approved change may have.",
            show_default="100, for a history",
        ),
    ] = None
    add: Annotated[
        bool, Option("--add", help="Add the range's new commits to an existing suite.")
    ] = False
    workflows: Annotated[
        str | None,
        Option(
            help="Write the gate's GitHub workflows, pinned to this commit of the Action.",
            metavar="OWNER/jevcal@COMMIT",
        ),
    ] = None


@with_options(_InitOptions)
def init(
    folder: Annotated[Path, Argument(help="The folder to write the suite to.")] = Path(),
    json: o.Json = False,
    **options: Any,
) -> None:
    """Start a suite from examples, a folder of diffs, or git."""
    from jevcal.report.suite import new_suite_blocks

    with working():
        result = jevcal.init(folder, **options)
    emit(result, new_suite_blocks(result), json)


def groups(suite: o.Suite = Path(), json: o.Json = False) -> None:
    """Show which of a suite's cases count as one."""
    from jevcal.report.suite import groups_blocks

    with working():
        result = jevcal.groups(suite)
    emit(result, groups_blocks(result), json)


class _RunOptions(o.CostAndPace, o.Service):
    repeats: Annotated[
        int | None, Option(help="How often to ask about each case.", show_default="jevcal.toml's")
    ] = None
    new: Annotated[
        bool, Option("--new", help="Start a fresh run, instead of resuming the latest.")
    ] = False
    limit: Annotated[int | None, Option(help="Make a pilot on this many tuning cases.")] = None
    nonce: Annotated[
        bool, Option("--nonce", help="Add a random id to each state, to get past a cache.")
    ] = False
    seed: Annotated[int, Option(help="Seeds the sides of new groups.")] = 0


@with_options(_RunOptions)
def run(suite: o.Suite = Path(), json: o.Json = False, **options: Any) -> None:
    """Get a suite's grades. Run it again to resume."""
    from jevcal.cli.running import watching
    from jevcal.report.suite import run_blocks

    with watching("Asking", shows_plan=True, stderr=json):
        result = jevcal.run(suite, **options)
    blocks = list(run_blocks(result))
    failed = bool(result.remaining) and not result.dry_run
    emit(result, blocks, json, [str(blocks[-1])] if json and failed else [])
    sys.exit(SERVICE_FAILED if failed else 0)


class _PackOptions(OptionGroup):
    unpack: Annotated[bool, Option("--unpack", help="Restore the plain logs.")] = False


@with_options(_PackOptions)
def pack(suite: o.Suite = Path(), json: o.Json = False, **options: Any) -> None:
    """Compress finished run logs, so that they fit in a repository."""
    from jevcal.report.suite import packed_blocks

    with working():
        result = jevcal.pack(suite, **options)
    emit(result, packed_blocks(result), json)


class _SimulateOptions(OptionGroup):
    port: Annotated[int, Option(help="The port on 127.0.0.1. 0 picks a free one.")] = 8009
    faults: Annotated[
        list[str] | None,
        Option("--fault", help="Fail some requests, as in 429=0.1."),
        ParsedBy(named_numbers),
    ] = None
    seed: Annotated[int, Option(help="Seeds the noise between repeats, and the faults.")] = 0
    delay: Annotated[float, Option(help="Seconds before each reply.", min=0, max=3600)] = 0


@with_options(_SimulateOptions)
def simulate(**options: Any) -> None:
    """Serve a simulated grader on loopback, to try a set-up for free."""
    from jevcal.grader.simulator.answers import VERSIONS

    collect_as_usual()
    with jevcal.simulate(**options) as server, suppress(KeyboardInterrupt):
        typer.echo(f"A simulated grader ({' and '.join(VERSIONS)}) is at {server.url}")
        while True:
            time.sleep(3600)


class _ImportGradesOptions(OptionGroup):
    out: Annotated[Path, Option(help="The grade table to write: .csv or .jsonl.")] = Path(
        "grades.csv"
    )
    model: Annotated[
        str | None, Option(help="The model that answered, where the format doesn't say.")
    ] = None
    labels: Annotated[Path | None, Option(help="For huncho: its file of labels.")] = None
    dataset: Annotated[Path | None, Option(help="For jevals: the dataset that was run.")] = None
    label_field: Annotated[str | None, Option(help="The field that holds the label.")] = None
    id_field: Annotated[
        str | None,
        Option(help="For mlflow, deepeval and label-studio: the field that names the case."),
    ] = None
    question: Annotated[
        str | None, Option(help="The question that the labels judge, if there are several.")
    ] = None
    recordings: Annotated[
        list[Path] | None, Option("--recording", help="For jevassert: a recording.")
    ] = None
    yes_means: o.YesMeans = None
    label_words: o.LabelWord = None


@with_options(_ImportGradesOptions)
def import_grades(
    tool: Annotated[str, Argument(metavar="FORMAT", help=f"The tool: {_TOOLS}.")],
    path: Annotated[Path, Argument(help="The tool's journal, events, results or pack.")],
    json: o.Json = False,
    **options: Any,
) -> None:
    """Turn another tool's files into a grade table."""
    from jevcal.report.suite import imported_blocks

    result = jevcal.import_grades(tool, path, **options)
    emit(result, imported_blocks(result), json)
