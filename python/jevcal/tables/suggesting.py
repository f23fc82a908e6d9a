"""Suggests options for a table that did not load. They are tried and shown, but never applied."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from jevcal.base.errors import InputError, ShapeError, listed, quoted
from jevcal.model.read_options import EVERY_QUESTION, SUGGESTED_COLUMNS, ReadOptions
from jevcal.tables.columns import name_in, plain_name
from jevcal.tables.grade_table import GradeTable
from jevcal.tables.mistakes import names_the_groups
from jevcal.tables.survey import HEADERS, ColumnSurvey, is_like

# A flag and its value.
Option = tuple[str, str]

_MOST_GRADERS = 12
_HIGHEST_UNNAMED_SCORE = 10
_NUMBERED_RUN = r"(run|repeat|epoch|trial|seed|sample) ?\d+"
_IN_THE_OTHER_ORDER = r".*\b(swap|swapped|reversed|flipped)\b(?! false).*"


def _renamings(flag: str, found: dict[str, str | None]) -> Iterator[Option]:
    for ours, theirs in found.items():
        if theirs and (plain_name(theirs) != plain_name(ours) or ours == "choice"):
            yield flag, f"{ours}={theirs}"


def _range(values: pl.Series) -> tuple[float, float]:
    low, high = values.round(4).sort().gather([0, -1])
    return (0 if 0 <= low < 1 else low // 1), -(-high // 1)


def _option_columns(survey: ColumnSurvey, numeric: list[str]) -> Iterator[Option]:
    """Suggest `--wide option` for columns that sum to 1 and differ in name only by a number."""
    patterns = [re.sub(r"\d+", "{}", name, count=1) for name in numeric]
    for pattern in dict.fromkeys(patterns):
        names = [name for name, own in zip(numeric, patterns, strict=True) if own == pattern]
        if survey.sum_to_one(names):
            levels = [name_in(name, pattern) or "" for name in names]
            survey.levels = [float(level) for level in levels]
            yield "--wide", f"option={pattern}"
            yield "--passing", ",".join(levels[len(levels) // 2 :])
            return


def _meaning(survey: ColumnSurvey, names: list[str], reading: ReadOptions) -> Iterator[Option]:
    """Suggest `--scale` if a score is off the scale, and `--yes-means` if it was not given."""

    def is_on_its_scale(name: str) -> bool:
        values, scale = survey.numbers(name), reading.scale_of(name, name)
        if values is None:
            return scale is not None
        return bool((scale.holds(values) if scale else values.is_between(0, 1)).all())

    if not all(map(is_on_its_scale, names)):
        every = survey.numbers(*names)
        shares = [n for n in names if (own := survey.numbers(n)) is None or _range(own)[1] <= 1]
        yield "--scale", "{:g}:{:g}".format(*((0, 1) if every is None else _range(every)))
        if len(shares) < len(names):
            yield from (("--scale", f"{name}=0:1") for name in shares)
    if not reading.yes_means:
        yield "--yes-means", "pass"


def _as_grades(survey: ColumnSurvey, names: list[str], reading: ReadOptions) -> list[Option]:
    named = [("--grader", name) for name in names]
    columns = named if names[1:] else _renamings("--column", {"probability": names[0]})
    return [*columns, *_meaning(survey, names, reading)]


def _as_picks(
    survey: ColumnSurvey, picks: list[str], label: str | None, reading: ReadOptions
) -> list[Option] | None:
    if all(map(survey.has_verdicts, picks)) and (label is None or survey.has_verdicts(label)):
        return _as_grades(survey, picks, reading)
    swapped = [name for name in picks if is_like(name, _IN_THE_OTHER_ORDER)]
    first = [name for name in picks if name not in swapped]
    if len(first) != 1 or len(swapped) > 1:
        return None
    return [("--column", f"choice={first[0]}"), *(("--swapped", name) for name in swapped)]


def _grade_options(
    survey: ColumnSurvey, label: str | None, reading: ReadOptions, *, is_labelled: bool
) -> list[Option] | None:
    """Say where the grades are, or give None if the columns leave that open."""
    given = reading.columns or {}
    if given.get("choice") in survey.free:
        return [("--column", f"choice={given['choice']}")]
    asked_for = [given.get("probability", "probability"), *(reading.graders or ())]
    if chosen := [name for name in survey.free if name in asked_for]:
        return _as_grades(survey, chosen, reading)
    numeric = survey.possible_grades()
    if options := list(_option_columns(survey, numeric)):
        return options
    if runs := survey.take_all(_NUMBERED_RUN):
        return [("--wide", f"run={','.join(runs)}"), *_meaning(survey, runs, reading)]
    chosen = [name for name in numeric if is_like(name, HEADERS["probability"])]
    # With no label beside them, unnamed numbers or words are as likely to be labels themselves.
    if not chosen and is_labelled:
        if picks := survey.possible_picks(label):
            return _as_picks(survey, picks, label, reading)
        highest = (_range(values)[1] for n in numeric if (values := survey.numbers(n)) is not None)
        chosen = numeric if max(highest, default=0) <= _HIGHEST_UNNAMED_SCORE else []
    chosen = survey.without_echoes(chosen)
    if not 0 < len(chosen) <= _MOST_GRADERS or survey.sum_to_one(chosen):
        return None
    return _as_grades(survey, chosen, reading)


def _ratings(survey: ColumnSurvey, names: list[str], reading: ReadOptions) -> Iterator[Option]:
    values = survey.numbers(*names)
    if reading.pass_if or values is None or values.is_in([0.0, 1.0]).all():
        return
    low, high = _range(pl.Series(survey.levels) if survey.levels else values)
    yield "--label-scale", f"{low:g}:{high:g}"
    yield "--pass-if", f">{(low + high) / 2:g}"
    for value in values.filter(~values.is_between(low, high)).unique().sort():
        yield "--label-word", f"{value:g}=none"


def _label_file_options(
    reading: ReadOptions, questions: list[str], levels: list[float], *, may_be_ratings: bool
) -> list[Option]:
    survey = ColumnSurvey(reading.labels, reading, sheet=None)
    survey.levels = levels
    raters = survey.take_all(HEADERS["reviewer"])
    given = {**(reading.columns or {}), **(reading.label_columns or {})}
    found = {role: survey.take(role, given.get(role)) for role in ("question", "reviewer")}
    found["case_id"] = survey.take_ids(given.get("case_id"), list(filter(None, found.values())))
    options = []
    if columns := [name for name in questions if name in survey.free]:
        options.append(("--wide", f"label={','.join(columns)}"))
    elif columns := raters:
        options.append(("--wide", f"reviewer={','.join(raters)}"))
    elif label := survey.take("label", given.get("label")):
        found["label"] = label
        columns = [label]
    ratings = _ratings(survey, columns, reading) if columns and may_be_ratings else []
    return [*options, *_renamings("--label-column", found), *ratings]


def _guessed_options(survey: ColumnSurvey, reading: ReadOptions) -> list[Option] | None:
    given = reading.columns or {}
    raters = survey.take_all(HEADERS["reviewer"]) if reading.labels is None else []
    roles = ("question", "run", "model", "reviewer")
    found = {role: survey.take(role, given.get(role)) for role in roles}
    beside = list(filter(None, found.values()))
    is_labelled = bool(raters) or reading.labels is not None
    label = None if is_labelled else survey.take("label", given.get("label"))
    groups = [] if "group" in given else [n for n in survey.free if names_the_groups(n)][:1]
    survey.free = [name for name in survey.free if name not in groups]
    ids = survey.take_ids(given.get("case_id"), beside)
    grades = _grade_options(survey, label, reading, is_labelled=is_labelled or bool(label))
    if ids is None or grades is None:
        return None
    groups += [] if "group" in given else survey.groups_within(ids)
    named = {"case_id": ids, **found, "label": label, "group": next(iter(groups), None)}
    options = [*_renamings("--column", named), *grades]
    if not beside and survey.frame.n_unique(ids.split("+")) < len(survey.frame):
        options.append(("--question", reading.question or "grade"))
    if raters:
        options.append(("--wide", f"reviewer={','.join(raters)}"))
    may_be_ratings = not grades[0][1].startswith("choice=") if grades else True
    if labels := [label] if label else raters:
        options += _ratings(survey, labels, reading) if may_be_ratings else ()
    elif isinstance(reading.labels, str | os.PathLike):
        asked = survey.frame[name].unique().sort().to_list() if (name := found["question"]) else []
        options += _label_file_options(reading, asked, survey.levels, may_be_ratings=may_be_ratings)
    return options


def _with_options(reading: ReadOptions, options: Sequence[Option]) -> ReadOptions:
    """Give the reading that the suggested command would have, as `cli/corrected.py` builds it."""

    def values(flag: str) -> list[str]:
        return [value for name, value in options if name == flag]

    def pairs(flag: str) -> dict[str, str]:
        return dict(value.split("=", 1) for value in values(flag))

    kept = {k: v for k, v in (reading.columns or {}).items() if k not in SUGGESTED_COLUMNS}
    scales = (value.rpartition("=") for value in values("--scale"))
    if_suggested: dict[str, Any] = {
        "scale": {name or EVERY_QUESTION: ends for name, _, ends in scales},
        "passing": next(({EVERY_QUESTION: v.split(",")} for v in values("--passing")), None),
        "label_words": pairs("--label-word"),
    }
    for name in ("yes_means", "question", "swapped", "label_scale", "pass_if"):
        if_suggested[name] = next(iter(values(f"--{name.replace('_', '-')}")), None)
    return replace(
        reading,
        columns=kept | pairs("--column"),
        graders=values("--grader"),
        wide=pairs("--wide"),
        label_columns=pairs("--label-column"),
        **{name: value for name, value in if_suggested.items() if value},
    )


def _graders_loaded(source: Any, reading: ReadOptions) -> int:
    """Count the graders that the table gives, or 0 if any fails or several have no labels."""
    try:
        table = GradeTable(source, reading)
        models: Sequence[str | None] = table.models
        models = [reading.model] if reading.model or not models else models
        each = [table.dataset(m, (), with_labels=True, needs_yes_means=False) for m in models]
    except InputError:
        return 0
    return len(each) if len(each) == 1 or any(len(one.labels.rows) for one in each) else 0


def _what_is_needed(survey: ColumnSurvey) -> str:
    picks = [name for name in survey.possible_picks(None) if survey.numbers(name) is None]
    if not (possible := [*survey.possible_grades(), *picks]):
        return ""
    return (
        f" The grades may be in {listed(map(quoted, possible), _MOST_GRADERS)}. Name them with "
        "--column probability=NAME (and --scale for scores), --column choice=NAME for picked "
        "options, or --grader NAME for each of several. Name the labels with --column label=NAME "
        "or --labels FILE."
    )


def with_suggestion(error: ShapeError, source: Any, reading: ReadOptions) -> ShapeError:
    """Add options that load the table to its error or, if none are found, what is needed."""
    with suppress(InputError, pl.exceptions.PolarsError):
        survey = ColumnSurvey(source, reading, reading.sheet)
        # The survey doesn't look into records, and one row may only hold the real ones.
        if reading.records or (len(survey.frame) == 1 and any(".0." in n for n in survey.free)):
            return ShapeError(error.problem)
        options = _guessed_options(survey, reading)
        if options and (graders := _graders_loaded(source, _with_options(reading, options))):
            flags = shlex.join(word for pair in options for word in pair)
            return ShapeError(error.problem, flags, has_several_graders=graders > 1)
        return ShapeError(error.problem + _what_is_needed(survey))
    return ShapeError(error.problem)
