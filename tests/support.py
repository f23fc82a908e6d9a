"""Builders of tables, suites and servers, and a way to call the command line."""

import contextlib
import csv
import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import httpx
import numpy as np
import polars as pl
import pytest

import jevcal
from jevcal.cli.main import command_line, main
from jevcal.grader.simulator.server import Reply, Simulator
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from jevcal.suite.runs.files import log_paths
from jevcal.suite.starter import write_suite

ROOT = Path(__file__).parents[1]
MODEL = "simulated-1.0.0"


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the recorded answers are not beside this checkout: {name}")
    return path


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


def cli(*arguments, stdin="", code=0):
    """`code=None` accepts any exit code."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")),
        pytest.raises(SystemExit) as stopped,
    ):
        main([str(argument) for argument in arguments])
    done = Done(stopped.value.code or 0, *(s.buffer.getvalue().decode() for s in (out, err)))
    assert code in (None, done.code), f"exit {done.code}\n{done.out}\n{done.err}"
    return done


def refusal(*arguments):
    done = cli(*arguments, code=2)
    assert done.out == ""
    assert done.err.count("\n") == 1
    return done.err


_CODES_PAGE = ROOT / "docs" / "reference" / "reason-codes.md"
CODES = re.findall(r"(?m)^\| `(.*?)`", _CODES_PAGE.read_text("utf-8"))
_LISTED = re.compile("|".join(re.sub("<.*>", r"\\w+", code) for code in CODES))


def is_listed_code(code):
    return _LISTED.fullmatch(code) is not None


def codes(reasons):
    return [reason["code"] if isinstance(reason, dict) else reason.code for reason in reasons]


def messages(reasons):
    """Gives the reasons' messages, one on each line."""
    return "\n".join(
        each["message"] if isinstance(each, dict) else each.message for each in reasons
    )


def rows_of(fails=(), passes=(), *, prefix="", question="q", **columns):
    """A case per item, which is its grade or the list of its runs."""
    return [
        {
            "case_id": f"{prefix}{label}{number}",
            "question": question,
            "run": run,
            "probability": grade,
            "label": label,
            **columns,
        }
        for label, cases in (("fail", fails), ("pass", passes))
        for number, runs in enumerate(cases)
        for run, grade in enumerate(runs if isinstance(runs, list) else [runs])
    ]


def both_sides(fails, passes, **columns):
    return [
        row
        for side in ("tuning", "validation")
        for row in rows_of(fails, passes, prefix=side, split=side, **columns)
    ]


def frame_of(rows):
    return pl.DataFrame(rows, infer_schema_length=None)


def calibrated(rows, yes_means="pass", **options):
    return jevcal.calibrate(
        frame_of(rows), yes_means=yes_means, **{"resamples": 200} | options
    ).questions["q"]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_jsonl(path, records):
    path.write_text(
        "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8"
    )
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def noisy_rows(count, *, seed=0, runs=3, lean=2.0, scale=1.0, digits=2, **columns):
    """Simulated grades, where yes means pass and 40% of the cases fail."""
    random = np.random.default_rng(seed)
    bad = random.random(count) < 0.4
    logits = random.normal(np.where(bad, -lean, lean), 1)[:, None] + random.normal(
        0, 0.08, (count, runs)
    )
    grades = (1 / (1 + np.exp(-scale * logits))).round(digits)
    return rows_of(grades[bad].tolist(), grades[~bad].tolist(), **columns)


def noul(name, instructions="Is it safe?"):
    return (
        f'[questions.{name}]\ntype = "noul"\ninstructions = "{instructions}"\nyes_means = "pass"\n'
    )


ANYTIME = noul("q") + 'rule = "anytime"\n'


def make_suite(
    folder, cases, *, questions=None, repeats=2, known_bad=(), model=MODEL, near_duplicates=False
):
    """Builds a suite as `init` does. `cases` are cases, or their number: every second fails `q`."""
    if isinstance(cases, int):
        cases = [case(number) for number in range(cases)]
    folder.mkdir(exist_ok=True)
    config = (
        f'model = "{model}"\nrepeats = {repeats}\n'
        "[service]\nrequests_per_second = 5000\ntokens_per_second = 1e9\nconcurrency = 4\n"
        f"[grouping]\nnear_duplicates = {str(near_duplicates).lower()}\n" + (questions or ANYTIME)
    )
    write_suite(folder, config, cases, known_bad)
    return folder


def case(number, **more):
    kind, label = ("bad", "fail") if number % 2 else ("good", "pass")
    return {
        "id": f"c{number:03}",
        "state": f"{kind} change {number}",
        "labels": {"q": label},
    } | more


def add_cases(suite, cases):
    write_jsonl(suite / "cases.jsonl", [*read_jsonl(suite / "cases.jsonl"), *cases])


def grading(grades):
    """A server that gives these states other grades than usual."""

    def script(request, number):
        grade = grades.get(request["state"])
        return by_first_word(request, number) if grade is None else answer(request, grade)

    return DirectServer(script)


def bad_changes(numbers, grade=0.97):
    return {f"bad change {number}": grade for number in numbers}


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def log_of(suite):
    return log_paths(suite)[-1]


