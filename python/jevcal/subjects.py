"""What is graded, and by whom: empty states, and names that hide a model's version.

Standard library only.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from jevcal.errors import listed

_MOVING = re.compile(r"(?:^|[-:/_@])(?:latest|preview)$|(?:^|/)jev$", re.IGNORECASE)
_BINARY_FILE = re.compile(r"^(Binary files .* differ|GIT binary patch)$", re.MULTILINE)
# Joins a model's name to the route that it was asked by.
VIA = " via "


def is_empty(state: object) -> bool:
    """With no text anywhere in it, or with a `diff` that has none."""
    if isinstance(state, dict):
        return ("diff" in state and is_empty(state["diff"])) or all(map(is_empty, state.values()))
    if isinstance(state, list):
        return all(map(is_empty, state))
    return state is None or (isinstance(state, str) and not state.strip())


def names_a_binary_file(diff: str) -> bool:
    return _BINARY_FILE.search(diff) is not None


def is_moving(model: str | None) -> bool:
    """Whether the name is sure to be an alias."""
    return _MOVING.search((model or "").partition(VIA)[0]) is not None


def is_alias(model: str) -> bool:
    """Whether the name may be one, since it shows no version."""
    return is_moving(model) or re.search(r"\d+\.\d+|\d{8}|\d{4}-\d\d-\d\d", model) is None


@dataclass(frozen=True)
class StateShape:
    """The kinds of state that were calibrated, and the keys that all of the objects had."""

    kinds: tuple[str, ...]
    keys: tuple[str, ...] = ()

    @classmethod
    def of(cls, states: Iterable[object]) -> "StateShape":
        kinds = set()
        keys: set[str] | None = None
        for state in states:
            kinds.add(_kind(state))
            if isinstance(state, dict):
                keys = set(state) if keys is None else keys.intersection(state)
        return cls(tuple(sorted(kinds)), tuple(sorted(keys or ())))

    def fits(self, state: object) -> bool:
        has_keys = not isinstance(state, dict) or all(key in state for key in self.keys)
        return _kind(state) in self.kinds and has_keys

    def __str__(self) -> str:
        with_keys = f"object with {listed(self.keys, 8)}" if self.keys else "object"
        return " or ".join(with_keys if kind == "object" else kind for kind in self.kinds)


def _kind(state: object) -> str:
    return "object" if isinstance(state, dict) else "array" if isinstance(state, list) else "text"


def is_simulated(model: str | None) -> bool:
    return "simulated" in (model or "")
