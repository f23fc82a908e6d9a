"""Runs: what is asked, what is logged, and what survives."""

import json
import random
import signal
import subprocess
import sys
import threading
from collections import Counter
from io import BytesIO

import pytest

import jevcal
from jevcal.base.files.storage import locked, records_in
from jevcal.grader import client
from jevcal.grader.simulator.server import Behaviour, Reply
from jevcal.suite.runs.files import files_of
from support import (
    Server,
    answer,
    by_first_word,
    case,
    cli,
    codes,
    edit,
    events_of,
    log_of,
    make_suite,
    messages,
    noul,
    read_jsonl,
    refusal,
)

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


def slots(suite):
    """Counts each answered request. A line that was cut off has no answer."""
    files = ((path, BytesIO(path.read_bytes())) for path in files_of(log_of(suite)))
    records = (record for path, file in files for _, record in records_in(file, path, []))
    return Counter((record["case_id"], record["run"]) for record in records if not record["error"])


def test_2000_good_records_under_a_mix_of_faults(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "_BACKOFF", lambda _: 0.01)
    suite = make_suite(
        tmp_path,
        200,
        repeats=10,
        questions="".join(noul(f"q{n}", f"Check {n}?") for n in range(12)),
    )
    faults = {"429": 0.04, "529": 0.04, "timeout": 0.01, "cut": 0.04, "html": 0.04}
    with Server(behaviour=Behaviour(faults, stall=2)) as server:
        server.run(suite, "--timeout", 1, "--concurrency", 16)
    records = read_jsonl(log_of(suite))
    assert len(records) == len(slots(suite)) == 2000
    assert all(len(record["answers"]) == 12 and not record["errors"] for record in records)
    assert len(server.bodies) > 2300


def test_a_cache_never_hides_variance_and_a_resume_sends_nothing(tmp_path):
    suite = make_suite(tmp_path, 1, repeats=3)
    with Server(lambda request, number: answer(request, [0.4, 0.6, 0.8][number - 1])) as server:
        server.run(suite)
        server.run(suite, "--concurrency", 2)
    assert len(server.bodies) == 3
    assert jevcal.calibrate(suite).questions["q"].mean_variance == pytest.approx(0.04)


def test_only_what_was_edited_is_asked_again(tmp_path, server):
    suite = make_suite(tmp_path, 4, repeats=1, questions=noul("q") + noul("r", "Old words?"))
    server.run(suite)
    edit(suite / "cases.jsonl", "good change 2", "bad change 2")
    assert "missing_grades" in codes(jevcal.calibrate(suite).questions["q"].reasons)
    assert server.run(suite, "--json").json["requests"] == 1
    edit(suite / "jevcal.toml", "Old words", "New words")
    server.run(suite)
    assert [list(json.loads(body)["questions"]) for body in server.bodies[5:]] == [["r"]] * 4
    assert server.run(suite, "--new", "--json").json["requests"] == 4
    assert len(list((suite / "runs").glob("*.jsonl"))) == 2


def test_an_alias_that_moves_is_reported_and_never_pooled(tmp_path):
    suite = make_suite(tmp_path, 4, model="jev-latest")
    with Server(
        lambda request, number: answer(request, 0.5, "jev-1.13.0" if number < 4 else "jev-1.14.0")
    ) as server:
        out = server.run(suite, "--concurrency", 1).out
    assert "is an alias" in out
    assert "jev-1.13.0 (3) and jev-1.14.0 (5)" in out
    assert "--model" in refusal("calibrate", suite)
    assert (
        cli("diagnose", suite, "--model", "jev-1.13.0", "--json").json["questions"]["q"]["grades"]
        == 3
    )


def test_the_latest_complete_run_is_the_default(tmp_path, server):
    first = server.run(suite := make_suite(tmp_path, 6), "--json").json["plan"]["run"]
    second = server.run(suite, "--new", "--limit", 1, "--json").json["plan"]["run"]
    assert [
        jevcal.calibrate(suite, run=run).run for run in (None, "latest", "previous", second)
    ] == [first, second, first, second]


def test_a_model_picks_its_own_log(tmp_path, server):
    server.run(suite := make_suite(tmp_path, 6))
    server.run(suite, "--model", "simulated-2.0.0")
    assert jevcal.calibrate(suite, model="simulated-1.0.0").questions["q"].tuning.missing == 0
    assert jevcal.compare(suite, suite, old_model="simulated-1.0.0").new.model == "simulated-2.0.0"
    assert "are both run" in refusal("compare", suite, suite, "--old-run", "latest")


def test_fewer_repeats_never_cost_more_than_was_asked(tmp_path, server):
    server.run(suite := make_suite(tmp_path, 6, repeats=10), "--limit", 1)
    assert "--repeats 10" in server.run(suite, "--repeats", 2, code=2).err


