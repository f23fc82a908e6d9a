"""A line over the limit is refused, in every reader, without being read whole."""

import os
import tracemalloc

import pytest

import jevcal
from jevcal.base import limits, text_files
from jevcal.base.errors import InputError
from jevcal.base.files.json import read_records
from jevcal.base.files.storage import read_log
from jevcal.base.files.zstandard import zstd
from jevcal.suite.runs.files import packed
from jevcal.suite.runs.log import RunLog

READERS = {
    "cases.jsonl": lambda path: list(read_records(path)),
    "ledger.jsonl": lambda path: list(read_log(path, [])),
    "run.jsonl": RunLog,
    "grades.csv": lambda path: jevcal.calibrate(path, yes_means="pass"),
    "wide.csv": lambda path: jevcal.calibrate(path, yes_means="pass", encoding="cp1252"),
    "grades.jsonl": lambda path: jevcal.calibrate(path, yes_means="pass"),
}


@pytest.mark.parametrize("name", READERS)
def test_a_long_line_is_named_and_never_held(tmp_path, name):
    path = tmp_path / name
    path.write_text('\n\n{"state": "')
    os.truncate(path, 3 * limits.LINE_BYTES)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="line 3: longer than the limit of 64 MiB"):
            READERS[name](path)
        assert tracemalloc.get_traced_memory()[1] < limits.LINE_BYTES
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("end", [b"\n", b"\r"])
@pytest.mark.parametrize("before", range(0, 45, 4))
def test_a_line_may_reach_the_limit_wherever_it_starts(tmp_path, monkeypatch, end, before):
    monkeypatch.setattr(limits, "LINE_BYTES", 20)
    monkeypatch.setattr(text_files, "_BLOCK_BYTES", 7)
    path = tmp_path / "lines.txt"
    path.write_bytes(content := end * before + b"x" * 20 + end + b"y" * 20)
    assert text_files.read_bytes(path) == content
    path.write_bytes(end * before + b"x" * 21 + end + b"y")
    with pytest.raises(InputError, match="longer than the limit"):
        text_files.read_bytes(path)


def test_a_packed_log_is_not_unpacked_past_a_long_line(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    monkeypatch.setattr("jevcal.suite.runs.log.STRETCH_BYTES", 1000)
    packed(path := tmp_path / "run.jsonl").write_bytes(zstd.compress(b"x" * 10**6))
    with pytest.raises(InputError, match=r"run\.jsonl\.zst, a line: longer than the limit"):
        RunLog(path)
