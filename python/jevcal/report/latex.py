"""Renders tables as LaTeX, for the `booktabs` package."""

from collections.abc import Iterable, Sequence

from jevcal.base.errors import printable
from jevcal.report.blocks import Block, Grid, Heading

_ESCAPES = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        # A row may not start with a bracket or a star, which the line break before it would take.
        **{mark: f"{{{mark}}}" for mark in "[*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def _text(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(_text, cells)) + r" \\"


def _table(grid: Grid, caption: str) -> str:
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_text(caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}",
        r"\toprule",
        _row(grid.header),
        r"\midrule",
        *map(_row, grid.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex(blocks: Iterable[Block]) -> str:
    """Renders each grid as a table, captioned by the heading before it, and text as comments."""
    parts = []
    caption = ""
    for block in blocks:
        if isinstance(block, Heading):
            caption = block.text
        elif isinstance(block, Grid):
            parts.append(_table(block, caption))
        elif isinstance(block, str):
            parts.append(f"% {printable(block)}\n")
    return "\n".join(parts)
