"""A suite's folder: its questions, cases, groups and saved split."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from jevcal.base.errors import counted, did_you_mean, listed, quoted
from jevcal.base.hashing import content_hash
from jevcal.base.reasons import Reason
from jevcal.data.config import config_path, read_config
from jevcal.data.dataset import SIDES, assign_split
from jevcal.data.grouping import Groupable, find_groups
from jevcal.data.questions import Question
from jevcal.files.storage import locked
from jevcal.gate.states import is_empty
from jevcal.stats.split import FREE, TUNING
from jevcal.suites.audit.gaps import LedgerGap, find_gap, unmatched_sights
from jevcal.suites.audit.ledger import Event, Ledger, LostEvent, SideEvent, WordingEvent
from jevcal.suites.audit.looks import LookSnapshots
from jevcal.suites.cases.case import Case, read_cases
from jevcal.suites.cases.label_files import LabelFiles
from jevcal.suites.runs.coverage import RunCoverage
from jevcal.suites.runs.logs import RunLogs


@contextmanager
def editing(folder: Path) -> Iterator[None]:
    """Held from reading the ledger or the cases to writing them."""
    config_path(folder)
    with locked(folder / ".jevcal.lock", wait=120, busy="another jevcal is changing this suite"):
        yield


def _groupable(case: Case) -> Groupable:
    """Known-bad cases stand alone."""
    if case.origin == "known_bad":
        return Groupable(id=case.id, group=None, state=None, state_hash=None)
    return Groupable(id=case.id, group=case.group, state=case.state, state_hash=case.state_hash)


class Suite:
    def __init__(self, folder: Path, seed: int = 0, validation_share: float = 0.5) -> None:
        self.folder = folder
        self._seed = seed
        self._validation_share = validation_share
        self.setup = read_config(config_path(folder))
        self.config = self.setup.config
        self.questions = self.setup.asked
        self.notes: list[Reason] = []
        self.label_files = LabelFiles(folder, self.notes)
        self.cases = read_cases(folder, self.questions, self.label_files)
        self.ledger = Ledger(folder, self.notes)
        self.sights = LookSnapshots(folder)
        self.logs = RunLogs(folder)
        self.notes += self._label_notes()

    @cached_property
    def gap(self) -> LedgerGap | None:
        return find_gap(self.folder, self.ledger, self.sights, self._ordinary, self.setup.hashes)

    @cached_property
    def graded_in_other_words(self) -> dict[str, list[str]]:
        return self.logs.graded_in_other_words(self.cases, self.setup.hashes)

    def coverage(self, path: Path) -> RunCoverage:
        return RunCoverage(self.cases, self.setup.hashes).read(self.logs[path])

    def spent(self, question: Question) -> list[str]:
        """The cases that a look read under another wording, by the ledger or the looks folder."""
        found = set(self.ledger.seen(question, self.cases, reworded=True))
        for name in unmatched_sights(self.ledger, self.sights) & set(self.sights.all):
            sight = self.sights.all[name]
            if sight.question == question.id and sight.question_hash != question.hash:
                found.update(sight.cases)
        return [case.id for case in self.cases if case.id in found]

    @cached_property
    def _on_record(self) -> dict[str, Case]:
        """The cases with every label in the ledger under today's wording, as nearly all are."""
        hashes = self.setup.hashes
        wording_of = self.ledger.wording_of
        return {
            case.id: case
            for case in self.cases
            if all(wording_of(case, name) == hashes[name] for name in case.labels)
        }

    @property
    def _not_on_record(self) -> list[Case]:
        return [case for case in self._ordinary if self._on_record.get(case.id) is not case]

    @cached_property
    def stale(self) -> dict[str, list[str]]:
        """Per question, the cases whose label was given against another wording."""
        found = defaultdict(list)
        for case in self._not_on_record:
            for name in case.labels:
                if self.is_stale(case, name):
                    found[name].append(case.id)
        return dict(found)

    def is_stale(self, case: Case, question: str) -> bool:
        """By the ledger's wording for the label, and by that of each opinion that records one."""
        today = self.questions[question].hash
        if question not in case.labels or case.origin == "known_bad":
            return False
        if (recorded := self.ledger.wording_of(case, question)) == today:
            return False
        wordings = {said.question_hash or recorded for said in case.opinions[question]}
        return bool(wordings - {None, today})

    def verdict_of(self, case: Case, question: str) -> str | None:
        """None for a label that is absent, disputed or stale."""
        if question not in case.labels or self.is_stale(case, question):
            return None
        return case.labels[question].verdict

    @property
    def _ordinary(self) -> list[Case]:
        return [case for case in self.cases if case.origin != "known_bad"]

    @property
    def known_bad_hash(self) -> str | None:
        known = [
            [c.id, c.state_hash, sorted(c.labels)] for c in self.cases if c.origin == "known_bad"
        ]
        return content_hash(known) if known else None

    def _label_notes(self) -> Iterator[Reason]:
        if disputed := [f"{case.id} ({name})" for case in self.cases for name in case.disputed]:
            yield Reason(
                "disputed_labels",
                "Reviewers disagree, so these stay out until `jevcal review` settles them: "
                f"{listed(disputed, 10)}.",
            )
        if unasked := sorted({name for case in self.cases for name in case.unasked}):
            yield Reason(
                "unknown_questions",
                f"Labels for {listed(unasked)} are ignored: jevcal.toml asks no such question. "
                f"{did_you_mean(unasked[0], self.questions)}".strip(),
            )
        for key, meant in sorted({slip for case in self.cases for slip in case.slips}):
            yield Reason(
                "near_miss", f"The cases' key {quoted(key)} is ignored. Did you mean {meant}?"
            )
        if empty := [case.id for case in self.cases if is_empty(case.state)]:
            yield Reason(
                "empty_states", f"These cases have an empty state, and stay out: {listed(empty)}."
            )
        for restart in self.ledger.restarts:
            yield Reason(
                "ledger_restarted",
                f"The ledger was restarted on {restart.at:%Y-%m-%d}, so earlier looks may be "
                f"uncounted: {restart.reason}",
            )
        if idle := [c.id for c in self.cases if c.origin == "known_bad" and not c.labels]:
            yield Reason(
                "idle_known_bad",
                "These known-bad cases label no question that is asked, so they test nothing: "
                f"{listed(idle)}.",
            )
        looked_at = self.ledger.questions_looked_at
        if (gone := sorted(looked_at - set(self.questions))) and set(self.questions) - looked_at:
            yield Reason(
                "maybe_renamed",
                f"Validation was read for {listed(gone)}. If you only renamed that, its looks are "
                "no longer counted: restore the id.",
            )
        if unknown := sorted(
            set(self.config.grouping.keep_apart) - {case.id for case in self.cases}
        ):
            yield Reason("unknown_cases", f"keep_apart names no such case: {listed(unknown)}.")
        for name, cases in self.stale.items():
            yield Reason(
                "stale_labels",
                f"{name} was reworded, so {counted(len(cases), 'label')} went stale and stay out. "
                "Keep, relabel or prune them with `jevcal labels`.",
            )

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The dataset's frame of cases, with each one's side settled."""
        given = [{self.ledger.side_of(case), case.split} for case in self.cases]
        frame = pl.DataFrame(
            {
                "id": [case.id for case in self.cases],
                "group": find_groups(list(map(_groupable, self.cases)), self.config.grouping)
                if self.cases
                else [],
                "side": [
                    min((SIDES[side] for side in sides if side), default=FREE) for sides in given
                ],
                "origin": [case.origin for case in self.cases],
                "state_hash": [case.state_hash for case in self.cases],
                "tags": [list(case.tags) for case in self.cases],
            },
            schema_overrides={
                "id": pl.String,
                "group": pl.UInt32,
                "side": pl.Int8,
                "origin": pl.String,
                "state_hash": pl.String,
                "tags": pl.List(pl.String),
            },
        )
        position = {name: at for at, name in enumerate(self.questions)}
        # Labels matter only for dealing out groups that have no side yet.
        has_free = (frame["side"] == FREE).any()
        labelled = [
            (row, 2 * position[name] + (label.verdict == "pass"))
            for row, case in enumerate(self.cases if has_free else ())
            for name, label in case.labels.items()
            if label.verdict
        ]
        rows, strata = np.array(labelled, dtype=np.int64).reshape(-1, 2).T
        sides = assign_split(frame, rows, strata, self._seed, self._validation_share)
        each = zip(self.cases, given, sides, strict=True)
        moved = [case for case, was, side in each if side == TUNING and "validation" in was]
        if news := [c.id for c in moved if c.split or not self.ledger.has_side(c, "tuning")]:
            message = (
                f"{counted(len(news), 'case')} went from validation to tuning, being linked to a "
                "tuning case"
            )
            self.notes.append(Reason("moved_to_tuning", f"{message}: {listed(news)}."))
        return frame.with_columns(side=sides)

    def members(self) -> list[tuple[str, list[Case]]]:
        """Each group's side and cases, without the known-bad ones."""
        groups: dict[tuple[int, int], list[Case]] = defaultdict(list)
        for case, key in zip(
            self.cases, self.frame.select("group", "side").iter_rows(), strict=True
        ):
            if case.origin != "known_bad":
                groups[key].append(case)
        return [
            ("tuning" if side == TUNING else "validation", cases)
            for (_, side), cases in groups.items()
        ]

    def _unsaved(self) -> Iterator[Event]:
        # A look's file can be put back, since its name proves its content. A line can't.
        if self.gap and self.gap.in_ledger and not self.ledger.losses:
            yield LostEvent(after_a_look=self.gap.after_a_look)
        for side, cases in self.members():
            if new := {c.id: c.state_hash for c in cases if not self.ledger.has_side(c, side)}:
                band = [case.id for case in cases if case.id in new and case.origin == "band"]
                yield SideEvent.model_validate({"side": side, "cases": new, "band": band})
        candidates = self._not_on_record
        for name, wording in self.setup.hashes.items():
            cases = [
                c
                for c in candidates
                if name in c.labels
                and self.ledger.wording_of(c, name) != wording
                and not self.is_stale(c, name)
            ]
            if labels := {case.id: case.typed(name) for case in cases}:
                yield WordingEvent(question=name, question_hash=wording, labels=labels)

    def save(self) -> None:
        """Records new sides and labels in the ledger. The caller is `editing` the suite."""
        self.ledger.add(self._unsaved())
