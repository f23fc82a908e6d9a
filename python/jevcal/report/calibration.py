"""Puts the result of `calibrate` into words: the verdicts first, and the next step last."""

from collections.abc import Iterator

from jevcal.analysis.results.calibration import Calibration
from jevcal.analysis.results.question_calibration import QuestionCalibration
from jevcal.base.errors import at_most, counted, listed, number, percent, printable
from jevcal.base.result import SIMULATED
from jevcal.report import budget, phrases
from jevcal.report import question_verdict as question
from jevcal.report.answers import answers
from jevcal.report.blocks import Block, Fact, Facts, Grid, Heading, notes
from jevcal.report.titles import title

_GROUPS = 'Similar cases form a group, and "At most" counts each group only once.'


def headline(result: Calibration) -> str:
    if result.budget:
        return budget.headline(result.budget)
    if len(result.questions) == 1:
        ((name, only),) = result.questions.items()
        return f"Question {name}: {only.verdict}"
    verdicts = [q._verdict for q in result.questions.values()]
    counts = phrases.tally(list(verdicts), ("proven", "unproven", "failed"))
    return f"{counted(len(verdicts), 'question')}: {counts}."


def what_was_measured(result: Calibration) -> str:
    """Says, for example, "400 labelled cases (260 good, 140 bad), each graded 10 times by jev"."""
    largest = max(result.questions.values(), key=lambda q: q.labelled_cases)
    sides = [side for side in (largest.tuning, largest.validation) if side]
    by = f" by {result.model}" if result.model else ""
    by += f" in run {result.run}" if result.run else ""
    graded = f", graded{by}" if by else ""
    if not (cases := largest.labelled_cases):
        picks = max((q.picks.labelled for q in result.questions.values() if q.picks), default=0)
        return f"{counted(picks, 'labelled case')}{graded}"
    said = counted(cases, "labelled tuning case" if result.tuning_only else "labelled case")
    if len({q.labelled_cases for q in result.questions.values()}) > 1:
        return f"up to {said} for each question{graded}"
    if len(result.questions) == 1:
        bad = sum(side.fail_cases for side in sides)
        said += f" ({cases - bad:,} good, {bad:,} bad)"
    if (groups := sum(side.groups for side in sides)) < cases:
        said += f" in {counted(groups, 'group')} of similar ones"
    repeats, uneven = divmod(largest.summary.agreement.of if largest.summary else 0, cases)
    if repeats > 1 and not uneven:
        return f"{said}, each graded {repeats:,} times{by}"
    return f"{said}{graded}"


def footnotes(result: Calibration) -> str:
    each = result.questions.values()
    said = [_GROUPS] if any(q.shown.groups < q.shown.cases for q in each) else []
    if len(each) > 1 and any(q.has_rates and q.verdict != "proven" for q in each):
        said.append(
            "Where no line is proven, errors are counted at provisional lines, which "
            "--question NAME shows."
        )
    if any(q.unlabelled > q.labelled_cases for q in each):
        said.append(
            "Most cases have no label. `jevcal estimate` uses their grades too, to find the true "
            "share of bad cases."
        )
    if result.looks_tracked and not result.tuning_only:
        said.append(
            "If you reword a question now, you will need new labels to prove it. To try wordings "
            "without that cost, use --tuning-only."
        )
    return " ".join(said)


def _brief_errors(q: QuestionCalibration, kind: str) -> str:
    rate, _, _ = phrases.error_counts(q.shown, kind)
    if rate.value is None or (q.pass_line if kind == "pass" else q.fail_line) is None:
        return f"no {kind} line" if rate.of else "no such case"
    return f"{question.errors_found(q.shown, kind)}, at most {at_most(rate.upper_bound)}"


def _overview(result: Calibration) -> Grid:
    """Gives a row for each question."""
    rows = []
    for name, q in result.questions.items():
        row = {"Question": name, "Verdict": q._verdict}
        if q.has_rates and q.summary:
            row["AUC"] = phrases.estimate(q.summary.auc)
            row["Bad cases that pass"] = _brief_errors(q, "pass")
            row["Good cases that fail"] = _brief_errors(q, "fail")
            row["To a person"] = percent(q.shown.escalation_rate.value)
            row["Lines to use"] = question.lines_to_use(q)
        rows.append(row)
    header = list({column: None for row in rows for column in row})
    return Grid(header, [[row.get(column, "-") for column in header] for row in rows])


