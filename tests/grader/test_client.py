"""The client against the simulator, and both against the official SDK."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest
from typesafe_sdk import TypeSafeClient

import jevcal
from jevcal.grader import client, failures, pacing
from jevcal.grader.simulator.server import Behaviour, Reply
from support import (
    MODEL,
    Server,
    answer,
    by_first_word,
    cli,
    codes,
    log_of,
    make_suite,
    noul,
    read_jsonl,
    refusal,
)

KEY = "sk-secret-0123456789"
STATE = {"zebra": "é ✓", "apple": [1, {"b": 2, "a": 0.5}]}
QUESTIONS = {
    "tested": {
        "type": "noul",
        "instructions": "Tested?",
        "criteria": {"true": "Yes", "false": "No"},
    },
    "kind": {
        "type": "choice",
        "instructions": "Which?",
        "criteria": {"fix": "Repairs", "feature": "Adds"},
    },
    "risk": {"type": "score", "instructions": "How risky?", "criteria": ["Low", "Middle", "High"]},
}
THREE_TYPES = """
[questions.tested]
type = "noul"
instructions = "Tested?"
criteria = { true = "Yes", false = "No" }
yes_means = "pass"
[questions.kind]
type = "choice"
instructions = "Which?"
criteria = { fix = "Repairs", feature = "Adds" }
passing = ["fix"]
[questions.risk]
type = "score"
instructions = "How risky?"
criteria = ["Low", "Middle", "High"]
passing = [0, "Middle"]
"""


def test_the_official_sdk_sends_what_we_send_and_accepts_the_simulator(tmp_path):
    labels = {"tested": True, "kind": "feature", "risk": "High"}
    suite = make_suite(
        tmp_path, [{"id": "a", "state": STATE, "labels": labels}], questions=THREE_TYPES
    )
    with (
        Server() as server,
        TypeSafeClient(base_url=server.url, api_key="dummy", compression=False) as sdk,
    ):
        server.run(suite)
        reply = sdk.system_one(STATE, QUESTIONS, model=MODEL)
    first, second, theirs = server.bodies
    assert first == second
    assert json.loads(first, object_pairs_hook=list) == json.loads(theirs, object_pairs_hook=list)
    assert [a.type for a in reply.answers.values()] == ["noul", "choice", "score"]
    risk = cli("calibrate", suite, "--write", "--json").json["questions"]["risk"]
    assert (risk["passing"], sum(risk["confusion"]["2"].values())) == (["0", "1"], 2)
    decision = jevcal.Gate.load(suite / "thresholds.toml").decide(reply)
    chances = reply.answers["risk"].probabilities
    assert decision.questions["risk"].grade == round(chances[0] + chances[1], 2)
    assert decision.questions["tested"].grade == reply.answers["tested"].noul


def test_the_log_holds_the_whole_outcome(tmp_path, server):
    server.run(make_suite(tmp_path, 1, repeats=1, model="jev-latest"))
    (record,) = read_jsonl(log_of(tmp_path))
    assert record["answers"] == {"q": {"type": "noul", "noul": 0.97}}
    assert (record["requested_model"], record["run"], record["usage"]) == (
        "jev-latest",
        0,
        {"input_tokens": 1000},
    )
    assert all(
        record[key]
        for key in ("model", "state_hash", "question_hashes", "latency_ms", "request_id", "at")
    )


def test_a_nonce_is_explicit_and_recorded(tmp_path, server):
    server.run(make_suite(tmp_path, 1), "--nonce")
    sent = {json.loads(body)["state"]["uid"] for body in server.bodies}
    assert sent == {record["nonce"] for record in read_jsonl(log_of(tmp_path))}
    assert len(sent) == 2


def test_429_waits_as_asked_and_logs_one_run(tmp_path, monkeypatch):
    waits, wait = [], client._wait
    monkeypatch.setattr(client, "_wait", lambda state: waits.append(wait(state)) or 0)
    with Server(
        lambda r, n: Reply(429, "", (("Retry-After", "2"),)) if n == 1 else answer(r, 0.5)
    ) as server:
        server.run(make_suite(tmp_path, 1, repeats=1))
    assert (
        waits[0],
        len(server.bodies),
        [r["attempts"] for r in read_jsonl(log_of(tmp_path))],
    ) == (2, 2, [2])


def test_retry_after_in_each_of_its_forms():
    soon = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    found = [
        failures.retry_after(httpx.Headers(h))
        for h in (
            {"retry-after-ms": "250", "retry-after": "9"},
            {"retry-after": "1.5"},
            {"retry-after": "nan"},
            {},
            {"retry-after": soon},
        )
    ]
    assert found == [0.25, 1.5, None, None, pytest.approx(3600, abs=60)]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (
            Reply(
                401, {"detail": {"error_type": "authentication_error", "message": f"Bad key {KEY}"}}
            ),
            "bad_key",
        ),
        (Reply(402, {"detail": {"error_type": "billing_error"}}), "no_credit"),
        (Reply(403, {"detail": {"error_type": "authentication_error"}}), "bad_key"),
        (Reply(403, "error code: 1010"), "refused_client"),
        (Reply(404, {"detail": "Not Found"}), "wrong_url"),
        (
            Reply(
                400, {"detail": {"error_type": "api_usage_error", "message": "Unknown model: x"}}
            ),
            "unknown_model",
        ),
    ],
)
def test_what_no_request_would_survive_stops_at_once_and_hides_the_key(
    tmp_path, monkeypatch, reply, kind
):
    monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
    with Server(lambda *_: reply) as server:
        done = server.run(make_suite(tmp_path, 10), "--json", code=3)
    assert (len(server.bodies), done.json["stopped"]["code"]) == (1, kind)
    assert KEY not in done.out + done.err + log_of(tmp_path).read_text()


def test_the_sdks_variables_are_used(tmp_path, monkeypatch):
    suite = make_suite(tmp_path, 1, model="")
    with Server(behaviour=Behaviour(key=KEY)) as server:
        for name, value in {
            "BASE_URL": server.url + "/",
            "API_KEY": f" {KEY}\n",
            "DEFAULT_MODEL": "simulated-2.0.0",
        }.items():
            monkeypatch.setenv(f"TYPESAFE_{name}", value)
        assert cli("run", suite, "--json").json["models"] == {"simulated-2.0.0": 2}
        monkeypatch.setenv("TYPESAFE_API_KEY", "two words")
        assert "two words" not in refusal("run", suite)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(422, {"detail": [{"loc": ["body"], "msg": "bad", "input": "PRIVATE"}]}),
        Reply(200, "<html>"),
        Reply(400, ""),
    ],
)
def test_other_errors_are_logged_and_not_retried(tmp_path, reply):
    with Server(lambda *_: reply) as server:
        server.run(make_suite(tmp_path, 2, repeats=1), code=3)
    assert len(server.bodies) == 2
    assert "PRIVATE" not in log_of(tmp_path).read_text()


@pytest.mark.parametrize(
    "bad",
    [
        None,
        {"type": "noul", "noul": 1.7},
        {"type": "noul", "noul": float("nan")},
        {"type": "choice", "choice": "x"},
    ],
)
def test_a_bad_answer_is_an_error_for_that_question_and_is_asked_again(tmp_path, bad):
    def script(request, number):
        reply = answer(request, 0.5)
        if number == 1:
            reply.body["answers"] = {"q": reply.body["answers"]["q"]} | ({"r": bad} if bad else {})
        return reply

    suite = make_suite(tmp_path, 1, repeats=1, questions=noul("q") + noul("r"))
    with Server(script) as server:
        assert "resume" in server.run(suite, code=3).out
        assert cli("diagnose", suite, "--json").json["questions"]["r"]["grades"] == 0
        server.run(suite)
    assert list(json.loads(server.bodies[1])["questions"]) == ["r"]


def test_refused_cases_are_final_named_and_escalated(tmp_path):
    states = {"long": "x " * 70_000, "walled": "cat secrets", "fine": "good"}
    suite = make_suite(
        tmp_path,
        [
            {"id": k, "state": v, "labels": {"q": "fail"}, "split": "tuning"}
            for k, v in states.items()
        ],
    )
    with Server(behaviour=Behaviour(blocked_text="cat secrets")) as server:
        result = server.run(suite, "--json").json
        assert server.run(suite, "--json").json["requests"] == 0
    assert (result["complete"], result["refused"]) == (
        True,
        {"long": "too_long", "walled": "blocked"},
    )
    assert "too_long" in codes(result["plan"]["notes"])
    tuning = jevcal.calibrate(suite).questions["q"].tuning
    assert (tuning.missing, tuning.false_pass_rate.of) == (0, 2)
    assert {"long", "walled"} <= set(tuning.escalated_cases)


def test_a_server_that_is_not_there_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "_BACKOFF", lambda _: 0)
    with Server(by_first_word) as server:
        pass
    assert "can't be reached" in server.run(make_suite(tmp_path, 50), code=3).out


def test_the_pacer_charges_both_rates_and_more_after_a_429(monkeypatch):
    paid = {}

    async def acquire(limiter, amount):
        assert amount <= limiter.max_rate
        rate = round(limiter.max_rate / limiter.time_period)
        paid[rate] = paid.get(rate, 0) + amount

    monkeypatch.setattr(pacing.AsyncLimiter, "acquire", acquire)
    pacer = pacing.Pacer(20, 100_000)
    asyncio.run(pacer.wait(30_000))
    assert paid == {19: 1, 95_000: 30_000}
    pacer.throttled()
    asyncio.run(pacer.wait(30_000))
    assert paid == {19: 2.25, 95_000: 67_500}
