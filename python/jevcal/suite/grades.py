"""Reads a suite and one of its run logs into a dataset."""

from dataclasses import replace

import polars as pl

from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.model.dataset import Dataset, Provenance
from jevcal.model.model_names import is_alias
from jevcal.model.read_options import ONLY_FOR_TABLES, ReadOptions, one_model, unknown_version
from jevcal.suite.runs.answers import Answers, Places
from jevcal.suite.runs.choice import pick_log
from jevcal.suite.suite import Suite


def read_suite_grades(
    suite: Suite, reading: ReadOptions, *, any_wording: bool, even_incomplete: bool
) -> Dataset:
    for option in filter(reading.is_given, ONLY_FOR_TABLES):
        raise InputError(
            f"{suite.folder}: is a suite, "
            f"and the option {option} is for grade tables. Leave it out."
        )
    if reading.by not in (None, "tags"):
        raise InputError(f"{suite.folder}: a suite has no columns. Give --by tags.")
    reading.check_names(suite.questions)
    where = str(suite.setup.path)
    questions = {name: reading.settle(each, where) for name, each in suite.questions.items()}
    notes: list[Reason] = []
    path = pick_log(suite.logs, reading, notes, even_incomplete=even_incomplete)
    notes += (log := suite.logs[path]).notes
    places = Places(suite.logs.places.of_lines(log), len(suite.cases))
    answers = Answers(log, places, questions, suite.config)
    wordings = dict(suite.setup.hashes)
    current = {name for _, name, wording in answers.origins if wording == wordings[name]}
    older = {name: wording for _, name, wording in answers.origins if name not in current}
    if any_wording:
        wordings |= older
    elif older:
        message = (
            f"The grades for {listed(older)} are for an older wording. "
            "Get new ones with `jevcal run`."
        )
        notes.append(Reason.note(message))
    used = [key for key in answers.origins if wordings[key[1]] == key[2]]
    model = one_model({key[0] or "" for key in used or answers.origins}, reading.model, path)
    if model and is_alias(model):
        notes.append(unknown_version(model))
    if answers.with_nonce:
        message = "Each request carried a nonce, so the spread includes its effect."
        notes.append(Reason.note(message))
    labels, restored = suite.labels_for(questions)
    grades = answers.grades(model, wordings)
    if len(restored):
        grades = pl.concat([grades, restored]).sort("question", "case", "run")
    provenance = Provenance(
        source=str(suite.folder),
        model=model,
        run=(run := path.stem),
        earlier_runs=tuple(each for each in suite.known_runs if each < run),
        graded_at=min((answers.first_at(key) for key in used if key[0] == model), default=None),
        known_bad_hash=suite.known_bad_hash,
        requested_model=answers.requested_model,
        repeats=answers.repeats,
        earlier_repeats=answers.earlier_repeats,
        has_rounds=suite.has_rounds,
        state_shape=suite.state_shape,
        git_settings=suite.git_settings,
        costs=answers.costs(),
    )
    return Dataset(
        questions={
            name: replace(answers.meant.get((name, wordings[name]), q), hash=wordings[name])
            for name, q in questions.items()
        },
        gate_policy=suite.setup.gate_policy,
        states={case.id: case.state for case in suite.cases},
        grades=grades,
        labels=labels,
        provenance=provenance,
        notes=(*suite.notes, *notes),
    )
