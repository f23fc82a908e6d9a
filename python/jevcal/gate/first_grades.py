"""Makes a change's first grades stand.

A certificate bounds the errors of one call. The grader's answers to equal requests differ, so a
change that could be graded again and again would pass in the end.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jevcal.base.errors import InputError
from jevcal.base.hashing import content_hash
from jevcal.base.reasons import Reason
from jevcal.model.diffs.identity import edit_hash
from jevcal.model.doubts import Harmless
from jevcal.model.model_names import is_stand_in
from jevcal.model.thresholds import Thresholds
from jevcal.suite.journal import Entry, Journal
from jevcal.suite.runs.records import RequestRecord


@dataclass(frozen=True)
class EarlierJobs:
    """What earlier CI jobs graded, which may not have reached the suite's journal yet.

    `is_rerun` is true where one of them should have met this very change.
    """

    entries: Sequence[Entry] = ()
    is_rerun: bool = False


def _is_stopped(entry: Entry, saved: Thresholds) -> bool:
    """Whether the calibrated model gave it a grade, in a saved wording, that stops a change."""
    for name in saved.acting if entry.model == saved.model else ():
        question, own = saved.questions[name], entry.questions.get(name)
        if (
            own
            and own.grade is not None
            and entry.question_hashes.get(name) == question.question_hash
        ):
            verdict = question.lines.decide(own.grade)
            if verdict == "fail" or (verdict == "escalate" and question.mode == "block"):
                return True
    return False


class FirstGrades:
    """The earlier entries of one change, rebased or not, for questions with these wordings' hashes.

    `are_lost` is true where the change was graded before, and the grades of that time are gone.
    """

    def __init__(
        self, journal: Journal, jobs: EarlierJobs, state: Any, wordings: Mapping[str, Any]
    ) -> None:
        self._wordings = wordings
        self._state_hash, self.edit_hash = content_hash(state), edit_hash(state)
        self.diff_hash = edit_hash(state, with_title=False)
        hashes = {self._state_hash, self.edit_hash, self.diff_hash}
        entries = [entry for entry in jobs.entries if entry.is_known_by(hashes)]
        self._unreadable = None
        try:
            entries += journal.of_state(self._state_hash, self.diff_hash)
        except InputError as error:
            self._unreadable = str(error)
        self._of_diff = [entry for entry in entries if not is_stand_in(entry.requested_model)]
        entries = [
            entry
            for entry in self._of_diff
            if entry.state_hash == self._state_hash or entry.edit_hash == self.edit_hash
        ]
        self._entries = sorted(entries, key=lambda entry: entry.at)
        self.are_lost = self._entries[0].first_grades_lost if entries else jobs.is_rerun

    def _firsts(self, model: str | None) -> dict[str, Entry]:
        """Gives, by question, the first entry in which this model answered today's wording."""
        firsts: dict[str, Entry] = {}
        for entry in (each for each in self._entries if each.model == model):
            for name in entry.settled:
                if entry.question_hashes[name] == self._wordings.get(name):
                    firsts.setdefault(name, entry)
        return firsts

    def complete_entry(self, requested_model: str, calibrated_model: str | None) -> Entry | None:
        """Gives an entry that makes a new request needless, since every question has its grade."""
        firsts = self._firsts(calibrated_model) if calibrated_model else {}
        if firsts.keys() != self._wordings.keys():
            return None
        latest = max(firsts.values(), key=lambda entry: entry.at)
        return latest if latest.requested_model == requested_model else None

    def in_place_of(self, record: RequestRecord) -> RequestRecord:
        """Gives the record with each answer replaced by the same model's first, if there is one."""
        firsts = self._firsts(record.model)
        answers = record.answers | {name: entry.answers[name] for name, entry in firsts.items()}
        errors = {name: error for name, error in record.errors.items() if name not in firsts}
        errors |= {name: e.errors[name] for name, e in firsts.items() if name in e.errors}
        fields = {name: getattr(record, name) for name in RequestRecord.model_fields}
        own = {"answers": answers, "errors": errors, "state_hash": self._state_hash}
        return RequestRecord(**fields).model_copy(update=own)

    def doubts(self, saved: Thresholds) -> Iterator[Reason]:
        """Objects if any earlier grade of this diff, under any title, does not pass these lines.

        Otherwise a change could be asked about, with a new title each time, until it passed.
        """
        if self._unreadable:
            message = "The journal can't be searched for earlier grades, so nothing is approved."
            yield Reason("not_journalled", f"{message} {self._unreadable}")
        if stopped := [entry for entry in self._of_diff if _is_stopped(entry, saved)]:
            yield Reason(
                "blocked_before",
                f"The same diff was graded on {min(entry.at for entry in stopped):%Y-%m-%d}, and "
                "did not pass. So it is not approved under any title.",
            )

    def notes(self, model: str | None) -> Iterator[Reason]:
        """Says that earlier grades were used, or why the first ones can't be known."""
        if self.are_lost:
            yield Reason(
                "not_journalled",
                "This change may have been graded before, and those grades were not kept, so it "
                "is not approved. Its next edit to a file is graded as usual.",
            )
        elif firsts := self._firsts(model):
            at = min(entry.at for entry in firsts.values())
            message = f"The same change was graded on {at:%Y-%m-%d}, and those grades stand."
            yield Harmless.note(message)
