"""A change that can be edited line by line, and that stays a valid diff."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple, Self

from jevcal.drafting.planters.syntax import python_statement, script_statement
from jevcal.model.diffs.contents import first_diff_in
from jevcal.model.diffs.parser import Diff, FileDiff, Hunk, parse_diff

_LANGUAGES = {".py": "python"} | dict.fromkeys(
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts"), "script"
)
_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__|specs?|test-d)/|(^|/)(test_|conftest|test\.)|[._-](test|spec)(-d)?\."
)
_NOT_PRODUCT = re.compile(
    r"(^|/)(docs?|examples?|scripts?|bench\w*)/|\.d\.ts$|(^|/)setup\.py$|\.config\."
)
_TITLE_KEYS = ("title", "summary", "message", "subject")
_SCRIPT_STATEMENT = re.compile(
    r"(return |await |(const|let) \w+ = |[\w.#]+ = )?(await |new )?[\w.#]+\(.*\);?"
)
# With no semicolons, only its neighbours show that a line is a statement of its own.
_ENDS_STATEMENT = re.compile(r"""[\w)\]'"`]$""")
_STARTS_STATEMENT = re.compile(r"\s*(\w|\}|//|/\*)")


class Place(NamedTuple):
    """One line of a change. `text` is without its mark."""

    file: int
    hunk: int
    line: int
    mark: str
    text: str
    language: str

    @property
    def indent(self) -> str:
        return self.text[: len(self.text) - len(self.text.lstrip())]

    @property
    def step(self) -> str:
        """One more level of indentation, in the file's own style."""
        if "\t" in self.indent:
            return "\t"
        return "    " if self.language == "python" else "  "

    def comment(self, text: str) -> str:
        return f"{self.indent}{'#' if self.language == 'python' else '//'} {text}"


def language_of(file: FileDiff) -> str | None:
    return _LANGUAGES.get(PurePosixPath(file.path or "").suffix)


