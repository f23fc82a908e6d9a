"""The core's readers against the careful ones, which read line by line."""

import itertools
import json
import random
import re
from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import jevcal
from jevcal.base.errors import InputError
from jevcal.stats.near_duplicates import components, similar_pairs
from jevcal.suite.runs import log as run_log
from jevcal.tables import sources
from jevcal.tables.columns import Columns
from support import log_of, write_jsonl


def outcome(path):
    try:
        return jevcal.calibrate(path, yes_means="pass", question="q", resamples=20).to_dict()
    except InputError as error:
        return str(error)


def rows(*columns):
    return st.lists(st.tuples(*map(st.sampled_from, columns)), min_size=2, max_size=3)


@given(
    rows(
        ['"a"', '"\\u0061"', "1", "1.0", '"1"', "null", '"b"', '"c","case_id":"d"', "[1]"],
        ["0.5", "1", "25e-2", '"0.75"', "null", "true", "NaN", "-0.0", "1e999", "0.1"],
        ['"pass"', '"fail"', "true", "0", "null"],
        ["\n", "\n", "\r\n", "\n\n", " \n", ",\n"],
    )
)
def test_json_lines(tmp_path, lines):
    path = tmp_path / "g.jsonl"
    record = '{{"case_id":{},"probability": {},"label":{}}}{}'
    path.write_bytes("".join(record.format(*line) for line in lines).encode())
    with mock.patch.object(sources, "split_lines", return_value=None):
        careful = outcome(path)
    assert outcome(path) == careful


def test_json_lines_with_more_ids_than_the_core_looks_up(tmp_path):
    records = [{"case_id": f"c{n % 70_000}", "probability": n / 2**17} for n in range(90_000)]
    del records[-1]["probability"]
    path = write_jsonl(tmp_path / "g.jsonl", records)
    table = sources.open_table(path, Columns([("case_id",), ("probability",)]))
    assert table.frame.rows() == [(r["case_id"], r.get("probability")) for r in records]


def test_a_run_log_gives_back_each_line(certified):
    path = log_of(certified)
    lines = path.read_text().splitlines()
    log = run_log.RunLog(path)
    assert len(log) == len(lines)
    for row, line in enumerate(lines):
        expected = run_log.RunRecord.model_validate(json.loads(line))
        for field in ("at", "case_id", "run", "model", "state_hash", "answers", "usage", "errors"):
            assert getattr(log.record(row), field) == getattr(expected, field)


def test_near_duplicates_are_those_of_every_pair_compared():
    draw = random.Random(0)
    originals = [[f"w{draw.randrange(9999)}" for _ in range(60)] for _ in range(15)]
    texts = [
        " ".join("other" if draw.random() < rate else word for word in words)
        for words in originals
        for rate in (0, 0.01, 0.04, 0.3)
    ]
    words = [re.findall(r"\w+", text) for text in texts]
    triples = [set(zip(w, w[1:], w[2:], strict=False)) for w in words]
    alike = [
        (i, j)
        for i, j in itertools.combinations(range(len(texts)), 2)
        if len(triples[i] & triples[j]) >= 0.7 * len(triples[i] | triples[j])
    ]
    expected = components(len(texts), np.array(alike))
    assert 15 < len(set(expected)) < len(texts)
    assert (components(len(texts), similar_pairs(texts, 0.7)) == expected).all()
