"""A cause or a note.

`docs/reason-codes.md` lists every code, and the tests hold it to the source.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reason:
    """A cause or a note: `code` is for programs and `message` for people."""

    code: str
    message: str
