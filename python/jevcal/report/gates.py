"""Puts the result of `check` into words."""

from collections.abc import Iterator

from jevcal.base.errors import counted, percent
from jevcal.base.result import SIMULATED
from jevcal.gate.check_result import Check, QuestionCheck
from jevcal.model.shown_lines import both_lines
from jevcal.report import budget, phrases
from jevcal.report.blocks import Block, Fact, Facts, Heading, notes
from jevcal.report.table_check import table_check_blocks


def _checked_facts(q: QuestionCheck) -> Iterator[Fact]:
    yield "Lines", both_lines(q.lines, q.scale)
    tolerances = [] if q.rule == "budget" else phrases.tolerances(q)
    for title, kind, tolerance in tolerances[1:] if q.mode == "veto" else tolerances:
        found = phrases.errors(q.evidence, kind) if q.evidence else "not measured"
        yield title, f"{found} (you allow {percent(tolerance)})"
    if q.max_escalation is not None:
        yield "Budget", f"{percent(q.max_escalation)} of cases may go to a person"
    yield from ((cause.code, cause.message) for cause in q.causes)


def _budgets(result: Check) -> str:
    if (saved := result.budget) is None:
        return ""
    escapes, blocks = map(budget.in_hundred, (saved.max_escapes, saved.max_wrong_blocks))
    return f", budgets of {escapes} for escapes and {blocks} for wrong blocks,"


def _check_settings(result: Check) -> str:
    cap = result.max_gate_false_fail
    dated = f" The grades are from {result.graded_at:%Y-%m-%d}." if result.graded_at else ""
    return (
        f"Judged with {percent(result.confidence)} confidence"
        + ("" if cap is None else f", a cap of {percent(cap)} on good changes blocked,")
        + _budgets(result)
        + f" and an age limit of {counted(result.max_age_days, 'day')}.{dated}"
    )


def check_blocks(result: Check) -> Iterator[Block]:
    return _suite_blocks(result) if result._status.is_of_suite else table_check_blocks(result)


def _suite_blocks(result: Check) -> Iterator[Block]:
    yield Heading("jevcal check", "passed" if result.passed else "failed")
    yield result.summary
    grades = phrases.grades_from(result.model, result.run)
    simulated = f" {SIMULATED}" if result.simulated else ""
    yield f"{result.thresholds} against {result.source} ({grades}).{simulated}"
    has_later_run = result.calibrated_run not in (None, result.run)
    if has_later_run and any(q.evidence for q in result.questions.values()):
        yield (
            f"The counts below are the certificate's, from run {result.calibrated_run}. Later runs "
            "can only add objections."
        )
    if result.audits:
        yield Facts(list(budget.audit_facts(result.audits)))
    if result.causes:
        yield Facts([(cause.code, cause.message) for cause in result.causes])
    for name, question in result.questions.items():
        if question.mode == "shadow":
            yield Heading(f"{name} (shadow mode, never fails the check)")
        else:
            title = f"{name} (veto mode)" if question.mode == "veto" else name
            yield Heading(title, "passed" if question.passed else "failed")
        yield Facts(list(_checked_facts(question)))
    yield from notes(result.notes)
    if result.budget and not result.budget.covers_any_reason:
        acting = [name for name, each in result.questions.items() if each.mode != "shadow"]
        yield from [budget.what_was_checked(acting, covers_any_reason=False)] if acting else ()
    yield _check_settings(result)
    if result.require == "observed":
        yield (
            "Observed rates were accepted in place of proof: "
            "the true rates may be as high as the bounds."
        )
