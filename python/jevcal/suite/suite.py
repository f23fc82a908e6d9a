"""A suite's folder: its questions, cases, groups and saved split."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from jevcal.base.errors import counted, did_you_mean, listed, quoted
from jevcal.base.files.storage import locked, parts_in
from jevcal.base.hashing import content_hash
from jevcal.base.reasons import Reason
from jevcal.model.config import builds_alike, config_path, read_config
from jevcal.model.disputes import disputed_as
from jevcal.model.grouping import Groupable, find_groups
from jevcal.model.labels import SIDES, LabelTable, assign_split, without_split
from jevcal.model.questions import Question
from jevcal.model.state_shapes import StateShape, is_empty
from jevcal.model.thresholds import Thresholds
from jevcal.stats.split import FREE, TUNING
from jevcal.suite.audit.changed import CaseHistory, CaseIndex
from jevcal.suite.audit.events import (
    DisputedEvent,
    EscapedEvent,
    Event,
    LostEvent,
    RoundEvent,
    SideEvent,
    WordingEvent,
)
from jevcal.suite.audit.gaps import (
    LedgerGap,
    damaged_files,
    find_gap,
    gap_in_files,
    unmatched_snapshots,
)
from jevcal.suite.audit.ledger import Ledger
from jevcal.suite.audit.looks import LookSnapshots
from jevcal.suite.cases.case import Case, read_cases
from jevcal.suite.cases.label_files import LabelFiles
from jevcal.suite.journal import Journal
from jevcal.suite.label_table import LabelStatuses, build_label_table
from jevcal.suite.runs.choice import baseline_log, calibrated_log, logged_models
from jevcal.suite.runs.files import files_of, log_paths, run_of
from jevcal.suite.runs.logs import RunLogs
from jevcal.tables.cases import similar_names


@contextmanager
def editing(folder: Path) -> Iterator[None]:
    """Held from reading the ledger or the cases to writing them."""
    config_path(folder)
    with locked(folder / ".jevcal.lock", wait=120, busy="another jevcal is changing this suite"):
        yield


def _groupable(case: Case) -> Groupable:
    """Known-bad cases stand alone."""
    if case.is_known_bad:
        return Groupable(id=case.id, group=None, state=None, state_hash=None)
    return Groupable(id=case.id, group=case.group, state=case.state, state_hash=case.state_hash)


class Suite:
    """Reads a suite's folder once. Only `save`, the writers and the acts change it."""

    def __init__(self, folder: Path, seed: int = 0, validation_share: float = 0.5) -> None:
        self.folder = folder
        self._seed = seed
        self._validation_share = validation_share
        self.setup = read_config(config_path(folder))
        self.config = self.setup.config
        self.questions = self.setup.questions
        self.notes = list(self.setup.notes)
        self.label_files = LabelFiles(folder, self.notes)
        self.cases = read_cases(folder, self.questions, self.label_files, self.notes)
        # A sealed list has an order of its own, whichever cases were labelled first.
        if self.config.gate.rule != "budget":
            self.cases = [case.set_apart_if_sought() for case in self.cases]
        self.ledger = Ledger(folder, self.notes)
        self.looks = LookSnapshots(folder, self.ledger.snapshots)
        self.logs = RunLogs(folder, self.cases, self.setup.hashes)
        self.statuses = LabelStatuses(self.cases, self.questions, self.ledger)
        self._tables: dict[object, tuple[LabelTable, pl.DataFrame]] = {}
        self.notes += self._label_notes()

    @cached_property
    def gap(self) -> LedgerGap | None:
        return find_gap(self.folder, self.ledger, self.looks, self.setup.hashes)

    def gap_in_runs(self, runs: Iterable[str]) -> LedgerGap | None:
        """Says so if the log of any of these runs is no longer what the ledger listed."""
        return gap_in_files(damaged_files(self.folder, self.ledger, runs))

    @property
    def listed_files(self) -> frozenset[tuple[str, str]]:
        """The name and the hash of each file that the ledger rests on, at every listed length."""
        ledger = self.ledger
        return frozenset((n, each.digest) for n in ledger.listed for each in ledger.fingerprints(n))

    @property
    def queued(self) -> Mapping[str, str]:
        """By state hash, why a change was picked from the journal: `sampled` or `band`."""
        return self.ledger.queued

    @property
    def questions_looked_at(self) -> set[str]:
        return self.ledger.questions_looked_at

    @property
    def has_rounds(self) -> bool:
        return any(isinstance(event, RoundEvent) for event in self.ledger.budget_events)

    @property
    def withdrawn(self) -> Collection[str]:
        return self.ledger.withdrawn.keys()

    @property
    def reported_escapes(self) -> set[str]:
        """The state hashes of the escapes that were reported under any list, and not withdrawn."""
        events = self.ledger.budget_events
        reported = {each.state_hash for each in events if isinstance(each, EscapedEvent)}
        return reported - self.ledger.withdrawn.keys()

    @property
    def is_merged_history(self) -> bool:
        """Pull requests that were taken as first reviewed have their links."""
        linked = sum(case.url is not None for case in self.cases)
        return self.ledger.git_settings is not None and 2 * linked < len(self.ordinary)

    @property
    def models(self) -> list[str]:
        return logged_models(self.logs)

    def calibrated_run(self, saved: Thresholds) -> str | None:
        return saved.run or calibrated_log(self.logs, self.ledger.runs_behind(saved), saved)

    def repeats_behind(self, saved: Thresholds, run: str | None) -> int | None:
        """The repeats that this run had when a look last found the saved lines, if it is known."""
        each = (self.ledger.looks_behind(n, q, saved.model) for n, q in saved.questions.items())
        own = (look for looks in each for look in looks if look.run == run)
        return max(filter(None, (look.repeats for look in own)), default=None)

    def baseline_run(self, before: str, saved: Thresholds | None) -> str:
        if saved is None:
            return baseline_log(self.logs, before, None, None)
        return baseline_log(self.logs, before, self.calibrated_run(saved), saved.model)

    @cached_property
    def history(self) -> CaseHistory:
        return CaseHistory(
            index=CaseIndex(self.cases),
            frame=self.frame,
            questions=self.questions,
            ledger=self.ledger,
            looks=self.looks,
        )

    @cached_property
    def history_notes(self) -> list[Reason]:
        return [*self.history.notes(), *([self.gap.reason] if self.gap else [])]

    def _spent(self, question: Question) -> list[str]:
        """The cases that a look read under another wording, by the ledger or the looks folder."""
        found = set(self.ledger.seen(question, self.cases, reworded=True))
        for name in unmatched_snapshots(self.ledger, self.looks) & set(self.looks.all):
            snapshot = self.looks.all[name]
            if snapshot.question == question.id and snapshot.question_hash != question.hash:
                found.update(snapshot.cases)
        return [case.id for case in self.cases if case.id in found]

    @cached_property
    def _worded(self) -> dict[str, list[str]]:
        """Per question, the cases that were graded in other words, by the logs or the ledger."""
        found = dict(self.logs.worded)
        for name, question in self.questions.items():
            if states := self.ledger.graded_in_lost_runs(question, self.logs.names):
                lost = (case.id for case in self.cases if case.state_hash in states)
                found[name] = [*found.get(name, ()), *lost]
        return found

    @cached_property
    def known_runs(self) -> list[str]:
        """The runs that have a log or that the ledger knows, oldest first."""
        listed = filter(None, map(run_of, self.ledger.listed))
        return sorted({*self.ledger.runs, *listed, *(path.stem for path in log_paths(self.folder))})

    def lost_runs(self) -> list[str]:
        """The runs that the ledger knows, and whose logs are gone."""
        accepted = {run_of(name) for name, digest in self.ledger.accepted_losses if not digest}
        present = {path.stem for path in log_paths(self.folder)}
        return [run for run in self.known_runs if run not in accepted and run not in present]

    @property
    def git_settings(self) -> tuple[str, ...]:
        """The `[git]` settings that built the cases or, where those are unknown, today's."""
        built = self.ledger.git_settings
        return self.config.git.in_words if built is None else built

    @property
    def orphaned_labels(self) -> list[Reason]:
        known = {case.state_hash for case in self.cases} | self.ledger.withdrawn.keys()
        if not (ids := self.label_files.cases_outside(known)):
            return []
        message = (
            f"The labels of {counted(len(ids), 'case')} are ignored, since the case is gone or its "
            f"state was edited, as by a formatter: {listed(ids)}. Restore the files from git."
        )
        return [Reason("unmatched_labels", message)]

    def labels_for(self, questions: Mapping[str, Question]) -> tuple[LabelTable, pl.DataFrame]:
        """Gives the label table under these settings, and the grades of its restored cases."""
        key = tuple((q.id, q.yes_means, q.passing, q.policy.rule) for q in questions.values())
        if key not in self._tables:
            table, grades = build_label_table(self.history, self.statuses, questions)
            spent = {name: self._spent(question) for name, question in questions.items()}
            self._tables[key] = replace(table, spent=spent, worded=self._worded), grades
        return self._tables[key]

    @property
    def labels(self) -> LabelTable:
        return self.labels_for(self.questions)[0]

    @property
    def ordinary(self) -> list[Case]:
        return [case for case in self.cases if not case.is_known_bad]

    @cached_property
    def state_shape(self) -> StateShape:
        return StateShape.of(case.state for case in self.ordinary)

    @cached_property
    def known_bad_hash(self) -> str | None:
        known = [[c.id, c.state_hash, sorted(c.labels)] for c in self.cases if c.is_known_bad]
        return content_hash(known) if known else None

    def _label_notes(self) -> Iterator[Reason]:
        if disputed := [f"{case.id} ({name})" for case, name in self.statuses.disputed()]:
            yield Reason(
                "disputed_labels",
                "Reviewers disagree, so these count only against a claim, until `jevcal review` "
                f"settles them: {listed(disputed, 10)}.",
            )
        yield from self.orphaned_labels
        if not builds_alike(self.git_settings, self.config.git.in_words):
            yield Reason(
                "git_settings_changed",
                "[git] in jevcal.toml is not what built the cases, so their lines don't hold for "
                "it. Restore it, or start a new suite with those settings.",
            )
        if unasked := sorted({name for case in self.cases for name in case.unasked}):
            yield Reason.note(
                f"Labels for {listed(unasked)} are ignored: jevcal.toml asks no such question. "
                f"{did_you_mean(unasked[0], self.questions)}".strip(),
            )
        for key, meant in sorted({slip for case in self.cases for slip in case.slips}):
            message = f"The cases' key {quoted(key)} is ignored. Did you mean {meant}?"
            yield Reason.note(message)
        if tags := {tag for case in self.cases for tag in case.own_tags}:
            yield from similar_names("tags", sorted(tags))
        if empty := [case.id for case in self.cases if is_empty(case.state)]:
            message = f"These cases have an empty state, and stay out: {listed(empty)}."
            yield Reason.note(message)
        for restart in self.ledger.restarts:
            yield Reason.note(
                f"A loss from the suite's record was accepted on {restart.at:%Y-%m-%d}, so earlier "
                f"evidence may be uncounted: {restart.reason}",
            )
        if idle := [c.id for c in self.cases if c.is_known_bad and not c.labels]:
            yield Reason.note(
                "These known-bad cases label no question that is asked, "
                f"so they test nothing: {listed(idle)}.",
            )
        looked_at = self.ledger.questions_looked_at
        if (gone := sorted(looked_at - set(self.questions))) and set(self.questions) - looked_at:
            yield Reason.note(
                f"Validation was read for {listed(gone)}. If you only renamed that, its looks are "
                "no longer counted: restore the id.",
            )
        ids = {case.id for case in self.cases}
        if unknown := sorted(set(self.config.grouping.keep_apart) - ids):
            yield Reason.note(f"keep_apart names no such case: {listed(unknown)}.")
        for name in self.questions:
            if stale := self.statuses.stale(name):
                yield Reason.note(
                    f"{name} was reworded, so {counted(len(stale), 'label')} went stale and stay "
                    "out. Keep, relabel or prune them with `jevcal labels`.",
                )

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The dataset's frame of cases, with each one's side settled."""
        given = [{self.ledger.side_of(case), case.split} for case in self.cases]
        groupable = list(map(_groupable, self.cases))
        sides = [min((SIDES[side] for side in own if side), default=FREE) for own in given]
        # A column of lists is slow to build, and few cases differ in their tags.
        tags: dict[tuple[str, ...], int] = {}
        tag_codes = np.array([tags.setdefault(c.tags, len(tags)) for c in self.cases], np.uint32)
        frame = pl.DataFrame(
            [
                pl.Series("id", [case.id for case in self.cases], pl.String),
                pl.Series("group", find_groups(groupable, self.config.grouping), pl.UInt32),
                pl.Series("side", sides, pl.Int8),
                pl.Series("origin", [case.origin for case in self.cases], pl.String),
                pl.Series("state_hash", [case.state_hash for case in self.cases], pl.String),
                pl.Series("tags", list(map(list, tags)), pl.List(pl.String)).gather(tag_codes),
            ]
        )
        if self.config.gate.rule:
            frame = without_split(frame)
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
        settled = assign_split(frame, rows, strata, self._seed, self._validation_share)
        each = zip(self.cases, given, settled, strict=True)
        moved = [case for case, was, side in each if side == TUNING and "validation" in was]
        if news := [c.id for c in moved if c.split or not self.ledger.has_side(c, "tuning")]:
            message = (
                f"{counted(len(news), 'case')} went from validation to tuning, "
                "being linked to a tuning case"
            )
            self.notes.append(Reason.note(f"{message}: {listed(news)}."))
        return frame.with_columns(side=settled)

    def members(self) -> list[tuple[str, list[Case]]]:
        """Each group's side and cases, without the known-bad ones."""
        groups: dict[tuple[int, int], list[Case]] = defaultdict(list)
        for case, key in zip(self.cases, self.frame.select("group", "side").rows(), strict=True):
            if not case.is_known_bad:
                groups[key].append(case)
        names = {side: name for name, side in SIDES.items()}
        return [(names[side], cases) for (_, side), cases in groups.items()]

    def _unsaved(self) -> Iterator[Event]:
        # A look's file can be put back, since its name proves its content. A line can't.
        if self.gap and self.gap.must_be_remembered and not self.ledger.losses:
            yield LostEvent()
        for side, cases in self.members():
            if new := {c.id: c.state_hash for c in cases if not self.ledger.has_side(c, side)}:
                band = [case.id for case in cases if case.id in new and case.origin == "band"]
                yield SideEvent.model_validate({"side": side, "cases": new, "band": band})
        for name, wording in self.setup.hashes.items():
            cases = [
                c
                for c in self.statuses.unrecorded
                if name in c.labels
                and self.ledger.wording_of(c, name) != wording
                and not self.ledger.is_stale(c, self.questions[name])
            ]
            if labels := {case.id: case.typed(name) for case in cases}:
                yield WordingEvent(question=name, question_hash=wording, labels=labels)
        yield from self._unsaved_disputes()

    def _unsaved_disputes(self) -> Iterator[DisputedEvent]:
        """A dispute counts against a claim, so removing its case must not end it."""
        for name in sorted({name for _, name in self.statuses.disputed()}):
            wording = self.setup.hashes[name]
            verdicts: dict[str, list[str]] = defaultdict(list)
            for verdict in ("fail", "pass"):
                disputed = disputed_as(self.labels, self.questions[name], verdict)
                for at in np.flatnonzero(disputed & self.labels.has_origin("sampled")).tolist():
                    verdicts[self.cases[at].state_hash].append(verdict)
            known = self.ledger.disputes[name, wording]
            if new := {state: own for state, own in verdicts.items() if known.get(state) != own}:
                event = {"question": name, "question_hash": wording, "verdicts": new}
                yield DisputedEvent.model_validate(event)

    def _evidence_files(self) -> Iterator[Path]:
        yield from self.label_files.paths()
        yield from parts_in(self.folder / "cases")
        yield from (file for path in log_paths(self.folder) for file in files_of(path))
        yield from Journal(self.folder).evidence_files()

    def save(self) -> None:
        """Records new sides, labels and files in the ledger. The caller is `editing` the suite."""
        self.looks.settle_drafts(self.ledger.snapshots)
        self.ledger.add([*self._unsaved(), *self.ledger.unlisted(self._evidence_files())])
