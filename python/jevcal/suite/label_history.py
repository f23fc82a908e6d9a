"""One history of a suite's labels, for every rule: each label that still counts against a claim.

Labels are matched by their case's content, so no edit of today's cases takes one away. Only a
withdrawal does, or a new certificate that saw the corrected label.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from jevcal.calibration.rules.rule import rule_named
from jevcal.model.diffs.identity import edit_hash
from jevcal.model.disputes import disputed_as
from jevcal.model.questions import OTHER_WORDS, Question, gate_questions, plain_word
from jevcal.stats.split import TUNING
from jevcal.suite.audit.events import EscapedEvent
from jevcal.suite.audit.looks import SeenCase, short
from jevcal.suite.cases.opinions import standing
from jevcal.suite.suite import Suite

# certified  The certificate rests on it.
# later      It would be evidence, and the certificate did not see it.
# aside      Its case can prove nothing, as one that helped to word the question, or a stale fail.
# band       Its case came from the band, and it says fail. It counts only against approval.
# disputed   Reviewers disagree, and at least half of them say this.
# lifted     A look saw it as an error, which was since amended or withdrawn.
# known_bad  Its case must always be failed.
Role = Literal["certified", "later", "aside", "band", "disputed", "lifted", "known_bad"]


class KnownLabel(NamedTuple):
    """A verdict that a case has or once had. `state` is the start of the case's state hash."""

    case_id: str
    state: str
    verdict: str
    group: str
    role: Role


