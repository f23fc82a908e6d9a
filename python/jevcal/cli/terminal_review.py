"""Reviewing in the terminal: one change at a time, saved answer by answer."""

import os
import pydoc
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import typer

from jevcal.base.errors import safe_in_logs
from jevcal.cli.output import printing
from jevcal.labelling.queue import Item
from jevcal.labelling.session import WOULD_YOU_MERGE, Session, Verdicts, in_words
from jevcal.labelling.sheet import what_to_answer
from jevcal.model.questions import Label, Question
from jevcal.report.budget import progress
from jevcal.report.change_terminal import change_rows
from jevcal.report.terminal import console, show

_KEYS = {"p": "pass", "x": "pass", "f": "fail", "a": "all", "s": "skip", "u": "undo", "q": "quit"}
_PROMPT = "[p]ass, [f]ail, [a]ll pass, {other}[s]kip, [u]ndo or [q]uit"
_HOW_TO_STOP = (
    "If so, pass every question. If not, fail the question that says why, or press o if none does."
)


def _show(title: str, state: Any) -> None:
    out = console()
    with printing():
        with out.capture() as captured:
            out.print()
            for row in change_rows(title, state, out.width):
                out.print(row, no_wrap=True, crop=False, overflow="ignore")
        text = captured.get()
        if out.is_terminal and sys.stdin.isatty() and text.count("\n") > out.height - 4:
            # Colours as they are, and the text left on screen for the question.
            os.environ.setdefault("LESS", "-RX")
            pydoc.pager(text)
        else:
            out.file.write(text if out.is_terminal else safe_in_logs(text))
            out.file.flush()


def _ask(question: Question) -> Label | str:
    """A label, or one of the commands. Quitting raises `typer.Abort`."""
    show([f"{question.id}: {what_to_answer(question)}"])
    keys = _KEYS | ({"o": question.other_word} if question.other_word else {})
    prompt = _PROMPT.format(other="[o]ther reason to stop it, " if question.other_word else "")
    while True:
        typed = typer.prompt(prompt).strip()
        word = keys.get(typed.lower(), typed.lower())
        if label := question.label(typed) or question.label(word):
            return label
        if word == "quit":
            raise typer.Abort
        if word in _KEYS.values():
            return word
        show([f"Give one of {question.label_choices}."])


def _reason(label: Label) -> str:
    """A person is not asked why a good change is good. A script always gives a reason's line."""
    if label.verdict == "pass" and sys.stdin.isatty():
        return ""
    return str(typer.prompt("Reason", default="", show_default=False))


def _review(session: Session, item: Item, questions: Sequence[Question], *, settles: bool) -> bool:
    """False if the reviewer asks to undo."""
    if any(question.other_word for question in questions):
        show([f"{WOULD_YOU_MERGE} {_HOW_TO_STOP}"])
    for at, question in enumerate(questions):
        if settles:
            show([f"Disputed: {'; '.join(map(in_words, item.case.opinions[question.id]))}."])
        given = _ask(question)
        if isinstance(given, Label):
            words = {question.id: given.word}
            session.answer(Verdicts(item, words, _reason(given), settles=settles))
            if given.other:
                break
        elif given == "undo":
            return False
        elif given == "all":
            rest = {each.id: "pass" for each in questions[at:] if each.yes_means}
            session.answer(Verdicts(item, rest, settles=settles))
            break
    return True


def review_in_terminal(session: Session, only_stale: str | None = None) -> None:
    queue = session.queue
    item = None
    with suppress(typer.Abort):
        while item := item or next(chain(session.pending(), session.pending(disputes=True)), None):
            questions = queue.open_questions(item) or queue.disputed_questions(item)
            if only_stale:
                is_stale = session.suite.statuses.is_stale(item.case, only_stale)
                questions = [each for each in questions if each.id == only_stale and is_stale]
            if questions:
                left = f"{len(session.waiting | session.disputes):,} waiting"
                if (current := session.round) and item.key in queue.in_round:
                    left = f"{progress(current)} labelled"
                _show(f"{item.case.id} ({left})", item.case.state)
            if _review(session, item, questions, settles=item.key not in session.waiting):
                # Whatever is left of it, or a dispute that it just began, waits for another pass.
                session.skip(item)
                item = None
            elif undone := session.undo():
                item = undone[0]
            else:
                show(["There is nothing to undo."])
