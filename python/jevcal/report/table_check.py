"""Puts the result of `check` on a grade table into words."""

from collections.abc import Iterator, Sequence

from jevcal.base.errors import counted, percent
from jevcal.base.result import SIMULATED
from jevcal.calibration.rules.measures import Measures
from jevcal.gate.check_result import Check, QuestionCheck
from jevcal.model.status import Objection
from jevcal.report import phrases
from jevcal.report.blocks import Block, Grid, Heading, Lead, notes
from jevcal.report.question_verdict import bar_of, error_header, error_row, lines_in_words


def _errors(q: QuestionCheck, measured: Measures, confidence: float) -> Grid:
    rows = []
    for _, kind, tolerance in phrases.tolerances(q):
        rate = phrases.error_counts(measured, kind)[0]
        remark = "over your limit" if (rate.value or 0) > tolerance else "not proven"
        if rate.upper_bound is not None and rate.upper_bound <= tolerance:
            remark = "met"
        if q.mode != "veto" or kind == "fail":
            rows.append(error_row(measured, kind, tolerance, remark))
    if q.max_escalation is not None and q.max_escalation < 1 and q.mode != "veto":
        rate = measured.escalation_rate
        remark = "over" if (rate.value or 0) > q.max_escalation else "within"
        found = f"{rate.count:,} of {rate.of:,} ({percent(rate.value)})"
        limit = percent(q.max_escalation)
        rows.append(["Cases that go to a person", found, "", limit, f"{remark} your limit"])
    # Under `budget`, the limits are those of the whole gate.
    width = 3 if q.rule == "budget" else None
    return Grid(error_header(confidence)[:width], [row[:width] for row in rows])


def _problems(causes: Sequence[Objection]) -> Iterator[str]:
    if causes:
        yield " ".join(each.message.removesuffix(each.cure).strip() for each in causes)


def _question_blocks(name: str, q: QuestionCheck, confidence: float) -> Iterator[Block]:
    if q.mode == "shadow":
        yield Heading(f"{name} (in shadow mode, so it never fails the check)")
    else:
        yield Heading(name, "passed" if q.passed else "failed")
    if q.evidence:
        kinds = {"pass": None if q.mode == "veto" else q.lines.pass_line, "fail": q.lines.fail_line}
        drawn = [kind for kind, line in kinds.items() if line is not None]
        said = lines_in_words(q.lines, q.scale, *drawn) if drawn else "there are no lines"
        yield Lead([f"{said[0].upper()}{said[1:]}."], bar_of(q.evidence))
        yield _errors(q, q.evidence, confidence)
    yield from _problems(q.causes)


def _terms(result: Check) -> Iterator[str]:
    if result.budget:
        yield (
            f"Of all cases, at most {percent(result.budget.max_escapes)} may be bad and pass, and "
            f"at most {percent(result.budget.max_wrong_blocks)} may be good and fail."
        )
    if (cap := result.max_gate_false_fail) is not None:
        yield f"All questions together may fail at most {percent(cap)} of good cases."
    if result.graded_at:
        limit = counted(result.max_age_days, "day")
        yield f"The grades are from {result.graded_at:%Y-%m-%d}, and may be {limit} old."
    if result.require == "observed":
        yield "Observed rates were accepted in place of proof: the true ones may be at the bounds."


def table_check_blocks(result: Check) -> Iterator[Block]:
    yield Heading("jevcal check", "passed" if result.passed else "failed")
    lines = f"the lines in {result.thresholds}" if result.thresholds else "the lines that you gave"
    grades = f"{result.source} ({phrases.grades_from(result.model, None)}), at {lines}."
    yield f"{grades} {SIMULATED}" if result.simulated else grades
    yield from _problems(result.causes)
    for name, question in result.questions.items():
        yield from _question_blocks(name, question, result.confidence)
    yield from notes(result.notes)
    if terms := " ".join(_terms(result)):
        yield terms
    if cures := dict.fromkeys(each.cure for each in result._status.objections):
        yield f"Next: {' '.join(cures)}"