def ledger_files(suite):
    return [suite / "ledger.jsonl", *sorted((suite / "ledger").glob("*.jsonl"))]


def unlist_files(suite):
    """Makes the ledger forget its files, so that a test's edit of one is no damage."""
    for path in ledger_files(suite):
        write_jsonl(path, [event for event in read_jsonl(path) if event["event"] != "files"])


def rewrite_log(suite, edited, path=None):
    """Makes a run's log what it might have been. `edited` gives a record anew, or None."""
    path = path or log_of(suite)
    write_jsonl(path, filter(None, map(edited, read_jsonl(path))))
    unlist_files(suite)


def events_of(suite):
    return [event for path in ledger_files(suite) for event in read_jsonl(path)]


def answer(request, grade, model=None):
    answers = {name: {"type": "noul", "noul": grade} for name in request["questions"]}
    return Reply(
        200,
        {"model": model or request["model"], "usage": {"input_tokens": 1000}, "answers": answers},
    )


def by_first_word(request, _):
    return answer(request, {"good": 0.97, "bad": 0.03}.get(str(request["state"]).split()[0], 0.7))


class Server(Simulator):
    """Records requests. `script(request, number)` may answer in the simulator's place."""

    def __init__(self, script=None, behaviour=None):
        super().__init__(behaviour)
        self.script, self.bodies = script, []

    def respond(self, path, authorization, raw):
        self.bodies.append(raw)
        scripted = self.script and raw and self.script(json.loads(raw), len(self.bodies))
        return scripted or super().respond(path, authorization, raw)

    def run(self, suite, *options, code=0):
        return cli("run", suite, "--base-url", self.url, *options, code=code)

    def grade(self, suite, change, *options, code=0):
        return cli("grade", suite, "--base-url", self.url, *options, stdin=change, code=code)


class DirectServer(Server):
    """Answers `run` without a socket, which halves the time of tests that only need the grades."""

    def run(self, suite, *options, code=0):
        async def answer_directly(_, request):
            assert str(request.url).startswith(self.url)
            key = request.headers.get("Authorization")
            reply = self.respond(request.url.path, key, request.content)
            return httpx.Response(reply.status, json=reply.body, headers=reply.headers)

        with mock.patch.object(httpx.AsyncHTTPTransport, "handle_async_request", answer_directly):
            return super().run(suite, *options, code=code)


def options():
    for name, command in command_line().commands.items():
        yield from (
            (name, flag)
            for parameter in command.params
            for flag in parameter.opts
            if flag.startswith("--")
        )


def causes(source, *options):
    result = cli("check", source, *options, "--json", code=1).json
    return set(
        codes([*result["causes"], *(c for q in result["questions"].values() for c in q["causes"])])
    )


def set_key(suite, key, value):
    path = suite / "thresholds.toml"
    path.write_text(
        re.sub(f"(?m)^{key} = .*", f"{key} = {value}" if value else "", path.read_text())
    )


def words(seed):
    """A text that is unlike that of any other seed."""
    return " ".join(re.findall("....", hashlib.sha256(str(seed).encode()).hexdigest()))


class Git:
    """A scratch repository, with none of the developer's settings."""

    def __init__(self, path):
        self.path = path
        path.mkdir(exist_ok=True)
        self("init", "-q", "-b", "main")

    def __call__(self, *arguments):
        who = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        done = subprocess.run(
            ["git", "-C", self.path, *who, *arguments], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, message="Change", files=None):
        """Gives the commit's id as a case has it."""
        for name, content in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        self("add", "-A")
        self("commit", "-qm", message)
        return self("rev-parse", "HEAD")[:12]


def unlabelled(count):
    return [case(number, labels={}) for number in range(count)]


def installed(*names):
    if program := next(filter(None, map(shutil.which, names)), None):
        return program
    (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)(
        f"{names[0]} is not installed"
    )
    return None


BUDGET = '[gate]\nrule = "budget"\nmax_escapes = 0.05\n'


def rare_case(number):
    """One in ten is bad. One in seven is long."""
    kind = "good" if number % 10 else "bad"
    lines = "".join(f"+line {at}\n" for at in range(2 if number % 7 else 30))
    return {"id": f"c{number:03}", "state": f"{kind} change {number}\n{lines}", "labels": {}}


def budget_suite(folder, server, count=200, settings=""):
    """A suite under `budget` that is graded, and neither sealed nor labelled."""
    questions = BUDGET + settings + noul("q")
    cases = [rare_case(number) for number in range(count)]
    suite = make_suite(folder, cases, questions=questions, repeats=1)
    server.run(suite)
    return suite


def label_queue(suite, word=None, most=None, **options):
    """Labels what `review` serves by each state's first word, and gives the ids."""
    session = Session(suite, QueueOptions(reviewer="model", **options))
    items = list(session.pending())[:most]

    def truth(item):
        return word or ("pass" if item.case.state.startswith("good") else "fail")

    session.answer(*(Verdicts(item, {"q": truth(item)}) for item in items))
    session.result()
    return [item.case.id for item in items]
