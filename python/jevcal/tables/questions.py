"""Reads each question's type, options, wording and meaning from a grade table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jevcal.base.files.coded import Coded
from jevcal.model.answers import Answer
from jevcal.model.questions import Question, plain_word
from jevcal.model.read_options import ReadOptions
from jevcal.tables import cells
from jevcal.tables.labels import one_per_key
from jevcal.tables.table import Table


def _per_question(
    table: Table, names: Coded[str], column: Coded[Any], conflict: str
) -> dict[str, Any]:
    if not any(column.values):
        return {}
    rows = one_per_key(table, names.codes, column, "question {question} has " + conflict)
    return {names.at(row): column.at(row) for row in rows}


def _with_options(question: Question, answers: Sequence[Answer], labels: Sequence[str]) -> Question:
    """Infer the options of a question that no config describes, from its answers and labels."""
    named = (name for answer in answers for name in (*(answer.probabilities or ()), answer.choice))
    options = {name for name in named if name is not None}
    if not any(answer.probabilities for answer in answers):
        taken = {*map(plain_word, options), *cells.BLANKS, "pass", "fail"}
        options |= {plain_word(word) for word in labels} - taken
    order = sorted(options, key=lambda name: (len(name) if answers[0].type == "score" else 0, name))
    legends = (pair for answer in answers for pair in (answer.legend or {}).items())
    legend = {level: str(name) for level, name in legends if level in order}
    return replace(question, type=answers[0].type, options=tuple(order), level_names=legend)


def questions_of(
    table: Table,
    names: Coded[str],
    answers: Coded[Answer | None],
    known: Mapping[str, Question],
    *,
    reading: ReadOptions,
    model: str | None,
    label_table: Table | None,
) -> list[Question]:
    as_meaning = partial(cells.word_from, words=("pass", "fail"))
    words = table.parse("yes_means", table.texts("yes_means"), as_meaning)
    yes_means = _per_question(table, names, words, "the yes_means {both}. Keep one.")
    given = table.parse("question_hash", table.texts("question_hash"), lambda text: text or None)
    hashes = _per_question(table, names, given, "the wordings {both}. Put each in its own table.")
    types = answers.map(lambda answer: answer and answer.type)
    kinds = _per_question(table, names, types, "answers of the types {both}. Keep one.")
    mapped = reading.words
    reading.check_names(names.values)
    questions = []
    for at, name in enumerate(names.values):
        question = known.get(name, Question(name))
        if not question.options and kinds.get(name, "noul") != "noul":
            rows = names.codes == at
            seen = [a for code in np.unique(answers.codes[rows]) if (a := answers.values[code])]
            written = table.filter(rows).names("label").values
            if label_table is not None:
                own = label_table.texts("question").where({"", name}.__contains__)
                written = [*written, *label_table.filter(own).names("label").values]
            labels = [mapped.get(plain_word(word), word) for word in written]
            question = _with_options(question, seen, labels)
        scale = reading.scale_of(model, name) if name not in kinds else None
        question = replace(question, hash=hashes.get(name, question.hash), scale=scale)
        questions.append(reading.settle(question, table.name, yes_means.get(name)))
    return questions
