"""`Gate`, which applies saved lines to replies that a program got by itself."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from jevcal.base.errors import InputError, quoted
from jevcal.files.thresholds import read_thresholds
from jevcal.gate.decision import Decision, decide
from jevcal.gate.thresholds import Thresholds


class Gate:
    """Applies saved lines to API replies: `Gate.load("thresholds.toml").decide(reply).verdict`."""

    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads the `thresholds.toml` at `path`."""
        thresholds = read_thresholds(Path(path))
        if not thresholds.questions:
            raise InputError(f"{path}: has no questions. Write it with `jevcal calibrate`.")
        return cls(thresholds)

    def decide(
        self, reply: Any, *, state: object = None, questions: Mapping[str, Any] | None = None
    ) -> Decision:
        """Decides on one `reply`, which is a dict or the official SDK's object.

        A missing or impossible answer escalates its question. A reply from any model but the
        calibrated one escalates everything. A reply doesn't say what was asked: give the request's
        `state` and `questions` too, and an empty state, another shape or another wording escalates.
        """
        body = reply.model_dump() if hasattr(reply, "model_dump") else reply
        if not isinstance(body, Mapping):
            raise InputError(f"a reply must be a dict or the SDK's object, not {quoted(reply)}.")
        return decide(self._thresholds, body, state=state, questions=questions)
