"""The ledger: each group's side, each label's wording, each look, each withdrawal and each file."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.models import checked
from jevcal.base.files.storage import appending, new_part, parts_in, read_log
from jevcal.base.reasons import Reason
from jevcal.model.questions import Question, plain_word
from jevcal.model.thresholds import SavedQuestion, Thresholds
from jevcal.suite.audit import events
from jevcal.suite.audit.listing import Fingerprint, exists_in_either_form, fingerprint
from jevcal.suite.cases.case import Case
from jevcal.suite.journal_files import read_records
from jevcal.suite.runs.files import run_of


class RecordedLabel(NamedTuple):
    """A label as the ledger has it, and how many events came before it."""

    case_id: str
    state: str
    word: str
    position: int


class _Marks:
    """Cases by id and by state, so that one is still known after either has changed."""

    def __init__(self) -> None:
        self.ids: set[str] = set()
        self.states: set[str] = set()

    def add(self, cases: Mapping[str, str]) -> None:
        self.ids.update(cases)
        self.states.update(cases.values())

    def has_either(self, case: Case) -> bool:
        return case.id in self.ids or case.state_hash in self.states


def _without_ended_simulations(stored: Sequence[events.Event]) -> list[events.Event]:
    """Leaves out what the events say of simulated runs that a later event has voided."""
    runs: set[str] = set()
    rounds: set[str] = set()
    kept = []
    for event in reversed(stored):
        if isinstance(event, events.SimulationEndedEvent):
            runs.update(event.runs)
            rounds.update(event.rounds)
        elif runs and isinstance(event, events.FilesEvent):
            files = {name: each for name, each in event.files.items() if run_of(name) not in runs}
            event = event.model_copy(update={"files": files})
        elif vars(event).get("run") in runs or vars(event).get("id") in rounds:
            continue
        kept.append(event)
    return kept[::-1]


def _ledger_files(folder: Path) -> list[Path]:
    main, parts = folder / "ledger.jsonl", parts_in(folder / "ledger")
    return [main, *parts] if main.exists() else parts


def _event(where: str, raw: Mapping[str, object]) -> events.Event:
    if (model := events.EVENTS.get(str(raw.get("event")))) is None:
        raise InputError(f"{where}: unknown event {quoted(raw.get('event'))}. Upgrade jevcal.")
    return checked(model, raw, where)


def read_judged_events(folder: Path) -> dict[tuple[str, str], events.JudgedEvent]:
    """Gives what `Ledger.judged` would, without parsing the thousands of other events."""
    wanted = ('"judged"', '"simulation_ended"')
    records = (each for path in _ledger_files(folder) for each in read_records(path, [], wanted))
    kept = _without_ended_simulations([_event(*each) for each in records])
    return {(each.lines, each.run): each for each in kept if isinstance(each, events.JudgedEvent)}


class Ledger:
    def __init__(self, folder: Path, notes: list[Reason]) -> None:
        self._folder = folder
        self._events_read = 0
        # By a look's snapshot, or the id of a seal or a certificate: how many events came before.
        self._positions: dict[str, int] = {}
        self._fingerprints: dict[str, set[Fingerprint]] = defaultdict(set)
        self.accepted_losses: set[tuple[str, str]] = set()
        # By the hash of the saved lines, and the run.
        self.judged: dict[tuple[str, str], events.JudgedEvent] = {}
        self.queued: dict[str, str] = {}
        self._sides: dict[str, _Marks] = defaultdict(_Marks)
        self._wordings: dict[tuple[str, str], tuple[str, str]] = {}
        self.withdrawn: dict[str, events.WithdrawnEvent] = {}
        self.losses: list[events.LostEvent] = []
        self.restarts: list[events.RestartEvent] = []
        # Each id's first state, and each state's first id.
        self.first_states: dict[str, str] = {}
        self.first_ids: dict[str, str] = {}
        # Each state's first group. A group is named by a state that was recorded with it.
        self._first_sides: dict[str, str] = {}
        self.first_groups: dict[str, str] = {}
        self._latest_states: dict[str, str] = {}
        # Per question and wording: each label that was ever recorded.
        self._recorded: dict[tuple[str, str], list[RecordedLabel]] = defaultdict(list)
        # Per question and wording: the verdicts that each disputed state may turn out to have.
        self.disputes: dict[tuple[str, str], dict[str, Sequence[str]]] = defaultdict(dict)
        self.once_sampled: set[str] = set()
        self.once_in_band: set[str] = set()
        self.tried: set[str] = set()
        self.looks: list[events.LookEvent] = []
        self.budget_events: list[events.BudgetEvent] = []
        self.has_ended_simulation = False
        self.git_settings: tuple[str, ...] | None = None
        # Per run: the questions and wordings that it asked, and how many states were then known.
        self.runs: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
        self._files_read = _ledger_files(folder)
        stored = [_event(*line) for path in self._files_read for line in read_log(path, notes)]
        for event in _without_ended_simulations(stored):
            self._apply(event)
        self.path = new_part(folder / "ledger")

    def _apply(self, event: events.Event) -> None:
        self._events_read += 1
        if isinstance(event, events.TriedEvent):
            self.tried.update(event.cases.values())
        if isinstance(event, events.SideEvent):
            self._sides[event.side].add(event.cases)
            group = min(event.cases.values(), default="")
            for name, state in event.cases.items():
                self._first_sides.setdefault(state, event.side)
                self.first_groups.setdefault(state, group)
                self.first_ids.setdefault(state, name)
                self.first_states.setdefault(name, state)
                self._latest_states[name] = state
                if event.band is not None:
                    (self.once_in_band if name in event.band else self.once_sampled).add(state)
        elif isinstance(event, events.WordingEvent):
            if event.run:
                self.runs[event.run][event.question, event.question_hash] = len(self.first_ids)
            for case, word in event.labels.items():
                self._wordings[event.question, case] = word, event.question_hash
                state = self._latest_states.get(case, "")
                label = RecordedLabel(case, state, word, self._events_read)
                self._recorded[event.question, event.question_hash].append(label)
        elif isinstance(event, events.DisputedEvent):
            self.disputes[event.question, event.question_hash].update(event.verdicts)
        elif isinstance(event, events.LookEvent):
            self.looks.append(event)
            self._positions[event.saw or ""] = self._events_read
        elif isinstance(event, events.BudgetEvent):
            self.budget_events.append(event)
            self._positions.setdefault(event.id, self._events_read)
        elif isinstance(event, events.FilesEvent):
            for name, listed in event.files.items():
                self._fingerprints[name].add(Fingerprint(*listed))
        elif isinstance(event, events.JudgedEvent):
            self.judged[event.lines, event.run] = event
        elif isinstance(event, events.QueuedEvent):
            self.queued |= event.origins
        elif isinstance(event, events.WithdrawnEvent):
            self.withdrawn[event.state_hash] = event
        elif isinstance(event, events.LayoutEvent):
            if event.git is not None and self.git_settings is None:
                self.git_settings = tuple(event.git)
        elif isinstance(event, events.SimulationEndedEvent):
            self.has_ended_simulation = True
        elif isinstance(event, events.LostEvent):
            self.losses.append(event)
        elif isinstance(event, events.RestartEvent):
            self.losses.clear()
            self.restarts.append(event)
            self.accepted_losses.update(event.files)

    def add(self, new: Iterable[events.Event]) -> None:
        """Appends events to this ledger's own new file, which first lists the ones before it."""
        if not (new := list(new)):
            return
        earlier, self._files_read = self.unlisted(self._files_read), []
        with appending(self.path) as log:
            for event in (*earlier, *new):
                log.add(event.as_json())
                self._apply(event)

    def fingerprints(self, name: str) -> list[Fingerprint]:
        """What the file of this name was listed as, longest first, but for accepted losses."""
        own = self._fingerprints.get(name, ())
        kept = (each for each in own if (name, each.digest) not in self.accepted_losses)
        return sorted(kept, reverse=True)

    @property
    def listed(self) -> dict[str, Fingerprint]:
        """Each listed file by its name in the suite, as it was when it was longest."""
        each = ((name, self.fingerprints(name)) for name in sorted(self._fingerprints))
        return {name: own[0] for name, own in each if own}

    def unlisted(self, paths: Iterable[Path]) -> list[events.FilesEvent]:
        """Gives the event that lists those of these files which are new or have grown, if any."""
        files = {}
        for path in filter(exists_in_either_form, paths):
            name = path.relative_to(self._folder).as_posix()
            length = next((each.length for each in self.fingerprints(name)), 0)
            # Only a file that is larger than it was listed as is worth reading.
            may_have_grown = not length or (path.exists() and path.stat().st_size > length)
            if may_have_grown and (found := fingerprint(path)).length > length:
                files[name] = found
        return [events.FilesEvent(files=dict(files))] if files else []

    def list_files(self, paths: Iterable[Path]) -> None:
        """Records that the evidence rests on these files, so that their loss is noticed."""
        self.add(self.unlisted(paths))

    @property
    def snapshots(self) -> set[str]:
        return {look.saw for look in self.looks if look.saw}

    def graded_in_lost_runs(self, question: Question, present: Collection[str]) -> set[str]:
        """The states that a run, whose log is gone, may have asked about in other words."""
        lost = (asked for run, asked in self.runs.items() if run not in present)
        known = (
            count
            for asked in lost
            for (name, wording), count in asked.items()
            if name == question.id and wording != question.hash
        )
        return set(list(self.first_ids)[: max(known, default=0)])

    def first_labels(self, question: Question) -> dict[str, str]:
        """Gives each case's first label against this wording, by id."""
        recorded = self._recorded.get((question.id, question.hash or ""), ())
        return {label.case_id: label.word for label in reversed(recorded)}

    def recorded_labels(
        self, question: Question, *, from_band: bool = False
    ) -> Iterator[tuple[RecordedLabel, str]]:
        """Gives each label that a sampled case, or one `from_band`, ever had in this wording."""
        states = self.once_in_band if from_band else self.once_sampled
        for recorded in self._recorded.get((question.id, question.hash or ""), ()):
            label = question.label(recorded.word)
            if recorded.state in states and label and label.verdict:
                yield recorded, label.verdict

    def position_of(self, name: str | None) -> int:
        """Where a look, a seal or a certificate stands among the events, or else their end."""
        return self._positions.get(name or "?", self._events_read)

    def began_in_tuning(self, state: str) -> bool:
        return self._first_sides.get(state) == "tuning"

    def side_of(self, case: Case) -> str | None:
        """Once in tuning, under this id or with this state, always in tuning."""
        if self._sides["tuning"].has_either(case):
            return "tuning"
        return "validation" if self._sides["validation"].has_either(case) else None

    def has_side(self, case: Case, side: str) -> bool:
        return case.id in self._sides[side].ids and case.state_hash in self._sides[side].states

    def wording_of(self, case: Case, question: str) -> str | None:
        """None for a label that is new, or that was changed since it was recorded."""
        if (found := self._wordings.get((question, case.id))) is None:
            # A renamed case is known by its state.
            found = self._wordings.get((question, self.first_ids.get(case.state_hash, "")))
        return found[1] if found and plain_word(found[0]) == case.typed(question) else None

    def is_stale(self, case: Case, question: Question) -> bool:
        """Whether the label was given against another wording, by the ledger or by its opinions."""
        if question.id not in case.labels or case.is_known_bad:
            return False
        if (recorded := self.wording_of(case, question.id)) == question.hash:
            return False
        wordings = {said.question_hash or recorded for said in case.opinions[question.id]}
        return bool(wordings - {None, question.hash})

    @property
    def questions_looked_at(self) -> set[str]:
        return {look.question for look in self.looks}

    def looks_behind(
        self, name: str, saved: SavedQuestion, model: str | None
    ) -> list[events.LookEvent]:
        """The looks that can have given these saved lines, earliest first."""
        lines = (saved.lines.pass_line, saved.lines.fail_line)
        return [
            look
            for look in self.looks
            if (look.question, look.question_hash, look.model) == (name, saved.question_hash, model)
            and (look.pass_line, look.fail_line) == lines
        ]

    def runs_behind(self, saved: Thresholds) -> set[str | None]:
        """The runs at which a look found any of these saved lines."""
        each = (self.looks_behind(name, q, saved.model) for name, q in saved.questions.items())
        return {look.run for looks in each for look in looks}

    def latest_snapshot(self, question: Question) -> str | None:
        own = (k for k in reversed(self.looks) if k.grades[:2] == (question.id, question.hash))
        return next((look.saw for look in own if look.saw), None)

    def seen(self, question: Question, cases: Iterable[Case], *, reworded: bool) -> list[str]:
        """The cases read as validation under this wording or, if `reworded`, under any other."""
        marks = _Marks()
        for look in self.looks:
            if look.question == question.id and (look.question_hash != question.hash) == reworded:
                marks.add(look.cases)
        return [case.id for case in cases if marks.has_either(case)] if marks.ids else []


def list_new_files(folder: Path, paths: Iterable[Path]) -> None:
    """Lists files in the ledger of the suite in `folder`, without reading or locking it."""
    files = {path.relative_to(folder).as_posix(): fingerprint(path) for path in paths}
    with appending(new_part(folder / "ledger")) as log:
        log.add(events.FilesEvent(files=dict(files)).as_json())
