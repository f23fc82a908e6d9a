"""Writes the simulated tables and suites that whole commands are timed on.

It runs as a process of its own, so that its memory is not charged to those that are measured.
"""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import jevcal
import synthetic
from jevcal.suite.runs.records import RunRecord
from jevcal.suite.suite import Suite

MODEL = "simulated-1.0.0"
QUESTIONS = 12
RUNS = 10


def _as_graders(rows, labels):
    """Each question's grades become one grader's, turned round where its label differed."""
    label = pl.Series(np.tile(labels.repeat(RUNS), QUESTIONS))
    grade = pl.col("probability")
    return rows.with_columns(
        probability=pl.when(pl.col("label") == label).then(grade).otherwise((1 - grade).round(2)),
        label=label,
        model=pl.col("question").str.replace("check", "simulated"),
        question=pl.lit("check"),
    )


def _one_row_each(path, cases, kind):
    """Its ids are text, and in no order. Each kind has the same cases, and all or 1,000 labels."""
    draw = np.random.default_rng(0)
    ids, bad = pl.Series(draw.permutation(cases)), draw.random(cases) < 0.3
    logits = np.where(bad, -2, 2) + draw.normal(0, 1, cases)
    if kind == "second-grader":
        logits += draw.normal(0, 0.5, cases)
    columns = {
        "case_id": "case-" + ids.cast(pl.String).str.zfill(8),
        "probability": synthetic.on_grid(logits),
        "label": pl.Series(["pass", "fail"]).gather(bad.view(np.uint8)),
    }
    if kind == "grouped-floats":
        groups = pl.Series(draw.permutation(cases) // 5).cast(pl.String)
        columns |= {"probability": expit(logits), "group": "group-" + groups}
    if kind == "few-labels":
        columns["label"] = columns["label"].set(ids >= 1000, None)
    pl.DataFrame(columns).write_csv(path)


def table(path, cases, kind):
    if kind in ("singles", "second-grader", "grouped-floats", "few-labels"):
        _one_row_each(path, cases, kind)
        return
    grades, labels, groups = synthetic.suite(cases, QUESTIONS, RUNS, grid=kind != "floats")
    names = {"case_id": "change-{}", "question": "check_{}", "group": "group-{}"}
    rows = synthetic.table(grades, labels, groups)
    rows = rows.with_columns(**{key: pl.format(name, key) for key, name in names.items()})
    rows = rows.with_columns(model=pl.lit(MODEL))
    if kind == "graders":
        rows = _as_graders(rows, labels[0])
    if kind == "lines":
        rows.write_ndjson(path)
    else:
        rows.write_csv(path, quote_style="non_numeric" if kind == "quoted" else "necessary")


def _cases(labels, groups):
    """Diffs of about 500 bytes, with no near-duplicates."""
    draw = random.Random(0)
    words = [f"name_{n}" for n in range(20_000)]
    for number, (own, group) in enumerate(zip(labels.T, groups, strict=True)):
        lines = ("+    {} = {}({}, {})".format(*draw.choices(words, k=4)) for _ in range(10))
        yield {
            "id": f"change-{number:06}",
            "state": "\n".join(lines),
            "group": f"group-{group}",
            "labels": {f"check_{q}": "pass" if good else "fail" for q, good in enumerate(own)},
        }


def _log(opened, grades, seed):
    """As `run` writes it: run by run, with each request's own time, latency and id."""
    draw = random.Random(seed)
    names = list(opened.questions)
    started = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
    shared = RunRecord(
        requested_model=MODEL,
        model=MODEL,
        state_hash="",
        question_hashes=opened.setup.hashes,
        meanings=dict.fromkeys(names, "pass"),
        case_id="",
        run=0,
        repeats=RUNS,
    ).as_json()
    for run in range(RUNS):
        for at, (case, own) in enumerate(
            zip(opened.cases, grades[:, :, run].T.tolist(), strict=True)
        ):
            moment = started + timedelta(seconds=(run * len(opened.cases) + at) // 20)
            record = shared | {
                "at": f"{moment:%Y-%m-%dT%H:%M:%SZ}",
                "case_id": case.id,
                "state_hash": case.state_hash,
                "run": run,
                "answers": {
                    n: {"type": "noul", "noul": g} for n, g in zip(names, own, strict=True)
                },
                "usage": {"input_tokens": 400 + len(case.state) // 4, "output_tokens": 0},
                "latency_ms": round(draw.gauss(300, 40), 1),
                "request_id": f"req_{draw.getrandbits(128):032x}",
            }
            yield json.dumps({"schema": 1, **record}) + "\n"


def suite(folder, cases, logs):
    """It was run and calibrated once. Any later log is a new run of the same grader."""
    (folder / "runs").mkdir(parents=True)
    question = (
        '[questions.check_{0}]\ninstructions = "Check {0}?"\nyes_means = "pass"\nrule = "anytime"\n'
    )
    config = f'model = "{MODEL}"\nrepeats = {RUNS}\n' + "".join(
        map(question.format, range(QUESTIONS))
    )
    (folder / "jevcal.toml").write_text(config)
    grades, labels, groups = synthetic.suite(cases, QUESTIONS, RUNS)
    with (folder / "cases.jsonl").open("w") as file:
        file.writelines(json.dumps(case) + "\n" for case in _cases(labels, groups))
    opened = Suite(folder)
    opened.save()
    for number in range(logs):
        with (folder / "runs" / f"2026010{number + 1}T000000Z.jsonl").open("w") as file:
            file.writelines(_log(opened, np.roll(grades, number, axis=2), seed=number))
        if not number:
            jevcal.calibrate(folder).write_thresholds(folder / "thresholds.toml")


if __name__ == "__main__":
    place, count, kind = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    if kind.isdecimal():
        suite(place, count, logs=int(kind))
    else:
        table(place, count, kind)
