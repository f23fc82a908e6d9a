"""Whatever a team does, under any rule, `check`, `grade`, `Gate` and the Action agree.

And nothing that was red turns green without new evidence or a recorded reason. The machine uses
only the public commands, git, and edits that a person could make.
"""

import contextlib
import functools
import io
import os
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
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import jevcal
from jevcal.action.local import _gate as run_action
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from support import (
    MODEL,
    DirectServer,
    Git,
    Reply,
    add_cases,
    cli,
    make_suite,
    noul,
    read_jsonl,
    write_jsonl,
)

RULES = ("anytime", "exact", "observed", "budget")
QUESTIONS = ("q", "r")
FIRST = range(24)
# Each kind of run, as the grades that it gets wrong.
RUNS = {
    "clean": {},
    "misses": {("q", f"bad change {n}"): 0.97 for n in FIRST},
    "blocks": {("r", f"good change {n}"): 0.03 for n in FIRST},
    "known-bad": {("q", "bad planted"): 0.97},
}
EDITS = {
    "delete": lambda c: None,
    "relabel": lambda c: c | {"labels": dict.fromkeys(QUESTIONS, looks_like(c["state"]))},
    "flip": lambda c: c | {"labels": dict.fromkeys(QUESTIONS, opposite(c["state"]))},
    "edit": lambda c: c | {"state": c["state"] + "!"},
    "band": lambda c: c | {"origin": "band"},
    "rename": lambda c: c | {"id": c["id"] + "x"},
}
FILES = ("runs", "ledger", "labels", "looks", "journal/audits", "cases", ".")
# Each of these gives its reason to the ledger, or is a calibration, which the ledger has too.
RECORDED = {"calibrate", "withdraw", "accept the loss", "reseal"}


def looks_like(state):
    """The grader goes by the word `bad`, and so misses a `subtle` change."""
    return "fail" if "bad " in state else "pass"


def opposite(state):
    return "pass" if "good " not in state else "fail"


def change(number, kind=None, **more):
    kind = kind or ("bad" if number % 2 else "good")
    labels = dict.fromkeys(QUESTIONS, "pass" if kind == "good" else "fail")
    return {"id": f"c{number:03}", "state": f"{kind} change {number}", "labels": labels} | more


class Grader(DirectServer):
    wrong = RUNS["clean"]

    def __init__(self):
        super().__init__(self.answer)

    def answer(self, request, _):
        usual = 0.03 if looks_like(state := request["state"]) == "fail" else 0.97
        grades = {name: self.wrong.get((name, state), usual) for name in request["questions"]}
        answers = {name: {"type": "noul", "noul": grade} for name, grade in grades.items()}
        return Reply(200, {"model": MODEL, "answers": answers})


@functools.cache
def green_repository(rule):
    if rule == "budget":
        config = '[gate]\nrule = "budget"\nmax_escapes = 0.05\n' + "".join(map(noul, QUESTIONS))
        cases = list(map(change, range(84)))
    else:
        terms = f'rule = "{rule}"\nmax_false_pass = 0.15\nmax_false_fail = 0.15\n'
        config = "[gate]\nmax_false_fail = 0.15\n" + "".join(noul(n) + terms for n in QUESTIONS)
        cases = [change(n, split="validation" if n < 80 else "tuning") for n in range(84)]
    scratch = tempfile.TemporaryDirectory()
    git = Git(Path(scratch.name))
    suite = make_suite(
        git.path / "grader",
        cases,
        repeats=1,
        questions=f"[review]\naudit_rate = 1\n{config}",
        known_bad=[{"id": "planted", "state": "bad planted", "labels": {"q": "fail"}}],
    )
    with Grader() as server:
        server.run(suite)
    cli("calibrate", suite, "--write", "--resamples", 1)
    assert jevcal.check(suite).may_approve
    git.commit("Start")
    return scratch


