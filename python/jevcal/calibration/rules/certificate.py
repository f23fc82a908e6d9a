"""Defines the certificate, which says what the evidence proves about a question's lines."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from jevcal.base.reasons import Reason
from jevcal.calibration.rules.known_bad import KnownBad
from jevcal.model.thresholds import Mode, mode_for
from jevcal.stats.lines import ByVerdict, Lines

Verdict = Literal["proven", "unproven", "failed"]
ClaimName = Literal["block", "approve"]
BOTH_CLAIMS: tuple[ClaimName, ...] = ("block", "approve")


class Obstacle(NamedTuple):
    """Keeps a question from being proven, and stands against the `claims` that it names."""

    reason: Reason
    claims: tuple[ClaimName, ...] = BOTH_CLAIMS
    # A final obstacle is one that more labels are unlikely to remove. The verdict is `failed`.
    is_final: bool = False
    # True if the obstacle is only that the evidence has no label of one kind.
    lacks_labels: bool = False


class Claim(NamedTuple):
    """Holds the error bound and the obstacles for one use of a question: to block or to approve."""

    bound: float | None
    obstacles: tuple[Reason, ...]


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """Says whether a question may block and approve at these lines, and if not, why."""

    lines: Lines
    # The upper bounds on the shares of bad changes passed, and of good changes failed.
    bounds: ByVerdict[float | None]
    obstacles: tuple[Obstacle, ...]
    # Stands against blocking unless the question is proven, as where most of its fails are wrong.
    against_veto: Obstacle | None = None
    known_bad: KnownBad
    labels_needed: dict[str, int | None]
    # False where the grader, and not the number of labels, keeps the lines from being proven.
    labels_would_prove: bool = True
    # The least tolerances at which this evidence certifies any line.
    proven_tolerances: dict[str, float | None] | None = None
    # How many more bad changes it must catch to beat chance.
    catches_needed: int | None = None
    # Under `budget`, a gate that approves is proven even if it blocks nothing.
    needs_to_block: bool = True

    @property
    def _standing(self) -> tuple[Obstacle, ...]:
        may_veto = self.obstacles and not any("block" in each.claims for each in self.obstacles)
        if may_veto and self.against_veto:
            return *self.obstacles, self.against_veto
        return self.obstacles

    def claim(self, name: ClaimName) -> Claim:
        return Claim(
            bound=self.bounds.failed if name == "block" else self.bounds.passed,
            obstacles=tuple(each.reason for each in self._standing if name in each.claims),
        )

    def grants(self, name: ClaimName) -> bool:
        return not self.claim(name).obstacles

    @property
    def verdict(self) -> Verdict:
        if any(each.is_final for each in self.obstacles):
            return "failed"
        unmet = self.obstacles if self.needs_to_block else self.claim("approve").obstacles
        return "unproven" if unmet else "proven"

    @property
    def mode(self) -> Mode:
        return mode_for(self.verdict, self.grants("block"))

    @property
    def reasons(self) -> tuple[Reason, ...]:
        proven = Reason.note("Both error rates are within your limits.")
        return tuple(each.reason for each in self._standing) or (proven,)

    def withheld(self, reason: Reason, claims: tuple[ClaimName, ...] = BOTH_CLAIMS) -> Self:
        """Returns the certificate without these claims, for a reason that lies outside the rule."""
        return replace(self, obstacles=(Obstacle(reason, claims), *self.obstacles))
