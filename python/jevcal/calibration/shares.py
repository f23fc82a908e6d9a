"""What a gate under `budget` does with all the changes of its list, and why some go to a person.

No label is needed for this, so no round's choice of rows biases it.
"""

from collections import Counter
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from jevcal.calibration.budget_list import BudgetList
from jevcal.calibration.rules.budget import ScoredRows
from jevcal.model.dataset import Dataset
from jevcal.model.eligibility import Eligibility

# too_long        It changes more than `max_lines`.
# protected_path  It touches a path that `never` lists.
# ineligible      It is ruled out in another way, as by its author or a binary file.
# no_grade        The grader refused it, or was not asked.
# doubtful_grade  Its score lies between the lines.
# no_approval     It could be approved, but the gate approves nothing yet.
Cause = Literal[
    "too_long", "protected_path", "ineligible", "no_grade", "doubtful_grade", "no_approval"
]


class Shares(NamedTuple):
    """The three shares sum to 1. `why` divides `to_a_person` among its causes, largest first."""

    approved: float
    to_a_person: float
    blocked: float
    why: dict[Cause, float]


def _rule_against(state: Any, rules: Eligibility) -> Cause | None:
    """Names the first rule of `[gate.approve]` that leaves this change out, if one does."""
    if state is not None and any(replace(rules, never=()).doubts(state)):
        return "too_long"
    if state is not None and any(replace(rules, max_lines=None).doubts(state)):
        return "protected_path"
    return None


def shares_of(
    dataset: Dataset, listing: BudgetList, rows: ScoredRows, approve: int | None, block: int | None
) -> Shares:
    """Goes by today's `[gate.approve]`, which may be stricter than the sealed one."""
    blocked, rules = rows.blocked(block), dataset.gate_policy.eligibility
    left = ~blocked
    counts: Counter[Cause] = Counter()
    if rules:
        places = np.flatnonzero(left & (listing.cases >= 0))
        names = dataset.labels.ids[listing.cases[places]].tolist()
        for place, name in zip(places.tolist(), names, strict=True):
            if cause := _rule_against(dataset.states.get(name), rules):
                counts[cause] += 1
                left[place] = False
    approved = left & rows.approved(approve)
    left &= ~approved
    counts["ineligible"] = int((left & ~rows.eligible).sum())
    counts["no_grade"] = int((left & rows.eligible & ~rows.candidates).sum())
    graded: Cause = "no_approval" if approve is None else "doubtful_grade"
    counts[graded] = int((left & rows.candidates).sum())
    return Shares(
        approved=float(approved.mean()),
        to_a_person=counts.total() / len(rows),
        blocked=float(blocked.mean()),
        why={cause: count / len(rows) for cause, count in counts.most_common() if count},
    )
