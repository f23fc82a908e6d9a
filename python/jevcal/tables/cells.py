"""Parses the text of a cell as a number, a grade, an answer or a label."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import partial

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.json import parse_json
from jevcal.model.answers import Answer, BadAnswerError, read_answer
from jevcal.model.questions import (
    ANSWER_WORDS,
    LABEL_WORDS,
    OTHER_WORDS,
    Label,
    Question,
    plain_word,
    respellings,
)
from jevcal.model.scales import PassRule, Scale
from jevcal.stats.arrays import Floats
from jevcal.stats.lines import YesMeans
from jevcal.tables.table import NUMBERS, CellError, OffScaleError, Table

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?)\s*(%?)", re.I | re.A)


def number(text: str) -> float | None:
    """Parse a number with a decimal point or comma. Anything else, even a percentage, is None."""
    match = _NUMBER.fullmatch(text)
    return float(match[1].replace(",", ".")) if match and not match[2] else None


def _probability(text: str) -> float:
    if text.lower() in BLANKS:
        return np.nan
    if match := _NUMBER.fullmatch(text):
        value = Decimal(match[1].replace(",", ".")).scaleb(-2 if match[2] else 0)
        if 0 <= value <= 1:
            return abs(float(value))
    if text.lower() in LABEL_WORDS:
        raise CellError(
            f"{quoted(text)} is not a probability. If the grader only says yes or no, or pass or "
            "fail, give --scale 0:1 to read those as 1 and 0."
        )
    advice = " Scores need --scale." if match else ""
    raise (OffScaleError if match else CellError)(
        f"{quoted(text)} is not a probability. Give a number from 0 to 1, such as 0.85 or 85%, "
        f"or leave the cell empty for a missing grade.{advice}"
    )


def _score(text: str, scale: Scale, yes_means: YesMeans) -> float:
    if text.lower() in BLANKS:
        return np.nan
    if scale == Scale(0, 1) and (word := text.lower()) in LABEL_WORDS:
        return float(ANSWER_WORDS.get(word, word == yes_means))
    if (value := number(text)) is None or not scale.holds(value):
        raise (CellError if value is None else OffScaleError)(
            f"{quoted(text)} is not a score on the scale {scale}. Check --scale, or leave the "
            "cell empty for a missing grade."
        )
    return value


def probabilities(table: Table, scale: Scale | None = None, yes_means: YesMeans = "pass") -> Floats:
    """Read the table's grades. Plain numbers are parsed all at once, and the rest one by one."""
    if NUMBERS not in table:
        return np.full(len(table), np.nan)
    if isinstance((column := table.frame[NUMBERS]).dtype, pl.Categorical):
        column = table.trimmed(NUMBERS)
    values = column.cast(pl.Float64, strict=False).to_numpy()
    odd = ~scale.holds(values) if scale else ~(values <= 1) | np.signbit(values)
    if odd.any():
        values = values.copy()
        rest = table.filter(odd)
        read = partial(_score, scale=scale, yes_means=yes_means) if scale else _probability
        values[odd] = rest.parse(NUMBERS, rest.texts(NUMBERS), read).per_row(np.float64)
    return np.abs(scale.grade(values).clip(0, 1)) if scale else values


def answer(text: str, question: Question | None = None) -> Answer | None:
    if text.lower() in BLANKS:
        return None
    try:
        raw = parse_json(text, "the answer")
        if question is None or question.request is None:
            return read_answer(raw)
        return read_answer(raw, question.type, question.options or None)
    except (BadAnswerError, InputError) as error:
        raise CellError(
            f"{str(error).rstrip('.')}. Give the answer object as the API sent it."
        ) from None


def _label_of_rating(word: str, rating: float, question: Question, rule: PassRule) -> Label:
    if not rule.scale.holds(rating):
        raise CellError(
            f"the rating {quoted(word)} is off the scale {rule.scale}. If it stands for no "
            f"rating, give --label-word {plain_word(word)}=none."
        )
    return Label(rule.verdict(rating), question.option_named(word))


def label(
    text: str, question: Question, words: Mapping[str, str], rule: PassRule | None = None
) -> Label | None:
    """Parse a label. `words` maps the user's words, as `plain_word` spells them, to ours."""
    word = words.get(plain_word(text), text)
    if rule and (rating := number(word)) is not None:
        return _label_of_rating(word, rating, question, rule)
    if (found := question.label(word)) is None and word.lower() not in BLANKS:
        is_rating = number(word) is not None and not question.options
        advice = " Ratings need --label-scale and --pass-if." if is_rating else ""
        if plain_word(word) in OTHER_WORDS:
            advice = " Only a question of the gate, under --rule budget, takes the label other."
        raise (OffScaleError if is_rating else CellError)(
            f"{quoted(word)} is not a label for question {quoted(question.id)}. Use one of "
            f"{question.label_choices}; or map it with --label-word {quoted(text + '=pass')} (or "
            f"=fail), or leave it unlabelled with --label-word {quoted(text + '=none')}.{advice}"
        )
    return found


def word_from(text: str, words: tuple[str, ...]) -> str | None:
    if text.lower() in words or text.lower() in BLANKS:
        return text.lower() if text.lower() in words else None
    raise CellError(f"{quoted(text)} is not {' or '.join(words)}. Correct it, or leave it empty.")


def respelt(table: Table, column: str, words: Mapping[str, str] | None) -> Table:
    """Applies `--grade-word` to a column."""
    if not words or column not in table:
        return table
    ours = respellings(words)
    texts = table.texts(column)
    spelt = [ours.get(plain_word(text), text) for text in texts.values]
    return table.with_columns(**{column: pl.Series(spelt, dtype=pl.String).gather(texts.codes)})
