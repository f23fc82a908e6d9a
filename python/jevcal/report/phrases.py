"""Formats rates, costs and times in the same way for every output."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from jevcal.base import limits
from jevcal.base.errors import at_most, counted, listed, number
from jevcal.model.scales import Scale
from jevcal.report.digits import printed

if TYPE_CHECKING:
    from jevcal.calibration.rules.measures import Measures
    from jevcal.stats.rates import Estimate, Rate


def interval(rate: "Rate") -> str:
    if rate.value is None:
        return f"n/a: {rate.reason}"
    return str(printed(rate.value, rate.low, rate.high, is_share=True))


def estimate(found: "Estimate") -> str:
    return str(printed(found.value, found.low, found.high, is_share=False))


def brier(scale: Scale | None) -> str:
    return "Brier of the rescaled score" if scale else "Brier"


def error_counts(measures: "Measures", kind: str) -> tuple["Rate", int, int]:
    """Returns an error rate, how many cases had the error in any run, and how many could have."""
    if kind == "pass":
        return measures.false_pass_rate, len(measures.false_pass_cases), measures.graded_fail_cases
    return measures.false_fail_rate, len(measures.false_fail_cases), measures.graded_pass_cases


def few_groups(rate: "Rate", cases: int) -> bool:
    """Says whether the groups are so few that a reader needs their number to follow the bound."""
    return rate.groups < 0.8 * cases


def errors(measures: "Measures", kind: str) -> str:
    rate, wrong, cases = error_counts(measures, kind)
    if rate.value is None:
        return f"n/a: {rate.reason}"
    runs = f" ({rate.count:,} of {rate.of:,} runs)" if rate.of != cases else ""
    noun = counted(cases, "bad case" if kind == "pass" else "good case")
    groups = f", from {counted(rate.groups, 'group')}" if few_groups(rate, cases) else ""
    return f"{wrong:,} of {noun} {kind}ed{runs}; at most {at_most(rate.upper_bound)}{groups}"


def tolerances(question: Any) -> list[tuple[str, str, float]]:
    """Gives the title, the kind and the tolerance of each of a question's two error rates."""
    passes = "False passes", "pass", question.max_false_pass
    return [passes, ("False fails", "fail", question.max_false_fail)]


def unsteady(cases: Sequence[str], scale: Scale | None) -> str:
    if not cases:
        return "no unsteady case"
    reach = limits.UNSTEADY_RANGE * (scale.high - scale.low if scale else 1)
    named = listed(cases, 3)
    return f"{counted(len(cases), 'unsteady case')} (runs {reach:g} or more apart): {named}"


def tally(verdicts: list[str], order: tuple[str, ...]) -> str:
    return ", ".join(f"{verdicts.count(each)} {each}" for each in order if each in verdicts)


def grades_from(model: str | None, run: str | None) -> str:
    return f"model {model or 'not recorded'}" + (f", run {run}" if run else "")


def dollars(amount: float | None) -> str:
    if amount is None:
        return "n/a"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${number(amount, 2)}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "n/a"
    if seconds < 120:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