def _needs_attention(q: QuestionCalibration, result: Calibration) -> bool:
    """Whether a row of the overview leaves out too much of this question."""
    was_asked_for = result.by or q.recalibration
    has_more = q.options or q.annotators or q.yes_or_no or q.band or not q.has_rates
    return bool(was_asked_for or has_more or q.verdict == "failed")


def _by_text(name: str, texts: dict[str, str]) -> Iterator[Fact]:
    """Says each text once, after the questions that share it."""
    sharing: dict[str, list[str]] = {}
    for key, text in texts.items():
        sharing.setdefault(text, []).append(key)
    for at, (text, keys) in enumerate(sharing.items()):
        yield "" if at else name, f"{listed(keys, 12)}: {text}"


def warning_facts(questions: dict[str, QuestionCalibration]) -> list[Fact]:
    return [
        (kind, f"{name}: {message}")
        for name, q in questions.items()
        for kind, message in (*question.warnings(q), *question.unseen_obstacles(q))
    ]


def _brief_facts(questions: dict[str, QuestionCalibration]) -> Iterator[Fact]:
    """Yields what must be said of the questions that only get a row."""
    each = questions.items()
    yield from _by_text("Why", {n: q.explanation for n, q in each if q.verdict != "proven"})
    spreads = {
        name: f"{number(q.mean_variance, 2)}; {phrases.unsteady(q.unsteady_cases, q.scale)}"
        for name, q in each
        if q.mean_variance is not None
    }
    yield from _by_text("Variance", spreads)
    yield from warning_facts(questions)


def next_steps(result: Calibration, *, is_saved: bool) -> list[Fact]:
    each = result.questions.items()
    steps = {name: q.next_step for name, q in each if q.verdict != "proven" or not q.has_rates}
    said = [("Next", step) for step in steps.values()] if len(each) == 1 else []
    said = said or list(_by_text("Next", steps))
    has_lines = any(q.may_block or q.may_approve for _, q in each)
    if is_saved or result.tuning_only or not has_lines:
        return said
    saving = (
        "Add --write to save these lines, and --out DIR for a report."
        if result.looks_tracked
        else "Add --out DIR to save these lines and a report."
    )
    if not said:
        return [("Next", saving), ("", "--max-false-pass and --max-false-fail set what you allow.")]
    return [*said, ("", saving)]


def _budget_blocks(result: Calibration, *, is_saved: bool) -> Iterator[Block]:
    """Shows no question's own rates, since a round picks changes for their low scores."""
    found = result.budget
    assert found is not None
    yield from title(result)
    yield Heading(headline(result))
    yield budget.shares(found)
    yield "\n".join(budget.claims(found, result.confidence))
    yield Facts(answers(result))
    if found.round and found.next_cases:
        yield from budget.round_blocks(found.round)
    yield from notes(result.notes)
    yield f"Next: {budget.next_step(result, is_saved=is_saved)}"


def calibration_blocks(result: Calibration, *, is_saved: bool) -> Iterator[Block]:
    """Unless `is_saved`, the last step says how to save the lines."""
    if result.budget:
        yield from _budget_blocks(result, is_saved=is_saved)
        return
    yield Heading(f"{result.source}: {what_was_measured(result)}")
    if result.simulated:
        yield SIMULATED
    detailed = result.questions
    if len(detailed) > 1:
        detailed = {name: q for name, q in detailed.items() if _needs_attention(q, result)}
        yield Heading(headline(result))
        yield _overview(result)
        brief = {name: q for name, q in result.questions.items() if name not in detailed}
        if facts := list(_brief_facts(brief)):
            yield Facts(facts)
    for name, q in detailed.items():
        yield from question.question_blocks(
            name, q, result.confidence, with_tags=result.by == "tags"
        )
    if facts := answers(result):
        yield Facts(facts)
    yield from notes(result.notes)
    if said := footnotes(result):
        yield said
    if steps := next_steps(result, is_saved=is_saved):
        yield "\n".join(f"{name + ':' if name else '':5} {printable(step)}" for name, step in steps)
