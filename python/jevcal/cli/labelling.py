"""The commands that take labels from people."""

import os
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from jevcal.base.errors import InputError, counted, printable
from jevcal.base.reasons import Reason
from jevcal.cli import options as o
from jevcal.cli.output import emit
from jevcal.cli.process import collect_as_usual

Reviewer = Annotated[
    str,
    Option(help="Your name, kept with each label. [default: git's user.name]", show_default=False),
]


def review(
    suite: o.SuiteFolder = Path(),
    web: Annotated[bool, Option("--web", help="Label in the browser, on a local page.")] = False,
    port: Annotated[int, Option(help="For --web, on 127.0.0.1; 0 picks a free one.")] = 0,
    unlabelled: Annotated[
        bool, Option("--unlabelled", help="Also queue the suite's unlabelled cases, as --web does.")
    ] = False,
    overlap: Annotated[
        float | None,
        Option(help="The share that a second reviewer gets too. [default: jevcal.toml's]"),
    ] = None,
    no_hints: Annotated[
        bool, Option("--no-hints", help="Don't favour changes that were reverted or fixed.")
    ] = False,
    sample_rate: Annotated[
        float, Option(help="The share of all graded changes to review, beside the band's.")
    ] = 0.1,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write the queue as a CSV sheet.")
    ] = None,
    sheet: Annotated[
        Path | None, Option("--import", metavar="FILE", help="Read a filled-in sheet.")
    ] = None,
    second_look: Annotated[
        bool, Option("--second-look", help="List tuning labels that the grader contradicts.")
    ] = False,
    reviewer: Reviewer = "",
    journal: o.Journal = None,
    encoding: o.Encoding = None,
    json: Annotated[bool, Option("--json", help="Print only JSON, and ask nothing.")] = False,
) -> None:
    """Label changes, without seeing their grades."""
    from jevcal.commands.review import review as review_by_sheet
    from jevcal.commands.second_look import second_look as find_contradicted
    from jevcal.labelling.queue import QueueOptions
    from jevcal.labelling.session import Session
    from jevcal.report.labelling import review_blocks, second_look_blocks

    if sum(map(bool, (export, sheet, web, second_look))) > 1:
        raise InputError("give only one of --export, --import, --web and --second-look.")
    if second_look:
        found = find_contradicted(suite)
        emit(found, second_look_blocks(found), json)
        return
    options = QueueOptions(
        reviewer=reviewer,
        unlabelled=unlabelled or web,
        overlap=overlap,
        hints=not no_hints,
        sample_rate=sample_rate,
        journal=journal,
    )
    if web:
        from jevcal.web.server import serve

        session = Session(suite, options, needs_name=True)
        collect_as_usual()
        serve(session, port, lambda url: _announce(url, session.reviewer, stderr=json))
        result = session.result()
    elif export or sheet or json:
        result = review_by_sheet(
            suite, export=export, import_sheet=sheet, encoding=encoding, **vars(options)
        )
    else:
        from jevcal.cli.terminal_review import review_in_terminal

        review_in_terminal(session := Session(suite, options))
        result = session.result()
    emit(result, review_blocks(result, shows_unlabelled=options.unlabelled), json)


def _announce(url: str, reviewer: str, *, stderr: bool) -> None:
    import webbrowser

    typer.echo(f"Reviewing as {printable(reviewer)}. Ctrl-C stops. Open {url}", err=stderr)
    # Without a display, a text browser would take over the terminal.
    has_display = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if sys.stdout.isatty() and has_display:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


def labels(
    suite: o.SuiteFolder = Path(),
    keep: Annotated[
        str | None, Option(metavar="QUESTION", help="It is the same check in new words.")
    ] = None,
    relabel: Annotated[
        str | None, Option(metavar="QUESTION", help="Label its stale cases again, one by one.")
    ] = None,
    prune: Annotated[
        str | None, Option(metavar="QUESTION", help="Drop its stale labels, keeping their history.")
    ] = None,
    withdraw: Annotated[
        list[str] | None, Option(metavar="CASE", help="Take a case out of the evidence.")
    ] = None,
    restart_ledger: Annotated[
        bool, Option("--restart-ledger", help="Accept that the ledger is lost.")
    ] = False,
    reason: Annotated[str | None, Option(help="Why, for --withdraw and --restart-ledger.")] = None,
    reviewer: Reviewer = "",
    json: o.Json = False,
) -> None:
    """Show the state of the labels, settle stale ones, and withdraw cases."""
    from jevcal.commands.labels import label_status
    from jevcal.commands.labels import labels as tend_labels
    from jevcal.report.labelling import labels_blocks

    if relabel and any((keep, prune, withdraw, restart_ledger, json)):
        raise InputError("--relabel asks, so it takes no --json and no other action.")
    if relabel:
        result = label_status(suite, _relabel(suite, relabel, reviewer))
    else:
        result = tend_labels(
            suite,
            keep=keep,
            prune=prune,
            withdraw=withdraw or (),
            restart_ledger=restart_ledger,
            reason=reason,
            reviewer=reviewer,
        )
    emit(result, labels_blocks(result), json)


def _relabel(folder: Path, question: str, reviewer: str) -> Reason:
    from jevcal.cli.terminal_review import review_in_terminal
    from jevcal.data.questions import require_question
    from jevcal.labelling.queue import QueueOptions
    from jevcal.labelling.session import Session

    session = Session(folder, QueueOptions(reviewer=reviewer))
    require_question(question, session.suite.questions)
    session.queue.put_in_file_order()
    review_in_terminal(session, only_stale=question)
    count = counted(session.result().added_labels, "case")
    return Reason("relabelled", f"Relabelled {count}. The history of their labels is kept.")
