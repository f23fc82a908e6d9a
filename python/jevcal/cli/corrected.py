"""The command as it was typed, with a table's suggested options in place of the wrong ones."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from jevcal.base.errors import ShapeError

_SHAPES = ("--grader", "--wide", "--label-column")
# These take one grader only.
_SINGLE = ("calibrate", "sweep", "diagnose")


def _kept(typed: Sequence[str], replaced: set[str]) -> Iterator[str]:
    from jevcal.model.read_options import SUGGESTED_COLUMNS

    words = iter(typed)
    for word in words:
        flag, joined, value = word.partition("=")
        if flag not in {*replaced, "--column"}:
            yield word
            continue
        value = value if joined else next(words, "")
        if flag == "--column" and value.partition("=")[0] not in SUGGESTED_COLUMNS:
            yield from (flag, value)


def corrected(typed: Sequence[str], error: ShapeError, flags: Mapping[str, set[str]]) -> str:
    """`flags` gives, for each command, its flags that take a value."""
    command, *rest = typed
    suggested = shlex.split(error.options or "")
    replaced = {*_SHAPES, *suggested[::2]}
    if command in _SINGLE and error.has_several_graders:
        replaced |= flags[command] - flags["rank"] - {"--model", "--run"}
        command = "rank"
    return shlex.join(["jevcal", command, *_kept(rest, replaced), *suggested])
