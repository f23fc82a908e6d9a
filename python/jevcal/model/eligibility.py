"""Which changes may be approved at all, whatever their grade: the rules of `[gate.approve]`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jevcal.base.errors import listed
from jevcal.base.reasons import Reason
from jevcal.model.diffs.contents import content_doubts, diffs_in
from jevcal.model.diffs.path_patterns import compile_pattern, matches


def changed_lines(state: Any) -> int:
    """Counts the added and removed lines or, in a state with no diff, all of its lines."""
    diffs = list(diffs_in(state))
    if files := [
        file for diff in diffs for file in diff.files if file.header or len(file.lines) > 1
    ]:
        return sum(line[:1] in ("+", "-") for file in files for line in file.lines)
    return sum(diff.text.count("\n") for diff in diffs)


@dataclass(frozen=True)
class Eligibility:
    """A change that these rules leave out can be blocked, and is never approved."""

    max_lines: int | None = None
    never: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for pattern in self.never:
            compile_pattern(pattern)

    def __bool__(self) -> bool:
        return self.max_lines is not None or bool(self.never)

    def is_within(self, other: "Eligibility") -> bool:
        """Whether it is sure to allow no change that the other leaves out."""
        is_short = other.max_lines is None or (self.max_lines or math.inf) <= other.max_lines
        return is_short and set(other.never) <= set(self.never)

    def doubts(self, state: Any) -> Iterator[Reason]:
        if self and state is None:
            yield Reason("ineligible", "Without its state, a change can't be shown to be eligible.")
            return
        if self.max_lines is not None and (lines := changed_lines(state)) > self.max_lines:
            message = (
                f"It changes {lines:,} lines, "
                f"and only changes of up to {self.max_lines:,} are approved."
            )
            yield Reason("ineligible", message)
        files = [file for diff in diffs_in(state) for file in diff.files] if self.never else []
        paths = sorted(path for file in files for path in file.paths)
        if self.never and not paths:
            message = "It names no files, so it may touch those that `never` lists."
            yield Reason("ineligible", message)
        for pattern in self.never:
            if touched := [path for path in paths if matches(pattern, path)]:
                message = f"It touches {listed(touched, 3)}, and {pattern} is never approved."
                yield Reason("ineligible", message)

    def allows(self, state: Any) -> bool:
        """Whether the rules allow it, and the grader can see all of it."""
        return not (any(self.doubts(state)) or any(content_doubts(state)))
