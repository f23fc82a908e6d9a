"""Whatever is wrong with a file, the user gets one of our own errors."""

import re
import shutil
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jevcal
import peer_files
from support import ROOT, cli, frame_of, noisy_rows, write_csv, write_jsonl

STORED = ROOT / "tests" / "fixtures" / "format-1"
ROWS = noisy_rows(6, runs=2, model="m", group="g", split="tuning", tags="a;b")
PIECES = [
    b"",
    b'"',
    b",",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"{",
    b"]",
    b"\\ud800",
    b"\xef\xbb\xbf",
    b"=",
    b"\x1b",
]
VALUES = [
    b"null",
    b"[]",
    b"{}",
    b"true",
    b"-1",
    b"0",
    b"1e999",
    b"NaN",
    b'""',
    b'"x"',
    b"[[1]]",
    b'{"a": 1}',
    b"9" * 30,
    b"2026-01-01",
]


@st.composite
def damage(draw):
    where, gap = draw(st.floats(0, 0.999)), draw(st.integers(0, 12))
    piece, value = (
        draw(st.sampled_from(PIECES) | st.binary(max_size=3)),
        draw(st.sampled_from(VALUES)),
    )

    def splice(raw):
        return raw[: int(where * len(raw))] + piece + raw[int(where * len(raw)) + gap :]

    def swap_a_value(raw):
        values = list(
            re.finditer(rb'(?<=[:=] )("[^"\n]*"|[\w.:+-]+|\{[^{}]*\}|\[[^][]*\])|(?<=,)[\w.]+', raw)
        )
        found = values[int(where * len(values))] if values else None
        return raw[: found.start()] + value + raw[found.end() :] if found else raw

    return draw(
        st.sampled_from(
            [splice, swap_a_value, swap_a_value, lambda raw: raw[: int(where * len(raw))]]
        )
    )


def survives(*arguments):
    done = cli(*arguments, code=None)
    assert done.code in (0, 1) or (done.code, done.err[:7], done.err.count("\n")) == (
        2,
        "error: ",
        1,
    )


def answers(path):
    scored = {"type": "score", "score": 1, "confidence": 0.5, "probabilities": {"0": 0.3, "1": 0.7}}
    return write_jsonl(
        path, [{"case_id": n, "question": "q", "answer": scored, "label": n % 2} for n in range(3)]
    )


WRITERS = {
    "g.csv": lambda path: write_csv(path, ROWS),
    "g.jsonl": lambda path: write_jsonl(path, ROWS),
    "answers.jsonl": answers,
    "g.parquet": frame_of(ROWS).write_parquet,
    "g.xlsx": frame_of(ROWS).write_excel,
}


@pytest.mark.parametrize("name", WRITERS)
@given(spoil=damage())
def test_a_damaged_table(tmp_path, name, spoil):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(spoil(path.read_bytes()))
    survives("calibrate", path, "--yes-means", "pass", "--resamples", 5)


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        *(
            (name, "calibrate")
            for name in (
                "jevcal.toml",
                "cases.jsonl",
                "known-bad.jsonl",
                "ledger.jsonl",
                "runs/*.jsonl",
                "thresholds.toml",
            )
        ),
        ("thresholds.toml", "check"),
        ("journal.jsonl", "shadow"),
    ],
)
@given(spoil=damage())
def test_a_damaged_suite(tmp_path, pattern, command, spoil):
    shutil.rmtree(suite := tmp_path / "suite", ignore_errors=True)
    path = next(shutil.copytree(STORED, suite).glob(pattern))
    path.write_bytes(spoil(path.read_bytes()))
    survives(command, suite, *(("--write", "--resamples", 5) if command == "calibrate" else ()))
    with suppress(jevcal.InputError):
        assert jevcal.Gate.load(suite / "thresholds.toml").decide({}).verdict in (
            "escalate",
            "pass",
        )


@pytest.mark.parametrize("build", peer_files.BUILDERS)
@given(spoil=damage(), data=st.data())
def test_a_damaged_import(tmp_path, build, spoil, data):
    (tmp_path / "grades.csv").unlink(missing_ok=True)
    arguments = build(tmp_path)
    path = data.draw(st.sampled_from(sorted(tmp_path.iterdir())))
    path.write_bytes(spoil(path.read_bytes()))
    survives("import", *arguments, "--out", tmp_path / "grades.csv")
