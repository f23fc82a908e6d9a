"""Which runs a status must read, and what the ledger holds of the others.

Before a run is followed by a new one, it is judged against the saved lines, and the ledger keeps
the outcome. So a status costs the same after years of weekly runs, and their logs may be deleted.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from jevcal.base.hashing import content_hash
from jevcal.model.status import Objection
from jevcal.model.thresholds import TOLERANCES, Thresholds
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.suite.audit.events import JudgedEvent
from jevcal.suite.audit.ledger import Ledger, read_judged_events
from jevcal.suite.runs.files import PACKED, files_of, log_paths, run_of

_CLAIM = ("mode", "passing", "question_hash", "rule", "look", *TOLERANCES)
# Ledgers store the hash of these, so a key that is added would make them forget their judged runs.
_BUDGET_CLAIM = ("max_escapes", "max_wrong_blocks", "seal", "certificate", "only_if_eligible")


def _hash_of_claims(saved: Thresholds) -> str:
    questions = {
        name: [each.lines.pass_line, each.lines.fail_line, *(getattr(each, key) for key in _CLAIM)]
        for name, each in sorted(saved.questions.items())
    }
    whole = (saved.model, saved.run, saved.confidence, saved.max_gate_false_fail)
    budget = saved.budget and {key: getattr(saved.budget, key) for key in _BUDGET_CLAIM}
    return content_hash([*whole, budget, questions])[:16]


def parts_on_disk(folder: Path) -> dict[str, int]:
    """Counts the files of each run's log."""
    return {path.stem: len(files_of(path)) for path in log_paths(folder)}


def _bears_on(saved: Thresholds, run: str) -> bool:
    return run >= (saved.run or "") or saved.overlooked(run)


def _judged_against(
    saved: Thresholds, events: Mapping[tuple[str, str], JudgedEvent]
) -> dict[str, JudgedEvent]:
    claims = _hash_of_claims(saved)
    own = ((run, event) for (lines, run), event in events.items() if lines == claims)
    return {run: event for run, event in own if _bears_on(saved, run)}


def _runs_to_read(
    saved: Thresholds, events: Mapping[str, JudgedEvent], parts: Mapping[str, int]
) -> set[str]:
    if saved.run is None:
        return set(parts)
    judged = {run for run, event in events.items() if parts.get(run) == event.parts}
    since = {run for run in parts if _bears_on(saved, run)}
    return (since - judged) | set(sorted(parts)[-1:])


class JudgedRuns:
    """The runs that a ledger holds as judged against these saved lines."""

    def __init__(self, ledger: Ledger, saved: Thresholds) -> None:
        self._ledger = ledger
        self._saved = saved
        self._lines = _hash_of_claims(saved)
        self._events = _judged_against(saved, ledger.judged)

    @property
    def objections(self) -> dict[str, list[Objection]]:
        return {run: self._events[run].objections for run in sorted(self._events)}

    def to_read(self, parts: Mapping[str, int]) -> set[str]:
        """Picks the calibrated run, the newest, and any unjudged one that bears on the lines."""
        return _runs_to_read(self._saved, self._events, parts)

    def record(self, found: Mapping[str, Sequence[Objection]], parts: Mapping[str, int]) -> None:
        """Writes each run's objections to the ledger, unless it already has just those."""
        new = (
            JudgedEvent(lines=self._lines, run=run, parts=parts[run], objections=list(objections))
            for run, objections in found.items()
        )
        known = {run: (each.parts, each.objections) for run, each in self._events.items()}
        self._ledger.add([e for e in new if known.get(e.run) != (e.parts, e.objections)])


def run_files_to_read(folder: Path, names: Iterable[str]) -> list[str]:
    """Picks, from the names of a suite's run files, those that its status reads.

    `folder` is a copy of the suite that needs no runs yet.
    """
    runs = {name: run for name in names if (run := run_of(name)) and not run.startswith(".")}
    logs = {name.removesuffix(PACKED): run for name, run in runs.items() if ".jsonl" in name}
    saved = read_thresholds(folder / "thresholds.toml")
    judged = _judged_against(saved, read_judged_events(folder))
    needed = _runs_to_read(saved, judged, Counter(logs.values()))
    return [name for name, run in runs.items() if run in needed]
