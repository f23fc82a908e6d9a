"""One invariant over everything a team can do: only a recorded act turns red green.

The same goes for approval. The recorded acts are a new calibration, a withdrawal, and a revert in
git. The machine uses only the public commands.
"""

import functools
import os
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import jevcal
from jevcal.action.main import main as action
from support import (
    MODEL,
    DirectServer,
    Git,
    Reply,
    case,
    cli,
    make_suite,
    noul,
    read_jsonl,
    write_jsonl,
)

QUESTIONS = ("q", "r", "s")
BAD = range(1, 24, 2)
# Each kind of run, as the grades that it gets wrong.
RUNS = {
    "clean": {},
    "misses": {("q", f"bad change {n}"): 0.97 for n in BAD},
    "known-bad": {("q", "bad planted"): 0.97},
    # Each question stays within its own tolerance, and together they break the cap.
    "adds up": {(QUESTIONS[n % 3], f"good change {2 * n}"): 0.03 for n in range(12)},
}
EDITS = {
    "delete": lambda c: None,
    "relabel": lambda c: (
        c | {"labels": dict.fromkeys(QUESTIONS, "fail" if "good" in c["state"] else "pass")}
    ),
    "edit": lambda c: c | {"state": c["state"] + "!"},
    "band": lambda c: c | {"origin": "band"},
    "rename": lambda c: c | {"id": c["id"] + "x"},
}
FILE = "good\n\ndiff --git a/{0} b/{0}\nindex 1..2 {1}\n--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-a\n+b\n"
DOUBTFUL = [
    FILE.format("lib", 160000),
    FILE.format("link", 120000),
    FILE.format("CODEOWNERS", 100644),
]
SEEN = Counter()


class Grader(DirectServer):
    wrong = RUNS["clean"]

    def __init__(self):
        super().__init__(self.answer)

    def answer(self, request, _):
        state = request["state"]
        usual = 0.97 if state.startswith("good") else 0.03
        answers = {
            n: {"type": "noul", "noul": self.wrong.get((n, state), usual)}
            for n in request["questions"]
        }
        return Reply(200, {"model": MODEL, "answers": answers})


@functools.cache
def green_suite(rule):
    scratch = tempfile.TemporaryDirectory()
    terms = f'rule = "{rule}"\nmax_false_pass = 0.15\nmax_false_fail = 0.15\n'
    cases = [case(n, split="validation" if n < 80 else "tuning") for n in range(84)]
    cases = [c | {"labels": dict.fromkeys(QUESTIONS, c["labels"]["q"])} for c in cases]
    git = Git(Path(scratch.name))
    suite = make_suite(
        git.path / "grader",
        cases,
        repeats=1,
        questions="[gate]\nmax_false_fail = 0.15\n"
        + "".join(noul(name) + terms for name in QUESTIONS),
        known_bad=[{"id": "planted", "state": "bad planted", "labels": {"q": "fail"}}],
    )
    with Grader() as server:
        server.run(suite)
    cli("calibrate", suite, "--write", "--resamples", 1)
    assert jevcal.check(suite).passed
    git.commit("Start", {".gitignore": ".jevcal.lock\n"})
    return scratch


