"""The commands that build a suite and get its grades."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import jevcal
from jevcal.base.process import collect_as_usual
from jevcal.cli import options as o
from jevcal.cli.flags import Flag, command, named_numbers, path_argument
from jevcal.cli.output import SERVICE_FAILED, emit
from jevcal.cli.progress import working

_TOOLS = "inspect, mlflow, promptfoo, huncho, abide, jevals, jevassert, deepeval or label-studio"
_DEMOS = {
    "budget": "A gate as a whole, where 5 in 100 changes are bad and few are labelled:",
    "anytime": "Each question by itself, where bad changes are common and all are labelled:",
}


@command(
    path_argument("folder", "Where to write it. [default: jevcal-demo]", default="jevcal-demo"),
    Flag("rule", str, "Run only one example.", metavar="budget|anytime"),
    o.JSON,
)
def demo(folder: Path, json: bool, **options: Any) -> None:
    """Run an example against a simulated grader. It needs no key."""
    from jevcal.cli.running import watching
    from jevcal.report.calibration import calibration_blocks

    # One JSON document can hold only one example.
    rules = ["anytime"] if json else ["budget", "anytime"]
    for rule in [options["rule"]] if options["rule"] else rules:
        with watching("Asking the simulated grader", shows_plan=False):
            result = jevcal.demo(folder, rule=rule)
        place = Path(result.source)
        remark = f"The simulated suite is in {place}. Open its report: {place / 'report.html'}"
        emit(result, [_DEMOS[rule], *calibration_blocks(result)], json, [remark])


@command(
    path_argument("folder", "The folder to write the suite to. [default: .]", default="."),
    Flag("from_dir", Path, "Make a case of each file in this folder."),
    Flag("from_git", str, "Make a case of each commit in this range, such as main~50..main."),
    Flag(
        "from_github",
        str,
        "Make a case of each pull request, as it was first reviewed.",
        metavar="OWNER/REPO",
    ),
    Flag("github_url", str, "Enterprise's API, as in https://HOST/api/v3. [default: GitHub's]"),
    Flag("limit", int, "How many of the newest pull requests to take. [default: 1000]"),
    o.REPO,
    Flag("pull_requests", bool, "Make a case of each step of the main line, with its title."),
    Flag("include", list[str], "Keep only the files that match, as in .gitignore."),
    Flag("exclude", list[str], "Leave out the files that match, such as *.lock."),
    Flag(
        "skip_authors",
        list[str],
        "Leave out this author, such as a bot, whose changes are then never approved.",
        name="--skip-author",
        metavar="PATTERN",
    ),
    Flag("rule", str, "Write a suite whose gate is certified as a whole.", metavar="budget"),
    Flag(
        "questions",
        list[str],
        "Ask these questions of the gallery, under the rule budget.",
        metavar="A,B",
    ),
    Flag("max_lines", int, "The most changed lines that an approved change may have."),
    Flag("add", bool, "Add the range's new commits to an existing suite."),
    Flag("convert", bool, "Give an older suite the layout in which branches merge cleanly."),
    *o.LABEL_TABLE,
    o.JSON,
)
def init(folder: Path, json: bool, **options: Any) -> None:
    """Start a suite from examples, a folder of diffs, or git."""
    from jevcal.report.suite import new_suite_blocks

    with working():
        result = jevcal.init(folder, **options)
    emit(result, new_suite_blocks(result), json)


@command(o.SUITE, o.JSON)
def groups(suite: Path, json: bool) -> None:
    """Show which of a suite's cases count as one."""
    from jevcal.report.suite import groups_blocks

    with working():
        result = jevcal.groups(suite)
    emit(result, groups_blocks(result), json)


@command(
    o.SUITE,
    Flag("repeats", int, "How often to ask about each case. [default: jevcal.toml's]"),
    Flag("new", bool, "Start a fresh run, instead of resuming the latest."),
    Flag("limit", int, "Make a pilot on this many tuning cases."),
    Flag("nonce", bool, "Add a random id to each state, to get past a cache."),
    Flag("seed", int, "Seeds the sides of new groups.", default=0),
    *o.COST_AND_PACE,
    *o.SERVICE,
    o.JSON,
)
def run(suite: Path, json: bool, **options: Any) -> None:
    """Get a suite's grades. Run it again to resume."""
    from jevcal.cli.running import watching
    from jevcal.report.suite import run_blocks

    with watching("Asking", shows_plan=True, stderr=json):
        result = jevcal.run(suite, **options)
    blocks = list(run_blocks(result))
    failed = bool(result.remaining) and not result.dry_run
    emit(result, blocks, json, [str(blocks[-1])] if json and failed else [])
    sys.exit(SERVICE_FAILED if failed else 0)


@command(o.SUITE, Flag("unpack", bool, "Restore the plain logs."), o.JSON)
def pack(suite: Path, json: bool, **options: Any) -> None:
    """Compress finished run logs, so that they fit in a repository."""
    from jevcal.report.suite import packed_blocks

    with working():
        result = jevcal.pack(suite, **options)
    emit(result, packed_blocks(result), json)


@command(
    Flag("port", int, "The port on 127.0.0.1. 0 picks a free one.", default=8009),
    Flag(
        "faults",
        list[str],
        "Fail some requests, as in 429=0.1.",
        name="--fault",
        parse=named_numbers,
    ),
    Flag("seed", int, "Seeds the noise between repeats, and the faults.", default=0),
    Flag("delay", click.FloatRange(0, 3600), "Seconds before each reply.", default=0),
)
def simulate(**options: Any) -> None:
    """Serve a simulated grader on loopback, to try a set-up for free."""
    from jevcal.grader.simulator.answers import VERSIONS

    collect_as_usual()
    with jevcal.simulate(**options) as server, suppress(KeyboardInterrupt):
        click.echo(f"A simulated grader ({' and '.join(VERSIONS)}) is at {server.url}")
        while True:
            time.sleep(3600)


@command(
    click.Argument(["tool"], metavar="FORMAT", help=f"The tool: {_TOOLS}."),
    path_argument("path", "The tool's journal, events, results or pack."),
    Flag("out", Path, "The grade table to write: .csv or .jsonl.", default=Path("grades.csv")),
    Flag("model", str, "The model that answered, where the format doesn't say."),
    Flag("labels", Path, "For huncho: its file of labels."),
    Flag("dataset", Path, "For jevals: the dataset that was run."),
    Flag("label_field", str, "The field that holds the label."),
    Flag("id_field", str, "For mlflow, deepeval and label-studio: the field that names the case."),
    Flag("question", str, "The question that the labels judge, if there are several."),
    Flag("recordings", list[Path], "For jevassert: a recording.", name="--recording"),
    o.YES_MEANS,
    o.LABEL_WORD,
    o.JSON,
    name="import",
)
def import_grades(tool: str, path: Path, json: bool, **options: Any) -> None:
    """Turn another tool's files into a grade table."""
    from jevcal.report.suite import imported_blocks

    result = jevcal.import_grades(tool, path, **options)
    emit(result, imported_blocks(result), json)
