"""Recognises a change that comes back in another form, as after a rebase."""

import re
from typing import Any

from jevcal.base.hashing import content_hash

# Each pattern starts a line. Looking behind for that is much quicker than a leading `^`.
# A binary file's blob hashes are all that its diff says of its content, so those stay.
_BLOB_HASHES = re.compile(r"index (?<![^\n]index )[0-9a-f]+\.\.[0-9a-f]+(?=(?: \d+)?\n--- )")
_HUNK_HEADER = re.compile(r"@@ (?<![^\n]@@ )-[\d,]+ \+[\d,]+ @@.*")


def _without_positions(state: Any, *, with_title: bool) -> Any:
    if isinstance(state, dict):
        return {k: _without_positions(part, with_title=with_title) for k, part in state.items()}
    if isinstance(state, list):
        return [_without_positions(part, with_title=with_title) for part in state]
    if not isinstance(state, str):
        return state
    start = 0 if with_title else max(f"\n{state}".find("\ndiff --git "), 0)
    return _HUNK_HEADER.sub("@@", _BLOB_HASHES.sub("index", state[start:]))


def edit_hash(state: Any, *, with_title: bool = True) -> str:
    """Hashes a state without the hunk headers and blob hashes, which a rebase rewrites.

    The title is whatever text comes before a git diff's first file.
    """
    return content_hash(_without_positions(state, with_title=with_title))
