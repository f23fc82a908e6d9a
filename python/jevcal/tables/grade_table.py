"""Reads a grade table into a dataset."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.coded import Coded, are_used, paired
from jevcal.base.hashing import content_hash
from jevcal.base.reasons import Reason
from jevcal.model.dataset import Dataset, Provenance
from jevcal.model.labels import STATUS, LabelTable, assign_split, without_split
from jevcal.model.model_names import is_moving
from jevcal.model.policy import GatePolicy
from jevcal.model.questions import ANSWER_WORDS, OTHER_REASON, Question, plain_word
from jevcal.model.read_options import (
    EVERY_QUESTION,
    ReadOptions,
    one_model,
    require_yes_means,
    unknown_version,
)
from jevcal.stats.arrays import Floats
from jevcal.stats.split import TUNING
from jevcal.tables import cells
from jevcal.tables.cases import CaseDetails, CaseRows, similar_names
from jevcal.tables.distinct import Distinct, UnmistakableIds
from jevcal.tables.grades import grade_frame, sorted_and_unique
from jevcal.tables.labels import (
    Labelled,
    borrow_labels,
    join_labels,
    label_frame,
    labelled_cases,
)
from jevcal.tables.layouts import is_filled
from jevcal.tables.opening import open_grades, other_columns
from jevcal.tables.pick_order import order_changes
from jevcal.tables.questions import questions_of
from jevcal.tables.shapes.picks import doubtful_blanks, stray_picks
from jevcal.tables.table import NUMBERS, Table

_AS_NUMBERS = {"pass": "1", "true": "1", "yes": "1", "fail": "0", "false": "0", "no": "0"}
RESCALED = Reason.note(
    "Scores on a scale are no probabilities. For the Brier score, charts and saved lines, they are "
    "rescaled to run from 0 to 1.",
)


def _graded_at(table: Table, notes: list[Reason]) -> datetime | None:
    """The oldest grade's time, if the table records it."""
    if "graded_at" not in table:
        return None
    try:
        times = [datetime.fromisoformat(text) for text in table.names("graded_at").values if text]
    except ValueError as error:
        message = f"{table.name}: graded_at is ignored ({error}). Write it as 2026-01-31."
        notes.append(Reason.note(message))
        return None
    return min((time if time.tzinfo else time.replace(tzinfo=UTC) for time in times), default=None)


def _several_states(table: Table, cases: Distinct, names: Coded[str]) -> Iterator[Reason]:
    if "state" not in table:
        return
    states = table.distinct("state")
    rows = pl.DataFrame({"case": cases.codes, "question": names.codes, "state": states.codes})
    given = rows.filter(states.where(states.texts != ""))
    several = given.filter(pl.col("state").n_unique().over("case", "question") > 1)
    if ids := cases.texts.gather(several["case"].unique().sort()).to_list():
        yield Reason(
            "states_differ",
            f"These ids each stand for several states, which are read as repeats: {listed(ids)}.",
        )


def _one_model(table: Table, models: Coded[str], wanted: str | None) -> tuple[Table, str | None]:
    named = [name for name in models.values if name]
    if not named:
        return table, wanted
    model = one_model(named, wanted, table.name)
    kept = models.codes == models.values.index(model)
    if models.values[0] == "":
        kept |= models.codes == 0
        # A failed request names no model, but a grade must.
        unnamed = table.filter(models.codes == 0)
        graded = ~np.isnan(cells.probabilities(unnamed))
        graded |= np.char.startswith(unnamed.texts("answer").per_row(str), "{")
        if graded.any():
            where = unnamed.where(int(graded.argmax()))
            raise InputError(f"{where}, column model: empty, but other rows name one. Fill it in.")
    return table.filter(kept), model


def _known_bad(table: Table, cases: pl.DataFrame, labels: pl.DataFrame) -> list[str]:
    if not (cases["origin"] == "known_bad").any():
        return []
    known = cases.with_row_index("case").filter(origin="known_bad")
    verdicts = known.join(labels, on="case", how="left")
    not_failed = verdicts.filter(
        pl.col("verdict").ne_missing("fail") | (pl.col("option") == OTHER_REASON)
    )
    if wrong := sorted(set(not_failed["id"])):
        raise InputError(
            f"{table.name}: a known-bad case needs a fail label and no other. Correct "
            f"{listed(map(quoted, wrong))}."
        )
    return known["id"].to_list()


