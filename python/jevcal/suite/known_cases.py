"""Lays a suite's history of labels out as cases, so that any run's grades can be set beside it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, get_args

import numpy as np
import polars as pl

from jevcal.model.dataset import GRADE_COLUMNS, Dataset
from jevcal.model.labels import (
    KNOWN_BAD,
    LABEL_COLUMNS,
    OPINION_COLUMNS,
    STATUS_COLUMNS,
    LabelTable,
)
from jevcal.model.thresholds import Thresholds
from jevcal.stats.arrays import Flags, GroupCodes
from jevcal.stats.near_duplicates import components
from jevcal.stats.split import VALIDATION
from jevcal.suite.audit.changed import restored_id, reviewers_who_said
from jevcal.suite.audit.looks import MissedCase, SeenCase, short
from jevcal.suite.label_history import KnownLabel, LabelHistory, Role
from jevcal.suite.label_table import recorded_grades
from jevcal.suite.look_recorder import look_event, misgraded, missed_case, save_looks
from jevcal.suite.runs.answers import Answers, Places
from jevcal.suite.runs.log import CasePlaces


def _seen_by_look(
    history: LabelHistory, saved: Thresholds, name: str, rule: str
) -> tuple[str | None, Mapping[str, SeenCase] | None]:
    """Gives the look behind a question's saved lines, and its cases, or None if they are lost."""
    suite, question = history.suite, saved.questions[name]
    look = question.look
    if question.rule is None:
        # Such lines name no look, so it is the last one that found them. It may have kept no cases.
        behind = suite.ledger.looks_behind(name, question, saved.model)
        if (look := next((each.saw for each in reversed(behind) if each.saw), None)) is None:
            return None, history.evidence_today(name, rule)
    snapshot = suite.looks.all.get(look or "")
    is_own = snapshot is not None and snapshot.question_hash == question.question_hash
    return look, suite.looks.cases(look) if is_own else None


