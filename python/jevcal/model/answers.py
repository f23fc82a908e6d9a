"""Checks one answer from the API and computes its grade, with the standard library only."""

from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from jevcal.base.errors import listed, quoted

_TYPES = ("noul", "choice", "score")
# Printed probabilities are rounded, so they need not sum to exactly 1.
_SUM_TOLERANCE = Decimal("0.02")


# The kinds of failure that are final for a case.
REFUSALS = ("too_long", "blocked")


class BadAnswerError(ValueError):
    pass


class Answer(NamedTuple):
    type: str
    noul: float | None = None
    choice: str | None = None
    confidence: float | None = None
    probabilities: Mapping[str, float] | None = None
    # A score's names for its levels.
    legend: Mapping[str, Any] | None = None

    @property
    def top(self) -> float | None:
        """Returns the probability of the option that was picked."""
        return self.probabilities.get(self.choice or "", 0.0) if self.probabilities else None

    def grade(self, passing: Collection[str] | None) -> float | None:
        """Returns a noul's probability of yes, or else the sum over the passing options."""
        if self.type == "noul":
            return self.noul
        if not passing or not self.probabilities:
            return None
        chances = [p for option, p in self.probabilities.items() if option in passing]
        return min(1.0, float(_exact_sum(chances)))


def _exact_sum(probabilities: Collection[float]) -> Decimal:
    """Adds in decimal, because in floats 0.1 + 0.2 would miss a line at 0.3."""
    return sum((Decimal(repr(p)) for p in probabilities), Decimal(0))


def is_refusal(raw: object) -> bool:
    return isinstance(raw, Mapping) and raw.get("type") == "refusal"


def is_probability(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1


def _probability(value: Any, name: str) -> float:
    if not is_probability(value):
        raise BadAnswerError(f"{name} is {quoted(value)}, not a number from 0 to 1")
    return float(value)


def _distribution(raw: object, options: Collection[str] | None) -> dict[str, float] | None:
    if raw is None or raw == {}:
        return None
    if not isinstance(raw, Mapping):
        raise BadAnswerError("probabilities is not an object")
    chances = {str(k): _probability(p, f"the probability of {quoted(k)}") for k, p in raw.items()}
    if abs((total := _exact_sum(chances.values())) - 1) > _SUM_TOLERANCE:
        raise BadAnswerError(f"the probabilities sum to {total}, not 1")
    if options is not None and (unknown := [name for name in chances if name not in options]):
        raise BadAnswerError(f"{listed(map(quoted, unknown))} was never offered")
    return chances


def _level(score: object, chances: Mapping[str, float] | None, levels: int | None) -> str:
    if chances and not all(level.isdecimal() and len(level) < 4 for level in chances):
        raise BadAnswerError("a score's probabilities must be keyed by level number")
    # Some servers allow 255 levels.
    top = (levels or 255) - 1
    if isinstance(score, bool) or not isinstance(score, int | float) or not 0 <= score <= top:
        raise BadAnswerError(f"score is {quoted(score)}, not a number from 0 to {top}")
    if not chances:
        return str(round(score))
    return min(chances, key=lambda level: (-chances[level], int(level)))


def read_answer(
    raw: object, expected_type: str | None = None, options: Collection[str] | None = None
) -> Answer:
    """Checks and reads an answer, taking a score's most probable level as its `choice`."""
    if not isinstance(raw, Mapping):
        raise BadAnswerError(
            "the answer is missing" if raw is None else "the answer is not an object"
        )
    if is_refusal(raw):
        raise BadAnswerError("the model refused to answer")
    kind = raw.get("type") or expected_type or next((key for key in _TYPES if key in raw), None)
    if kind not in _TYPES or expected_type not in (None, kind):
        wanted = expected_type or "noul, choice or score"
        raise BadAnswerError(f"the answer's type is {quoted(kind)}, not {wanted}")
    if kind == "noul":
        return Answer(kind, noul=_probability(raw.get("noul"), "noul"))
    chances = _distribution(raw.get("probabilities"), options)
    if kind == "score":
        choice = _level(raw.get("score"), chances, None if options is None else len(options))
    else:
        choice = raw.get("choice", 0)
        offered = options or chances
        if not isinstance(choice, str) or (offered and choice not in offered):
            raise BadAnswerError(f"the choice {quoted(raw.get('choice'))} was never offered")
    confidence = raw.get("confidence")
    confidence = None if confidence is None else _probability(confidence, "confidence")
    legend = raw["legend"] if isinstance(raw.get("legend"), Mapping) else None
    return Answer(kind, choice=choice, confidence=confidence, probabilities=chances, legend=legend)


def grade_in(raw: object, passing: Collection[str] | None) -> float | None:
    """Reads the grade of an answer to a noul or, with `passing`, to a choice or a score."""
    return read_answer(raw, None if passing else "noul").grade(passing)
