"""Words the top of a calibration's report: what may be switched on, and what is left to do."""

from collections.abc import Callable, Iterator

from jevcal.analysis.outlook import Flow, Outlook
from jevcal.base.errors import counted, listed, percent
from jevcal.certify.gate_rates import GateRates
from jevcal.gate.thresholds import MODES
from jevcal.report import budget, phrases
from jevcal.report.blocks import Fact
from jevcal.results.calibration import Calibration
from jevcal.stats.rates import Estimate

BESIDE_THE_VERDICT = (
    "slice_over_tolerance",
    "errors_held",
    "errors_amended",
    "run_passed_over",
    "length_predicts",
)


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
    said = said or ["Nothing yet. In shadow, a grade is recorded and blocks no one."]
    yield from zip(["Switch on today", ""], said, strict=False)


def _left_to_do(result: Calibration) -> Iterator[Fact]:
    by_step: dict[str, list[str]] = {}
    for name, question in result.questions.items():
        if question.verdict != "proven":
            by_step.setdefault(question.next_step, []).append(name)
    for at, (step, names) in enumerate(by_step.items()):
        yield "" if at else "Left to do", f"{listed(names, 12)}: {step}"
    noisy = []
    for name, question in result.questions.items():
        for warning in question.warnings:
            if warning.code in BESIDE_THE_VERDICT:
                yield "Watch out", f"{name}: {warning.message}"
            elif warning.code == "labels_too_noisy":
                noisy.append(name)
    if noisy:
        which = listed(noisy, 12)
        yield "Watch out", f"{which}: The labels are too noisy to support the tolerance."


def _whole_gate(gate: GateRates) -> Iterator[Fact]:
    if not gate.questions:
        return
    cap = gate.cap
    promise = ""
    if cap and cap.line is not None:
        promise = f" (certified: at most {percent(cap.tolerance)})"
    yield (
        "The whole gate",
        f"It blocks {percent(gate.false_fail_rate.value)} of good changes{promise}, lets through "
        f"{percent(gate.false_pass_rate.value)} of the bad ones that it checks for, and sends "
        f"{percent(gate.escalation_rate.value)} of changes to a person.",
    )
    if cap and cap.in_words:
        yield "", cap.in_words.strip()
    if gate.unguarded_rate.value != gate.false_pass_rate.value:
        share = percent(gate.unguarded_rate.value)
        yield "", f"Counting the questions in shadow too, it lets through {share} of bad changes."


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
    changes = counted(found.changes_per_month, "change")
    if (month := found.per_month) and found.bad_share:
        source = "(your figure)" if found.bad_share_from == "given" else "(in the journal's sample)"
        yield "Each month", f"Of {changes}, with {percent(found.bad_share.value)} bad {source}:"
        let_through, blocked = map(_with_interval, (month.bad_let_through, month.good_blocked))
        yield "", f"{let_through} bad ones let through, {blocked} good ones blocked,"
        yield "", f"{_sent_to_people(month)}."
    else:
        bad, good = found.per_100_bad, found.per_100_good
        let_through, blocked = map(_with_interval, (bad.bad_let_through, good.good_blocked))
        yield "Per 100 bad", f"{let_through} let through, {_sent_to_people(bad)}."
        yield "Per 100 good", f"{blocked} blocked, {_sent_to_people(good)}."
        yield "", "For figures per month, give production's share of bad changes with --bad-share."
    if cost := found.cost_per_month:
        yield "Cost", f"{_with_interval(cost, phrases.dollars)} a month to grade {changes}."
    else:
        yield "Cost", "Unknown: the grades record no tokens."


def answers(result: Calibration) -> list[Fact]:
    if result.budget:
        each = result.questions.items()
        warnings = (("Watch out", f"{name}: {w.message}") for name, q in each for w in q.warnings)
        facts = [*budget.verdict_facts(result.budget), *warnings]
    else:
        facts = [*(() if result.tuning_only else _switch_on(result)), *_left_to_do(result)]
        facts += _whole_gate(result.gate) if result.gate else ()
    return [*facts, *(_outlook(result.outlook) if result.outlook else ())]