class LabelHistory:
    """Reads the labels of today's cases, of the ledger and of the looks as one."""

    def __init__(self, suite: Suite, questions: Mapping[str, Question]) -> None:
        self.suite = suite
        self.questions = questions
        self.today = suite.labels_for(questions)[0]
        self.withdrawn = set(map(short, suite.ledger.withdrawn))
        self._ids: list[str] = self.today.cases["id"].to_list()
        self._states: list[str] = self.today.cases["state_hash"].to_list()

    def _label(self, case: int, verdict: str, role: Role) -> KnownLabel:
        state = self._states[case]
        group = self.suite.ledger.first_groups.get(state) or f"{self.today.groups[case]}"
        return KnownLabel(self._ids[case], short(state), verdict, group, role)

    def _counted(self, name: str) -> Iterator[tuple[int, str]]:
        rows = self.today.counted_for_the_gate(name)
        return rows.drop_nulls("verdict").select("case", "verdict").iter_rows()

    def evidence_today(self, name: str, rule: str) -> dict[str, SeenCase]:
        """What a look at this question would see now, under this rule."""
        is_evidence = rule_named(rule).selects(*self.today.placement(name))
        return {
            self._ids[at]: SeenCase(short(self._states[at]), verdict, f"{self.today.groups[at]}")
            for at, verdict in self._counted(name)
            if is_evidence[at]
        }

    def standing(self, name: str) -> set[tuple[str, str]]:
        """The state and verdict of each label that counts today, held errors included."""
        is_sampled = self.today.ordinary & ~self.today.has_origin("band")
        return {(short(self._states[at]), v) for at, v in self._counted(name) if is_sampled[at]}

    def _of_today(self, name: str, rule: str) -> Iterator[KnownLabel]:
        is_evidence = rule_named(rule).selects(*self.today.placement(name))
        is_sampled = self.today.has_origin("sampled")
        for at, verdict in self._counted(name):
            if is_sampled[at]:
                yield self._label(at, verdict, "later" if is_evidence[at] else "aside")
        for verdict in ("fail", "pass"):
            disputed = disputed_as(self.today, self.questions[name], verdict) & is_sampled
            yield from (
                self._label(at, verdict, "disputed") for at in np.flatnonzero(disputed).tolist()
            )

    def _of_ledger(
        self, name: str, rule: str, relabelled: Collection[str], after: str | None
    ) -> Iterator[KnownLabel]:
        ledger = self.suite.ledger
        uses_tuning = bool(rule_named(rule).selects(np.array(TUNING), np.array(True)))
        helped = {*self.today.spent.get(name, ()), *self.today.worded.get(name, ())}
        start = ledger.position_of(after)
        for (case, state, _, position), verdict in ledger.recorded_labels(self.questions[name]):
            if position > start or short(state) not in relabelled:
                is_aside = case in helped or (ledger.began_in_tuning(state) and not uses_tuning)
                role: Role = "aside" if is_aside else "later"
                yield KnownLabel(case, short(state), verdict, ledger.first_groups[state], role)

    def _of_removed_cases(self, name: str, labelled: Collection[str]) -> Iterator[KnownLabel]:
        """Gives the disputes, and the answers from `review`, of states with no label today."""
        ledger, question = self.suite.ledger, self.questions[name]
        disputes = ledger.disputes[name, question.hash or ""]
        for state in sorted(ledger.once_sampled):
            if short(state) in labelled:
                continue
            role: Role = "disputed"
            if not (verdicts := disputes.get(state)):
                said = standing(self.suite.label_files.of(state).get(name, []))
                own = (question.label(o.word) for o in said if o.question_hash == question.hash)
                verdicts = sorted({label.verdict for label in own if label and label.verdict})
                role = "later" if len(verdicts) == 1 else "disputed"
            case, group = ledger.first_ids[state], ledger.first_groups[state]
            yield from (KnownLabel(case, short(state), each, group, role) for each in verdicts)

    def _fails_set_apart(self, name: str, after: str | None) -> Iterator[KnownLabel]:
        """Gives the fails that were given under another wording, or to a case from the band."""
        today, ledger = self.today, self.suite.ledger
        in_band = today.has_origin("band")
        fails = today.stale_fails(name) | (today.verdicts(name, "fail") & in_band)
        for at in np.flatnonzero(fails).tolist():
            yield self._label(at, "fail", "band" if in_band[at] else "aside")
        start = ledger.position_of(after)
        recorded = ledger.recorded_labels(self.questions[name], from_band=True)
        for (case, state, _, position), verdict in recorded:
            if verdict == "fail" and position > start:
                yield KnownLabel(case, short(state), verdict, ledger.first_groups[state], "band")

    def failed_changes(self) -> set[str]:
        """Gives the hashes of the changes that a reviewer fails, on any question of the gate.

        Disputed and stale labels count, and so do reported escapes, and a fail of a question that
        was removed or is misspelt. A change is known by its state hash and, unless its case is
        gone, by its `edit_hash` without the title too.
        """
        suite, ledger = self.suite, self.suite.ledger
        cases = [case for case in suite.cases if not suite.statuses.is_withdrawn(case)]
        gone = ledger.first_ids.keys() - {c.state_hash for c in cases} - ledger.withdrawn.keys()
        reported = (each for each in ledger.budget_events if isinstance(each, EscapedEvent))
        kept = (each for each in reported if each.state_hash not in ledger.withdrawn)
        found = {known for each in kept for known in (each.state_hash, *each.diff_hashes)}
        failed: dict[str, object] = {}
        for case in (each for each in cases if each.unasked):
            of_others = (said for name in case.unasked for said in standing(case.history[name]))
            if any(plain_word(said.word) in ("fail", *OTHER_WORDS) for said in of_others):
                failed[case.state_hash] = case.state
        for name, question in gate_questions(self.questions).items():
            for case in cases:
                for said in case.opinions.get(name, ()):
                    if (label := question.label(said.word)) and label.verdict == "fail":
                        failed[case.state_hash] = case.state
            for from_band in (False, True) if gone else ():
                recorded = ledger.recorded_labels(question, from_band=from_band)
                last = {each.state: verdict for each, verdict in recorded}
                found |= {state for state in gone if last.get(state) == "fail"}
        return {*found, *failed, *(edit_hash(each, with_title=False) for each in failed.values())}

    def beyond(
        self, name: str, rule: str, seen: Collection[tuple[str, str]], after: str | None
    ) -> list[KnownLabel]:
        """Gives every label of a question but those, by state and verdict, that were `seen`.

        A label that was corrected before the look or certificate `after` is left out. One that was
        corrected since then is given beside its correction.
        """
        today = list(self._of_today(name, rule))
        labelled = {each.state for each in today}
        recorded = self._of_ledger(name, rule, labelled | {state for state, _ in seen}, after)
        found: dict[tuple[str, str], KnownLabel] = {}
        # The ledger's word on a label's role comes first, since no edit can change it.
        removed = self._of_removed_cases(name, labelled)
        for label in (*recorded, *today, *removed, *self._fails_set_apart(name, after)):
            if (key := (label.state, label.verdict)) not in seen:
                found.setdefault(key, label)
        return [each for each in found.values() if each.state not in self.withdrawn]

    def failed_and_removed(self, name: str, after: str) -> set[str]:
        """The states that were labelled fail since the seal `after`, and whose cases are gone."""
        ledger = self.suite.ledger
        start = ledger.position_of(after)
        recorded = ledger.recorded_labels(self.questions[name])
        failed = {each.state for each, said in recorded if said == "fail" and each.position > start}
        sampled = {case.state_hash for case in self.suite.cases if case.origin == "sampled"}
        return failed - sampled - ledger.withdrawn.keys()

    def lifted(self, name: str) -> Iterator[KnownLabel]:
        rows = self.today.rows.filter(
            pl.col("seen_as").is_not_null(),
            pl.col("status") != "held",
            question=self.today.questions.index(name),
        )
        for at, verdict in rows.select("case", "verdict").iter_rows():
            if self.today.ordinary[at]:
                yield self._label(at, verdict, "lifted")

    def known_bad(self, name: str) -> Iterator[KnownLabel]:
        """Gives today's known-bad cases, and any that a look saw and that was not withdrawn."""
        suite = self.suite
        today = [c for c in suite.cases if c.is_known_bad and name in c.labels]
        seen = suite.looks.known_bad(self.questions[name], suite.questions)
        gone = seen.keys() - {case.state_hash for case in today} - suite.ledger.withdrawn.keys()
        cases = [*((c.id, c.state_hash) for c in today), *((seen[s], s) for s in sorted(gone))]
        for case, state in cases:
            yield KnownLabel(case, short(state), "fail", f"known-bad {case}", "known_bad")