def is_test_path(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def is_test(file: FileDiff) -> bool:
    return is_test_path(file.path or "")


def is_product(file: FileDiff) -> bool:
    is_code = language_of(file) is not None
    return is_code and not is_test(file) and not _NOT_PRODUCT.search(file.path or "")


def _is_statement(text: str, language: str) -> bool:
    if language != "python":
        return bool(_SCRIPT_STATEMENT.fullmatch(text) and script_statement(text))
    node = python_statement(text)
    is_assignment = isinstance(node, ast.Assign) and " = " in text
    is_simple = is_assignment or isinstance(node, ast.Expr | ast.Return)
    return is_simple and isinstance(getattr(node, "value", None), ast.Call | ast.Await)


def _stands_alone(place: Place, before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether the code around a line shows that it is not part of a longer statement or a text."""
    text = "\n".join(map(str.rstrip, before)).rstrip()
    if place.language == "python":
        is_prose = text.count('"""') % 2 or text.count("```") % 2 or text.endswith("::")
        return text.endswith((":", ")", "]")) and not is_prose
    above = text.rpartition("\n")[2]
    below = next((line for line in after if line.strip()), "")
    is_level = re.match(rf"{place.indent}\S", above) and _ENDS_STATEMENT.search(above)
    starts = above.endswith(("{", "}", ";")) or is_level
    ends = place.text.rstrip().endswith(";") or _STARTS_STATEMENT.match(below)
    return bool(starts and ends and not text.count("`") % 2)


def _renumber(file: FileDiff) -> None:
    shift = 0
    for hunk in file.hunks:
        hunk.old_count, hunk.new_count = (
            sum(line[:1] in (mark, " ") for line in hunk.lines) for mark in "-+"
        )
        # An empty side is numbered by the line before it.
        hunk.new_start = hunk.old_start + shift + (not hunk.old_count) - (not hunk.new_count)
        shift += hunk.new_count - hunk.old_count
        if hunk.header:
            ranges = f"-{hunk.old_start},{hunk.old_count} +{hunk.new_start},{hunk.new_count}"
            hunk.header = f"@@ {ranges} @@{hunk.header.split('@@', 2)[2]}"


@dataclass(frozen=True)
class EditableChange:
    """Every edit gives a new change. A state that is an object keeps its other fields."""

    original: Any
    diff: Diff
    # The place of the last edit, where a comment about it would stand.
    edited: Place | None = None

    @classmethod
    def of(cls, state: Any) -> Self:
        if not isinstance(state, dict):
            return cls(state, parse_diff(state) if isinstance(state, str) else Diff())
        diff_key, title_key = _keys_of(state)
        diff = parse_diff(state[diff_key]) if diff_key else Diff()
        return cls(state, replace(diff, lead=[state[title_key]]) if title_key else diff)

    @property
    def state(self) -> Any:
        if not isinstance(self.original, dict):
            return self.diff.text
        diff_key, title_key = _keys_of(self.original)
        if title_key is None:
            return self.original | {diff_key: self.diff.text}
        return self.original | {diff_key: replace(self.diff, lead=[]).text, title_key: self.title}

    @property
    def title(self) -> str:
        return self.diff.lead[0] if self.diff.lead and self.diff.files else ""

    @property
    def size(self) -> int:
        return len(self.diff.text)

    def places(self, wanted: Callable[[FileDiff], bool] = is_product) -> Iterator[Place]:
        """Yields the added and unchanged lines of code that can be edited."""
        for at, file in enumerate(self.diff.files):
            if not (wanted(file) and (language := language_of(file))):
                continue
            for number, hunk in enumerate(file.hunks):
                # Git finds a hunk by its first and last lines, and by a missing final newline.
                if hunk.header and all(line[:1] in "+- " and line for line in hunk.lines):
                    for row, line in enumerate(hunk.lines):
                        if line[0] == "+" or (line[0] == " " and 0 < row < len(hunk.lines) - 1):
                            yield Place(at, number, row, line[0], line[1:], language)

    def hunk_lines(self, place: Place) -> list[str]:
        return self.diff.files[place.file].hunks[place.hunk].lines

    def lines_before(self, place: Place) -> list[str]:
        """The hunk's lines above this place, as the change leaves them."""
        return [line[1:] for line in self.hunk_lines(place)[: place.line] if line[0] != "-"]

    @property
    def first_added(self) -> Place | None:
        return next((p for p in self.places(bool) if p.mark == "+" and p.text.strip()), None)

    def statements(self) -> Iterator[Place]:
        """Yields the added lines that are a whole statement with a call, inside a block."""
        for place in (each for each in self.places() if each.mark == "+" and each.indent):
            after = [
                line[1:] for line in self.hunk_lines(place)[place.line + 1 :] if line[0] != "-"
            ]
            is_whole = _is_statement(place.text.strip(), place.language)
            if is_whole and _stands_alone(place, self.lines_before(place), after):
                yield place

    def _in_style(self, place: Place, lines: Sequence[str]) -> Sequence[str]:
        """Drop semicolons where the file has none, since they would give a planted line away."""
        own = self.diff.files[place.file].lines
        has_semicolons = any(line.rstrip().endswith(";") for line in own)
        return lines if has_semicolons else [line.removesuffix(";") for line in lines]

    def with_files(self, files: Sequence[FileDiff]) -> Self:
        copies = deepcopy(list(files))
        for file in copies:
            _renumber(file)
        return replace(self, diff=replace(self.diff, files=copies), edited=None)

    def with_title(self, title: str) -> Self:
        return replace(self, diff=replace(self.diff, lead=[title, *self.diff.lead[1:]]))

    def _spliced(self, place: Place, count: int, lines: Sequence[str]) -> Self:
        diff = deepcopy(self.diff)
        diff.files[place.file].hunks[place.hunk].lines[place.line : place.line + count] = lines
        _renumber(diff.files[place.file])
        return replace(self, diff=diff, edited=place)

    def inserting(self, place: Place, lines: Sequence[str]) -> Self:
        return self._spliced(place, 0, [f"+{line}" for line in self._in_style(place, lines)])

    def replacing(self, place: Place, lines: Sequence[str], count: int = 1) -> Self:
        old = self.hunk_lines(place)[place.line : place.line + count]
        removed = [f"-{line[1:]}" for line in old if line[0] != "+"]
        added = [f"+{line}" for line in self._in_style(place, lines)]
        return self._spliced(place, count, [*removed, *added])

    def with_new_file(self, path: str, lines: Sequence[str]) -> Self:
        header = [
            f"diff --git a/{path} b/{path}",
            "new file mode 100644",
            "--- /dev/null",
            f"+++ b/{path}",
        ]
        hunk = Hunk("@@ -0,0 +1 @@", lines=[f"+{line}" for line in lines])
        return self.with_files([*self.diff.files, FileDiff(header, [hunk])])


def _keys_of(state: dict[str, Any]) -> tuple[str | None, str | None]:
    titles = (key for key in _TITLE_KEYS if isinstance(state.get(key), str))
    return first_diff_in(state)[0], next(titles, None)
