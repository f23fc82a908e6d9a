"""Guesses what the columns of a table hold, for a suggestion that the user may take or leave."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from jevcal.model.questions import LABEL_WORDS, plain_word
from jevcal.model.read_options import ReadOptions
from jevcal.tables import cells
from jevcal.tables.columns import Columns, plain_name
from jevcal.tables.shapes.wide import spread_keys
from jevcal.tables.sources import open_table

# Each pattern is for a whole header, with its words parted by spaces: `judgeId` is `judge id`.
HEADERS = {
    "case_id": r"(.* )?(id|uid|uuid|key|idx|index)",
    "question": r"(.* )?(questions?|criterion|criteria|metric|check|rule|aspect|scorer)",
    "run": r"(.* )?(run|repeat|epoch|trial|seed)",
    "model": r"(.* )?(model|judge|grader|evaluator)( name)?",
    "reviewer": r".*(reviewer|annotator|rater|worker).*",
    "label": r".*(label|human|gold|truth|expect|target|passed|correct|verdict|rating).*|ok",
    "probability": r".*\b(prob|probs|probability|scores?|grades?|noul)\d*\b.*",
    "choice": r".*\b(winner|pick|choice|chosen|result|verdict|judge|judgment|pre(d|fer)\w*)\b.*",
}
_BY_PEOPLE = r".*\b(human|gold|truth|true|expect\w*|oracle|manual)\b.*"
_BY_A_JUDGE = r".*\b(pred\w*|judge\w*|grader|llm|gpt\w*|model|auto)\b.*"
_BOOKKEEPING = (
    r".*\b(id|ids|uid|idx|index|cost|price|usd|dollars|duration|latency|elapsed|time|timestamp|ms"
    r"|secs?|seconds|tokens?|usage|count|length|len|size|date|year|temperature|confidence|labels"
    r"|group|split|rating|version)\b.*|(n|num) .*"
)
_MOST_ID_PARTS = 4
_MOST_OPTIONS = 20


def is_like(name: str, pattern: str) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
    return re.fullmatch(pattern, words) is not None


class ColumnSurvey:
    """Holds a file's columns as text. `free` lists those that have been given no role yet."""

    def __init__(self, source: Any, reading: ReadOptions, sheet: str | None) -> None:
        everything = Columns([], spread={"column": ["*", "*.*"]})
        table = open_table(source, everything, encoding=reading.encoding, sheet=sheet)
        keys = spread_keys(table, "column")
        self.frame = pl.DataFrame({name: table.trimmed(key) for name, key in keys.items()})
        self.free = [name for name in keys if not any(n.startswith(f"{name}.") for n in keys)]
        # A score's levels, once its columns are found.
        self.levels: list[float] = []

    def numbers(self, *names: str) -> pl.Series | None:
        """Gives the numbers in these columns, or None if any filled cell is not one."""
        texts = pl.concat([self.frame[name] for name in names])
        given = texts.filter(~texts.str.to_lowercase().is_in(cells.BLANKS))
        found = given.str.replace(",", ".").cast(pl.Float64, strict=False)
        return found if len(found) and not found.null_count() and found.is_finite().all() else None

    def words(self, name: str) -> set[str]:
        """Gives the few different words in a column, or none if it has many."""
        texts = self.frame[name].unique()
        return (
            set(map(plain_word, texts)) - set(cells.BLANKS)
            if len(texts) <= _MOST_OPTIONS
            else set()
        )

    def has_verdicts(self, name: str, known: Sequence[str] = LABEL_WORDS) -> bool:
        return len(words := self.words(name)) > 1 and words <= set(known)

    def sum_to_one(self, names: Sequence[str]) -> bool:
        sums = self.frame.select(self.frame[n].cast(pl.Float64, strict=False) for n in names)
        given = (total := sums.sum_horizontal()).filter(total > 0)
        return len(names) > 1 and len(given) > 0 and given.is_between(0.98, 1.02).all()

    def named_like(self, pattern: str) -> list[str]:
        return [name for name in self.free if is_like(name, pattern)]

    def _likely_labels(self) -> list[str]:
        # A column of true and false may be any bookkeeping, unless its name says otherwise.
        named = [n for n in self.named_like(HEADERS["label"]) if self.frame[n].n_unique() > 1]
        named.sort(key=lambda n: (is_like(n, _BY_PEOPLE), self.has_verdicts(n)), reverse=True)
        named += (name for name in self.free if self.has_verdicts(name, ("pass", "fail")))
        return [n for n in named if is_like(n, _BY_PEOPLE) or not is_like(n, _BY_A_JUDGE)]

    def take(self, role: str, given: str | None = None) -> str | None:
        """Finds the free column that has this role, and marks it as taken."""
        exact = [n for n in self.free if plain_name(n) == plain_name(given or role)]
        alike = self._likely_labels() if role == "label" else self.named_like(HEADERS[role])
        if role == "model":
            alike = [n for n in alike if self.numbers(n) is None and not self.has_verdicts(n)]
        if role != "label":
            alike = [n for n in alike if 2 * self.frame[n].n_unique() <= max(len(self.frame), 2)]
        if (name := next(iter(exact + alike), None)) is not None:
            self.free.remove(name)
        return name

    def take_all(self, pattern: str) -> list[str]:
        """Takes all the free columns that match `pattern`, provided that there are at least two."""
        if len(alike := self.named_like(pattern)) < 2:
            return []
        self.free = [name for name in self.free if name not in alike]
        return alike

    def take_ids(self, given: str | None, beside: list[str]) -> str | None:
        """Takes the columns that tell the rows apart, given those `beside` them, joined by +."""
        exact = [name for name in self.free if plain_name(name) == plain_name("case_id")]
        named = self.named_like(HEADERS["case_id"])
        firsts = (self.free[:n] for n in range(1, min(len(self.free), _MOST_ID_PARTS + 1)))
        tried = [*([name] for name in named), named] if named else list(firsts)
        unique = (each for each in tried if self.frame.n_unique(each + beside) == len(self.frame))
        parts = given.split("+") if given else exact
        if not (parts and set(parts) <= set(self.free)):
            parts = next(unique, named[:1])
        self.free = [name for name in self.free if name not in parts]
        return "+".join(parts) or None

    def groups_within(self, ids: str) -> list[str]:
        """Lists the parts of an id that many sets of cases share, as `task` in `task+sample`.

        Such cases are alike, and prove too much if each counts alone. The last part only tells
        them apart, and a part with few values, such as a language, is a slice.
        """
        parts = [] if ids in self.frame else ids.split("+")[:-1]
        return [part for part in parts if self.frame[part].n_unique() > _MOST_OPTIONS]

    def _is_serial(self, values: pl.Series) -> bool:
        """Whole numbers that all differ are ids or counts, whatever their column is called."""
        are_whole = (values == values.round()).all()
        return are_whole and len(values) > _MOST_OPTIONS and values.n_unique() == len(values)

    def possible_grades(self) -> list[str]:
        """Lists the free columns of numbers, but for ids, costs, durations, counts and labels."""
        return [
            name
            for name in self.free
            if not (
                is_like(name, _BOOKKEEPING)
                or is_like(name, _BY_PEOPLE)
                or is_like(name, HEADERS["reviewer"])
            )
            and (values := self.numbers(name)) is not None
            and not self._is_serial(values)
        ]

    def without_echoes(self, names: Sequence[str]) -> list[str]:
        """Drops each column that repeats another, or is 1 minus it. The side of yes is kept."""
        kept: list[str] = []
        for name in sorted(names, key=lambda n: is_like(n, r".*\b(fail|no|false|neg\w*|bad)\b.*")):
            own = self.frame[name]
            if not any(own.equals(self.frame[n]) or self.sum_to_one([name, n]) for n in kept):
                kept.append(name)
        return kept

    def possible_picks(self, label: str | None) -> list[str]:
        """Lists the free columns whose few words are those of the label, if it is in this file."""
        found = []
        for name in (name for name in self.free if len(self.words(name)) > 1):
            is_named = is_like(name, HEADERS["choice"])
            if label is None or self.has_verdicts(label):
                is_pick = is_named or self.has_verdicts(name, ("pass", "fail"))
                is_pick &= label is None or self.has_verdicts(name)
            else:
                shared = self.words(name) & self.words(label)
                is_pick = len(shared) > 1 and (is_named or self.numbers(name) is None)
            found += [name] if is_pick and not is_like(name, r".*\b(human|gold|truth)\b.*") else []
        return found