class Team(RuleBasedStateMachine):
    def __init__(self, rule, server, seen):
        super().__init__()
        self.rule, self.server, self.seen = rule, server, seen
        self.scratch = tempfile.TemporaryDirectory()
        copy = shutil.copytree(green_repository(rule).name, Path(self.scratch.name, "repository"))
        self.git = Git(Path(copy))
        self.suite = self.git.path / "grader"
        self.gate = jevcal.Gate.load(self.suite / "thresholds.toml")
        self.count = 100
        # What the last step did, the kinds of objection before it, and a file that was harmed.
        self.did, self.before, self.harmed = None, set(), None

    def teardown(self):
        self.scratch.cleanup()

    def done(self, *what):
        self.did = set(what)
        self.count += 1
        self.git.commit(", ".join(what), {"step": str(self.count)})

    def _run(self, kind, *options):
        self.server.wrong = RUNS[kind]
        self.server.run(self.suite, *options, code=None)
        self.server.wrong = RUNS["clean"]

    def _review(self, states, truth):
        with contextlib.suppress(jevcal.InputError):
            session = Session(self.suite, QueueOptions(reviewer="model", unlabelled=True))
            items = [item for item in session.queue.items.values() if item.case.state in states]
            session.answer(*(Verdicts(i, dict.fromkeys(QUESTIONS, truth(i))) for i in items))
            session.result()

    def _label(self, kind, by_review):
        numbers = range(self.count, self.count + 24)
        self.count += 24
        cases = [change(n, kind if n % 2 else "good") for n in numbers]
        add_cases(self.suite, [c | {"labels": {}} for c in cases] if by_review else cases)
        self._run("clean")
        labels = {c["state"]: c["labels"]["q"] for c in cases}
        if by_review:
            self._review(labels, lambda item: labels[item.case.state])

    def _edit(self, how):
        """Edits the cases on which the grader errs, in any kind of run."""
        cases = read_jsonl(self.suite / "cases.jsonl")
        is_picked = (int(c["id"][1:4]) in FIRST or "subtle" in c["state"] for c in cases)
        edited = (EDITS[how](c) if own else c for c, own in zip(cases, is_picked, strict=True))
        write_jsonl(self.suite / "cases.jsonl", filter(None, edited))

    @property
    def has_cases(self):
        return not self.harmed or self.harmed[0].name != "cases.jsonl"

    @rule(kind=st.sampled_from(list(RUNS)))
    def run(self, kind):
        self._run(kind, "--new")
        self.done("run")

    @rule(repeats=st.sampled_from([1, 4]))
    def resume(self, repeats):
        self._run("clean", "--repeats", repeats)
        self.done("run")

    @precondition(lambda self: self.has_cases)
    @rule(kind=st.sampled_from(["subtle", "bad"]), by_review=st.booleans())
    def label(self, kind, by_review):
        self._label(kind, by_review)
        self.done("label", "run")

    @rule(kind=st.sampled_from(["subtle", "good"]))
    def grade_and_audit(self, kind):
        states = [f"{kind} proposal {self.count} {n}" for n in range(3)]
        for state in states:
            self.server.grade(self.suite, state, "--no-locate", code=None)
        self._review(states, lambda _: "pass" if kind == "good" else "fail")
        self.done("label")

    @precondition(lambda self: self.has_cases)
    @rule(how=st.sampled_from(list(EDITS)))
    def edit_cases(self, how):
        self._edit(how)
        self.done("edit")

    @precondition(lambda self: not self.harmed)
    @rule(side=st.sampled_from(["misses", "subtle", "delete"]))
    def merge_a_branch(self, side):
        self.git("checkout", "-qB", "side")
        if side == "subtle":
            self._label(side, by_review=True)
        else:
            self._run(side, "--new") if side in RUNS else self._edit(side)
        self.git.commit("On the side", {"side": str(self.count)})
        self.git("checkout", "-q", "main")
        self._run("clean", "--new")
        self.git.commit("Meanwhile", {"main": str(self.count)})
        self.git("merge", "--no-edit", "side")
        self.done("run", {"subtle": "label", "delete": "edit"}.get(side, "run"))

    @precondition(lambda self: not self.harmed)
    @rule(folder=st.sampled_from(FILES), place=st.integers(1, 4), shorten=st.booleans())
    def harm_a_file(self, folder, place, shorten):
        found = (self.suite / folder).glob("[!.]*" if folder == "." else "**/[!.]*")
        if files := sorted(path for path in found if path.is_file()):
            path = files[-place % len(files)]
            self.harmed = path, path.read_bytes()
            lines = self.harmed[1].splitlines(keepends=True)
            path.write_bytes(b"".join(lines[: len(lines) // 2])) if shorten else path.unlink()
        self.done("harm")

    @precondition(lambda self: self.harmed)
    @rule()
    def restore_it(self):
        path, content = self.harmed
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        self.harmed = None
        self.done("restore")

    @rule(act=st.sampled_from(sorted(RECORDED)))
    def take_a_recorded_act(self, act):
        withdrawn = [part for n in FIRST for part in ("--withdraw", f"c{n:03}")]
        command, *options = {
            "calibrate": ("calibrate", "--write", "--resamples", 1),
            "withdraw": ("labels", *withdrawn, "--reason", "Vendored"),
            "accept the loss": ("labels", "--restart-ledger", "--reason", "Gone for good"),
            "reseal": ("labels", "--reseal", "--reason", "A fresh start"),
        }[act]
        is_done = cli(command, self.suite, *options, code=None).code == 0
        self.done(act if is_done else "nothing")

    def _check(self):
        """Gives whether `check` lets the gate approve, and the kinds of its objections."""
        try:
            found = jevcal.check(self.suite)
        except jevcal.InputError:
            return False, {"damaged"}
        acting = (each for each in found.questions.values() if each.mode != "shadow")
        causes = [*found.causes, *(cause for each in acting for cause in each.causes)]
        assert all(cause.cure for cause in causes)
        assert found.passed == (not causes)
        assert found.passed or not found.may_approve
        return found.may_approve, {cause.kind for cause in causes}

    def _grade_approves(self):
        journal = Path(self.scratch.name, f"probe-{self.count}.jsonl")
        with contextlib.suppress(jevcal.InputError):
            graded = jevcal.grade(
                self.suite, "good probe", base_url=self.server.url, journal=journal
            )
            return graded.approved
        return False

    def _gate_approves(self):
        answers = {name: {"type": "noul", "noul": 0.97} for name in QUESTIONS}
        return self.gate.decide({"model": MODEL, "answers": answers}, state="good probe").approved

    def _action_approves(self):
        self.git("checkout", "-qB", "probe")
        self.git.commit("Probe", {"probe.py": "x = 1\n"})
        self.git("checkout", "-q", "main")
        with (
            contextlib.chdir(self.git.path),
            contextlib.redirect_stdout(io.StringIO()),
            mock.patch.dict(os.environ, TYPESAFE_BASE_URL=self.server.url),
        ):
            return run_action("main", "probe", "grader", None, doubts=()).approved

    @invariant()
    def all_four_agree_and_red_needs_a_reason_to_turn_green(self):
        if self.did is None:
            return
        may_approve, kinds = self._check()
        others = self._grade_approves(), self._gate_approves(), self._action_approves()
        assert others == (may_approve,) * 3, f"check has {kinds}"
        self.seen.update([may_approve, *kinds])
        if self.before and not kinds and not self.did & (RECORDED | {"restore"}):
            # New grades cure only what was stale, and new labels may outweigh earlier ones.
            cured = {"stale"} if self.did & {"run", "edit", "harm"} else set()
            cured |= {"contradicted", "unaudited"} if "label" in self.did else set()
            assert self.before <= cured, f"{self.did} lifted {self.before}"
        self.before = kinds


@pytest.mark.long
@pytest.mark.parametrize("name", RULES)
def test_all_callers_agree_and_only_evidence_or_a_recorded_reason_turns_red_green(name):
    steps = settings(
        max_examples=settings().max_examples // 12, stateful_step_count=6, phases=[Phase.generate]
    )
    seen = Counter()
    with Grader() as server:
        run_state_machine_as_test(lambda: Team(name, server, seen), settings=steps)
    assert all(seen[each] for each in (True, False, "contradicted")), seen
