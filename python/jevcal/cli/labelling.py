"""The commands that take labels from people."""

import os
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import jevcal
from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError, counted, printable
from jevcal.base.process import collect_as_usual
from jevcal.base.reasons import Reason
from jevcal.cli import options as o
from jevcal.cli.option_groups import OptionGroup, with_options
from jevcal.cli.output import emit, printing

if TYPE_CHECKING:
    from jevcal.labelling.session import Session


class _ReviewOptions(OptionGroup):
    unlabelled: Annotated[
        bool,
        Option(
            "--unlabelled",
            help="Also queue unlabelled cases, as --web does. For a gate, label a further round.",
        ),
    ] = False
    overlap: Annotated[
        float | None,
        Option(help="The share that a second reviewer gets too.", show_default="jevcal.toml's"),
    ] = None
    sample_rate: Annotated[
        float | None,
        Option(help="The share of the journal's changes to review: audit_rate, or less."),
    ] = None
    export: Annotated[Path | None, Option(help="Write the queue as a CSV sheet.")] = None
    import_sheet: Annotated[Path | None, Option("--import", help="Read a filled-in sheet.")] = None
    reviewer: o.Reviewer = ""
    journal: o.Journal = None
    encoding: o.Encoding = None


@with_options(_ReviewOptions)
def review(
    suite: o.Suite = Path(),
    web: Annotated[bool, Option("--web", help="Label in the browser, on a local page.")] = False,
    port: Annotated[int, Option(help="The page's port on 127.0.0.1. 0 picks a free one.")] = 0,
    second_look: Annotated[
        bool, Option("--second-look", help="List tuning labels that the grader contradicts.")
    ] = False,
    json: Annotated[bool, Option("--json", help="Print only JSON, and ask nothing.")] = False,
    **options: Any,
) -> None:
    """Label changes, without seeing their grades."""
    from jevcal.labelling.queue import QueueOptions
    from jevcal.labelling.session import Session
    from jevcal.model.config import config_path, read_config
    from jevcal.report.labelling import review_blocks, second_look_blocks

    sheets = [options["export"], options["import_sheet"]]
    if sum(map(bool, (*sheets, web, second_look))) > 1:
        raise InputError("give only one of --export, --import, --web and --second-look.")
    if second_look:
        found = jevcal.second_look(suite)
        emit(found, second_look_blocks(found), json)
        return
    is_budget = read_config(config_path(suite)).config.gate.rule == "budget"
    unlabelled = options["unlabelled"] or (web and not is_budget)
    queue = from_arguments(QueueOptions, options, unlabelled=unlabelled)
    if web:
        from jevcal.web.server import serve

        _before_labelling(session := Session(suite, queue), stderr=json)
        collect_as_usual()
        serve(session, port, lambda url: _announce(url, session.reviewer, stderr=json))
        result = session.result()
    elif any(sheets) or json:
        result = jevcal.review(suite, **options)
    else:
        from jevcal.cli.terminal_review import review_in_terminal

        _before_labelling(session := Session(suite, queue), stderr=False)
        review_in_terminal(session)
        result = session.result()
    emit(result, review_blocks(result, shows_unlabelled=unlabelled or is_budget), json)


def _before_labelling(session: "Session", *, stderr: bool) -> None:
    from jevcal.report.blocks import notes
    from jevcal.report.budget import round_blocks
    from jevcal.report.terminal import show

    if (current := session.round) and session.waiting:
        with printing():
            show([*notes(session.queue.notes), *round_blocks(current)], stderr=stderr)


def _announce(url: str, reviewer: str, *, stderr: bool) -> None:
    import webbrowser

    typer.echo(f"Reviewing as {printable(reviewer)}. Ctrl-C stops. Open {url}", err=stderr)
    # Without a display, a text browser would take over the terminal.
    has_display = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if sys.stdout.isatty() and has_display:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


class _LabelsOptions(OptionGroup):
    keep: Annotated[
        str | None, Option(help="Keep a reworded question's stale labels.", metavar="QUESTION")
    ] = None
    prune: Annotated[
        str | None,
        Option(help="Drop a question's stale labels, but not their history.", metavar="QUESTION"),
    ] = None
    withdraw: Annotated[
        list[str] | None, Option(help="Take a case out of the evidence.", metavar="CASE")
    ] = None
    restart_ledger: Annotated[
        bool, Option("--restart-ledger", help="Accept that the ledger is lost.")
    ] = False
    reseal: Annotated[
        bool,
        Option(
            "--reseal",
            help="Seal a new list for the rule budget. Rows that were used become tuning.",
        ),
    ] = False
    escaped: Annotated[
        str | None,
        Option(help="Report an approved change that was bad, by its id or commit.", metavar="ID"),
    ] = None
    reason: Annotated[
        str | None,
        Option(help="Why you prune, withdraw, report an escape, restart the ledger or reseal."),
    ] = None
    reviewer: o.Reviewer = ""


@with_options(_LabelsOptions)
def labels(
    suite: o.Suite = Path(),
    relabel: Annotated[
        str | None, Option(help="Label a question's stale cases again.", metavar="QUESTION")
    ] = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Show the state of the labels, settle stale ones, withdraw cases and report escapes."""
    from jevcal.commands.labels import label_status
    from jevcal.report.labelling import labels_blocks

    actions = ("keep", "prune", "withdraw", "restart_ledger", "reseal", "escaped")
    if relabel and (json or any(options[name] for name in actions)):
        raise InputError("--relabel asks, so it takes no --json and no other action.")
    if relabel:
        result = label_status(suite, _relabel(suite, relabel, options["reviewer"]))
    else:
        result = jevcal.labels(suite, **options)
    emit(result, labels_blocks(result), json)


def _relabel(folder: Path, question: str, reviewer: str) -> Reason:
    from jevcal.cli.terminal_review import review_in_terminal
    from jevcal.labelling.queue import QueueOptions
    from jevcal.labelling.session import Session
    from jevcal.model.questions import require_question

    session = Session(folder, QueueOptions(reviewer=reviewer))
    require_question(question, session.suite.questions)
    session.queue.put_in_file_order()
    review_in_terminal(session, only_stale=question)
    count = counted(session.result().added_labels, "case")
    return Reason.note(f"Relabelled {count}. The history of their labels is kept.")
