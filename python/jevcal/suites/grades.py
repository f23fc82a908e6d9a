"""Reads a suite and one of its run logs into a dataset."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from jevcal.answers import BadAnswerError, read_answer
from jevcal.data.dataset import GRADE_COLUMNS, LABEL_COLUMNS, OPINION_COLUMNS, Dataset, is_simulated
from jevcal.data.questions import Question, graded
from jevcal.data.reading import ONLY_FOR_TABLES, Reading, one_model, unknown_version
from jevcal.errors import InputError, listed, quoted
from jevcal.reasons import Reason
from jevcal.rules.rule import rule_named
from jevcal.subjects import VIA, StateShape, is_alias, is_empty
from jevcal.suites.log_choice import pick_log
from jevcal.suites.opinions import independent
from jevcal.suites.restore import with_history
from jevcal.suites.run_log import RunRecord, read_run_log
from jevcal.suites.suite import Suite


@dataclass
class _Answers:
    """A log's usable answers for today's states, under each model and wording."""

    repeats: int = 1
    with_nonce: bool = False
    requested_model: str | None = None
    rows: dict[tuple[str | None, str, str], dict[tuple[int, int], tuple[Any, ...]]] = field(
        default_factory=dict
    )
    first_at: dict[tuple[str | None, str, str], datetime] = field(default_factory=dict)
    # A wording's grades mean what they did when it was asked.
    meant: dict[tuple[str, str], Question] = field(default_factory=dict)
    costs: dict[int, float] = field(default_factory=dict)
    refusals: list[tuple[int, Mapping[str, str]]] = field(default_factory=list)

    def add(self, record: RunRecord, row: int, question: Question, where: str) -> None:
        wording = record.question_hashes[question.id]
        if wording != question.hash and (meant := record.meanings.get(question.id)):
            is_noul = isinstance(meant, str)
            question = replace(
                question,
                yes_means=meant if isinstance(meant, str) else "pass",
                passing=None if is_noul else tuple(meant),
            )
        self.meant[question.id, wording] = question
        try:
            offered = question.options if wording == question.hash and question.options else None
            answer = read_answer(record.answers[question.id], question.type, offered)
        except BadAnswerError as error:
            if wording != question.hash:
                return
            raise InputError(
                f"{where}: for {quoted(question.id)}, {error}. Remove the line to ask again."
            ) from None
        key = record.model, question.id, wording
        self.first_at.setdefault(key, record.at)
        parts = *graded(answer, question), False
        self.rows.setdefault(key, {}).setdefault((row, record.run), parts)


def _is_priced(record: RunRecord, suite: Suite) -> bool:
    model = record.model or ""
    is_jev = VIA not in model and ("jev" in model or is_simulated(model))
    return is_jev or suite.config.service.names_a_price or "cost" in record.usage


def _read_answers(
    suite: Suite, path: Path, questions: Mapping[str, Question], notes: list[Reason]
) -> _Answers:
    row_of = {(case.id, case.state_hash): row for row, case in enumerate(suite.cases)}
    answers = _Answers(suite.config.repeats)
    for where, record in read_run_log(path, notes):
        answers.repeats = record.repeats
        answers.with_nonce = record.nonce is not None
        answers.requested_model = record.requested_model
        if (row := row_of.get((record.case_id, record.state_hash))) is not None:
            is_whole = len(record.question_hashes) == len(questions)
            if record.input_tokens and is_whole and _is_priced(record, suite):
                answers.costs[row] = record.charge(suite.config.service, record.input_tokens)
            if record.refused:
                answers.refusals.append((row, record.question_hashes))
            answers.refusals += [
                (row, {name: record.question_hashes[name]}) for name in record.declined
            ]
            for name in questions.keys() & record.answered:
                answers.add(record, row, questions[name], where)
    return answers


def _grade_rows(
    answers: _Answers, model: str | None, wordings: Mapping[str, str], cases: int
) -> Iterator[tuple[Any, ...]]:
    refused = defaultdict(set)
    for row, asked in answers.refusals:
        for name in asked if asked.items() <= wordings.items() else ():
            refused[name].add(row)
    for position, (name, wording) in enumerate(wordings.items()):
        given = answers.rows.get((model, name, wording), {})
        # Runs past `repeats`, from when it was set higher, still count.
        slots = {
            (row, run) for row in range(cases) for run in range(answers.repeats)
        } | given.keys()
        for slot in sorted(slots):
            yield (
                position,
                *slot,
                *given.get(slot, (None, -1, None, None, slot[0] in refused[name])),
            )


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


def read_suite_grades(suite: Suite, reading: Reading) -> Dataset:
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
    answers = _read_answers(suite, path, questions, notes)
    wordings = dict(suite.setup.hashes)
    logged = {(name, wording) for _, name, wording in answers.rows}
    older = {
        name: wording for _, name, wording in answers.rows if (name, wordings[name]) not in logged
    }
    if reading.any_wording:
        wordings |= older
    elif older:
        message = (
            f"The grades for {listed(older)} are for an older wording. Get new ones with `jevcal "
            "run`."
        )
        notes.append(Reason("old_wording", message))
    used = [key for key in answers.rows if wordings[key[1]] == key[2]]
    model = one_model({key[0] or "" for key in used or answers.rows}, reading.model, path)
    if model and is_alias(model):
        notes.append(unknown_version(model))
    if answers.with_nonce:
        notes.append(
            Reason("nonce", "Each request carried a nonce, so the spread includes its effect.")
        )
    cases = suite.frame
    rows = _grade_rows(answers, model, wordings, len(suite.cases))
    labels = list(_label_rows(suite, questions)) if reading.with_labels else []
    dataset = Dataset(
        source=str(suite.folder),
        questions={
            name: replace(answers.meant.get((name, wordings[name]), q), hash=wordings[name])
            for name, q in questions.items()
        },
        cases=cases,
        grades=pl.DataFrame(list(rows), schema=GRADE_COLUMNS, orient="row"),
        labels=pl.DataFrame(labels, schema=LABEL_COLUMNS, orient="row"),
        opinions=pl.DataFrame(list(_opinion_rows(suite)), schema=OPINION_COLUMNS, orient="row"),
        model=model,
        run=path.stem,
        graded_at=min((answers.first_at[key] for key in used if key[0] == model), default=None),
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
        max_gate_false_fail=suite.config.gate.max_false_fail,
        costs=list(answers.costs.values()),
    )
    return with_history(dataset, suite) if reading.with_history else dataset
