"""The routes, against mocks whose requests and replies are held to the `openai` package's types."""

import json
import math
import threading
import time

import pytest
from openai.types import Decision, DecisionCreateParams
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

import jevcal
from jevcal.grader.routes.chat import Chat
from jevcal.grader.slots import Slots
from jevcal.model.config import Service
from journals import journal_of
from support import (
    ANYTIME,
    Reply,
    Server,
    by_first_word,
    case,
    causes,
    cli,
    edit,
    log_of,
    make_suite,
    messages,
    noul,
    read_jsonl,
    refusal,
)

THREE_TYPES = (
    noul("q")
    + 'criteria = { true = "It keeps every check" }\n'
    + '[questions.kind]\ntype = "choice"\ncriteria = { fix = "Repairs", other = "" }\n'
    + 'passing = ["fix"]\n'
    + '[questions.risk]\ntype = "score"\ninstructions = "How risky?"\n'
    + 'criteria = ["None", "Some", "Much"]\npassing = [0, 1]\n'
)
REQUEST_TYPES = {
    "chat": TypeAdapter(CompletionCreateParamsNonStreaming),
    "decisions": TypeAdapter(DecisionCreateParams),
}


def routed(folder, route, cases=1, questions=THREE_TYPES, model="judge-1.0"):
    suite = make_suite(folder, cases, questions=questions, repeats=1, model=model)
    edit(suite / "jevcal.toml", "[service]\n", f'[service]\nroute = "{route}"\n')
    return suite


class Routed(Server):
    def respond(self, path, authorization, raw):
        self.last = path, authorization
        return super().respond(path, authorization, raw)


def completion(odds, **more):
    listed = [{"token": word, "logprob": math.log(p), "bytes": None} for word, p in odds.items()]
    tokens = [
        {"token": "\n", "logprob": 0.0, "bytes": None, "top_logprobs": []},
        listed[0] | {"top_logprobs": listed},
    ]
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": listed[0]["token"]},
        "logprobs": {"content": tokens},
    }
    body = {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "judge-1.0",
        "usage": {"prompt_tokens": 40, "completion_tokens": 1, "total_tokens": 41},
        "choices": [choice | more],
    }
    ChatCompletion.model_validate(body)
    return Reply(200, body)


def chat(request, _):
    prompt = request["messages"][0]["content"]
    if "A. fix: Repairs\nB. other" in prompt:
        return completion({"A": 0.6, " b": 0.2, "And": 0.1})
    if "C. Much" in prompt:
        return completion({"A": 0.4, "B": 0.2, "C": 0.2})
    if "bad change" in prompt:
        return completion({"No": 0.98, "yes": 0.01})
    if "good change 0" in prompt:
        return completion({" Yes": 0.6, "yes": 0.2, "No": 0.1, "Yesterday": 0.05})
    return completion({"yes": 0.98, "No": 0.01})


def decisions(*_):
    levels = [
        {"value": n, "label": str(n), "probability": p} for n, p in enumerate((0.5, 0.25, 0.25))
    ]
    options = [{"value": "fix", "probability": 0.75}, {"value": "other", "probability": 0.25}]
    answers = [
        {"type": "predicate", "name": "q", "probability": 8 / 9},
        {"type": "choice", "name": "kind", "choice": "fix", "probabilities": options},
        {"type": "score", "name": "risk", "score": 0.75, "probabilities": levels},
    ]
    usage = {"input_tokens": 120, "output_tokens": 0, "total_tokens": 120}
    usage |= {
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    answers[1:] = [answer | {"confidence": 0.5} for answer in answers[1:]]
    body = {"model": "judge-1.0", "answers": answers, "usage": usage}
    Decision.model_validate(body)
    return Reply(200, body)


def cloudflare(request, _):
    assert list(request["input"]["questions"]) == ["q", "kind", "risk"]
    answers = {
        "q": {"type": "noul", "noul": 8 / 9},
        "kind": {"type": "choice", "choice": "fix", "probabilities": {"fix": 0.75, "other": 0.25}},
        "risk": {"type": "score", "score": 0.75, "probabilities": {"0": 0.75, "2": 0.25}},
    }
    inner = {"model": "judge-1.0", "answers": answers, "usage": {"input_tokens": 120}}
    return Reply(200, {"success": True, "result": {"state": "Completed", "result": inner}})


@pytest.fixture(autouse=True)
def keys(monkeypatch, loopback_only):
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "acme")
    for name in ("TYPESAFE_API_KEY", "OPENAI_API_KEY", "CLOUDFLARE_API_TOKEN"):
        monkeypatch.setenv(name, f"secret-{name}")


