"""Suggests options for a table that did not load. They are shown to the user, never applied."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from jevcal.data.questions import LABEL_WORDS, plain_word
from jevcal.data.read_options import ReadOptions
from jevcal.data.scales import Scale
from jevcal.readers.tables import cells
from jevcal.readers.tables.columns import Columns, name_in, plain_name
from jevcal.readers.tables.shapes.wide import spread_keys
from jevcal.readers.tables.sources import open_table

_HEADER_PATTERNS = {
    "case_id": r"(.*[_. ])?(id|uid|key|idx|index)",
    "question": r"(.*\.)?(questions?|criterion|criteria|metric|check|rule|aspect|scorer)",
    "run": r"(.*\.)?(run|repeat|epoch|trial|seed)",
    "model": r"(.*[_. ])?(model|judge|grader|evaluator)([_ ]name)?",
    "reviewer": r".*(reviewer|annotator|rater|worker).*",
    "label": r".*(label|human|gold|truth|expected|target|passed|correct|verdict|rating).*|ok",
    "probability": r".*(prob|score|grade).*",
}
_MOST_ID_PARTS = 4
_GRADERS_SHOWN = 8
_NUMBERED_RUN = r"(run|repeat|epoch|trial|seed|sample)[_ -]?\d+"


class _ColumnSurvey:
    """Guesses the roles of a file's columns. `free` lists those that have no role yet."""

    def __init__(self, source: Any, reading: ReadOptions, sheet: str | None) -> None:
        everything = Columns([], spread={"column": ["*", "*.*"]})
        table = open_table(source, everything, encoding=reading.encoding, sheet=sheet)
        keys = spread_keys(table, "column")
        self.frame = pl.DataFrame({name: table.trimmed(key) for name, key in keys.items()})
        self.free = [name for name in keys if not any(n.startswith(f"{name}.") for n in keys)]
        # A score's levels, once its columns are found.
        self.levels: list[float] = []

    def numbers(self, *names: str) -> pl.Series | None:
        texts = pl.concat([self.frame[name] for name in names])
        given = texts.filter(~texts.str.to_lowercase().is_in(cells.BLANKS))
        found = given.str.replace(",", ".").cast(pl.Float64, strict=False)
        return found if len(found) and not found.null_count() else None

    def has_verdicts(self, name: str, known: Sequence[str] = LABEL_WORDS) -> bool:
        words = {plain_word(text) for text in self.frame[name].unique().head(20)}
        return len(words - set(cells.BLANKS)) > 1 and words <= {*known, *cells.BLANKS}

    def named_like(self, pattern: str) -> list[str]:
        return [name for name in self.free if re.fullmatch(pattern, name, re.IGNORECASE)]

    def take(self, role: str, given: str | None = None) -> str | None:
        exact = [n for n in self.free if plain_name(n) == plain_name(given or role)]
        alike = self.named_like(_HEADER_PATTERNS[role])
        if role == "model":
            alike = [name for name in alike if self.numbers(name) is None]
            alike = [name for name in alike if not self.has_verdicts(name)]
        if role == "label":
            # A column of true and false may be any bookkeeping, unless its name says otherwise.
            alike = [name for name in alike if self.frame[name].n_unique() > 1]
            alike = sorted(alike, key=self.has_verdicts, reverse=True)
            alike += (name for name in self.free if self.has_verdicts(name, ("pass", "fail")))
        if (name := next(iter(exact + alike), None)) is not None:
            self.free.remove(name)
        return name

    def take_all(self, pattern: str) -> list[str]:
        """Take all the free columns that match `pattern`, provided that there are at least two."""
        if len(alike := self.named_like(pattern)) < 2:
            return []
        self.free = [name for name in self.free if name not in alike]
        return alike

    def take_ids(self, given: str | None, beside: list[str]) -> str | None:
        """Take a column that is named like an id, or else the first few that tell rows apart."""
        if given and set(parts := given.split("+")) <= set(self.free):
            self.free = [name for name in self.free if name not in parts]
            return given
        if name := self.take("case_id"):
            return name
        for count in range(1, min(len(self.free), _MOST_ID_PARTS + 1)):
            if self.frame.n_unique([*self.free[:count], *beside]) == len(self.frame):
                parts, self.free = self.free[:count], self.free[count:]
                return "+".join(parts)
        return None


def _renamings(option: str, found: dict[str, str | None]) -> Iterator[str]:
    for ours, theirs in found.items():
        if theirs and plain_name(theirs) != plain_name(ours):
            yield from (option, f"{ours}={theirs}")