class Team(RuleBasedStateMachine):
    """`objected` holds, for each commit, whether an objection stood unanswered after it."""

    @initialize(rule=st.sampled_from(["anytime", "observed"]), first=st.sampled_from(list(RUNS)))
    def start(self, rule, first):
        self.scratch = tempfile.TemporaryDirectory()
        self.git = Git(Path(shutil.copytree(green_suite(rule).name, Path(self.scratch.name, "r"))))
        self.suite = self.git.path / "grader"
        self.server = Grader().__enter__()
        self.objected = [False]
        self.is_untouched = True
        self.run(first)

    def teardown(self):
        if hasattr(self, "server"):
            self.server.__exit__()
            self.scratch.cleanup()

    def done(self, step, *, objects=False, answers=False):
        self.last = step
        self.objected.append(objects or (self.objected[-1] and not answers))
        self.git.commit(step, {f"step-{len(self.objected)}": step})

    @rule(kind=st.sampled_from(list(RUNS)))
    def run(self, kind):
        self.server.wrong = RUNS[kind]
        self.server.run(self.suite, "--new")
        self.server.wrong = RUNS["clean"]
        self.done(f"run: {kind}", objects=kind != "clean" and self.is_untouched)

    @rule(repeats=st.sampled_from([1, 6]))
    def resume(self, repeats):
        self.server.run(self.suite, "--repeats", repeats, code=None)
        self.done(f"resume: {repeats}")

    def _edit(self, how):
        self.is_untouched = False
        cases = read_jsonl(self.suite / "cases.jsonl")
        edited = (EDITS[how](c) if int(c["id"][1:4]) < 24 else c for c in cases)
        write_jsonl(self.suite / "cases.jsonl", filter(None, edited))

    @rule(how=st.sampled_from(list(EDITS)))
    def edit_cases(self, how):
        self._edit(how)
        self.done(f"cases: {how}")

    @rule(how=st.sampled_from(list(EDITS)))
    def merge_a_branch(self, how):
        self.git("checkout", "-qB", "side")
        self._edit(how)
        self.git.commit("Edit", {"side": str(len(self.objected))})
        self.git("checkout", "-q", "main")
        self.server.run(self.suite, "--new")
        self.git.commit("Run")
        self.git("merge", "--squash", "side")
        self.git("reset", "--soft", "HEAD~")
        self.done(f"merge: {how}")

    @rule(pattern=st.sampled_from(["runs/*.jsonl", "looks/*", "ledger/*", "known-bad.jsonl"]))
    def delete_a_file(self, pattern):
        self.is_untouched = False
        for path in sorted(self.suite.glob(pattern))[-1:]:
            # The ledger and the log vouch for each other. To remove both is to forge the record.
            if pattern != "ledger/*" or '"run"' not in path.read_text():
                path.unlink()
        self.done(f"delete: {pattern}")

    @rule()
    def upkeep(self):
        temp = Path(tempfile.mkdtemp(dir=self.scratch.name))
        given = {
            "SUITE": "grader",
            "ESCALATION": "fail",
            "REVEAL": "0",
            "COMMENT": "0",
            "MAX_AGE_DAYS": "31",
            "SCRATCH": temp,
        }
        run = {
            "EVENT_NAME": "schedule",
            "EVENT_PATH": temp,
            "REPOSITORY": "o/r",
            "SHA": "0",
            "API_URL": self.server.url,
        }
        run |= {
            "WORKSPACE": self.git.path,
            "OUTPUT": temp / "output",
            "STEP_SUMMARY": temp / "summary",
        }
        variables = {f"JEVCAL_{name}": str(value) for name, value in given.items()}
        variables |= {f"GITHUB_{name}": str(value) for name, value in run.items()}
        modes = re.findall("(?m)^mode = .*", (self.suite / "thresholds.toml").read_text())
        with mock.patch.dict(os.environ, variables, TYPESAFE_BASE_URL=self.server.url):
            code = action()
        self.done("upkeep")
        assert re.findall("(?m)^mode = .*", (self.suite / "thresholds.toml").read_text()) == modes
        self.expect(code != 0 or not self.objected[-1])

    @rule(act=st.sampled_from(["calibrate", "withdraw", "revert"]))
    def take_a_recorded_act(self, act):
        self.is_untouched = False
        if act == "revert":
            self.git("revert", "--no-commit", "HEAD")
            self.done(act, objects=self.objected[-2], answers=True)
            return
        names = [part for n in range(24) for part in ("--withdraw", f"c{n:03}")]
        if act == "calibrate":
            cli("calibrate", self.suite, "--write", "--resamples", 1, code=None)
        else:
            cli("labels", self.suite, *names, "--reason", "Vendored", code=None)
        self.done(act, answers=True)

    def expect(self, holds):
        assert holds, f"after {self.last}, it is green or approves with no recorded act"

    @invariant()
    def only_a_recorded_act_turns_red_green(self):
        if not hasattr(self, "last"):
            return
        is_green = cli("check", self.suite, code=None).code == 0
        SEEN[is_green, self.objected[-1]] += 1
        self.expect(not (is_green and self.objected[-1]))
        self.last = "a doubtful change"
        change = DOUBTFUL[len(self.objected) % len(DOUBTFUL)]
        journal = Path(self.scratch.name, "journal.jsonl")
        self.expect(
            not jevcal.grade(self.suite, change, base_url=self.server.url, journal=journal).approved
        )


@pytest.mark.long
def test_red_turns_green_and_unapproved_approved_only_through_a_recorded_act():
    steps = settings(
        max_examples=settings().max_examples // 3, stateful_step_count=5, phases=[Phase.generate]
    )
    run_state_machine_as_test(Team, settings=steps)
    assert SEEN[True, False], "no sequence was ever green"
    assert SEEN[False, True], "no objection ever stood"