@pytest.mark.parametrize(
    ("script", "path", "key"),
    [
        (chat, "/v1/chat/completions", "OPENAI_API_KEY"),
        (decisions, "/v1/decisions", "OPENAI_API_KEY"),
        (cloudflare, "/accounts/acme/ai/run", "CLOUDFLARE_API_TOKEN"),
    ],
)
def test_each_route_grades_all_three_types_and_resumes(tmp_path, script, path, key):
    suite = routed(tmp_path, script.__name__)
    with Routed(script) as server:
        done = server.run(suite)
        assert "120 tokens, no price set" in done.out
        assert "$" not in done.out
        assert server.run(suite, "--json").json["requests"] == 0
        graded = server.grade(suite, "good change 0", "--shadow", "--json").json
    assert server.last == (path, f"Bearer secret-{key}")
    grades = [question["grade"] for question in graded["questions"].values()]
    assert grades == pytest.approx([8 / 9, 0.75, 0.75], abs=1e-6)
    assert graded["model"].startswith(f"judge-1.0 via {script.__name__}-")
    for body in map(json.loads, server.bodies if script is not cloudflare else ()):
        typed = REQUEST_TYPES[script.__name__].validate_python(body, strict=False)
        # The lists are checked as they are read, and unknown keys are dropped.
        assert json.loads(json.dumps(typed, default=list)) == body
    assert b"It keeps every check" in server.bodies[0]


@pytest.mark.parametrize(
    "reply",
    [
        completion({"Maybe": 0.9}),
        completion({"Well": 0.55, "yes": 0.25, "no": 0.2}),
        completion({"yes": 0.9}, logprobs=None),
        completion({"yes": 0.9}, message={"role": "assistant", "content": "No"}),
        Reply(200, {"model": "judge-1.0", "choices": [{"logprobs": {"content": [{"token": 1}]}}]}),
        Reply(200, {"model": "judge-1.0", "choices": []}),
    ],
)
def test_an_answer_with_no_usable_probability_is_missing(tmp_path, reply):
    suite = routed(tmp_path, "chat", 2, noul("q"))
    with Server(lambda request, n: reply if n == 2 else chat(request, n)) as server:
        assert server.run(suite, "--json", code=3).json["errors"] == {"bad_answer": 1}
        assert read_jsonl(log_of(suite))[1]["answers"] == {}
        assert server.run(suite, "--json").json["requests"] == 1


def test_what_was_answered_before_a_failure_is_still_paid_for(tmp_path):
    suite = routed(tmp_path, "chat")
    edit(suite / "jevcal.toml", "[service]\n", "[service]\nprice_per_million_tokens = 1000\n")
    rejected = Reply(422, {"error": {"message": "No."}})
    with Server(lambda request, n: rejected if n % 3 == 0 else chat(request, n)) as server:
        assert server.run(suite, "--json", code=3).json["cost"] == pytest.approx(0.08)
        server.grade(suite, "good change", "--shadow")
    assert journal_of(suite)[0]["cost"] == pytest.approx(0.08)


def test_a_label_that_is_not_listed_is_flagged(tmp_path):
    with Server(lambda *_: completion({"yes": 0.9})) as server:
        server.run(suite := routed(tmp_path, "chat", 1, noul("q")))
    answer = read_jsonl(log_of(suite))[0]["answers"]["q"]
    assert answer == {
        "type": "noul",
        "noul": 1,
        "label_mass": 0.9,
        "truncated": True,
        "unlisted": 0.1,
    }


def failed(code):
    return {"success": False, "errors": [{"code": code, "message": "No."}]}


@pytest.mark.parametrize(
    ("route", "reply", "stopped"),
    [
        ("chat", completion({"yes": 0.9}, logprobs=None), "unsupported"),
        ("chat", Reply(400, {"error": {"message": "Unsupported parameter: x"}}), "unsupported"),
        ("chat", Reply(200, {"error": {"code": 402, "message": "Pay."}}), "no_credit"),
        ("decisions", Reply(401, {"error": {"message": "No."}}), "bad_key"),
        ("cloudflare", Reply(200, failed(2021)), "no_credit"),
        ("cloudflare", Reply(429, failed(3036)), "no_credit"),
        ("cloudflare", Reply(404, failed(7003)), "unknown_model"),
    ],
)
def test_a_hopeless_reply_stops_the_run_at_once(tmp_path, route, reply, stopped):
    with Server(lambda *_: reply) as server:
        found = server.run(routed(tmp_path, route, 9, noul("q")), "--json", code=3).json
    assert (found["stopped"]["code"], len(server.bodies)) == (stopped, 1)
    assert "TYPESAFE" not in found["stopped"]["message"]


