"""Matches a file's headers to the columns that we look for."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

from jevcal.base.errors import InputError, ShapeError, listed, near_miss, quoted
from jevcal.base.reasons import Reason

_SYNONYMS = {"fold": "split", "partition": "split", "annotator": "reviewer"}
IGNORED_IN_NAMES = r"[\s_\-\ufeff]+"
_HEADERS_SHOWN = 24


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    return re.sub(IGNORED_IN_NAMES, "", text).lower()


def plain_name(header: object) -> str:
    return _plain(str(header))


def each(kind: str) -> str:
    """Return the key prefix for columns that each hold one `kind`, as in `each run:NAME`."""
    return f"each {kind}"


def base_of(key: str) -> str:
    """Strip the suffix from a key such as `case_id+0` (part of a column) or `each run:NAME`."""
    return re.split("[+:]", key)[0]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile a header pattern.

    A pattern of several words ignores case and separators, so `run_*` also finds `Run 1`. A single
    word keeps its case, or `Q*` would find `question`.
    """
    words = re.split(IGNORED_IN_NAMES, pattern)
    text = IGNORED_IN_NAMES.join(map(re.escape, words))
    flags = re.S | re.I if len(words) > 1 else re.S
    return re.compile(text.replace(r"\{\}", "(.+)", 1).replace(r"\*", ".*"), flags)


def name_in(header: object, pattern: str) -> str | None:
    """Return the name that a header gives under `pattern`, or None if it doesn't match.

    In the pattern, `*` stands for any text and `{}` for the name. Without `{}`, the whole header is
    the name.
    """
    text = str(header).strip()
    if "*" not in pattern and "{}" not in pattern:
        return pattern if plain_name(text) == plain_name(pattern) else None
    found = _compiled(pattern).fullmatch(text)
    return found[found.re.groups] or None if found else None


def columns_found(headers: Iterable[object]) -> str:
    shown = (header for at, header in enumerate(headers) if header != "" or not at)
    names = [quoted(header) if header != "" else "#1 (no name)" for header in shown]
    return f"Its columns are: {listed(names, _HEADERS_SHOWN)}."


