"""`compare` and `check` in words."""

from collections.abc import Iterator

from jevcal.errors import counted, listed, number, percent
from jevcal.report import phrases
from jevcal.report.blocks import Block, Facts, Grid, Heading, notes
from jevcal.result import SIMULATED
from jevcal.results.check import Check
from jevcal.results.comparison import Comparison, QuestionComparison
from jevcal.rules.comparison import Change, Paired
from jevcal.rules.measures import MEASURES


def _change_row(name: str, change: Change) -> list[str]:
    is_share = MEASURES[name].is_share

    def signed(value: float | None) -> str:
        if value is None:
            return "n/a"
        return f"{100 * value:+.1f}" if is_share else f"{value:+.2g}"

    old, new = (percent(v) if is_share else number(v, 2) for v in (change.old, change.new))
    moved = (
        "n/a"
        if change.change is None
        else f"{signed(change.change)} ({signed(change.low)} to {signed(change.high)})"
    )
    return [MEASURES[name].title, old, new, moved, "worse" if change.worse else ""]


def changes_table(paired: Paired, title: str = "Measure") -> Grid:
    return Grid(
        [title, "Old", "New", "Change (interval)", ""],
        [_change_row(*pair) for pair in paired.measures.items()],
    )


def comparison_facts(q: QuestionComparison) -> Iterator[tuple[str, str]]:
    yield "Paired", f"{counted(q.cases, 'case')} in {counted(q.groups, 'group')}"
    if q.old_lines and q.new_lines:
        own = f"; NEW: {phrases.both_lines(q.new_lines)}" * (q.new_lines != q.old_lines)
        yield "Lines", phrases.both_lines(q.old_lines) + own
        names = f" ({listed(q.changed_cases, 3)})" * bool(q.changed_cases)
        noise = (
            "one run can't show repeat noise"
            if q.changed_by_noise is None
            else f"repeat noise alone changes about {q.changed_by_noise:,}"
        )
        yield "New verdicts", f"{counted(len(q.changed_cases), 'case')}{names}; {noise}"
    if q.variance_ratio is not None:
        yield "Variance", f"{number(q.variance_ratio, 2)} times the old"
    yield "Why", " ".join(reason.message for reason in q.reasons)
    yield from (("Next", advice.message) for advice in q.advice)


def comparison_headline(result: Comparison) -> str:
    verdicts = [question.verdict for question in result.questions.values()]
    counts = ", ".join(
        f"{verdicts.count(v)} {v}" for v in ("worse", "cannot_tell", "no_worse") if v in verdicts
    )
    missing = " NEW lacks some cases." * any(q.missing_cases for q in result.questions.values())
    others = (q for q in result.questions.values() if q.verdict != "worse" and not q.missing_cases)
    slipped = " NEW lets a known-bad case through." * any(not q.passed for q in others)
    return f"The comparison {'passes' if result.passed else 'fails'}: {counts}.{missing}{slipped}"


def comparison_legend(result: Comparison) -> str:
    at_lines = any(question.old_lines for question in result.questions.values())
    held = "agreement and in both error rates" if at_lines else "accuracy"
    return f"Lines from {result.lines_from}. " * at_lines + (
        f"Changes in rates are in points, with {percent(result.confidence)} intervals. "
        f"no_worse rules out a loss of {percent(result.margin)} in {held}."
    )


def comparison_blocks(result: Comparison) -> Iterator[Block]:
    yield Heading("jevcal compare", result.verdict)
    yield Facts(
        [
            (name, f"{g.source} ({phrases.grades_from(g.model, g.run)})")
            for name, g in (("OLD", result.old), ("NEW", result.new))
        ]
    )
    yield f"{SIMULATED} " * result.simulated + comparison_headline(result)
    for name, question in result.questions.items():
        yield Heading(name, question.verdict)
        yield Facts(list(comparison_facts(question)))
        if question.measures:
            yield changes_table(question)
        if question.band:
            yield changes_table(question.band, f"From the band ({question.band.cases:,})")
    yield from notes(result.notes)
    yield comparison_legend(result)


def check_blocks(result: Check) -> Iterator[Block]:
    yield Heading("jevcal check", "passed" if result.passed else "failed")
    yield (
        f"{result.thresholds} against {result.source} "
        f"({phrases.grades_from(result.model, result.run)})." + f" {SIMULATED}" * result.simulated
    )
    if result.causes:
        yield Facts([(cause.code, cause.message) for cause in result.causes])
    for name, question in result.questions.items():
        blocks = question.mode == "block"
        yield Heading(
            name if blocks else f"{name} (shadow mode, never fails the check)",
            None if not blocks else "passed" if question.passed else "failed",
        )
        facts = [("Lines", phrases.both_lines(question.lines))]
        if question.validation:
            facts += [
                ("False passes", phrases.errors(question.validation, "pass")),
                ("False fails", phrases.errors(question.validation, "fail")),
            ]
        yield Facts(facts + [(cause.code, cause.message) for cause in question.causes])
    yield from notes(result.notes)
    if result.require == "observed":
        yield (
            "Observed rates were accepted in place of proof: the true rates may be as high as "
            "the bounds."
        )
