"""What `review` serves under the rule `budget`: the audits, and the current round of the list."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from jevcal.base.reasons import Reason
from jevcal.calibration.budget_list import ShortListError, require_first_checkpoint, scored_rows
from jevcal.calibration.rounds import Round, forecast_costs, other_limits
from jevcal.calibration.rules.budget import UNDECIDED, Budgets, ScoredRows
from jevcal.gate.revocation import record_revocation
from jevcal.gate.sealed_rounds import open_next_round, suite_round
from jevcal.grader.tokens import TokenEstimate, tokens_in
from jevcal.model.dataset import NoGradesError
from jevcal.model.eligibility import changed_lines
from jevcal.model.read_options import ReadOptions
from jevcal.source import open_source
from jevcal.stats.checkpoints import TOP_STEP
from jevcal.suite.sealing import (
    USUAL_CONFIDENCE,
    current_list,
    is_eligible,
    new_rows,
    repeats_among,
    sealed_list,
    terms_of,
)
from jevcal.suite.suite import Suite, editing


def current_round(
    folder: Path, notes: list[Reason], *, opens_next: bool
) -> tuple[Round | None, frozenset[str]]:
    """Seals the list and opens the first round if it must. Gives the round and its states."""
    with editing(folder):
        suite = Suite(folder)
        known = sealed_list(suite)
        confidence = known.terms.confidence if known else USUAL_CONFIDENCE
        try:
            terms = terms_of(suite, suite.setup.gate_policy, confidence)
            sealed = current_list(suite, terms, 0, notes)
        except (ShortListError, NoGradesError) as error:
            # A team without history labels its audits until they fill a list.
            if not suite.queued:
                raise
            notes.append(Reason("round_unfinished", f"No list is sealed yet. {error}"))
            return None, frozenset()
        suite.save()
        notes += record_revocation(sealed)
        listing = sealed.rows()
        rows = None
        if sealed.round is None or opens_next or not (listing.bad | listing.good).any():
            dataset = open_source(folder, ReadOptions()).dataset()
            rows = scored_rows(dataset, listing, sealed.budgets)
            if sealed.round is None or opens_next:
                open_next_round(sealed, listing, rows, above=TOP_STEP)
        states = frozenset(sealed.round.states if sealed.round else ())
        return suite_round(sealed, listing, rows), states


def forecast(suite: Suite, notes: list[Reason]) -> Round | None:
    """Prices the first round before there are grades, which decide only twenty of its changes."""
    policy = suite.setup.gate_policy
    budgets = Budgets(policy.max_escapes, policy.max_wrong_blocks, USUAL_CONFIDENCE)
    cases = list(new_rows(suite, (), 0).values())
    repeats = repeats_among(suite, [case.state_hash for case in cases])
    try:
        require_first_checkpoint(int((~repeats).sum()), budgets, suite.folder)
    except ShortListError as error:
        notes.append(Reason("round_unfinished", str(error)))
        return None
    limit = policy.eligibility.max_lines
    limits = [limit, *other_limits(limit)]
    # A change that is too long at every limit is then ruled out before the slower rules see it.
    loosest = None if None in limits else max(filter(None, limits))
    rules = replace(policy.eligibility, max_lines=loosest)
    facts = [(is_eligible(case, rules), changed_lines(case.state)) for case in cases]
    allowed, lines = map(np.array, zip(*facts, strict=True))
    estimate = TokenEstimate(suite.questions.values())
    steps = [UNDECIDED if estimate.too_long(tokens_in(case.state)) else 0 for case in cases]
    rows = ScoredRows.unlabelled(np.array(steps, np.int16), allowed, budgets)
    rows = replace(rows, repeats=repeats)
    own, *others = forecast_costs(rows, lines, allowed, limits)
    eligible = allowed & (lines <= (limit or np.inf))
    return Round(
        number=1,
        size=own.changes,
        done=0,
        lines=own.lines,
        eligible_share=float(eligible.mean()),
        alternatives=tuple(others),
        least_lines=own.least_lines,
        picked_later=own.changes - int(eligible[: rows.checkpoints.passed[0]].sum()),
    )