class KnownCases:
    """A row for each case that has a known label. A case with both verdicts has two rows.

    `rules` names the saved questions to lay out, each with the rule that its lines are judged by.
    """

    def __init__(self, history: LabelHistory, saved: Thresholds, rules: Mapping[str, str]) -> None:
        self._history = history
        self._suite = suite = history.suite
        self._saved = saved
        # By question and the id under which a look restored it: a case that the grader missed.
        self._missed: dict[tuple[str, str], MissedCase] = {
            (name, restored_id(case, missed)): missed
            for name in rules
            for (case, _, _), missed in suite.looks.missed(
                history.questions[name], suite.questions
            ).items()
        }
        self._restored = {case for _, case in self._missed}
        # By id, state, whether it is known-bad, and which of the case's rows it is.
        self._rows: dict[tuple[str, str, bool, int], int] = {}
        self._first_ids: dict[str, str] = {}
        self._labels: dict[str, dict[int, KnownLabel]] = {}
        looks = {name: _seen_by_look(history, saved, name, rule) for name, rule in rules.items()}
        for name, (_, seen) in looks.items():
            if seen is not None:
                self._add(
                    name, (KnownLabel(case, *each, "certified") for case, each in seen.items())
                )
        for name, own in self._labels.items():
            certified = {(label.state, label.verdict) for label in own.values()}
            self._add(name, history.beyond(name, rules[name], certified, after=looks[name][0]))
            self._add(name, (*history.lifted(name), *history.known_bad(name)))
        self._questions = {name: history.questions[name] for name in self._labels}

    def _add(self, name: str, labels: Iterable[KnownLabel]) -> None:
        own = self._labels.setdefault(name, {})
        for label in labels:
            case = label.case_id
            if case not in self._restored and label.role != "known_bad":
                first = self._first_ids.setdefault(label.state, case)
                # A case that was renamed since the look must find the same grades.
                case = case if label.role == "certified" else first
            keys = ((case, label.state, label.role == "known_bad", copy) for copy in count())
            key = next(key for key in keys if self._rows.get(key) not in own)
            own[self._rows.setdefault(key, len(self._rows))] = label

    def has_look_of(self, name: str) -> bool:
        return name in self._labels

    def _flags(self, rows: Iterable[int]) -> Flags:
        flags = np.zeros(len(self._rows), np.bool_)
        flags[list(rows)] = True
        return flags

    @cached_property
    def _roles(self) -> dict[str, Any]:
        """Per question, each row's role as its place in `Role`, or -1 where it has no label."""
        codes = {role: at for at, role in enumerate(get_args(Role))}
        found = {name: np.full(len(self._rows), -1, np.int8) for name in self._labels}
        for name, own in self._labels.items():
            found[name][list(own)] = [codes[label.role] for label in own.values()]
        return found

    def with_role(self, name: str, *roles: Role) -> Flags:
        return np.isin(self._roles[name], [get_args(Role).index(role) for role in roles])

    @cached_property
    def standing(self) -> dict[str, Flags]:
        """Per question, the certificate's rows whose label still counts today."""
        found = {}
        for name, own in self._labels.items():
            today = self._history.standing(name)
            stands = self._flags(
                r for r, each in own.items() if (each.state, each.verdict) in today
            )
            found[name] = stands & self.with_role(name, "certified")
        return found

    def with_state_of(self, rows: Flags) -> Flags:
        return np.isin(self._states, self._states[rows])

    @cached_property
    def _states(self) -> Any:
        return np.array([state for _, state, _, _ in self._rows], str)

    @cached_property
    def is_withdrawn(self) -> Flags:
        """A known-bad case of today counts even if one with its state was withdrawn."""
        rows = self._rows.items()
        gone = self._history.withdrawn
        return self._flags(row for key, row in rows if key[1] in gone and not key[2])

    @cached_property
    def _logged(self) -> dict[tuple[str, str], int]:
        """Numbers each id and state whose grades are in the logs, and not in a look."""
        keys = (key[:2] for key in self._rows if key[0] not in self._restored)
        return {key: at for at, key in enumerate(dict.fromkeys(keys))}

    @cached_property
    def _places(self) -> CasePlaces:
        return CasePlaces(list(self._logged))

    @cached_property
    def is_present(self) -> Flags:
        """The rows whose case is still in the suite, so that `run` can grade it."""
        found = {self._places.find(case.id, case.state_hash) for case in self._suite.cases}
        rows = self._rows.items()
        return self._flags(row for key, row in rows if self._logged.get(key[:2]) in found)

    @cached_property
    def _recorded_links(self) -> list[tuple[int, int]]:
        first: dict[tuple[str, str], int] = {}
        return [
            (row, first.setdefault((name, label.group), row))
            for name, own in self._labels.items()
            for row, label in own.items()
        ]

    def _groups(self, links: Sequence[tuple[int, int]]) -> GroupCodes:
        return components(len(self._rows), np.array(links, np.int64).reshape(-1, 2))

    @cached_property
    def _today_by_state(self) -> dict[str, tuple[int, int]]:
        """The group and the side of each state. Today's case comes before a restored one."""
        cases = self._history.today.cases.filter(self._history.today.ordinary).reverse()
        rows = cases.select("state_hash", "group", "side").iter_rows()
        return {short(state): (group, side) for state, group, side in rows}

    @cached_property
    def joined_groups(self) -> GroupCodes:
        """The recorded groups, but that those which were joined since count as one."""
        first: dict[int, int] = {}
        today = ((row, self._today_by_state.get(key[1])) for key, row in self._rows.items())
        links = [(row, first.setdefault(found[0], row)) for row, found in today if found]
        return self._groups([*self._recorded_links, *links])

    @cached_property
    def sides_today(self) -> Any:
        unknown = (0, VALIDATION)
        return np.array([self._today_by_state.get(k[1], unknown)[1] for k in self._rows], np.int8)

    @cached_property
    def _table(self) -> LabelTable:
        cases = pl.DataFrame(
            {
                "id": [key[0] for key in self._rows],
                "state_hash": [key[1] for key in self._rows],
                "origin": ["restored" if k[0] in self._restored else "sampled" for k in self._rows],
            },
            dict.fromkeys(("id", "state_hash", "origin"), pl.String),
        )
        sides = np.array([KNOWN_BAD if key[2] else VALIDATION for key in self._rows], np.int8)
        rows = [
            (position, row, label.verdict, -1, "", "current", None)
            for position, own in enumerate(self._labels.values())
            for row, label in sorted(own.items())
        ]
        return LabelTable(
            questions=tuple(self._labels),
            cases=cases.with_columns(group=self._groups(self._recorded_links), side=sides),
            rows=pl.DataFrame(rows, LABEL_COLUMNS | STATUS_COLUMNS, orient="row"),
            opinions=pl.DataFrame(schema=OPINION_COLUMNS),
        )

    @cached_property
    def _grades_in_looks(self) -> pl.DataFrame:
        """A case that was restored has the grades that the look recorded, in every run."""
        grades = [
            grade
            for position, (name, own) in enumerate(self._labels.items())
            for row, label in own.items()
            if (missed := self._missed.get((name, label.case_id)))
            for grade in recorded_grades(position, row, missed)
        ]
        return pl.DataFrame(grades, GRADE_COLUMNS, orient="row")

    def graded_by(self, run: Dataset) -> Dataset:
        """Gives these rows the grades of a run, which is a dataset of today's cases."""
        log = self._suite.logs.named(run.run)
        places = Places(self._places.of_lines(log), len(self._logged))
        answers = Answers(log, places, self._questions, self._suite.config)
        logged = answers.grades(run.model, {n: q.hash or "" for n, q in self._questions.items()})
        pairs = [
            (self._logged[k[:2]], row) for k, row in self._rows.items() if k[:2] in self._logged
        ]
        rows = pl.DataFrame(pairs, {"case": pl.UInt32, "row": pl.UInt32}, orient="row")
        by_row = logged.join(rows, on="case").with_columns(case="row").drop("row")
        grades = pl.concat([by_row, self._grades_in_looks]).sort("question", "case", "run")
        return replace(run, questions=self._questions, grades=grades, labels=self._table)

    def record_misses(self, runs: Iterable[Dataset]) -> bool:
        """Writes a look with what these runs got wrong among the cases that were changed since.

        `check` has shown those errors, so they must not leave with their cases. The runs come from
        `graded_by`, and the caller is `editing` the suite. Returns whether there was any.
        """
        suite = self._suite
        states = {short(state): state for state in suite.ledger.first_ids}
        events = []
        for run in runs:
            for name, question in self._questions.items():
                states |= {short(s): s for s in suite.looks.known_bad(question, suite.questions)}
                known = {key[1] for key in suite.looks.missed(question, suite.questions)}
                data, lines = run.by_question[name], self._saved.questions[name].lines
                shown = self.with_role(name, "certified", "later", "known_bad")
                shown |= self.with_role(name, "disputed") & ~self.is_present
                shown &= ~self.is_withdrawn
                missed = {}
                for at in np.flatnonzero(misgraded(data, lines) & shown[data.rows]).tolist():
                    state = states.get(self._states[data.rows[at]])
                    if state and state not in known:
                        found = missed_case(data, at, state)
                        case = suite.ledger.first_ids.get(state, data.sample.ids[at])
                        if suite.history.has_changed(case, found, question):
                            said = suite.label_files.of(state).get(name, ())
                            by = sorted(reviewers_who_said(found.label, said, question))
                            missed[case] = found.model_copy(update={"reviewers": by})
                if missed:
                    last = suite.ledger.latest_snapshot(question)
                    seen = suite.looks.cases(last) or {}
                    saw = suite.looks.draft(question, seen, missed, extends=last, known_bad={})
                    events.append(look_event(question, run, lines, cases={}, saw=saw))
        save_looks(suite, events)
        return bool(events)