def _label_table(
    found: Labelled, cases: pl.DataFrame, questions: Sequence[str], reading: ReadOptions
) -> LabelTable:
    verdicts = found.labels.select("question", "case", "verdict").drop_nulls()
    strata = verdicts["question"].to_numpy() * 2 + (verdicts["verdict"] == "pass").to_numpy()
    labelled = verdicts["case"].to_numpy()
    if reading.is_budget or not reading.needs_split:
        cases = without_split(cases)
    sides = assign_split(cases, labelled, strata, reading.seed, reading.validation_share)
    rows = found.labels.with_columns(status=pl.lit("current", STATUS))
    if len(found.disputed):
        disputed = found.disputed.unique().join(rows, on=["question", "case"], how="anti")
        disputed = disputed.with_columns(status=pl.lit("disputed", STATUS))
        rows = pl.concat([rows, disputed], how="diagonal")
    return LabelTable(
        questions=tuple(questions),
        cases=cases.with_columns(side=sides),
        rows=rows.with_columns(seen_as=pl.lit(None, pl.String)),
        opinions=found.opinions,
        # Only a case that the table itself marks as tuning is taken to have helped the wording.
        worded=dict.fromkeys(questions, cases.filter(side=TUNING)["id"].to_list()),
    )


def _label_notes(labels: LabelTable, reading: ReadOptions) -> Iterator[Reason]:
    disputed = labels.rows.filter(status="disputed").sort("question", "case")
    pairs = disputed.select("question", "case").iter_rows()
    if said := [f"{labels.ids[case]} ({labels.questions[at]})" for at, case in pairs]:
        advice = "" if reading.consensus == "majority" else " --consensus majority keeps most."
        yield Reason(
            "disputed_labels",
            f"Reviewers disagree, so these stay out: {listed(said, 10)}. "
            f"They may be the hard cases.{advice}",
        )