def test_the_route_and_its_prompt_are_part_of_what_was_calibrated(tmp_path, monkeypatch):
    suite = routed(tmp_path, "chat", [case(n) for n in range(2, 138)], ANYTIME)
    with Server(chat) as server:
        server.run(suite)
        cli("calibrate", suite, "--write")
        assert server.grade(suite, "good", "--json").json["approved"]
        assert jevcal.check(suite).passed
        with monkeypatch.context() as patched:
            patched.setattr(Chat, "prompt", "other words")
            assert causes(suite) == {"model_changed"}
            server.grade(suite, "good", code=4)
        edit(suite / "jevcal.toml", "[service]", "[service]\nextra = { temperature = 2 }")
        assert causes(suite) == {"model_changed"}
        server.grade(suite, "good", code=4)
        assert json.loads(server.bodies[-1])["temperature"] == 2
    edit(suite / "jevcal.toml", 'extra = { temperature = 2 }\nroute = "chat"', "")
    assert causes(suite) == {"model_changed"}
    assert "starts a new run" in messages(
        cli("run", suite, "--dry-run", "--json").json["plan"]["notes"]
    )


def test_settings_that_cannot_work_are_named(tmp_path):
    suite = routed(tmp_path, "chats")
    assert "Did you mean" in refusal("run", suite, "--dry-run")
    edit(suite / "jevcal.toml", "chats", "chat")
    assert "needs this server's price" in refusal("run", suite, "--dry-run", "--max-cost", 1)
    edit(suite / "jevcal.toml", "[service]", "[service]\nprice_per_million_tokens = 1e6")
    plan = cli("run", suite, "--dry-run", "--max-cost", 1, "--json").json["plan"]
    assert (plan["cost"], plan["priced"]) == (plan["tokens"], True)
    edit(suite / "jevcal.toml", 'model = "judge-1.0"', "")
    assert "needs a model" in refusal("run", suite, "--dry-run")


def test_a_server_that_takes_one_request_at_a_time_is_not_flooded(tmp_path):
    suite = make_suite(tmp_path, 24, repeats=1)
    edit(suite / "jevcal.toml", "concurrency = 4\n", "")
    turn = threading.Lock()

    def slowly(request, number):
        with turn:
            time.sleep(0.15)
        return by_first_word(request, number)

    with Server(slowly) as server:
        found = server.run(suite, "--timeout", 2.5, "--retries", 0, "--json").json
    assert (found["errors"], len(server.bodies)) == ({}, 24)


@pytest.mark.parametrize(
    ("alone", "is_serial", "settles_within"),
    [(0.3, False, (20, 20)), (20, False, (20, 20)), (2, True, (2, 5)), (20, True, (1, 1))],
)
def test_concurrency_settles_at_what_the_server_sustains(
    monkeypatch, alone, is_serial, settles_within
):
    slots = Slots(Service())
    clock = 0
    monkeypatch.setattr(time, "monotonic", lambda: clock)
    timeouts = 0
    for _ in range(300):
        seconds = alone * (slots.limit if is_serial else 1)
        clock += seconds
        timeouts += seconds > 30
        (slots.overloaded if seconds > 30 else slots.answered)(min(seconds, 30))
    assert settles_within[0] <= slots.limit <= settles_within[1]
    assert timeouts <= 1


def test_retries_are_shown_as_they_happen(tmp_path, monkeypatch):
    monkeypatch.setattr("jevcal.cli.progress._SECONDS_BETWEEN_LINES", 0.05)
    with Server(lambda r, n: Reply(529, {}) if n == 1 else by_first_word(r, n)) as server:
        done = server.run(make_suite(tmp_path, 1, repeats=1), "--json")
    assert "0 of 1, 0/s, 4 at once, sent again: 1 unavailable" in done.err
    assert done.json["retries"] == {"unavailable": 1}
