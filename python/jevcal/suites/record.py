"""What a certificate rests on, as the ledger, the looks and the run logs recorded it.

Cases are matched by their content, so no edit of today's cases changes the record.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from jevcal.data.dataset import GRADE_COLUMNS, Dataset, QuestionData
from jevcal.data.labels import KNOWN_BAD, LABEL_COLUMNS, OPINION_COLUMNS, STATUS_COLUMNS, LabelTable
from jevcal.data.questions import Question
from jevcal.gate.thresholds import Thresholds
from jevcal.stats.near_duplicates import components
from jevcal.stats.split import TUNING, VALIDATION
from jevcal.suites.audit.changed import restored_id
from jevcal.suites.audit.looks import SeenCase, short
from jevcal.suites.label_table import recorded_grades
from jevcal.suites.look_recorder import look_event, misgraded, missed_case, save_looks
from jevcal.suites.runs.answers import Answers, Places
from jevcal.suites.suite import Suite

OwnCases = Mapping[str, SeenCase]


def restricted(
    dataset: Dataset, name: str, own: OwnCases, *, with_restored: bool = False
) -> QuestionData:
    """With only the certificate's own cases as evidence, in the groups that they then had."""
    data = dataset.by_question[name]
    sample = data.sample
    numbers: dict[str, int] = {}
    group_of = {(s.state, s.label): numbers.setdefault(s.group, len(numbers)) for s in own.values()}
    states = dataset.cases["state_hash"].gather(data.rows).to_list()
    labels = np.where(sample.is_bad(data.question.polarity), "fail", "pass").tolist()
    seen = zip(map(short, states), labels, strict=True)
    groups = np.array([group_of.get(each, -1) for each in seen], np.int64)
    # A later case with an earlier one's state is not the certificate's.
    was_there = sample.answered | np.array([case in own for case in sample.ids], np.bool_)
    is_own = (groups >= 0) & sample.labelled & was_there & data.within(TUNING, VALIDATION)
    also = dataset.labels.has_origin("restored")[data.rows] & sample.labelled & with_restored
    # Groups that were joined since count as one, and those that were parted stay one.
    today = len(numbers) + sample.groups.astype(np.int64)
    links = np.column_stack([groups[is_own], today[is_own]])
    codes = components(int(today.max(initial=len(numbers))) + 1, links)[today]
    return replace(data, sample=replace(sample, groups=codes), fresh=is_own | also)


