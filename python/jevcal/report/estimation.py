"""Puts the result of `estimate` into words: the true rate first, and the next step last."""

import math
from collections.abc import Iterator

from jevcal.analysis.estimation import QuestionEstimate, RateDifference, TrueRate
from jevcal.analysis.results.estimation import Estimation
from jevcal.base.errors import counted, percent, printable
from jevcal.base.result import SIMULATED
from jevcal.report.blocks import Block, Grid, Heading, notes
from jevcal.report.digits import Printed, printed
from jevcal.stats.rates import Estimate

_DIFFERENCES_SHOWN = 15


def _share(found: Estimate) -> Printed:
    return printed(found.value, found.low, found.high, is_share=True)


def _interval_title(result: Estimation) -> str:
    return f"{percent(result.confidence)} interval"


def what_was_read(result: Estimation) -> str:
    """Says, for example, "9,659 cases graded by jev, 300 of them labelled"."""
    cases, labelled = (
        {getattr(q, key) for q in result.questions.values()} for key in ("cases", "labelled")
    )
    by = f" graded by {result.model}" if result.model else ""
    most = "up to " if len(cases) > 1 or len(labelled) > 1 else ""
    return f"{most}{counted(max(cases), 'case')}{by}, {most}{max(labelled):,} of them labelled"


def answer(name: str, q: TrueRate) -> str:
    if q.reason:
        return f"Question {name}: the true rate is unknown. {q.reason}"
    value, interval = _share(q.fail_rate)
    return f"Question {name}: {value} of cases are bad ({interval})."


def headline(result: Estimation) -> str:
    if len(result.questions) == 1:
        return answer(*next(iter(result.questions.items())))
    return f"The share of bad cases, for {len(result.questions)} questions"


def sources_grid(result: Estimation, q: TrueRate) -> Grid:
    """Sets the estimate beside what each of its two sources would say alone."""
    rows = []
    if not q.reason:
        rows.append(["Grades and labels together", *_share(q.fail_rate), "the best estimate"])
    if q.labels_alone.value is not None:
        rows.append(["Labels alone", *_share(q.labels_alone), f"{q.bad:,} of {q.labelled:,}"])
    remark = "what it fails at the middle of its scale, right or wrong"
    rows.append(["Grader alone", percent(q.grader_alone), "", remark])
    return Grid(["Going by", "Bad cases", _interval_title(result), ""], rows)


def _worth(q: TrueRate) -> str:
    if q.labels_saved is None:
        return (
            "Some kinds of case were labelled more often than others, so the labels alone would "
            "mislead. The estimate holds only if nothing but the grade or the slice decided which."
        )
    if q.labelled == q.cases:
        return "Every case has a label, so the grades add nothing."
    if not q.labels_saved:
        return "The grades were worth nothing here: the labels alone say about as much."
    return (
        f"The grades were worth about {counted(q.labels_saved, 'more label')}: labels alone would "
        f"take {q.labelled + q.labels_saved:,} for so narrow an interval."
    )


def _labels_to_add(q: TrueRate) -> int | None:
    usable = 0 if q.reason else q.labelled
    return None if q.labels_needed is None else q.labels_needed - usable


def _for_width(q: TrueRate, width: float) -> str:
    goal = f"{100 * width:g} points wide"
    if (more := _labels_to_add(q)) is None:
        return f"Even with all {q.cases:,} cases labelled, the interval would be over {goal}."
    if not more:
        return f"The interval is already no more than {goal}."
    if q.reason:
        return f"An interval {goal} takes up to {counted(more, 'label')}, drawn at random."
    return f"An interval {goal} takes about {q.labels_needed:,} labels, which is {more:,} more."


def remarks(result: Estimation, q: TrueRate) -> list[str]:
    """Says what the grades were worth, and what the width that was asked for would take."""
    said = [] if q.reason else [_worth(q)]
    return [*said, _for_width(q, result.width)] if result.width else said


def slices_grid(result: Estimation, q: QuestionEstimate) -> Grid:
    header = [result.by or "", "Bad cases", _interval_title(result), "Labels alone", "Grader alone"]
    header += ["Labelled", "Grades were worth", *["Labels to add"] * bool(result.width)]
    rows = []
    for name, part in q.slices.items():
        saved, more = part.labels_saved, _labels_to_add(part)
        rows.append(
            [
                name,
                *(("unknown", "") if part.reason else _share(part.fail_rate)),
                _share(part.labels_alone).value,
                percent(part.grader_alone),
                f"{part.labelled:,} of {part.cases:,}",
                "n/a" if saved is None else counted(saved, "label") if saved else "nothing",
                "too few cases" if more is None else f"{more:,}",
            ][: len(header)]
        )
    return Grid(header, rows)


def _distance_from_zero(found: RateDifference) -> float:
    """Positive if the interval leaves out zero."""
    return max(found.low or 0, -(found.high or 0))


def differences_grid(result: Estimation, q: QuestionEstimate, most: int | None = None) -> Grid:
    """Lists the differences. If there are over `most`, it keeps the clearest."""
    shown = list(q.differences)
    title = "Difference"
    if most and len(shown) > most:
        title = f"Clearest {most} of {len(shown):,} differences"
        shown = sorted(shown, key=_distance_from_zero, reverse=True)[:most]
    rows = []
    for each in shown:
        value, interval = (text.replace("%", "") for text in _share(each))
        higher = each.first if (each.value or 0) > 0 else each.second
        verdict = f"{higher} has more bad cases" if _distance_from_zero(each) > 0 else "can't tell"
        rows.append([f"{each.first} minus {each.second}", value, interval, verdict])
    return Grid([title, "Points", _interval_title(result), ""], rows)


def footnote(result: Estimation) -> str:
    if all(len(q.differences) < 2 for q in result.questions.values()):
        return ""
    return "Each interval holds by itself. Among many differences, some will look real by chance."


def next_step(result: Estimation) -> str:
    if sheet := result.exported:
        return (
            f"Fill in the column label of {sheet.path} with pass or fail, from the top: it has "
            f"{counted(sheet.cases, 'case')} to label. Then run this again, with --labels "
            f"{sheet.path} and without --export."
        )
    each = result.questions.values()
    # A sheet is drawn from all cases, so a slice gets only its share of it.
    more = max(
        math.ceil((_labels_to_add(part) or 0) * q.cases / max(part.cases, 1))
        for q in each
        for part in (q, *q.slices.values())
    )
    if all(q.labelled == q.cases for q in each):
        return "Add --out DIR for a report."
    if not more and not any(part.reason for q in each for part in (q, *q.slices.values())):
        if result.width:
            return "Add --out DIR for a report."
        return "Add --width 0.05 to count the labels for an interval 5 points wide."
    if result._is_suite:
        flag = "" if result._dataset.is_budget else " --unlabelled"
        return f"Label more cases, with `jevcal review {result.source}{flag}`."
    return f"Add --export sheet.csv --limit {more or 100} to draw a random sheet to label."


def estimation_blocks(result: Estimation) -> Iterator[Block]:
    yield Heading(f"{result.source}: {what_was_read(result)}")
    if result.simulated:
        yield SIMULATED
    for name, q in result.questions.items():
        yield Heading(answer(name, q))
        yield sources_grid(result, q)
        if said := remarks(result, q):
            yield "\n".join(said)
        if q.slices:
            yield slices_grid(result, q)
        if q.differences:
            yield differences_grid(result, q, _DIFFERENCES_SHOWN)
    yield from notes(result.notes)
    if caution := footnote(result):
        yield caution
    yield f"Next: {printable(next_step(result))}"
