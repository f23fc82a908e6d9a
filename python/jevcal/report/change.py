"""Splits a state into sections of numbered lines, for the review page and the terminal."""

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import JsonLexer, find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, String

from jevcal.base.errors import printable
from jevcal.model.diffs.parser import FileDiff, looks_like_a_diff, parse_diff

# These header lines only repeat what the file's title says.
_IN_THE_TITLE = ("diff --git ", "index ", "--- ", "+++ ")
_KINDS = {"+": "added", "-": "removed", " ": "context"}
_STYLES = {
    Comment: "comment",
    String: "string",
    Keyword: "keyword",
    Number: "number",
    Name.Function: "name",
    Name.Class: "name",
    Name.Tag: "name",
}
# Above these sizes, colouring would make the reviewer wait.
_MOST_COLOURED_LINES = 2000
_MOST_COLOURED_CHARACTERS = 100_000

Span = tuple[str, str]


class Line(NamedTuple):
    """Holds one line of a change, with its old and new line numbers.

    `kind` is added, removed, context, or note (for a line such as a hunk's header).
    """

    kind: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class Section:
    """Holds one part of a state, whose `kind` is diff, text or json.

    The `title` of a diff is the path of its file.
    """

    kind: str
    title: str
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def _visible(text: str) -> str:
    """Spells out control and direction characters, so that code reads the way it runs."""
    return printable(text, keep="\t")


def _file_lines(file: FileDiff) -> Iterator[Line]:
    yield from (Line("note", _visible(t)) for t in file.header if not t.startswith(_IN_THE_TITLE))
    for hunk in file.hunks:
        if hunk.header:
            yield Line("note", _visible(hunk.header))
        for text, old, new in hunk.numbered():
            kind = _KINDS.get(text[:1])
            yield Line(kind, _visible(text[1:]), old, new) if kind else Line("note", _visible(text))


def _text_sections(text: str, title: str) -> list[Section]:
    if not (looks_like_a_diff(text) or (title == "diff" and text[:1] in _KINDS)):
        lines = text.removesuffix("\n").split("\n")
        return [Section("text", title, [Line("context", _visible(line)) for line in lines])]
    diff = parse_diff(text)
    files = [Section("diff", _visible(f.path or title), list(_file_lines(f))) for f in diff.files]
    lead = [Line("context", _visible(line)) for line in "\n".join(diff.lead).rstrip().split("\n")]
    return [Section("text", title, lead), *files] if "".join(diff.lead).strip() else files


def _json_section(value: Any, title: str) -> Section:
    lines = json.dumps(value, ensure_ascii=False, indent=2).split("\n")
    return Section("json", title, [Line("context", _visible(line)) for line in lines])


def _field_sections(value: Any, title: str) -> list[Section]:
    return _text_sections(value, title) if isinstance(value, str) else [_json_section(value, title)]


def sections_of(state: Any) -> list[Section]:
    if isinstance(state, str):
        return _text_sections(state, "")
    if not (isinstance(state, dict) and state):
        return [_json_section(state, "")]
    return [each for key, value in state.items() for each in _field_sections(value, _visible(key))]


@cache
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found(stripnl=False) if found else None


@cache
def _style(token: Any) -> str:
    return next((style for kind, style in _STYLES.items() if token in kind), "")


def _spans(lexer: Lexer, lines: Sequence[str]) -> list[list[Span]]:
    rows: list[list[Span]] = [[]]
    for token, text in lexer.get_tokens("\n".join(lines) + "\n"):
        for at, part in enumerate(text.split("\n")):
            if at:
                rows.append([])
            if rows[-1] and rows[-1][-1][0] == _style(token):
                rows[-1][-1] = _style(token), rows[-1][-1][1] + part
            elif part:
                rows[-1].append((_style(token), part))
    return rows


def coloured(section: Section) -> list[list[Span]]:
    """Returns each line of a section as spans, which are pairs of a style and a text."""
    lines = section.lines
    found: list[list[Span]] = [[("", line.text)] for line in lines]
    is_long = sum(len(line.text) for line in lines) > _MOST_COLOURED_CHARACTERS
    if section.kind == "text" or len(lines) > _MOST_COLOURED_LINES or is_long:
        return found
    file = PurePosixPath(section.title)
    name = f"file{file.suffix}" if file.suffix else file.name
    if (lexer := JsonLexer() if section.kind == "json" else _lexer(name)) is None:
        return found
    # Each hunk is coloured alone, so that a string that opens in one can't colour the next.
    stretches = itertools.groupby(range(len(lines)), lambda at: lines[at].kind == "note")
    for hunk in (list(places) for is_note, places in stretches if not is_note):
        for at, spans in zip(hunk, _spans(lexer, [lines[at].text for at in hunk]), strict=False):
            # A lexer that drops or adds a character must not change what is reviewed.
            if "".join(text for _, text in spans) == lines[at].text:
                found[at] = spans
    return found
