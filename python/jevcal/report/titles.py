"""Names the source and the grader at the top of an output."""

from collections.abc import Iterator

from jevcal.analysis.results.origin import Sourced
from jevcal.base.result import SIMULATED
from jevcal.report import phrases
from jevcal.report.blocks import Block, Heading


def title(result: Sourced) -> Iterator[Block]:
    yield Heading(f"{result.source} ({phrases.grades_from(result.model, result.run)})")
    if result.simulated:
        yield SIMULATED
