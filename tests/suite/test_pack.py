"""Packed run logs: nothing is lost, whatever happens on the way."""

from pathlib import Path

import pytest

import jevcal
from jevcal.base.files.zstandard import zstd
from jevcal.grader import suite_run as running
from jevcal.suite.runs import log as run_log
from jevcal.suite.runs import packing
from support import add_cases, case, cli, codes, log_of, make_suite, messages, refusal


def logs(suite):
    return {file: file.read_bytes() for file in suite.glob("runs/**/[!.]*.jsonl*")}


def results(suite):
    return [
        cli(*command, "--json").json
        for command in (("sweep", suite), ("check", suite), ("diagnose", suite))
    ]


def test_commands_read_both_forms_alike_and_unpacking_restores_every_byte(certified):
    log, plain, expected = log_of(certified), logs(certified), results(certified)
    (file,) = cli("pack", certified, "--json").json["files"]
    assert [path.name for path in logs(certified)] == [f"{log.name}.zst"]
    assert zstd.decompress(Path(file["path"]).read_bytes()) == plain[log]
    assert file["bytes_after"] < file["bytes_before"] == len(plain[log])
    assert results(certified) == expected
    assert jevcal.pack(certified).files == ()
    cli("pack", certified, "--unpack")
    assert logs(certified) == plain


def test_a_packed_log_is_extended_and_never_asked_again(server, tmp_path):
    suite = make_suite(tmp_path / "suite", 6, repeats=1)
    server.run(suite)
    for number in (6, 7):
        jevcal.pack(suite)
        packed = logs(suite)
        add_cases(suite, [case(number)])
        plan = server.run(suite, "--json").json["plan"]
        assert (plan["resumed"], plan["requests"]) == (True, 1)
        assert packed.items() < logs(suite).items()
    jevcal.pack(suite, unpack=True)
    assert server.run(suite, "--json").json["plan"]["requests"] == 0
    assert len(server.bodies) == sum(text.count(b"\n") for text in logs(suite).values()) == 8


@pytest.mark.parametrize("unpack", [False, True])
@pytest.mark.parametrize("step", ["replace_file", "_flush_names"])
def test_a_kill_between_steps_loses_nothing(certified, monkeypatch, step, unpack):
    plain, expected = logs(certified), results(certified)
    if unpack:
        jevcal.pack(certified)

    def kill(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(packing, step, kill)
        with pytest.raises(KeyboardInterrupt):
            jevcal.pack(certified, unpack=unpack)
    assert results(certified) == expected
    jevcal.pack(certified)
    jevcal.pack(certified, unpack=True)
    assert logs(certified) == plain


def test_a_log_that_does_not_come_back_the_same_is_kept(certified, monkeypatch):
    plain = logs(certified)
    monkeypatch.setattr(packing, "compressed", lambda content: zstd.compress(content[1:]))
    assert "left alone" in refusal("pack", certified)
    assert logs(certified) == plain


@pytest.mark.parametrize("spoil", [lambda raw: raw[:-9], lambda raw: b"", lambda raw: raw[::-1]])
def test_a_damaged_packed_log_is_never_read_in_part(certified, spoil):
    packed = Path(jevcal.pack(certified).files[0].path)
    packed.write_bytes(spoil(packed.read_bytes()))
    for command in (("check", certified), ("pack", certified, "--unpack")):
        assert f"{packed.name}: is damaged" in refusal(*command)
    assert list(logs(certified)) == [packed]


def test_two_forms_that_differ_are_both_kept(certified):
    log = log_of(certified)
    edited = log.read_bytes().replace(b"0.97", b"0.98")
    jevcal.pack(certified)
    log.write_bytes(edited)
    both = logs(certified)
    for command in (("check", certified), ("pack", certified), ("pack", certified, "--unpack")):
        assert "differs from" in refusal(*command)
    assert logs(certified) == both


def test_an_unfinished_run_stays_plain_and_earlier_ones_are_packed(server, tmp_path):
    suite = make_suite(tmp_path / "suite", 6)
    server.run(suite)
    server.run(suite, "--new", "--limit", 2, code=None)
    result = jevcal.pack(suite)
    assert (len(result.files), codes(result.notes)) == (1, ["note"])
    assert "is unfinished" in messages(result.notes)
    assert sorted(path.suffix for path in logs(suite)) == [".jsonl", ".zst"]


def test_run_advises_packing_only_while_its_log_is_large(server, tmp_path, monkeypatch):
    suite = make_suite(tmp_path / "suite", 6)
    assert "large_log" not in codes(server.run(suite, "--json").json["notes"])
    monkeypatch.setattr(running, "_LARGE_LOG_BYTES", 1000)
    assert "large_log" in codes(server.run(suite, "--json").json["notes"])
    jevcal.pack(suite)
    assert "large_log" not in codes(server.run(suite, "--json").json["notes"])


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("ending", [b"", b'{"schema": 1, "case', b'\n{"schema": 1}\n'])
def test_a_log_in_stretches_gives_the_same_results_and_line_numbers(
    certified, monkeypatch, is_packed, ending
):
    def read():
        try:
            found = run_log.RunLog(log)
        except jevcal.InputError as error:
            return str(error)
        rows = range(len(found))
        return [(found.record(row), found.where(row)) for row in rows], found.notes

    log = log_of(certified)
    content = log.read_bytes().replace(b"\n", b"\n\n", 3) + ending
    log.write_bytes(content)
    if is_packed:
        log.rename(f"{log}.zst").write_bytes(zstd.compress(content))
    whole = read()
    monkeypatch.setattr(run_log, "STRETCH_BYTES", len(content) // 7)
    assert read() == whole
