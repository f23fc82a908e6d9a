"""Prints blocks, never reading users' text as markup and spelling out its control characters."""

from collections.abc import Iterable, Iterator
from itertools import chain

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from jevcal.base.errors import printable, safe_in_logs
from jevcal.report.blocks import Bar, Block, Facts, Grid, Heading, Lead

_STYLES = {
    "blue": ("proven", "no_worse", "pass", "passed", "better"),
    "yellow": ("unproven", "cannot_tell", "mixed", "escalate", "warning", "veto"),
    "red": ("failed", "worse", "fail", "over your limit"),
}
_STYLE_OF = {word: f"bold {colour}" for colour, words in _STYLES.items() for word in words}
# In a log or a pipe, a sentence stays on one line for whoever searches it.
_UNWRAPPED = 100_000
_LONGEST_WHOLE_NAME = 34
_BAR_WIDTH = 24


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Raises an error, because Rich would exit with 1, the code of a failed gate."""
        raise BrokenPipeError("the pipe is closed")


def console(*, stderr: bool = False) -> Console:
    made = _Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = _UNWRAPPED
    return made


def _cell(text: str) -> Text:
    return Text(printable(text), _STYLE_OF.get(text, ""))


def _table(block: Facts | Grid) -> Table:
    if isinstance(block, Facts):
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim", no_wrap=True)
        table.add_column(overflow="fold")
    else:
        table = Table(box=None, pad_edge=False, header_style="dim")
        # The first column holds names, which are kept whole unless they are very long.
        keep_names = all(len(row[0]) <= _LONGEST_WHOLE_NAME for row in block.rows)
        for at, name in enumerate(block.header):
            table.add_column(Text(printable(name)), overflow="fold", no_wrap=keep_names and not at)
    for row in block.rows:
        table.add_row(*map(_cell, row))
    return table


def _fitted_to(grid: Grid, room: int) -> Iterator[Grid]:
    """Breaks a table that is too wide into several, each of which starts with its first column.

    A column with no title holds remarks, which stay beside their figures and wrap.
    """
    rows = [grid.header, *grid.rows]
    widths = [max(cell_len(row[at]) for row in rows) + 2 for at in range(len(grid.header))]
    parts = [[0]]
    for at in range(1, len(widths)):
        is_full = sum(widths[each] for each in (*parts[-1], at)) > room
        if is_full and grid.header[at] and len(parts[-1]) > 1:
            parts.append([0])
        parts[-1].append(at)
    for part in parts:
        header, *body = ([row[at] for at in part] for row in rows)
        yield Grid(header, body)


def _bar(bar: Bar, *, ascii_only: bool) -> Text:
    ends = [round(_BAR_WIDTH * share) for share in (bar.passed, bar.passed + bar.escalated)]
    widths = ends[0], ends[1] - ends[0], _BAR_WIDTH - ends[1]
    marks = "#.x" if ascii_only else "█░▒"
    styles = ("blue", "dim", "red")
    drawn = zip(marks, widths, styles, strict=True)
    key = zip(marks, bar.caption.split(", "), styles, strict=True)
    return Text.assemble(
        *((mark * width, style) for mark, width, style in drawn),
        *(Text.assemble("  ", (mark, style), f" {text}") for mark, text, style in key),
    )


def show(blocks: Iterable[Block], *, stderr: bool = False) -> None:
    out = console(stderr=stderr)
    previous = None
    fitted = (_fitted_to(b, out.width) if isinstance(b, Grid) else [b] for b in blocks)
    with out.capture() as captured:
        for block in chain.from_iterable(fitted):
            is_under_heading = isinstance(previous, Heading) and isinstance(
                block, str | Facts | Grid
            )
            is_under_warnings = isinstance(block, Lead) and isinstance(previous, Facts)
            if previous is not None and block != "" and not (is_under_heading or is_under_warnings):
                out.print()
            if isinstance(block, Heading):
                style = _STYLE_OF.get(block.verdict or "", "")
                verdict = (f": {block.verdict}", style) if block.verdict else ""
                remark = f". {printable(block.remark)}" if block.remark else ""
                out.print(Text.assemble((printable(block.text), "bold"), verdict, remark))
            elif isinstance(block, Lead):
                bar = _bar(block.bar, ascii_only=out.options.ascii_only)
                lines = Text("\n").join([*map(Text, map(printable, block.sentences)), bar])
                out.print(Padding(lines, (0, 0, 0, 2), expand=False))
            elif isinstance(block, str):
                out.print(Text(printable(block, keep="\n\t")))
            else:
                out.print(Padding(_table(block), (0, 0, 0, 2), expand=False))
            previous = block
    out.file.write(
        "".join(f"{line.rstrip()}\n" for line in safe_in_logs(captured.get()).splitlines())
    )
    out.file.flush()
