"""The hashes that name a state or a wording."""

import json
from hashlib import sha256
from typing import Any

from pydantic_core import to_json

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def compact_json(content: Any) -> str:
    """Keeps key order, because it changes the grader's answers."""
    return _COMPACT.encode(content)


def content_hash(content: Any) -> str:
    # For plain text, which most states are, both give the same bytes, and pydantic's is quicker.
    is_plain = isinstance(content, str) and content.isascii()
    return sha256(to_json(content) if is_plain else compact_json(content).encode()).hexdigest()[:32]
