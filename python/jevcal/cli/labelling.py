"""The commands that take labels from people."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from jevcal.cli import options as o
from jevcal.cli.output import emit
from jevcal.errors import InputError, counted

if TYPE_CHECKING:
    from jevcal.commands.labelling.review import Opinion, Queue
    from jevcal.data.questions import Question
    from jevcal.results.labelling import Reviewed

Reviewer = Annotated[str, Option(help="Your name, kept with each label.", show_default=False)]


def _show_change(title: str, state: Any) -> None:
    from jevcal.data.states import readable
    from jevcal.report.blocks import Heading
    from jevcal.report.terminal import show

    show(["", Heading(title), readable(state)])


def _ask(question: "Question", reviewer: str) -> "Opinion | None":
    """None to skip. Quitting raises `typer.Abort`."""
    from jevcal.commands.labelling.review import Opinion
    from jevcal.commands.labelling.review_sheet import what_to_answer
    from jevcal.report.terminal import show

    show([f"{question.id}: {what_to_answer(question)}"])
    while True:
        typed = typer.prompt("Verdict, or skip or quit").strip()
        word = {"p": "pass", "f": "fail", "s": "skip", "q": "quit"}.get(
            typed.lower(), typed.lower()
        )
        if label := question.label(typed) or question.label(word):
            return Opinion(
                label, typer.prompt("Reason", default="", show_default=False).strip(), reviewer
            )
        if word == "quit":
            raise typer.Abort
        if word == "skip":
            return None
        show([f"Give one of {question.label_choices}."])


def _review_in_terminal(queue: "Queue", reviewer: str) -> "Reviewed":
    from jevcal.commands.labelling.review import add_opinions, save_split

    cases = labels = 0
    with suppress(typer.Abort):
        for number, item in enumerate(items := list(queue.waiting), 1):
            _show_change(f"{item.entry.id} ({number} of {len(items)})", item.entry.state)
            answered = 0
            # Saved answer by answer, so that stopping loses nothing.
            for question in item.questions:
                if opinion := _ask(question, reviewer):
                    queue.remember([item])
                    new_cases, new_labels = add_opinions(
                        queue.suite.folder, [(item.entry, {question.id: [opinion]})]
                    )
                    cases = cases + new_cases
                    labels = labels + new_labels
                    answered = answered + 1
            if answered == len(item.questions):
                queue.waiting.remove(item)
    queue.notes += save_split(queue.suite.folder) if labels else ()
    return queue.result(added_cases=cases, added_labels=labels)


def review(
    suite: o.SuiteFolder = Path(),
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
    """Label changes from the journal, without seeing their grades."""
    from jevcal.commands.labelling.review import Queue
    from jevcal.commands.labelling.review_sheet import export_sheet, import_sheet
    from jevcal.commands.labelling.second_look import second_look as find_contradicted
    from jevcal.report.production import review_blocks, second_look_blocks

    if sum(map(bool, (export, sheet, second_look))) > 1:
        raise InputError("give only one of --export, --import and --second-look.")
    if second_look:
        found = find_contradicted(suite)
        emit(found, second_look_blocks(found), json)
        return
    queue = Queue(suite, journal, sample_rate)
    if export:
        result = export_sheet(queue, export)
    elif sheet:
        result = import_sheet(queue, sheet, reviewer, encoding)
    else:
        result = queue.result() if json else _review_in_terminal(queue, reviewer)
    emit(result, review_blocks(result), json)


def _relabel(folder: Path, question: str, reviewer: str) -> int:
    from jevcal.commands.labelling.labels import replace_stale, stale_cases
    from jevcal.suites.suite import Suite

    stale = set(stale_cases(suite := Suite(folder), question))
    done = 0
    with suppress(typer.Abort):
        for number, case in enumerate((case for case in suite.cases if case.id in stale), 1):
            _show_change(f"{case.id} ({number} of {len(stale)})", case.state)
            if opinion := _ask(suite.questions[question], reviewer):
                done += replace_stale(folder, question, {case.id: opinion})
    return done


def labels(
    suite: o.SuiteFolder = Path(),
    keep: Annotated[
        str | None, Option(metavar="QUESTION", help="It is the same check in new words.")
    ] = None,
    relabel: Annotated[
        str | None, Option(metavar="QUESTION", help="Label its stale cases again, one by one.")
    ] = None,
    prune: Annotated[
        str | None, Option(metavar="QUESTION", help="Move its stale labels to archive.jsonl.")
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
    """Settle stale labels, and withdraw cases."""
    from jevcal.commands.labelling import labels as stale
    from jevcal.reasons import Reason
    from jevcal.report.production import labels_blocks

    if sum(map(bool, (keep, relabel, prune, withdraw, restart_ledger))) > 1 or (relabel and json):
        raise InputError(
            "give only one of --keep, --relabel, --prune, --withdraw and --restart-ledger; "
            "--relabel asks, so it has no --json."
        )
    done = []
    if keep:
        done.append(
            Reason("kept", f"Kept {counted(stale.keep(suite, keep), 'label')} for the new wording.")
        )
    elif relabel:
        done.append(
            Reason(
                "relabelled",
                f"Relabelled {counted(_relabel(suite, relabel, reviewer), 'case')}. Replaced "
                "labels go to archive.jsonl.",
            )
        )
    elif prune:
        done.append(
            Reason(
                "pruned",
                f"Moved {counted(stale.replace_stale(suite, prune, None), 'label')} to "
                "archive.jsonl.",
            )
        )
    elif withdraw:
        count = stale.withdraw(suite, withdraw, reason, reviewer)
        done.append(
            Reason("withdrawn", f"Withdrew {counted(count, 'case')}. Every verdict will say so.")
        )
    elif restart_ledger:
        stale.restart_ledger(suite, reason)
        done.append(Reason("ledger_restarted", "Restarted the ledger. Every verdict will say so."))
    result = stale.label_status(suite, *done)
    emit(result, labels_blocks(result), json)
