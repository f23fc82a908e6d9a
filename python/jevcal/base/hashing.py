"""The hashes that name a state or a wording. Standard library only."""

import json
from hashlib import sha256
from typing import Any

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def compact_json(content: Any) -> str:
    """Keeps key order, because it changes the grader's answers."""
    return _COMPACT.encode(content)


def content_hash(content: Any) -> str:
    return sha256(compact_json(content).encode()).hexdigest()[:32]