def test_a_torn_last_line_is_asked_again_and_damage_elsewhere_is_an_error(tmp_path, server):
    server.run(suite := make_suite(tmp_path, [case(0, id="é1"), case(1, id="é2")], repeats=1))
    whole = log_of(suite).read_bytes()
    log_of(suite).write_bytes(whole[: whole.rindex("é".encode()) + 1])
    assert "cut off" in server.run(suite).out
    assert (len(server.bodies), len(slots(suite))) == (3, 2)
    log_of(suite).write_bytes(whole[:50] + b"\n" + whole)
    assert "line 1: not valid JSON" in server.run(suite, code=2).err


def test_a_dry_run_estimates_and_touches_nothing(tmp_path):
    suite = make_suite(tmp_path, 30, repeats=10)
    before = set(suite.rglob("*"))
    plan = cli("run", suite, "--dry-run", "--requests-per-second", 20, "--json").json["plan"]
    assert (plan["requests"], plan["seconds"]) == (300, pytest.approx(300 / 19))
    assert plan["cost"] == pytest.approx(plan["tokens"] * 0.042e-6)
    for phrase in ("labelled fail, and it takes", "no known-bad cases", "only easy ones"):
        assert phrase in messages(plan["notes"])
    assert set(suite.rglob("*")) == before


def test_a_budget_stops_the_run_before_it_is_passed(tmp_path, server):
    result = server.run(
        make_suite(tmp_path, 30), "--max-cost", 10.5 * 1000 * 0.042e-6, "--json", code=3
    ).json
    assert (result["requests"], result["stopped"]["code"]) == (10, "budget")


def test_a_pilot_asks_only_tuning_cases(tmp_path, server):
    server.run(suite := make_suite(tmp_path, 60), "--limit", 20)
    tuning = {
        name
        for event in events_of(suite)
        if event.get("side") == "tuning"
        for name in event["cases"]
    }
    asked = {name for name, _ in slots(suite)}
    assert len(asked) == 20
    assert asked <= tuning


def test_a_second_run_is_refused_while_one_is_writing(tmp_path, server):
    with locked(make_suite(tmp_path, 2) / "runs" / ".jevcal.lock", wait=0, busy=""):
        assert "another `jevcal run`" in server.run(tmp_path, code=2).err
    assert not server.bodies


def start(server, suite, before=""):
    script = (
        f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {before}\n"
        "import jevcal.__main__"
    )
    command = [sys.executable, "-B", "-c", script, "run", suite, "--base-url", server.url]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@posix
@pytest.mark.parametrize(("sent", "times"), [("SIGKILL", 4), ("SIGINT", 1)])
def test_a_stopped_run_resumes_with_nothing_lost_or_doubled(tmp_path, sent, times):
    suite, draw, stop_at, reached = (
        make_suite(tmp_path, 100, repeats=6),
        random.Random(0),
        [0],
        threading.Event(),
    )

    def script(request, number):
        if number >= stop_at[0]:
            reached.set()
        return by_first_word(request, number)

    with Server(script) as server:
        for _ in range(times):
            stop_at[0] = len(server.bodies) + draw.randint(5, 80)
            reached.clear()
            with start(server, suite) as child:
                assert reached.wait(60)
                child.send_signal(getattr(signal, sent))
                out = child.communicate()[0]
            kept = log_of(suite).read_bytes().rpartition(b"\n")[0]
        assert sent == "SIGKILL" or (child.returncode, "resume" in out, "Traceback" in out) == (
            3,
            True,
            False,
        )
        server.run(suite)
    assert log_of(suite).read_bytes().startswith(kept)
    assert list(slots(suite).values()) == [1] * 600
    assert len(server.bodies) <= 600 + 4 * times


@posix
def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, server):
    suite = make_suite(tmp_path, 20, repeats=10)
    with start(
        server,
        suite,
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))",
    ) as child:
        out = child.communicate()[0]
    assert (child.returncode, "can't be written" in out) == (3, True)
    assert 0 < len(slots(suite)) < 200
    server.run(suite)
    assert list(slots(suite).values()) == [1] * 200
    assert len(server.bodies) <= 204


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_a_log_with_other_line_ends_loses_nothing(tmp_path, server, ending):
    server.run(suite := make_suite(tmp_path, 3))
    log_of(suite).write_bytes(log_of(suite).read_bytes().replace(b"\n", ending).rstrip())
    assert server.run(suite, "--repeats", 3, "--json").json["requests"] == 3
    assert list(slots(suite).values()) == [1] * 9


def test_a_proxy_that_blocks_everything_stops_the_run(tmp_path):
    with Server(behaviour=Behaviour(blocked_text="change")) as server:
        assert "--new" in server.run(make_suite(tmp_path, 100), code=3).out
    assert len(server.bodies) < 30


def test_an_outage_refuses_no_case(tmp_path, server):
    suite = make_suite(tmp_path, 6)
    with Server(lambda *_: Reply(403, "<html>Forbidden</html>")) as outage:
        assert outage.run(suite, "--json", code=3).json["stopped"]["code"] == "outage"
    assert server.run(suite, "--json").json["requests"] == 12
