"""Accounts for the cases that the grader got wrong, and that were changed after a look."""

from collections.abc import Iterator
from dataclasses import dataclass

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason


@dataclass(frozen=True, kw_only=True)
class Amendments:
    """Names the cases that the grader missed in a look, and that were changed afterwards.

    `held` cases still count as the look saw them. `amended` ones were settled by a second reviewer,
    and `withdrawn` ones were taken out with a reason. `holds_without` says whether the verdict
    would stand if those two kinds were held too.
    """

    held: tuple[str, ...] = ()
    amended: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()
    holds_without: bool = True

    def reasons(self) -> Iterator[Reason]:
        if self.held:
            yield Reason(
                "errors_held",
                f"{counted(len(self.held), 'case')} that the grader missed changed after a look, "
                f"and still count as they were: {listed(self.held)}. A second reviewer can label "
                "them with `jevcal review`, or withdraw them with `jevcal labels --withdraw`.",
            )
        if self.amended or self.withdrawn:
            yield Reason(
                "errors_amended",
                f"Of the cases that the grader missed, {len(self.amended):,} were amended and "
                f"{len(self.withdrawn):,} withdrawn. The verdict "
                f"{'holds' if self.holds_without else 'does NOT hold'} without that.",
            )
