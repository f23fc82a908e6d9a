"""Checks and formats a state, which is what the grader is sent for a case."""

import json
from typing import Any

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.json import depth
from jevcal.base.hashing import content_hash

# The API allows 64 levels for the whole request.
_MOST_NESTING = 60


def state_text(text: str) -> str:
    """Normalises line ends, so that a Windows checkout sends and hashes the same state."""
    return text.replace("\r\n", "\n")


def check_state(state: Any, where: str) -> str:
    """Checks that the API can take a state, and returns the state's hash."""
    if not isinstance(state, str | dict | list):
        raise InputError(
            f"{where}: the state is {quoted(state)}. Give text, an object or an array."
        )
    if not isinstance(state, str) and depth(state) > _MOST_NESTING:
        raise InputError(
            f"{where}: the state is nested over {_MOST_NESTING} levels deep. Flatten it."
        )
    try:
        return content_hash(state)
    except ValueError:
        raise InputError(f"{where}: the state holds NaN or Infinity. Put it in quotes.") from None


def readable(state: Any) -> str:
    """Formats a state for a person to read, with its texts unescaped."""
    if isinstance(state, dict):
        return "\n".join(f"{key}:\n{readable(part)}" for key, part in state.items())
    return state if isinstance(state, str) else json.dumps(state, ensure_ascii=False, indent=1)


def with_nonce(state: Any, nonce: str | None) -> Any:
    if nonce is None:
        return state
    fits = isinstance(state, dict) and "uid" not in state
    return {**state, "uid": nonce} if fits else {"state": state, "uid": nonce}
