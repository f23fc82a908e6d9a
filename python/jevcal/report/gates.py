"""Puts the results of `compare` and `check` into words."""

from collections.abc import Iterator

from jevcal.analysis.compared_questions import QuestionComparison
from jevcal.analysis.comparison import Change, Paired
from jevcal.analysis.decisions import DecisionChanges
from jevcal.base.errors import counted, listed, number, percent
from jevcal.base.result import SIMULATED
from jevcal.data.shown_lines import both_lines
from jevcal.report import budget, phrases
from jevcal.report.blocks import Block, Fact, Facts, Grid, Heading, notes
from jevcal.results.check import Check, QuestionCheck
from jevcal.results.comparison import Comparison
from jevcal.rules.measures import MEASURES


def _change_row(name: str, change: Change) -> list[str]:
    is_share = MEASURES[name].is_share

    def signed(value: float | None) -> str:
        if value is None:
            return "n/a"
        return f"{100 * value:+.1f}" if is_share else f"{value:+.2g}"

    old, new = (percent(v) if is_share else number(v, 2) for v in (change.old, change.new))
    moved = signed(change.change)
    if change.change is not None:
        moved += f" ({signed(change.low)} to {signed(change.high)})"
    remark = "worse" if change.worse else "better" if change.better else ""
    return [MEASURES[name].title, old, new, moved, remark]


def changes_table(paired: Paired, title: str = "Measure") -> Grid:
    # Agreement says little without the share undecided beside it.
    names = sorted(paired.measures, key=lambda name: name not in ("agreement", "escalation_rate"))
    rows = [_change_row(name, paired.measures[name]) for name in names]
    return Grid([title, "Old", "New", "Change (interval)", ""], rows)


def comparison_facts(q: QuestionComparison) -> Iterator[Fact]:
    yield "Paired", f"{counted(q.cases, 'case')} in {counted(q.groups, 'group')}"
    if q.old_lines and q.new_lines:
        old = both_lines(q.old_lines, q._matched.old.question.scale)
        new = both_lines(q.new_lines, q._matched.new.question.scale)
        lines = old if new == old else f"{old}; NEW: {new}"
        yield "Lines", f"{lines} (a veto: only the fail line acts)" if q.mode == "veto" else lines
        names = f" ({listed(q.changed_cases, 3)})" if q.changed_cases else ""
        noise = (
            "one run can't show repeat noise"
            if q.changed_by_noise is None
            else f"repeat noise alone changes about {q.changed_by_noise:,}"
        )
        yield "New verdicts", f"{counted(len(q.changed_cases), 'case')}{names}; {noise}"
    if q.variance_ratio is not None:
        yield "Variance", f"{number(q.variance_ratio, 2)} times OLD's"
    yield "Why", " ".join(reason.message for reason in q.reasons)
    yield from (("Next", advice.message) for advice in q.advice)


def comparison_headline(result: Comparison) -> str:
    each = result.questions.values()
    counts = phrases.tally([q.verdict for q in each], ("worse", "cannot_tell", "no_worse"))
    codes = {reason.code for q in each if not q.passed for reason in (*q.reasons, *q.advice)}
    remarks = {
        "missing_cases": "NEW lacks some cases.",
        "known_bad_not_failed": "NEW lets a known-bad case through.",
        "over_tolerance": "NEW's observed errors break a tolerance.",
    }
    said = [f"The comparison {'passes' if result.passed else 'fails'}: {counts}."]
    said += [text for code, text in remarks.items() if code in codes]
    if better := [name for name, question in result.questions.items() if question.better]:
        said.append(f"NEW is better at {listed(better)}.")
    if result.passed and result.verdict == "cannot_tell":
        said.append(
            "WARNING: these labels can't tell whether NEW is worse, "
            "so passing doesn't show that it is safe."
        )
    return " ".join(said)


def decisions_in_words(found: DecisionChanges) -> str:
    changes = counted(found.changes, "change")
    if not found.differ:
        return f"NEW would approve and block the same of these {changes} as OLD."
    return (
        f"Of {changes}, NEW would approve {found.newly_approved:,} more "
        f"({found.bad_newly_approved:,} "
        f"labelled bad) and stop approving {found.no_longer_approved:,}. It would block "
        f"{found.newly_blocked:,} more ({found.good_newly_blocked:,} labelled good) and stop "
        f"blocking {found.no_longer_blocked:,}."
    )


def comparison_legend(result: Comparison) -> str:
    at_lines = any(question.old_lines for question in result.questions.values())
    held = "agreement and in both error rates" if at_lines else "accuracy"
    return (f"Lines from {result.lines_from}. " if at_lines else "") + (
        f"Changes in rates are in percentage points, with {percent(result.confidence)} intervals. "
        f"The verdict no_worse rules out a loss of {percent(result.margin)} in {held}."
    )


def comparison_blocks(result: Comparison) -> Iterator[Block]:
    yield Heading("jevcal compare", result.verdict)
    graders = {"OLD": result.old, "NEW": result.new}.items()
    yield Facts([(n, f"{g.source} ({phrases.grades_from(g.model, g.run)})") for n, g in graders])
    if result.decisions:
        yield decisions_in_words(result.decisions)
    yield (f"{SIMULATED} " if result.simulated else "") + comparison_headline(result)
    for name, question in result.questions.items():
        yield Heading(name, question.verdict)
        yield Facts(list(comparison_facts(question)))
        if question.measures:
            yield changes_table(question)
        if question.band:
            yield changes_table(question.band, f"From the band ({question.band.cases:,})")
    yield from notes(result.notes)
    yield comparison_legend(result)


def _checked_facts(q: QuestionCheck) -> Iterator[Fact]:
    yield "Lines", f"{both_lines(q.lines, q.scale)}, by the rule {q.rule}"
    tolerances = [] if q.rule == "budget" else phrases.tolerances(q)
    for title, kind, tolerance in tolerances[1:] if q.mode == "veto" else tolerances:
        measured = q.evidence or q.validation
        found = phrases.errors(measured, kind) if measured else "not measured"
        yield title, f"{found} (tolerance {percent(tolerance)})"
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
    yield Heading("jevcal check", "passed" if result.passed else "failed")
    grades = phrases.grades_from(result.model, result.run)
    simulated = f" {SIMULATED}" if result.simulated else ""
    yield f"{result.thresholds} against {result.source} ({grades}).{simulated}"
    has_later_run = result.calibrated_run not in (None, result.run)
    if has_later_run and not result.budget and any(q.evidence for q in result.questions.values()):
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
    yield _check_settings(result)
    if result.require == "observed":
        yield (
            "Observed rates were accepted in place of proof: "
            "the true rates may be as high as the bounds."
        )
