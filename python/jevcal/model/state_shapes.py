"""Whether a state is empty, and whether it has the shape of those that were calibrated."""

from collections.abc import Iterable
from dataclasses import dataclass

from jevcal.base.errors import listed


def is_empty(state: object) -> bool:
    """With no text anywhere in it, or with a `diff` that has none."""
    if isinstance(state, str):
        return not state or state.isspace()
    if isinstance(state, dict):
        return ("diff" in state and is_empty(state["diff"])) or all(map(is_empty, state.values()))
    if isinstance(state, list):
        return all(map(is_empty, state))
    return state is None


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
