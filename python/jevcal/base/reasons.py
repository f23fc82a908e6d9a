"""A cause or a note.

`docs/reference/reason-codes.md` lists every code, and the tests hold it to the source.
"""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Reason:
    """A cause or a note: `code` is for programs and `message` for people."""

    code: str
    message: str

    @classmethod
    def note(cls, message: str) -> Self:
        """Make a remark that only a person would act on, and so has no code of its own."""
        return cls("note", message)