class CertificateRecord:
    """Gives the recorded cases behind saved thresholds, with the grades that any run gave them."""

    def __init__(self, suite: Suite, saved: Thresholds, questions: Mapping[str, Question]) -> None:
        self._suite = suite
        self._saved = saved
        self._today = questions
        self._questions = {
            name: question
            for name, question in questions.items()
            if name in saved.questions and saved.questions[name].question_hash == question.hash
        }
        # Per question: what its look saw, or None if that is unknown.
        self.own = {name: self._seen_by_look(name) for name in self._questions}

    def _seen_by_look(self, name: str) -> OwnCases | None:
        saved = self._saved.questions[name]
        look = saved.look
        if saved.rule is None:
            # The first schema names no look, so it is the last one that found these lines.
            behind = self._suite.ledger.looks_behind(name, saved, self._saved.model)
            look = next((each.saw for each in reversed(behind) if each.saw), None)
        snapshot = self._suite.looks.all.get(look or "")
        is_own = snapshot is not None and snapshot.question_hash == saved.question_hash
        return self._suite.looks.cases(look) if is_own else None

    def _recorded(self, name: str, after: str | None = None) -> Iterator[tuple[str, SeenCase]]:
        """Gives each label that the ledger ever had for a case that could be evidence."""
        suite, question = self._suite, self._questions[name]
        labels = suite.labels_for(self._today)[0]
        helped = {*labels.spent.get(name, ()), *labels.worded.get(name, ())}
        recorded = suite.ledger.recorded_verdicts(question, after=after)
        for case, state, verdict in recorded:
            if case not in helped:
                yield case, SeenCase(short(state), verdict, suite.ledger.first_groups[state])

    @cached_property
    def _watched(self) -> dict[str, OwnCases]:
        return {
            name: own or dict(reversed(list(self._recorded(name))))
            for name, own in self.own.items()
        }

    @cached_property
    def _later(self) -> list[dict[str, OwnCases]]:
        """The bad cases that were labelled since, and then the good ones. A case may be both."""
        found: dict[str, dict[str, OwnCases]] = {"fail": {}, "pass": {}}
        for name, own in self._watched.items():
            labels = {seen.state: seen.label for seen in own.values()}
            new = {seen for _, seen in self._recorded(name) if seen.state not in labels}
            # One of the certificate's own cases may have been relabelled since.
            since = self._recorded(name, look) if (look := self._saved.questions[name].look) else ()
            new |= {seen for _, seen in since if seen.label != labels.get(seen.state)}
            for label, cases in found.items():
                cases[name] = {seen.state: seen for seen in sorted(new) if seen.label == label}
        return [cases for cases in found.values() if any(cases.values())]

    def as_certified(self, run: Dataset) -> Dataset:
        """Exactly what the looks saw. `run` is today's dataset of the calibrated run."""
        seen = {name: own or {} for name, own in self.own.items()}
        return self._dataset(seen, run, is_later=False)

    def watched(self, run: Dataset) -> Dataset:
        """The certificate's cases in a later run, but for those that were withdrawn."""
        return self._dataset(self._watched, run)

    def labelled_since(self, run: Dataset) -> list[Dataset]:
        return [self._dataset(cases, run) for cases in self._later]

    def _label_table(self, seen: Mapping[str, OwnCases], *, is_later: bool) -> LabelTable:
        suite = self._suite
        withdrawn = set(map(short, suite.ledger.withdrawn)) if is_later else set()
        planted = {case.state_hash for case in suite.cases if case.is_known_bad}
        keys: dict[tuple[str, str], int] = {}
        first_of_group: dict[tuple[str, str], int] = {}
        known_bad = set()
        rows = []
        links = []
        for position, (name, own) in enumerate(seen.items()):
            for case, (state, label, group) in own.items():
                if state not in withdrawn:
                    row = keys.setdefault((case, state), len(keys))
                    links.append((row, first_of_group.setdefault((name, group), row)))
                    rows.append((position, row, label, -1, "", "current", None))
            # Today's known-bad cases are judged with today's dataset. These are the ones that left.
            once_planted = suite.looks.known_bad(self._questions[name], suite.questions)
            for state, case in once_planted.items():
                if is_later and state not in planted and short(state) not in withdrawn:
                    known_bad.add(row := keys.setdefault((case, short(state)), len(keys)))
                    rows.append((position, row, "fail", -1, "", "current", None))
        cases = pl.DataFrame(list(keys), {"id": pl.String, "state_hash": pl.String}, orient="row")
        sides = [KNOWN_BAD if row in known_bad else VALIDATION for row in keys.values()]
        return LabelTable(
            questions=tuple(seen),
            cases=cases.with_columns(
                group=components(len(keys), np.array(links, np.int64).reshape(-1, 2)),
                side=np.array(sides, np.int8),
                origin=pl.lit("sampled"),
            ),
            rows=pl.DataFrame(rows, LABEL_COLUMNS | STATUS_COLUMNS, orient="row"),
            opinions=pl.DataFrame(schema=OPINION_COLUMNS),
        )

    def _held_grades(self, labels: LabelTable) -> pl.DataFrame:
        """A case that a look counted as held has the grades that the earlier look recorded."""
        row_of = {name: row for row, name in enumerate(labels.ids.tolist())}
        grades: list[tuple[Any, ...]] = []
        for position, name in enumerate(labels.questions):
            records = self._suite.looks.missed(self._questions[name], self._suite.questions)
            for (case, _, _), missed in records.items():
                if (row := row_of.get(restored_id(case, missed))) is not None:
                    grades += recorded_grades(position, row, missed)
        return pl.DataFrame(grades, GRADE_COLUMNS, orient="row")

    def _dataset(
        self, seen: Mapping[str, OwnCases], run: Dataset, *, is_later: bool = True
    ) -> Dataset:
        labels = self._label_table(seen, is_later=is_later)
        log = self._suite.logs.named(run.run)
        keys = list(labels.cases.select("id", "state_hash").iter_rows())
        places = Places(log.places_of(keys), len(keys))
        answers = Answers(log, places, self._questions, self._suite.config)
        grades = answers.grades(run.model, {n: q.hash or "" for n, q in self._questions.items()})
        if len(held := self._held_grades(labels)):
            others = grades.join(held, on=["question", "case"], how="anti")
            grades = pl.concat([others, held]).sort("question", "case", "run")
        found = replace(run, questions=self._questions, grades=grades, labels=labels)
        return found.as_of(stage) if (stage := run.provenance.stage) else found

    def hold_misses(self, runs: Iterable[Dataset]) -> bool:
        """Records, as a look, what these runs got wrong among cases that were changed since.

        `check` has shown those errors, so they must not leave with their cases.
        """
        suite = self._suite
        states = {short(state): state for state in suite.ledger.first_ids}
        events = []
        for run in runs:
            parts = [self.watched(run), *self.labelled_since(run)]
            for name, question in self._questions.items():
                states |= {short(s): s for s in suite.looks.known_bad(question, suite.questions)}
                known = {key[1] for key in suite.looks.missed(question, suite.questions)}
                lines = self._saved.questions[name].lines
                missed = {}
                for part in parts:
                    data = part.by_question[name]
                    for at in np.flatnonzero(misgraded(data, lines)).tolist():
                        state = states.get(part.cases["state_hash"][int(data.rows[at])])
                        if state and state not in known:
                            found = missed_case(data, at, state)
                            case = suite.ledger.first_ids.get(state, data.sample.ids[at])
                            if suite.history.has_changed(case, found, question):
                                missed[case] = found
                if missed:
                    last = suite.ledger.latest_snapshot(question)
                    seen = suite.looks.cases(last) or {}
                    saw = suite.looks.draft(question, seen, missed, extends=last, known_bad={})
                    events.append(look_event(question, run, lines, cases={}, saw=saw))
        save_looks(suite, events)
        return bool(events)
