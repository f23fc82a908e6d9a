"""Questions that joined a gate after its list had shown scores.

A score is the worst grade, so at the same approve line such a question only takes approvals away,
and the certificate stands. It has no say in that line, since it may have been written to catch the
list's own bad changes. It blocks only once the rows that were appended after it certify that.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jevcal.calibration.budget import BudgetCertificate
from jevcal.calibration.budget_list import BudgetList, scored_rows
from jevcal.calibration.rules.budget import UNDECIDED
from jevcal.model.dataset import Dataset
from jevcal.suite.sealing import SealedList


def also_scored_by(listing: BudgetList, further: Sequence[str]) -> BudgetList:
    return replace(listing, questions=(*listing.questions, *further))


def certified_to_block(
    sealed: SealedList, dataset: Dataset, listing: BudgetList, block: int | None
) -> list[str]:
    """Names the further questions with which the gate's block line stays within its budget.

    Each is tested together with those before it, on the rows that were appended after it joined.
    """
    granted: list[str] = []
    if block is None:
        return granted
    for name, first_row in sealed.first_rows_after_joining.items():
        rows = scored_rows(dataset, also_scored_by(listing, [*granted, name]), sealed.budgets)
        unseen = rows.take(slice(first_row, None))
        limits = (unseen.block_limit, unseen.loosest_unrefuted_block, rows.loosest_unrefuted_block)
        if block <= min(limits):
            granted.append(name)
    return granted


def with_further_questions(
    sealed: SealedList, dataset: Dataset, found: BudgetCertificate
) -> BudgetCertificate:
    """Keeps the certificate's lines, and scores its rows as the whole gate decides on them."""
    if not sealed.further_questions:
        return found
    approve, block = found.lines.approve, found.lines.block
    listing = also_scored_by(
        found.listing, certified_to_block(sealed, dataset, found.listing, block)
    )
    rows = scored_rows(dataset, listing, sealed.budgets)
    by_all = scored_rows(dataset, also_scored_by(listing, sealed.further_questions), sealed.budgets)
    is_held_back = rows.approved(approve) & ~by_all.approved(approve)
    # A change that is held back goes to a person, so it lies between the lines, if anything does.
    below = (approve or 0) - 1
    between = np.int16(below if block is None or below > block else UNDECIDED)
    rows = replace(rows, steps=np.where(is_held_back, between, rows.steps))
    return replace(found, listing=listing, rows=rows)
