"""A state as sections of numbered lines, for the page and the terminal. No line is left out."""

import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import JsonLexer, find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, String

from jevcal.base.errors import printable

_HUNK = re.compile(r"@@+ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_DIFF = re.compile(r"^(?:diff --git |@@ -\d|[+-].*\n[ +-]|[ +-].*\n[+-])", re.MULTILINE)
# What a file's title already says.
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
# Past these, colouring would make the reviewer wait.
_MOST_COLOURED_LINES = 2000
_MOST_COLOURED_CHARACTERS = 100_000

Span = tuple[str, str]


class Line(NamedTuple):
    """`kind` is added, removed, context, or a note such as a hunk's header."""

    kind: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class Section:
    """`kind` is diff, text or json. A diff's `title` is its file."""

    kind: str
    title: str
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def _shown(text: str) -> str:
    """With control and direction characters spelt out, so that code reads as it runs."""
    return printable(text, keep="\t")


class _DiffReader:
    """Reads git's diffs by their hunks' counts, and loose fragments by each line's mark."""

    def __init__(self, title: str) -> None:
        self.sections = [Section("text", title)]
        self._numbers: list[int] | None = None
        self._left = [0, 0]
        self._in_header = False

    def _start(self, title: str) -> None:
        self.sections.append(Section("diff", title))
        self._numbers = None
        self._left = [0, 0]

    def _marked(self, text: str) -> Line:
        numbers: list[int | None] = [None, None]
        for side, marks in enumerate(("- ", "+ ")):
            if self._numbers and text[0] in marks:
                numbers[side] = self._numbers[side]
                self._numbers[side] += 1
                self._left[side] -= 1
        return Line(_KINDS[text[0]], _shown(text[1:]), *numbers)

    def _header(self, text: str, following: str) -> bool:
        """Whether the line belongs to a file's header."""
        starts_plain = (
            text.startswith("--- ") and following.startswith("+++ ") and max(self._left) <= 0
        )
        if text.startswith("diff --git "):
            self._start(_shown(text.rpartition(" b/")[2] if " b/" in text else text[11:]))
        elif starts_plain and not self._in_header:
            name = text[4:] if following.startswith("+++ /dev/null") else following[4:]
            self._start(_shown(re.sub(r"^[ab]/|\t.*", "", name)))
        elif (
            not self._in_header
            or _HUNK.match(text)
            or (text[:1] in _KINDS and not text.startswith(_IN_THE_TITLE))
        ):
            return False
        if not text.startswith(_IN_THE_TITLE):
            self.sections[-1].lines.append(Line("note", _shown(text)))
        return True

    def add(self, text: str, following: str, *, has_files: bool) -> None:
        self._in_header = self._header(text, following)
        if self._in_header:
            return
        hunk = _HUNK.match(text)
        if self.sections[-1].kind == "text":
            if has_files or not (hunk or text[:1] in _KINDS):
                self.sections[-1].lines.append(Line("context", _shown(text)))
                return
            self._start(self.sections[-1].title)
        if hunk:
            self._numbers = [int(hunk[1]), int(hunk[3])]
            self._left = [int(hunk[2] or 1), int(hunk[4] or 1)]
        is_marked = text[:1] in _KINDS
        self.sections[-1].lines.append(
            self._marked(text) if is_marked else Line("note", _shown(text))
        )


def _text_sections(text: str, title: str) -> list[Section]:
    lines = text.removesuffix("\n").split("\n")
    if not (_DIFF.search(text) or (title == "diff" and text[:1] in _KINDS)):
        return [Section("text", title, [Line("context", _shown(line)) for line in lines])]
    reader = _DiffReader(title)
    # Only then can the lines before the first file be a title, whatever they start with.
    has_files = text.startswith("diff --git ") or "\ndiff --git " in text
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        reader.add(line, following, has_files=has_files)
    lead, *files = reader.sections
    while lead.lines and not lead.lines[-1].text.strip():
        lead.lines.pop()
    return [lead, *files] if lead.lines else files


def _json_section(value: Any, title: str) -> Section:
    lines = json.dumps(value, ensure_ascii=False, indent=2).split("\n")
    return Section("json", title, [Line("context", _shown(line)) for line in lines])


def sections_of(state: Any) -> list[Section]:
    if isinstance(state, str):
        return _text_sections(state, "")
    if not (isinstance(state, dict) and state):
        return [_json_section(state, "")]
    return [
        section
        for key, value in state.items()
        for section in (
            _text_sections(value, _shown(key))
            if isinstance(value, str)
            else [_json_section(value, _shown(key))]
        )
    ]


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
    """Each line as spans of a style and a text."""
    lines = section.lines
    found: list[list[Span]] = [[("", line.text)] for line in lines]
    if (
        section.kind == "text"
        or len(lines) > _MOST_COLOURED_LINES
        or sum(len(line.text) for line in lines) > _MOST_COLOURED_CHARACTERS
    ):
        return found
    file = PurePosixPath(section.title)
    lexer = (
        JsonLexer()
        if section.kind == "json"
        else _lexer(f"file{file.suffix}" if file.suffix else file.name)
    )
    # Hunk by hunk, so that a string that opens in one can't colour the next.
    for is_note, places in itertools.groupby(
        range(len(lines)), lambda at: lines[at].kind == "note"
    ):
        hunk = list(places)
        if lexer and not is_note:
            for at, spans in zip(
                hunk, _spans(lexer, [lines[at].text for at in hunk]), strict=False
            ):
                # A lexer that drops or adds a character must not change what is reviewed.
                if "".join(text for _, text in spans) == lines[at].text:
                    found[at] = spans
    return found
