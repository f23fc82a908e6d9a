"""Puts the measures of a judge with no probabilities into words."""

from collections.abc import Iterator

from jevcal.analysis.plain_judges import Picks, YesOrNo
from jevcal.base.errors import at_most, counted, listed, percent
from jevcal.report import phrases
from jevcal.report.blocks import Fact
from jevcal.stats.rates import Rate

_OPTIONS_SHOWN = 12


def picks_facts(found: Picks) -> Iterator[Fact]:
    counts = [f"{option}: {count:,}" for option, count in found.counts.items() if count]
    more = "; and more" if counts[_OPTIONS_SHOWN:] else ""
    yield "Picks", "; ".join(counts[:_OPTIONS_SHOWN]) + more
    if found.kappa:
        right = f"{found.right:,} of {counted(found.labelled, 'labelled case')}"
        right += ", by their first run" if found.runs > 1 else ""
        yield "Right", f"{right}; kappa {phrases.estimate(found.kappa)} where it picked"
    if found.missing:
        yield "No pick", f"{counted(len(found.missing), 'case')}: {listed(found.missing)}"
    if rate := found.order_changed:
        yield "Order", f"changed {rate.count:,} of {rate.of:,} picks, {phrases.interval(rate)}"


def with_bound(rate: Rate) -> str:
    if rate.value is None:
        return "n/a"
    share = f"{percent(rate.value)}, at most {at_most(rate.upper_bound)}"
    return f"{rate.count:,} of {rate.of:,} ({share})"


def yes_or_no_facts(found: YesOrNo) -> Iterator[Fact]:
    yield (
        "At its word",
        f"This judge only says yes or no. It passes {with_bound(found.false_pass_rate)} of the bad "
        f"cases, and fails {with_bound(found.false_fail_rate)} of the good ones.",
    )
