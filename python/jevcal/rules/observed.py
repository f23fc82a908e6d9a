"""`rule = "observed"`: the loosest lines whose rates on tuning are within tolerance."""

from jevcal.rules.held_out import HeldOut
from jevcal.rules.line_search import Searches
from jevcal.rules.rule import CertifyOptions, Choice, Evidence


class Observed(HeldOut):
    def choose(self, cases: Evidence, terms: CertifyOptions) -> Choice:
        searches = Searches(cases.tuning, cases.yes_means, terms.policy)
        lines = searches.observed()
        has_both_labels = searches.yes.has_labels and searches.no.has_labels
        return Choice(lines=lines, observed=lines, kept_start=not has_both_labels)


RULE = Observed()
