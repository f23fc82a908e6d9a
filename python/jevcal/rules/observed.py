"""Implements `rule = "observed"`, which picks the loosest lines within tolerance on tuning."""

from jevcal.rules.held_out import HeldOut
from jevcal.rules.line_search import Searches
from jevcal.rules.rule import CertifyOptions, Choice, Evidence


class Observed(HeldOut):
    def choose(self, evidence: Evidence, options: CertifyOptions) -> Choice:
        searches = Searches(evidence.tuning, evidence.yes_means, options.policy)
        lines = searches.observed()
        has_both_labels = searches.yes.has_labels and searches.no.has_labels
        return Choice(lines=lines, observed=lines, kept_start=not has_both_labels)


RULE = Observed()
