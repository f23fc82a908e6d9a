"""Keeps count of the looks at a suite's validation cases."""

from typing import TYPE_CHECKING

from jevcal.data.dataset import Asked, Dataset
from jevcal.lines import Lines
from jevcal.stats.split import VALIDATION

if TYPE_CHECKING:
    from jevcal.suites.suite import Suite


def count_look(
    suite: "Suite | None", dataset: Dataset, asked: Asked, lines: Lines, *, record: bool
) -> int:
    """How many pairs of lines have been tried on these validation grades, this one included."""
    read = asked.within(VALIDATION) & asked.labelled & asked.sample.answered
    if suite is None or not read.any():
        return 1
    from jevcal.suites.ledger import LookEvent

    question = asked.question
    cases = [suite.cases[row] for row in asked.rows[read]]
    seen = set(suite.ledger.seen(question, cases, reworded=False))
    look = LookEvent(
        question=question.id,
        question_hash=question.hash or "",
        run=dataset.run,
        model=dataset.model,
        pass_line=lines.pass_line,
        fail_line=lines.fail_line,
        passing=list(question.passing) if question.passing else None,
        cases={case.id: case.state_hash for case in cases if case.id not in seen},
    )
    tries = len(suite.ledger.attempts(look) | {look.attempt})
    if record:
        suite.ledger.add([look])
    return tries
