"""Renders blocks as Markdown, for a job summary or a pull request."""

import re
from collections.abc import Iterable, Sequence

from jevcal.base.errors import printable
from jevcal.report.blocks import Block, Command, Facts, Heading, Lead

# A backslash stops no mention and no link to an issue, so those become code.
_MARKUP = re.compile(
    r"(?P<reference>(?:(?<![^\W_])@\w[\w/-]*|#\d\w*|(?<![^\W_])(?i:GH)-\d\w*)+)|"
    r"[\\`*\[\]<>|&~#@$!]|(?<!\w)_|_(?!\w)|:(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )"
)


def _as_plain_text(markup: re.Match[str]) -> str:
    return f"`{markup[0]}`" if markup["reference"] else f"\\{markup[0]}"


def _text(text: str) -> str:
    return _MARKUP.sub(_as_plain_text, printable(text))


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _block(block: Block) -> str:
    if isinstance(block, Command):
        return f"```\n{block}\n```"
    if isinstance(block, str):
        return _text(block)
    if isinstance(block, Heading):
        return f"### {_text(block.text)}" + (f": {block.verdict}" if block.verdict else "")
    if isinstance(block, Lead):
        return _text(" ".join((*block.sentences, block.bar.caption)))
    if isinstance(block, Facts):
        return "\n".join(
            f"- {f'**{_text(name)}:** ' if name else ''}{_text(text)}" for name, text in block.rows
        )
    return "\n".join([_row(block.header), "|" + "---|" * len(block.header), *map(_row, block.rows)])


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"
