"""Shows a change in the terminal.

A wrapped line repeats its + or - mark, so that its rest can't be mistaken for another line.
"""

from collections.abc import Iterator
from typing import Any

from rich.cells import chop_cells
from rich.text import Text

from jevcal.base.errors import printable
from jevcal.report.change import Line, sections_of

_MARKS = {"added": "+", "removed": "-", "context": " ", "note": " "}
_COLOURS = {"added": "green", "removed": "red", "note": "cyan"}
_CONTINUED = "\u21aa"


def _rows(line: Line, digits: int, is_diff: bool, width: int) -> Iterator[Text]:
    numbers = f"{line.old or '':>{digits}} {line.new or '':>{digits}} " if digits else ""
    mark = _MARKS[line.kind] if is_diff else ""
    room = max(width - len(numbers) - len(mark) - 2, 10)
    for at, part in enumerate(chop_cells(line.text.expandtabs(4), room) or [""]):
        gutter = " " * len(numbers) if at else numbers
        yield Text.assemble(
            (gutter, "dim"),
            (mark + (f"{_CONTINUED} " if at else "") + part, _COLOURS.get(line.kind, "")),
        )


def change_rows(title: str, state: Any, width: int) -> Iterator[Text]:
    yield Text(printable(title), "bold")
    for section in sections_of(state):
        if section.title:
            yield Text()
            yield Text(section.title, "bold underline")
        last = max((max(line.old or 0, line.new or 0) for line in section.lines), default=0)
        for line in section.lines:
            yield from _rows(line, len(str(last)) if last else 0, section.kind == "diff", width)
