"""Whatever a team does with its list, its rounds and its audits, approval needs its evidence."""

import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import jevcal
from jevcal.base.errors import InputError
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from jevcal.suites.sealing import sealed_list
from jevcal.suites.suite import Suite
from support import add_cases, cli, label_queue, rare_case, words

SEEN = Counter()


class Team(RuleBasedStateMachine):
    def __init__(self, original, server):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.suite = Path(shutil.copytree(original, Path(self.scratch.name, "suite")))
        self.server = server
        self.sealed = self.listing()
        self.is_certified = True
        self.is_revoked = False
        self.spent = set()
        self.count = 200

    def teardown(self):
        self.scratch.cleanup()

    def listing(self):
        return sealed_list(Suite(self.suite))

    def approves(self, change, **options):
        return jevcal.grade(self.suite, change, base_url=self.server.url, **options).approved

    @rule(most=st.sampled_from([5, None]))
    def label_a_round(self, most):
        with suppress(InputError):
            label_queue(self.suite, most=most, unlabelled=True)

    @rule()
    def add_changes(self):
        add_cases(self.suite, map(rare_case, range(self.count, self.count + 70)))
        self.count += 70
        self.server.run(self.suite)

    @rule()
    def audit_escapes(self):
        self.count += 1
        changes = [f"good {words((self.count, n))}\n+a\n" for n in range(4)]
        if all(map(self.approves, changes)):
            session = Session(self.suite, QueueOptions(reviewer="model"))
            own = (item for item in session.pending() if item.case.state in changes)
            session.answer(*(Verdicts(item, {"q": "fail"}) for item in own))
            self.is_revoked = True
            self.server.run(self.suite)

    @rule()
    def reseal(self):
        was_shown = any(each.labels for each in self.listing().certificates)
        self.spent |= {c.state_hash for c in Suite(self.suite).cases if c.labels and was_shown}
        jevcal.labels(self.suite, reseal=True, reason="A test")
        self.is_certified = self.is_revoked = False
        self.sealed = self.listing()

    @rule()
    def calibrate(self):
        done = cli("calibrate", self.suite, "--write", "--resamples", 1, "--json", code=None)
        if done.code == 0:
            found = done.json["budget"]
            self.is_certified = found["may_approve"]
            assert not found["may_approve"] or (found["labelled"] >= 50 and not self.is_revoked)

    @invariant()
    def rows_never_move_and_spent_labels_never_return(self):
        now = self.listing()
        assert now.id == self.sealed.id
        assert now.states[: len(self.sealed.states)] == self.sealed.states
        assert not self.spent & set(now.states)
        self.sealed = now

    @invariant()
    def approval_needs_a_certificate_that_no_audit_revoked(self):
        approves = self.approves("good probe\n+a\n", journal=Path(self.scratch.name, "j.jsonl"))
        SEEN[approves, self.is_revoked] += 1
        assert approves == (self.is_certified and not self.is_revoked)


@pytest.mark.long
def test_sealing_rounds_resealing_and_audits_in_any_order(approving, server):
    steps = settings(
        max_examples=settings().max_examples // 6, stateful_step_count=7, phases=[Phase.generate]
    )
    run_state_machine_as_test(lambda: Team(approving, server), settings=steps)
    assert all(SEEN[kind] for kind in [(True, False), (False, True), (False, False)])
