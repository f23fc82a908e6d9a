"""Tabulates the answers to a choice or a score."""

from collections.abc import Iterator

from jevcal.analysis.results.question_calibration import QuestionCalibration
from jevcal.base.errors import percent
from jevcal.report.blocks import Grid
from jevcal.stats.rates import Rate

_WIDEST_MATRIX = 90


def _count_and_share(rate: Rate | None) -> str:
    if rate is None or not rate.of:
        return "-"
    return f"{rate.count:,} of {rate.of:,} ({percent(rate.value)})"


def errors_by_option(q: QuestionCalibration, most: int | None = None) -> Iterator[Grid]:
    """Lists the options, with the highest error rates first."""
    if not (q.options and q.confusion):
        return
    has_cutoff = bool(q.automation and q.automation.cutoff is not None)

    def worst_rate(option: str) -> float:
        errors = (q.options or {})[option]
        return max(errors.missed.value or 0, errors.wrong.value or 0)

    rows = []
    for option in sorted(q.options, key=worst_rate, reverse=True)[:most]:
        errors = q.options[option]
        others = {answer: n for answer, n in q.confusion[option].items() if n and answer != option}
        rates = [errors.missed, errors.wrong, *[errors.wrong_if_accepted] * has_cutoff]
        mistaken_for = max(others, key=others.__getitem__, default="")
        rows.append([option, *map(_count_and_share, rates), mistaken_for])
    name = (
        "Option"
        if len(rows) == len(q.options)
        else f"Worst {len(rows)} of {len(q.options)} options"
    )
    accepted = ["Wrong when accepted"] * has_cutoff
    header = [name, "Missed when labelled", "Wrong when picked", *accepted, "Most often taken for"]
    yield Grid(header, rows)


def confusion_and_coverage(q: QuestionCalibration) -> Iterator[Grid]:
    """Tabulates labels against answers, where that is narrow enough, and accuracy by confidence."""
    used = list(q.options or ())
    if q.confusion and used and sum(len(option) + 2 for option in used) <= _WIDEST_MATRIX:
        rows = [[label, *(f"{q.confusion[label][answer]:,}" for answer in used)] for label in used]
        yield Grid(["Label \\ answer", *used], rows)
    if q.coverage:
        rows = [
            ["Answers kept", *(percent(c.coverage) for c in q.coverage)],
            ["Accuracy", *(percent(c.accuracy) for c in q.coverage)],
        ]
        yield Grid(["Confidence >=", *(f"{c.min_confidence:g}" for c in q.coverage)], rows)
