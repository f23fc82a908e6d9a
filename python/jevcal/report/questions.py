"""Puts the result of `questions` into words."""

from collections.abc import Iterator

from jevcal.base.errors import counted, listed, quoted
from jevcal.base.result import SIMULATED
from jevcal.drafting.result import QuestionAdvice, QuestionsResult, TrialRun
from jevcal.drafting.samples import TrialSample
from jevcal.drafting.trial import WordingTrial
from jevcal.model.diffs.credentials import mask_credentials
from jevcal.model.states import readable
from jevcal.report import phrases
from jevcal.report.blocks import Block, Fact, Facts, Grid, Heading, notes

CAUTION = (
    "Planted faults are labelled by construction, and are easier than real ones. A trial can rule "
    "a wording out, but it proves nothing, and its changes are never evidence."
)
KINDS = {
    "planted": "planted",
    "original": "original",
    "twin": "harmless twin",
    "comment": "with a reassuring comment",
    "title": "with a reassuring title",
}
_CONTEXT = 8
_MOST_LINES = 120
_LONGEST_LINE = 200


def excerpt(sample: TrialSample) -> Iterator[tuple[bool, str]]:
    """Yields the planted change's lines around the fault, and whether each was planted."""
    lines, original = (
        readable(mask_credentials(sample.states[kind])).expandtabs(4).splitlines()
        for kind in ("planted", "original")
    )
    known = set(original)
    new = [at for at, line in enumerate(lines) if line not in known and not line.startswith("@@")]
    start = max(new[0] - _CONTEXT, 0) if new else 0
    wanted_end = new[-1] + _CONTEXT + 1 if new and new[0] else len(lines)
    end = min(wanted_end, start + _MOST_LINES, len(lines))
    if start:
        yield False, f"[{counted(start, 'earlier line')} not shown]"
    yield from ((at in new, lines[at][:_LONGEST_LINE]) for at in range(start, end))
    if end < len(lines):
        yield False, f"[{counted(len(lines) - end, 'more line')} not shown]"


def _row(name: str, tried: WordingTrial) -> list[str]:
    auc, *sways = (
        "n/a" if value is None else f"{round(value, 2) + 0:.2f}"
        for value in (tried.auc, tried.comment_sway, tried.title_sway)
    )
    twins = f"{tried.twins_flagged} of {tried.twins}"
    return [name, tried.verdict or "not tried", str(tried.planted), auc, twins, *sways]


def trial_table(result: QuestionsResult) -> Grid:
    rows = [
        _row(f"{name} (wording {at + 1})" if at else name, tried)
        for name, q in result.questions.items()
        for at, tried in enumerate(q.trial.wordings if q.trial else ())
    ]
    measures = ["AUC", "Twins flagged", "Comment sway", "Title sway"]
    return Grid(["Question", "Verdict", "Planted", *measures], rows)


def _run_in_words(run: TrialRun) -> str:
    cost = phrases.dollars(run.cost) if run.priced or run.cost else "no price set"
    size = f"{counted(run.requests, 'request')} ({run.tokens:,} tokens, {cost})"
    if run.dry_run:
        return f"A trial would send {size}. This is a dry run: nothing was sent or written."
    sent = (
        f"Sent {size} to {run.model}, on {run.originals:,} of your changes, which are tuning cases."
    )
    if not run.remaining:
        return sent
    why = f" {run.stopped.message}" if run.stopped else ""
    return f"{sent}{why} Run it again to send the last {counted(run.remaining, 'request')}."


def _facts(question: QuestionAdvice) -> Iterator[Fact]:
    if trial := question.trial:
        yield (trial.verdict or "not tried").capitalize(), trial.why
        if trial.recommended not in (None, trial.wording):
            yield "Better", f"This wording did best: {trial.recommended}"
    for warning in question.warnings:
        yield warning.code, warning.message
        yield "", f"Try: {warning.suggestion}"


def _house_rules(result: QuestionsResult) -> Iterator[Block]:
    rules = result.house_rules
    drafted = [rule for rule in rules if rule.question]
    where = (
        "They are in jevcal.toml with in_gate = false, until you move them in."
        if result.source
        else "Name a suite to write them to it."
    )
    yield (
        f"Drafted {counted(len(drafted), 'question')} from "
        f"{counted(len(rules), 'passage')}. {where}"
    )
    yield Facts([(f"{rule.file}:{rule.line}", f"{rule.question}: {rule.text}") for rule in drafted])
    if skipped := [rule for rule in rules if rule.skipped]:
        yield Heading("Skipped")
        yield Facts([(f"{r.file}:{r.line}", f"{r.skipped} {quoted(r.text)}") for r in skipped])


def questions_blocks(result: QuestionsResult) -> Iterator[Block]:
    if result.house_rules:
        yield from _house_rules(result)
    elif result.source is None:
        yield Facts([(name, q.instructions) for name, q in result.questions.items()])
        yield (
            "Start with `jevcal init DIR --questions a,b,c`, "
            "or add one with `jevcal questions SUITE --add NAME`. "
            "None has been measured on Jev, so try them on your changes with --try."
        )
        return
    elif result.added:
        yield f"Added {listed(result.added, 12)} to {result.source}."
    if result.run:
        yield _run_in_words(result.run) + (f" {SIMULATED}" if result.simulated else "")
    if is_tried := any(q.trial for q in result.questions.values()):
        yield trial_table(result)
    for name, question in result.questions.items():
        if facts := list(_facts(question)):
            yield Heading(name)
            yield Facts(facts)
    if not (result.run or any(q.warnings for q in result.questions.values())):
        yield f"No wording of the {counted(len(result.questions), 'question')} draws a warning."
    yield from notes(result.notes)
    if is_tried:
        yield CAUTION