class GradeTable:
    """A table that is opened once, and gives a dataset for each of its models."""

    def __init__(self, source: Any, reading: ReadOptions, unnamed: str | None = None) -> None:
        """`unnamed` is what to call the model of a table that names none."""
        if reading.run is not None:
            raise InputError(
                "--run picks one of a suite's run logs, and a grade table has none. Leave it out."
            )
        self._known: Mapping[str, Question] = {}
        self._config = None
        self._config_notes: list[Reason] = []
        if reading.config is not None:
            from jevcal.model.config import read_config, with_table_settings

            setup = read_config(Path(reading.config), for_table=True)
            reading = with_table_settings(reading, setup)
            self._known = setup.questions
            self._config = setup.config
            self._config_notes = setup.notes
        self.reading, self._source = reading, source
        self._last_details: tuple[pl.Series, CaseDetails, pl.DataFrame] | None = None
        self._labelled: dict[tuple[str, int], dict[str, pl.Series]] = {}
        self._opened = open_grades(source, reading, self._known or reading.fallback)
        self._models = self._opened.grades.names("model")
        self.models = [name for name in self._models.values if name]
        self.models = self.models or ([unnamed] if unnamed else [])

    def close(self) -> None:
        """Frees the table's rows, which take more memory than a dataset. It gives no more."""
        del self._opened, self._models, self._last_details

    def ids_in_label_file(self) -> dict[str, pl.Series]:
        """The ids that `--labels` labels, by question, or under "" if it names no question."""
        if self.reading.labels is None or self._opened.labels is None:
            return {}
        return labelled_cases([self._opened.labels], "")

    def other_numbers(self, ids: pl.Series) -> dict[str, Floats]:
        """Gives each case's mean, or NaN, by each grader and in each ignored column of numbers."""
        found = {}
        for name, table in other_columns(self._source, self.reading, self._opened):
            table, cases = CaseRows.of(table, ids)
            texts, codes = table.distinct(NUMBERS)
            words = texts.str.to_lowercase().str.replace(",", ".").replace(_AS_NUMBERS)
            values = words.cast(pl.Float64, strict=False).to_numpy()[codes]
            if (given := np.isfinite(values)).any():
                sums, counts = (
                    np.bincount(cases[given], w, len(ids)) for w in (values[given], None)
                )
                found[name] = sums / np.where(counts, counts, np.nan)
        return found

    def _details(
        self, own: CaseRows, ids: pl.Series, elsewhere: Sequence[Table]
    ) -> tuple[CaseDetails, pl.DataFrame]:
        """Models with the same cases share these, unless each may have its own states or tags."""
        is_shared = not ("state" in own.table or "tags" in own.table)
        if not (is_shared and self._last_details and self._last_details[0].equals(ids)):
            described = CaseDetails([own, *(CaseRows.of(other, ids) for other in elsewhere)], ids)
            frame = described.frame(self._config.grouping if self._config else None)
            self._last_details = ids, described, frame
        return self._last_details[1:]

    def _as_labelled(self, question: Question) -> Question:
        """A yes among shared labels means the same for all graders, whatever each one's means."""
        general = self.reading.for_grader(None, self.models).given_yes_means(question.id)
        if question.options or not general:
            return question
        return replace(question, yes_means=general)

    def _labelled_for_others(self, table: Table, model: str | None) -> Table | None:
        """Gives the other models' labelled rows, if this model's `table` may lack their labels."""
        whole = self._opened.grades
        if whole is table or self.reading.graders or is_filled(table, "label").all():
            return None
        rows = is_filled(whole, "label") & self._models.where(lambda name: name != model)
        # Where yes means pass for one model and fail for another, a yes can't be carried over.
        meanings = {
            self.reading.for_grader(m, self.models).given_yes_means("") for m in self.models
        }
        if len({*meanings, *whole.names("yes_means").map(str.lower).values} - {None, ""}) > 1:
            rows &= whole.texts("label").where(lambda word: plain_word(word) not in ANSWER_WORDS)
        return whole.filter(rows) if rows.any() else None

    def _ungraded(
        self, elsewhere: Sequence[Table], names: Coded[str], cases: Distinct
    ) -> dict[str, list[str]]:
        """Per question, the cases whose label is in another file, or on other models' rows."""
        if (key := (names.values[0], len(elsewhere))) not in self._labelled:
            self._labelled[key] = labelled_cases(elsewhere, key[0])
        found = {}
        for question, labelled in sorted(self._labelled[key].items()):
            is_graded = are_used(cases.codes[names.where(question.__eq__)], len(cases.texts))
            each = Distinct(labelled, np.arange(len(labelled), dtype=np.uint32))
            if (lacks := each.positions_in(cases.texts.filter(is_graded)) < 0).any():
                found[question] = labelled.filter(lacks).to_list()
        return found

    def dataset(
        self,
        wanted: str | None,
        graders: Collection[str],
        *,
        with_labels: bool,
        needs_yes_means: bool,
    ) -> Dataset:
        """Reads one model's grades. Options may also name the other sources' `graders`."""
        whole = self._opened.grades
        second = self._opened.labels
        notes = [*self._config_notes, *self._opened.notes]
        table, model = _one_model(whole, self._models, wanted)
        reading = self.reading.for_grader(model, [*self.models, *graders])
        cases = table.used("case_id", required=True)
        if cases.texts.is_empty():
            raise InputError(f"{table.name}: has no cases. Add a row for each grade.")
        names = table.names("question", required=True)
        for name in reading.scales.keys() - {EVERY_QUESTION, *self.models, *graders, *names.values}:
            raise InputError(f"--scale names {quoted(name)}, which is no grader or question.")
        known = self._known
        texts: Coded[Any] = table.texts("answer")
        texts = paired(names, texts) if "answer" in table else Coded([("", "")], texts.codes)
        answers = table.parse("answer", texts, lambda p: cells.answer(p[1], known.get(p[0])))
        others = self._labelled_for_others(table, model) if with_labels else None
        questions = questions_of(
            table, names, answers, known, reading=reading, model=model, label_table=second or others
        )
        asked = Coded(questions, names.codes)
        for question in asked.values if needs_yes_means else ():
            require_yes_means(question, table.name)
        grades, repeated = sorted_and_unique(
            *grade_frame(table, asked, cases.codes, answers, notes)
        )
        found, unmatched = Labelled.of(), list[Reason]()
        if with_labels:
            as_labelled = asked.map(self._as_labelled) if reading.graders or second else asked
            found = label_frame(table, as_labelled, cases.codes, reading)
            if others:
                found, unused = borrow_labels(found, others, reading, asked.values, cases.texts)
                notes += unused
            if second:
                found, unmatched = join_labels(
                    found, second, reading, as_labelled.values, cases.texts
                )
        elsewhere = [other for other in (whole, second) if other is not None and other is not table]
        described, frame = self._details(CaseRows(table, cases.codes), cases.texts, elsewhere)
        labels = _label_table(found, frame, names.values, reading)
        notes += [*repeated, *unmatched, *_label_notes(labels, reading)]
        for at, question in enumerate(asked.values) if "choice" in table else ():
            own = (each.filter(question=at) for each in (grades, found.labels))
            notes += stray_picks(question, *own)
        order_changed, about_order = order_changes(table, asked, cases.codes, found.labels)
        notes += [*doubtful_blanks(table, reading), *about_order]
        if reading.question is None and (absent := [n for n in known if n not in names.values]):
            message = f"The table has no grades for {listed(absent)}."
            notes.append(Reason.note(message))
        notes += [*described.notes, *_several_states(table, cases, names)]
        notes += similar_names("questions", names.values)
        notes += () if isinstance(cases, UnmistakableIds) else similar_names("ids", cases.texts)
        if any(question.scale for question in asked.values):
            notes.append(RESCALED)
        if model and is_moving(model):
            notes.append(unknown_version(model))
        known_bad = _known_bad(table, frame, found.labels) if with_labels else []
        graded_at = _graded_at(table, notes)
        provenance = Provenance(
            source=table.name,
            model=model,
            graded_at=graded_at,
            has_unreadable_dates=not graded_at and any(table.names("graded_at").values),
            known_bad_hash=content_hash(known_bad) if known_bad else None,
        )
        return Dataset(
            questions={question.id: question for question in asked.values},
            gate_policy=self._config.gate.policy if self._config else GatePolicy(),
            states=described.states,
            grades=grades,
            labels=replace(labels, ungraded=self._ungraded(elsewhere, names, cases)),
            provenance=provenance,
            order_changed=order_changed,
            notes=tuple(notes),
        )
