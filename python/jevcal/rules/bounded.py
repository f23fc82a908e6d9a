"""Implements `rule = "bounded"`, which loosens lines only as far as validation should prove."""

from jevcal.rules.held_out import HeldOut
from jevcal.rules.line_search import Found, Search, Searches
from jevcal.rules.rule import CertifyOptions, Choice, Evidence
from jevcal.stats.bounds import proves
from jevcal.stats.quantiles import upper_bound

# Tuning's rate is replaced by this upper bound when forecasting what validation will prove.
_FORECAST_CONFIDENCE = 0.9
_TESTED_AT_ONCE = 4096


def _first_proven(search: Search, confidence: float, growth: float | None = None) -> float | None:
    """Returns the loosest candidate whose upper bound is within tolerance.

    With `growth`, the bound is forecast for a sample that is that many times as large.
    """
    for first in range(0, len(search.hopeful), _TESTED_AT_ONCE):
        rate, size = (part[first : first + _TESTED_AT_ONCE] for part in search.rates_and_sizes)
        if growth is not None:
            rate = upper_bound(rate, size, _FORECAST_CONFIDENCE)
            size = size * growth
        if (accepted := proves(rate, size, search.tolerance, confidence)).any():
            return float(search.hopeful[first + accepted.argmax()])
    return None


def _line(search: Search, growth: float, confidence: float) -> Found:
    if not search.has_labels:
        return search.observed()
    if growth > 0 and (line := _first_proven(search, confidence, growth)) is not None:
        return Found(line, "expected")
    if (line := _first_proven(search, confidence)) is not None:
        return Found(line, "bounded")
    return Found(search.observed().line, "start")


class Bounded(HeldOut):
    def choose(self, evidence: Evidence, options: CertifyOptions) -> Choice:
        searches = Searches(evidence.tuning, evidence.yes_means, options.policy)
        growth = evidence.validation_groups / max(evidence.tuning.group_count, 1)
        yes = _line(searches.yes, growth, options.confidence)
        no = _line(searches.no, growth, options.confidence)
        if kept_start := bool({yes.basis, no.basis} & {"start", "no_labels"}):
            yes = yes._replace(line=searches.yes.no_looser_than_start(yes.line))
            no = no._replace(line=searches.no.no_looser_than_start(no.line))
        return Choice(
            lines=searches.settle(yes, no), observed=searches.observed(), kept_start=kept_start
        )


RULE = Bounded()
