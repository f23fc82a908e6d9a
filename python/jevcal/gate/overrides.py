"""Counts the blocks that people overrode. An override is an opinion, and never evidence."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jevcal.base.errors import InputError, counted, percent
from jevcal.base.reasons import Reason
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.suite.journal import Entry


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """Of the `changes` that the gate judged, `blocks` were failed and then overridden.

    `budget` is the share of wrong blocks that the gate was certified for.
    """

    changes: int
    blocks: int
    questions: dict[str, int]
    budget: float | None

    @property
    def warnings(self) -> list[Reason]:
        if self.budget is None or self.blocks <= self.budget * self.changes:
            return []
        message = (
            f"People overrode the block on {self.blocks:,} of {counted(self.changes, 'change')}, "
            f"which is over the budget of {percent(self.budget)} for wrong blocks. Label them with "
            "`jevcal review`, to see who was right."
        )
        return [Reason.note(message)]


def _budget(folder: Path) -> float | None:
    with suppress(InputError):
        saved = read_thresholds(folder / "thresholds.toml")
        if saved.budget:
            return saved.budget.max_wrong_blocks
        each = (saved.questions[name].max_false_fail for name in saved.acting)
        return saved.max_gate_false_fail or max(filter(None, each), default=None)
    return None


def count_overrides(folder: Path, entries: Iterable[Entry]) -> Overrides:
    judged = [entry for entry in entries if entry.acting and not entry.shadow]
    # A new title makes another state of the same commit.
    blocked = {e.override.commit: e for e in judged if e.override and e.verdict == "fail"}
    acting = ((name, each.questions[name]) for each in blocked.values() for name in each.acting)
    failed = (name for name, grade in acting if grade.verdict == "fail")
    return Overrides(
        changes=len({entry.state_hash for entry in judged}),
        blocks=len(blocked),
        questions=dict(Counter(failed).most_common()),
        budget=_budget(folder),
    )
