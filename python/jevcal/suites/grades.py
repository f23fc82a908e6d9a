"""Reads a suite and one of its run logs into a dataset."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.data.dataset import LABEL_COLUMNS, OPINION_COLUMNS, Dataset
from jevcal.data.questions import Question
from jevcal.data.read_options import ONLY_FOR_TABLES, ReadOptions, one_model, unknown_version
from jevcal.gate.model_names import is_alias
from jevcal.gate.states import StateShape, is_empty
from jevcal.rules.rule import rule_named
from jevcal.suites.cases.opinions import independent
from jevcal.suites.restore import with_history
from jevcal.suites.runs.answers import Answers
from jevcal.suites.runs.choice import pick_log
from jevcal.suites.suite import Suite


def _label_rows(suite: Suite, questions: Mapping[str, Question]) -> Iterator[tuple[Any, ...]]:
    unusable = {
        row
        for row, case in enumerate(suite.cases)
        if case.origin != "known_bad"
        and (case.state_hash in suite.ledger.withdrawn or is_empty(case.state))
    }
    for position, (name, question) in enumerate(questions.items()):
        stale = set(suite.stale.get(name, ()))
        for row, case in enumerate(suite.cases):
            if (
                name in case.labels
                and case.id not in stale
                and row not in unusable
                and (label := question.label(case.labels[name].word))
            ):
                option = -1 if label.option is None else question.options.index(label.option)
                yield position, row, label.verdict, option, case.reason(name)


def _opinion_rows(suite: Suite) -> Iterator[tuple[Any, ...]]:
    position = {name: at for at, name in enumerate(suite.questions)}
    for row, case in enumerate(suite.cases):
        for name, history in case.history.items():
            if len(history) > 1 and name in position and not suite.is_stale(case, name):
                for said in independent(history):
                    if label := suite.questions[name].label(said.word):
                        yield position[name], row, said.reviewer, label.vote, None


def read_suite_grades(suite: Suite, reading: ReadOptions) -> Dataset:
    for option in filter(reading.is_given, ONLY_FOR_TABLES):
        raise InputError(
            f"{suite.folder}: is a suite, and the option {option} is for grade tables. Leave it "
            "out."
        )
    if reading.by not in (None, "tags"):
        raise InputError(f"{suite.folder}: a suite has no columns. Give --by tags.")
    reading.check_names(suite.questions)
    questions = {
        name: reading.settle(q, str(suite.setup.path)) for name, q in suite.questions.items()
    }
    notes: list[Reason] = []
    path = pick_log(suite, reading, notes)
    notes += suite.logs[path].notes
    answers = Answers(suite, suite.logs[path], questions)
    wordings = dict(suite.setup.hashes)
    logged = {(name, wording) for _, name, wording in answers.origins}
    older = {
        name: wording
        for _, name, wording in answers.origins
        if (name, wordings[name]) not in logged
    }
    if reading.any_wording:
        wordings |= older
    elif older:
        message = (
            f"The grades for {listed(older)} are for an older wording. Get new ones with `jevcal "
            "run`."
        )
        notes.append(Reason("old_wording", message))
    used = [key for key in answers.origins if wordings[key[1]] == key[2]]
    model = one_model({key[0] or "" for key in used or answers.origins}, reading.model, path)
    if model and is_alias(model):
        notes.append(unknown_version(model))
    if answers.with_nonce:
        notes.append(
            Reason("nonce", "Each request carried a nonce, so the spread includes its effect.")
        )
    cases = suite.frame
    labels = list(_label_rows(suite, questions)) if reading.with_labels else []
    dataset = Dataset(
        source=str(suite.folder),
        questions={
            name: replace(answers.meant.get((name, wordings[name]), q), hash=wordings[name])
            for name, q in questions.items()
        },
        cases=cases,
        grades=answers.grades(model, wordings),
        labels=pl.DataFrame(labels, schema=LABEL_COLUMNS, orient="row"),
        opinions=pl.DataFrame(list(_opinion_rows(suite)), schema=OPINION_COLUMNS, orient="row"),
        model=model,
        run=path.stem,
        graded_at=min((answers.first_at(key) for key in used if key[0] == model), default=None),
        known_bad_hash=suite.known_bad_hash,
        notes=(*suite.notes, *notes),
        states={case.id: case.state for case in suite.cases},
        spent={name: suite.spent(q) for name, q in questions.items()},
        worded=suite.graded_in_other_words
        if reading.with_worded
        or not all(rule_named(q.policy.rule).holds_out for q in questions.values())
        else {},
        requested_model=answers.requested_model,
        repeats=answers.repeats,
        disputed={name: [c.id for c in suite.cases if name in c.disputed] for name in questions},
        state_shape=StateShape.of(c.state for c in suite.cases if c.origin != "known_bad"),
        git_settings=suite.config.git.in_words,
        max_gate_false_fail=suite.config.gate.max_false_fail,
        costs=answers.costs(),
    )
    return with_history(dataset, suite) if reading.with_history else dataset
