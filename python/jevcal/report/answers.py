"""Words what a calibration means for the questions together: in a suite's gate, and in a month."""

from collections.abc import Callable, Iterator

from jevcal.analysis.outlook import Flow, Outlook
from jevcal.analysis.results.calibration import Calibration
from jevcal.base.errors import counted, listed, percent
from jevcal.calibration.gate_rates import GateRates
from jevcal.model.thresholds import MODES
from jevcal.report import budget, phrases
from jevcal.report.blocks import Fact
from jevcal.stats.rates import Estimate


def _switch_on(result: Calibration) -> Iterator[Fact]:
    by_mode = {mode: [n for n, q in result.questions.items() if q.mode == mode] for mode in MODES}
    said = []
    if names := by_mode["block"]:
        said.append(
            f"{listed(names, 12)} in block mode, to stop bad changes and approve good ones."
        )
    if names := by_mode["veto"]:
        said.append(
            f"{listed(names, 12)} in veto mode, to stop bad changes. A veto approves nothing."
        )
    said = said or ["Every question stays in shadow mode: its grade is recorded and blocks no one."]
    yield from zip(["In the gate", ""], said, strict=False)


def _questions_together(gate: GateRates) -> Iterator[Fact]:
    cap = gate.cap
    if not gate.questions:
        return
    promise = ""
    if cap and cap.line is not None:
        promise = f" (proven: at most {percent(cap.tolerance)})"
    yield (
        "Together",
        f"At the lines to use for {listed(gate.questions, 12)}, the gate fails "
        f"{percent(gate.false_fail_rate.value)} of good cases{promise}, passes "
        f"{percent(gate.false_pass_rate.value)} of the bad ones that it asks about, and sends "
        f"{percent(gate.escalation_rate.value)} of cases to a person.",
    )
    if cap and cap.in_words:
        yield "", cap.in_words.strip()
    if gate.unguarded_rate.value != gate.false_pass_rate.value:
        share = percent(gate.unguarded_rate.value)
        yield "", f"Counting the other questions' labels too, {share} of bad cases get through."


def _amount(value: float | None) -> str:
    if value is None:
        return "an unknown number"
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}".removesuffix(".0")


def _with_interval(found: Estimate | None, show: Callable[[float | None], str] = _amount) -> str:
    if found is None:
        return "n/a"
    value, low, high = map(show, (found.value, found.low, found.high))
    return value if low == high else f"{value} ({low} to {high})"


def _sent_to_people(flow: Flow) -> str:
    hours = f", taking {_with_interval(flow.review_hours)} hours" if flow.review_hours else ""
    return f"{_with_interval(flow.to_a_person)} sent to a person{hours}"


def _outlook(found: Outlook) -> Iterator[Fact]:
    cases = counted(found.changes_per_month, "case")
    if (month := found.per_month) and found.bad_share:
        source = "(your figure)" if found.bad_share_from == "given" else "(in the journal's sample)"
        yield "Each month", f"Of {cases}, with {percent(found.bad_share.value)} bad {source}:"
        let_through, blocked = map(_with_interval, (month.bad_let_through, month.good_blocked))
        yield "", f"{let_through} bad ones let through, {blocked} good ones failed,"
        yield "", f"{_sent_to_people(month)}."
    elif month:
        errors = (month.bad_let_through, month.good_blocked)
        let_through, blocked = (_amount(each.high if each else None) for each in errors)
        yield "Each month", f"Of {cases}, {_sent_to_people(month)}."
        yield (
            "",
            f"On average, at most {let_through} bad ones approved and {blocked} good ones blocked.",
        )
    elif (bad := found.per_100_bad) and (good := found.per_100_good):
        let_through, blocked = map(_with_interval, (bad.bad_let_through, good.good_blocked))
        yield "Per 100 bad", f"{let_through} let through, {_sent_to_people(bad)}."
        yield "Per 100 good", f"{blocked} failed, {_sent_to_people(good)}."
        yield "", "For figures per month, give production's share of bad cases with --bad-share."
    if cost := found.cost_per_month:
        yield "Cost", f"{_with_interval(cost, phrases.dollars)} a month to grade {cases}."
    else:
        yield "Cost", "Unknown: the grades record no tokens."


def answers(result: Calibration) -> list[Fact]:
    if result.budget:
        each = result.questions.items()
        warnings = (("Watch out", f"{name}: {w.message}") for name, q in each for w in q.warnings)
        facts = [*budget.verdict_facts(result.budget), *warnings]
    else:
        # Only a suite has a gate. A table's questions are joined only where a cap asks for it.
        facts = list(_switch_on(result)) if result.looks_tracked and not result.tuning_only else []
        if result.gate and (result.gate.cap or (facts and len(result.gate.questions) > 1)):
            facts += _questions_together(result.gate)
    return [*facts, *(_outlook(result.outlook) if result.outlook else ())]