@dataclass(frozen=True)
class Columns:
    """The columns to look for. A table must have one name from each tuple in `required`."""

    required: Sequence[tuple[str, ...]]
    optional: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    # Per kind, the patterns of the columns that each hold one of that kind.
    spread: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The command-line option that renames these columns, for use in messages.
    option: str = "--column"
    # `locate` records here every header that it meets.
    met: dict[str, None] = field(default_factory=dict, compare=False)

    @property
    def names(self) -> list[str]:
        return [*(name for choices in self.required for name in choices), *self.optional]

    @property
    def _asked_for(self) -> list[str]:
        parts = (part for theirs in self.renamed.values() for part in theirs.split("+"))
        return [*parts, *(pattern for some in self.spread.values() for pattern in some)]

    def reaches_into(self, header: object) -> bool:
        """Whether one of the dotted paths that the user asked for leads into this column."""
        starts = (path.partition(".")[0] for path in self._asked_for if "." in path)
        return any(name_in(header, start) for start in starts)

    def _spread_matches(self, headers: Sequence[object]) -> Iterator[tuple[str, int]]:
        named = {plain_name(p) for theirs in self.renamed.values() for p in theirs.split("+")}
        for kind, patterns in self.spread.items():
            for pattern in patterns:
                for at, header in enumerate(headers):
                    name = name_in(header, pattern)
                    if name and (name == pattern or plain_name(header) not in named):
                        yield f"{each(kind)}:{name}", at

    def matches(self, headers: Iterable[object]) -> dict[str, list[int]]:
        headers = list(headers)
        places: dict[str, list[int]] = {}
        for at, header in enumerate(headers):
            places.setdefault(plain_name(header), []).append(at)
        found: dict[str, list[int]] = {}
        for key, at in dict.fromkeys(self._spread_matches(headers)):
            found.setdefault(key, []).append(at)
        taken = {at for some in found.values() for at in some}

        # A renaming may apply to only one of two files, so our own name is still tried below.
        def named(theirs: str) -> list[int]:
            """Finds the exact header, else a near one, a place such as `#1`, or a pattern."""
            exact = [at for at, header in enumerate(headers) if header == theirs]
            numbered = [at for at in range(len(headers)) if theirs == f"#{at + 1}"]
            patterned = enumerate(headers if "*" in theirs else ())
            alike = [at for at, header in patterned if name_in(header, theirs)]
            return exact or places.get(plain_name(theirs)) or numbered or alike

        for ours in (name for name in self.names if name in self.renamed):
            parts = [named(part) for part in self.renamed[ours].split("+")]
            if whole := named(self.renamed[ours]):
                found[ours] = whole
                taken.update(whole)
            elif all(parts):
                found |= {f"{ours}+{number}": part for number, part in enumerate(parts)}
        renamed = set(map(base_of, found))
        for ours in (name for name in self.names if name not in renamed):
            # `--column group=case_id` says that each case is a group of its own.
            others = taken - set(found.get("group", ())) if ours == "case_id" else taken
            if free := [at for at in places.get(plain_name(ours), ()) if at not in others]:
                found[ours] = free
        return found

    def has_met(self, header: str) -> bool:
        met = set(map(plain_name, self.met))
        met |= {f"#{place + 1}" for place in range(len(self.met))}
        if "*" in header and any(name_in(each, header) for each in self.met):
            return True
        return plain_name(header) in met or met >= set(map(plain_name, header.split("+")))

    def ignored_headers(self) -> list[str]:
        """List the headers that were met and are not read."""
        used = {at for some in self.matches(self.met).values() for at in some}
        return [header for at, header in enumerate(self.met) if at not in used]

    def near_misses(self, where: str) -> Iterator[Reason]:
        """Warn of each ignored header that looks like a column which the file lacks."""
        present = set(map(base_of, self.matches(self.met)))
        absent = {plain_name(name): name for name in self.names if name not in present}
        for header in self.ignored_headers():
            # A synonym must be spelt right, or `old` and `gold` would be taken for `fold`.
            word = re.sub(r"(s|id|name|\d+)$", "", name := plain_name(header))
            if close := near_miss(_SYNONYMS.get(word, name), absent):
                ours = absent[close]
                yield Reason.note(
                    f"{where}: the column {quoted(header)} is ignored. If it is the {ours} "
                    f"column, rename it or give {self.option} {ours}={header}.",
                )

    def lacking(self, found: Collection[str]) -> list[str]:
        present = set(map(base_of, found))
        return [choices[0] for choices in self.required if not present.intersection(choices)]

    def are_in(self, headers: Iterable[object]) -> bool:
        return not self.lacking(self.matches(headers))

    def fit(self, headers: Sequence[object]) -> tuple[int, int, int]:
        """Score a row by how much it looks like the header. A higher score is a better fit."""
        found = self.matches(headers)
        # pandas and R leave the first cell empty, above the rows' names.
        filled = sum(header != "" for header in headers[1:]) + any(headers)
        return -len(self.lacking(found)), len(found), 0 if found else filled

    def require_spread(self, where: str) -> None:
        needed = (some for kind, some in self.spread.items() if each(kind) in self.names)
        for pattern in (pattern for some in needed for pattern in some):
            if not any(name_in(header, pattern) for header in self.met):
                raise ShapeError(f"{where}: no column {quoted(pattern)}. {columns_found(self.met)}")

    def locate(self, headers: Sequence[object], where: str) -> dict[str, int]:
        self.met.update(dict.fromkeys(map(str, headers)))
        found = self.matches(headers)
        if lacking := self.lacking(found):
            if not any(headers):
                raise InputError(f"{where}: is empty. It needs the columns {listed(lacking)}.")
            self.require_spread(where)
            raise ShapeError(
                f"{where}: no column {quoted(self.renamed.get(lacking[0], lacking[0]))}. "
                f"{columns_found(headers)} Name yours with {self.option} {lacking[0]}=NAME."
            )
        for name, places in found.items():
            if len(places) > 1:
                both = " and ".join(quoted(headers[at]) for at in places[:2])
                raise InputError(
                    f"{where}: {both} are both the {name.rpartition(':')[2]} column. Rename one."
                )
        return {name: places[0] for name, places in found.items()}