def _range(values: pl.Series) -> tuple[float, float]:
    low, high = values.round(4).sort().gather([0, -1])
    return (0 if 0 <= low < 1 else low // 1), -(-high // 1)


def _sum_to_one(survey: _ColumnSurvey, names: list[str]) -> bool:
    sums = survey.frame.select(pl.col(names).cast(pl.Float64, strict=False)).sum_horizontal()
    return sums.filter(sums > 0).is_between(0.98, 1.02).all()


def _option_columns(survey: _ColumnSurvey, numeric: list[str]) -> Iterator[str]:
    """Suggest `--wide option` for columns that sum to 1 and differ in name only by a number."""
    patterns = [re.sub(r"\d+", "{}", name, count=1) for name in numeric]
    for pattern in dict.fromkeys(patterns):
        names = [name for name, own in zip(numeric, patterns, strict=True) if own == pattern]
        if len(names) > 1 and _sum_to_one(survey, names):
            levels = [name_in(name, pattern) or "" for name in names]
            survey.levels = [float(level) for level in levels]
            upper = ",".join(levels[len(levels) // 2 :])
            yield from ("--wide", f"option={pattern}", "--passing", upper)
            return


def _meaning_options(
    survey: _ColumnSurvey, names: list[str], reading: ReadOptions
) -> Iterator[str]:
    """Suggest `--yes-means` if it was not given, and `--scale` if a score is off the scale."""
    for name in names:
        given = reading.scale_of(name, name) or Scale(0, 1)
        if (values := survey.numbers(name)) is not None and not given.holds(values).all():
            every = survey.numbers(*names)
            yield from ("--scale", "{:g}:{:g}".format(*_range(values if every is None else every)))
            break
    if not reading.yes_means:
        yield from ("--yes-means", "pass")


def _grade_options(survey: _ColumnSurvey, reading: ReadOptions) -> list[str] | None:
    known = set(map(plain_name, ("group", "model", "split", "rating", "graded_at")))
    unknown = (name for name in survey.free if plain_name(name) not in known)
    numeric = [name for name in unknown if survey.numbers(name) is not None]
    if options := list(_option_columns(survey, numeric)):
        return options
    if runs := survey.take_all(_NUMBERED_RUN):
        return ["--wide", f"run={','.join(runs)}", *_meaning_options(survey, runs, reading)]
    renamed = (reading.columns or {}).get("probability")
    survey.free = [name for name in numeric if name in (reading.graders or ())] or numeric
    named = survey.named_like(_HEADER_PATTERNS["probability"])
    if not (chosen := [renamed] if renamed in numeric else named or survey.free):
        return None
    if len(chosen) == 2 and _sum_to_one(survey, chosen):
        chosen = [name for name in chosen if re.search("pass|yes|true", name, re.I)] or chosen
    if len(chosen := chosen[:1] if "probability" in chosen else chosen[:_GRADERS_SHOWN]) == 1:
        options = list(_renamings("--column", {"probability": chosen[0]}))
    else:
        options = [word for name in chosen for word in ("--grader", name)]
    return [*options, *_meaning_options(survey, chosen, reading)]


def _rating_options(survey: _ColumnSurvey, names: list[str], reading: ReadOptions) -> Iterator[str]:
    values = survey.numbers(*names)
    if reading.pass_if or values is None or values.is_in([0.0, 1.0]).all():
        return
    low, high = _range(pl.Series(survey.levels) if survey.levels else values)
    yield from ("--label-scale", f"{low:g}:{high:g}", "--pass-if", f">{(low + high) / 2:g}")
    for value in values.filter(~values.is_between(low, high)).unique().sort():
        yield from ("--label-word", f"{value:g}=none")


def _label_file_options(
    reading: ReadOptions, questions: list[str], levels: list[float]
) -> list[str]:
    survey = _ColumnSurvey(reading.labels, reading, sheet=None)
    survey.levels = levels
    raters = survey.take_all(_HEADER_PATTERNS["reviewer"])
    given = {**(reading.columns or {}), **(reading.label_columns or {})}
    found = {role: survey.take(role, given.get(role)) for role in ("question", "reviewer")}
    found["case_id"] = survey.take_ids(given.get("case_id"), list(filter(None, found.values())))
    options = ["--labels", str(reading.labels)]
    if columns := [name for name in questions if name in survey.free]:
        options += ["--wide", f"label={','.join(columns)}"]
    elif columns := raters:
        options += ["--wide", f"reviewer={','.join(raters)}"]
    elif label := survey.take("label", given.get("label")):
        found["label"] = label
        columns = [label]
    ratings = _rating_options(survey, columns, reading) if columns else []
    return [*options, *_renamings("--label-column", found), *ratings]


def suggested_options(source: Any, reading: ReadOptions) -> str | None:
    given = reading.columns or {}
    # The survey knows neither picks nor records, and one row may only hold the real ones.
    if "choice" in given or reading.records:
        return None
    survey = _ColumnSurvey(source, reading, reading.sheet)
    if len(survey.frame) == 1 and any(".0." in name for name in survey.free):
        return None
    raters = survey.take_all(_HEADER_PATTERNS["reviewer"]) if reading.labels is None else []
    roles = ("question", "run", "model", "reviewer")
    found = {role: survey.take(role, given.get(role)) for role in roles}
    beside = list(filter(None, found.values()))
    is_labelled = raters or reading.labels is not None
    label = None if is_labelled else survey.take("label", given.get("label"))
    if not (ids := survey.take_ids(given.get("case_id"), beside)):
        return None
    if (grades := _grade_options(survey, reading)) is None:
        return None
    options = [*_renamings("--column", {"case_id": ids, **found, "label": label}), *grades]
    if not beside and survey.frame.n_unique(ids.split("+")) < len(survey.frame):
        options += ["--question", reading.question or "grade"]
    if raters:
        options += ["--wide", f"reviewer={','.join(raters)}"]
    if labels := [label] if label else raters:
        options += _rating_options(survey, labels, reading)
    elif isinstance(reading.labels, str | os.PathLike):
        asked = survey.frame[name].unique().sort().to_list() if (name := found["question"]) else []
        options += _label_file_options(reading, asked, survey.levels)
    return shlex.join(options)
