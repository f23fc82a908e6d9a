"""What a pull request's job costs after a busy year, beside its cost on the first day.

The gate is under `budget`, with 600 changes of history. The year has 20,000 changes in 52 weekly
collections. One in ten is drawn for audit, and joins the list with its label, which is by
construction. The suite is then run 104 times. All grades are simulated.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta

import jevcal
from jevcal.base.hashing import content_hash
from jevcal.gate.collecting import collect_entries
from jevcal.grader.simulator.server import Reply, Simulator
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from jevcal.suite.journal import Journal
from jevcal.suite.suite import Suite
from jobs import scratch
from measuring import JEVCAL, Ratio, ratio, take_turns
from targets import finish, report

HISTORY, CHANGES, WEEKS, RUNS, LINES = 600, 20_000, 52, 104, 60
QUESTIONS = ["weakens_tests", "swallows_errors"]
GRADES = {"good": 0.02, "odd": 0.3, "bad": 0.98}
# A child's peak of memory starts from its parent's, so a small process starts the job.
METER = (
    "import os, subprocess as s, sys; print(os.wait4(s.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)"
)


class ByKind(Simulator):
    """Grades a change by the kind that its title names."""

    def respond(self, path, authorization, raw):
        request = json.loads(raw)
        grade = GRADES.get(str(request["state"]).split()[0], GRADES["bad"])
        answers = {name: {"type": "noul", "noul": grade} for name in request["questions"]}
        return Reply(200, {"model": request["model"], "answers": answers})


def change(number):
    """Gives a title and a file like no other. One change in 14 is bad, and one is borderline."""
    draw = random.Random(number)
    kind = {3: "bad", 9: "odd"}.get(number % 14, "good")
    names = ["".join(draw.choices("abcdefghijklmnop", k=8)) for _ in range(3 * LINES)]
    lines = (
        f"{a} = {b}({c}, {draw.randrange(9999)})\n"
        for a, b, c in zip(*[iter(names)] * 3, strict=True)
    )
    return f"{kind} change {number}", "".join(lines)


def state(number):
    title, text = change(number)
    name = f"src/m{number}.py"
    header = f"diff --git a/{name} b/{name}\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,{LINES} @@\n"
    return f"{title}\n\n{header}" + "".join(f"+{line}" for line in text.splitlines(keepends=True))


def git(repository, *arguments, stdin=None):
    who = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid")
    command = ["git", "-C", repository, *who, *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def label_queue(suite):
    session = Session(suite, QueueOptions(reviewer="construction"))
    answers = (
        Verdicts(item, dict.fromkeys(QUESTIONS, "pass" if item.case.state[0] == "g" else "fail"))
        for item in list(session.pending())
    )
    session.answer(*answers)
    session.result()


def first_day(repository):
    repository.mkdir()
    git(repository, "init", "-qb", "main")
    commits = (
        f"commit refs/heads/main\ncommitter A <a@example.invalid> {number} +0000\n"
        f"data {len(title)}\n{title}\nM 644 inline src/m{number}.py\ndata {len(text)}\n{text}\n"
        for number, (title, text) in enumerate(map(change, range(HISTORY)))
    )
    git(repository, "fast-import", "--quiet", stdin="".join(commits))
    git(repository, "reset", "-q", "--hard")
    suite = repository / "grader"
    options = {"pull_requests": True, "max_lines": 100, "questions": QUESTIONS}
    jevcal.init(suite, repo=repository, from_git="main", **options)
    settings = (suite / "jevcal.toml").read_text().replace("= 20\n", "= 1e5\n")
    (suite / "jevcal.toml").write_text(settings.replace("100_000", "1e9").replace("= 3\n", "= 1\n"))
    jevcal.run(suite)
    label_queue(suite)
    subprocess.run([JEVCAL, "calibrate", suite, "--write"], check=True, capture_output=True)


def pass_a_year(suite):
    """Collects the year's entries week by week, labels its audits, and grades the longer list."""
    examples = {}
    for number in (HISTORY + 2, HISTORY + 5, HISTORY + 11):
        aside = scratch() / f"example-{number}.jsonl"
        jevcal.grade(suite, state(number), journal=aside, locate=False)
        entry = Journal(suite, aside).entries([])[-1]
        examples[change(number)[0].split()[0]] = entry
    numbers = range(1000, 1000 + CHANGES)
    start = datetime.now(UTC) - timedelta(weeks=WEEKS)

    def entry(number):
        text = state(number)
        at = start + timedelta(weeks=WEEKS) * (number - numbers[0]) / CHANGES
        own = {"id": f"pr-{number}", "state": text, "state_hash": content_hash(text), "at": at}
        return examples[text.split()[0]].model_copy(update=own | {"audit": None})

    for week in range(WEEKS):
        own = numbers[week * CHANGES // WEEKS : (week + 1) * CHANGES // WEEKS]
        collect_entries(Suite(suite), map(entry, own))
    label_queue(suite)
    jevcal.run(suite, new=True)
    # Copies stand in for all but the first and the last of the weekly runs.
    log = max(suite.glob("runs/2*.jsonl"))
    for number in range(RUNS - 2):
        shutil.copy(log, log.with_stem(f"{log.stem}-{number:03}"))
    jevcal.run(suite, new=True)


class Job:
    """The Action on one good pull request, in a clone that is made beforehand."""

    def __init__(self, repository, url):
        git(repository, "add", "-A")
        git(repository, "commit", "-qm", "The suite")
        git(repository, "checkout", "-qb", "proposal")
        title, text = change(100_000 * 14)
        (repository / "new.py").write_text(text)
        git(repository, "add", "-A")
        git(repository, "commit", "-qm", title)
        git(repository, "clone", "-q", ".", clone := repository.with_suffix(".clone"))
        hosted = {"full_name": "team/repo", "default_branch": "main"}
        head = {"sha": git(repository, "rev-parse", "HEAD"), "repo": hosted}
        pull = {"number": 1, "title": title, "base": {"ref": "main"}, "head": head}
        event = repository.with_suffix(".json")
        event.write_text(json.dumps({"pull_request": pull, "repository": hosted}))
        git(repository, "checkout", "-q", "main")
        self.outputs = repository.with_suffix(".outputs")
        inputs = {"SUITE": "grader", "ESCALATION": "fail", "REVEAL": "false", "COMMENT": "false"}
        run = {"EVENT_NAME": "pull_request", "EVENT_PATH": event, "REPOSITORY": "team/repo"}
        run |= {"SHA": head["sha"], "API_URL": url, "WORKSPACE": clone, "OUTPUT": self.outputs}
        self.variables = [
            *(f"JEVCAL_{name}={value}" for name, value in inputs.items()),
            *(f"GITHUB_{name}={value}" for name, value in run.items()),
            "JEVCAL_MAX_AGE_DAYS=31",
            f"GITHUB_STEP_SUMMARY={repository.with_suffix('.md')}",
        ]
        self.peak_mb = 0

    def __call__(self):
        own = f"JEVCAL_SCRATCH={tempfile.mkdtemp(dir=scratch())}"
        action = ["env", *self.variables, own, sys.executable, "-I", "-m", "jevcal.action"]
        self.outputs.write_text("")
        said = subprocess.check_output([sys.executable, "-c", METER, *action])
        self.peak_mb = max(self.peak_mb, int(said.split()[-1]) / 1000)
        assert "approved=true" in self.outputs.read_text()


def main():
    with ByKind() as server:
        os.environ["TYPESAFE_BASE_URL"] = server.url
        first_day(new := scratch() / "first-day")
        pass_a_year((old := shutil.copytree(new, scratch() / "after-a-year")) / "grader")
        jobs = [Job(each, server.url) for each in (new, old)]
        before, after = take_turns(*jobs, least=15)
    files = [file for file in (old / "grader").rglob("*") if file.is_file()]
    largest = max(files, key=lambda file: file.stat().st_size)
    megabytes = largest.stat().st_size / 2**20
    journal = sum(file.stat().st_size for file in files if "journal" in file.parts) / 2**20
    print(f"The journal has {journal:.1f} MiB.")
    for name, job, times in zip(("first day", "after a year"), jobs, (before, after), strict=True):
        print(f"The job, {name}: {Ratio(times).value:.2f} s, {job.peak_mb:.0f} MB")
    report(
        "The largest file: under 25 MiB",
        f"{megabytes:.1f} MiB, in {largest.parent.name}/",
        megabytes < 25,
    )
    # These limits are promises to a team, so no allowance for noise is added.
    time, memory = ratio(after, before), jobs[1].peak_mb / jobs[0].peak_mb
    report("A job's time, beside the first day's: at most 1.5x", time, time.value <= 1.5)
    report("A job's memory, beside the first day's: at most 1.5x", f"{memory:.2f}x", memory <= 1.5)
    finish()


if __name__ == "__main__":
    main()
