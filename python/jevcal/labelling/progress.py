"""How far the labels alone have come towards a verdict, and how well reviewers agree."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from jevcal.data.questions import Question
from jevcal.results.labelling import LabelProgress
from jevcal.rules.rule import rule_named
from jevcal.stats.agreement import Agreement, agreement_of
from jevcal.stats.rates import Ratio
from jevcal.stats.split import TUNING
from jevcal.suites.cases.case import Case
from jevcal.suites.cases.opinions import independent
from jevcal.suites.suite import Suite


def reviewer_agreement(cases: Iterable[Case], question: Question) -> Agreement:
    histories = (case.history.get(question.id, ()) for case in cases)
    return agreement_of(
        [
            question.label(said.word)
            for said in independent(history)
            if said.question_hash in (None, question.hash)
        ]
        for history in histories
        if len(history) > 1
    )


class GroupCounts:
    """Counts labelled groups as answers come, so that a large suite is never walked again."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._groups = dict(suite.frame.select("id", "group").iter_rows())
        self._counts: dict[tuple[str, str], Counter[object]] = defaultdict(Counter)
        self._counted: dict[str, list[tuple[str, str]]] = {}
        self._twice_labelled: dict[str, Case] = {}
        self._no_evidence = {name: self._unusable_groups(q) for name, q in suite.questions.items()}
        none = Ratio(np.empty(0), np.empty(0))
        self._needed = {
            name: [
                rule_named(q.policy.rule).groups_needed(none, t, 0.95) for t in q.policy.tolerances
            ]
            for name, q in suite.questions.items()
            if q.yes_means
        }
        for case in suite.cases:
            self.update(case)

    def _unusable_groups(self, question: Question) -> set[object]:
        suite = self._suite
        names = set(suite.spent(question))
        tuning = set(suite.frame.filter(side=TUNING)["id"])
        if rule_named(question.policy.rule).holds_out:
            names |= tuning
        else:
            names |= tuning.intersection(suite.graded_in_other_words.get(question.id, ()))
        return {self._groups[name] for name in names}

    def update(self, case: Case) -> None:
        group = self._groups.get(case.id, case.id)
        for key in self._counted.get(case.id, ()):
            self._counts[key][group] -= 1
            if not self._counts[key][group]:
                del self._counts[key][group]
        is_sampled = (
            case.origin == "sampled" and case.state_hash not in self._suite.ledger.withdrawn
        )
        self._counted[case.id] = [
            (name, verdict)
            for name in case.labels
            if is_sampled
            and group not in self._no_evidence[name]
            and (verdict := self._suite.verdict_of(case, name))
        ]
        for key in self._counted[case.id]:
            self._counts[key][group] += 1
        if case.id in self._twice_labelled or any(len(each) > 1 for each in case.history.values()):
            self._twice_labelled[case.id] = case

    def progress(self) -> dict[str, LabelProgress]:
        return {
            name: LabelProgress(
                bad=len(self._counts[name, "fail"]),
                bad_needed=bad_needed,
                good=len(self._counts[name, "pass"]),
                good_needed=good_needed,
                agreement=reviewer_agreement(
                    self._twice_labelled.values(), self._suite.questions[name]
                ),
            )
            for name, (bad_needed, good_needed) in self._needed.items()
        }
