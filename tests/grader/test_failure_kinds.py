"""Each service's errors get their true kind, and a reply that can't be trusted gives no grade."""

import json
import math

import pytest

import jevcal
from jevcal.grader.failures import Response, failure_of
from jevcal.grader.routes.chat import Chat
from jevcal.model.questions import Question
from support import ANYTIME, MODEL, Reply, Server, cli, codes, edit, make_suite, words

CHAT = 'concurrency = 4\nroute = "chat"'


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (
            400,
            {"error": {"code": "content_filter", "message": "The response was withheld"}},
            "blocked",
        ),
        (
            400,
            {"error": {"message": "Input tokens exceed the configured limit of 272000"}},
            "too_long",
        ),
        (400, {"error": {"code": "context_length_exceeded", "message": "Too much"}}, "too_long"),
        (429, {"error": {"type": "insufficient_quota", "message": "Check your plan"}}, "no_credit"),
        (429, {"error": {"message": "Slow down"}}, "rate_limited"),
        (429, {"error": {"message": "Request too large for this model"}}, "too_long"),
        (500, {"error": {"message": "the input length exceeds the context length"}}, "too_long"),
        (400, {"message": "The prompt is longer than the maximum model length"}, "too_long"),
        (400, [{"error": {"message": "API key not valid."}}], "bad_key"),
        (403, {"error": {"message": "You are not allowed to request logprobs"}}, "unsupported"),
        (400, [{"error": {"code": 400, "message": "Logprobs is not enabled"}}], "unsupported"),
    ],
)
def test_an_error_has_its_true_kind(status, body, kind):
    failure = failure_of(Response(status, json.dumps(body)))
    assert (failure.kind, failure.message != f"HTTP {status}") == (kind, True)


def chat(odds, *, text=None, read=None, **message):
    top = [{"token": word, "logprob": math.log(chance)} for word, chance in odds.items()]
    logprobs = {"content": [top[0] | {"top_logprobs": top}] if top else None}
    choice = {"message": {"content": text, **message}, "logprobs": logprobs}
    return Reply(200, {"model": MODEL, "choices": [choice], "usage": {"prompt_tokens": read}})


def by_chat(request, _):
    is_good = "good" in request["messages"][0]["content"]
    return chat({"yes": 0.97, "no": 0.03} if is_good else {"no": 0.97, "yes": 0.03})


@pytest.fixture
def chat_suite(tmp_path):
    suite = make_suite(tmp_path, 136, questions=ANYTIME, repeats=1)
    edit(suite / "jevcal.toml", "concurrency = 4", CHAT)
    return suite


def test_no_doubtful_reply_is_approved(chat_suite):
    sure = {"yes": 0.97, "no": 0.03}
    long = "good " + " ".join(map(words, range(150)))
    with Server(by_chat) as server:
        server.run(chat_suite)
        cli("calibrate", chat_suite, "--write", "--resamples", 1)

        def outcome(reply, state="good"):
            server.script = lambda *_: reply
            # A change of its own each time, since a change's first grades stand.
            state += f" {len(server.bodies)}"
            found = jevcal.grade(chat_suite, state, base_url=server.url)
            return found.approved, *codes(filter(None, [found.error, *found.notes]))

        assert outcome(chat(sure, text="Yes.", read=3500), long) == (True,)
        assert outcome(chat({"yes": 0.999})) == (True,)
        assert outcome(chat(sure, read=2050), long) == (False, "too_long")
        assert outcome(chat(sure, read=900), long) == (False, "too_long")
        assert outcome(chat({"yes": 0.55})) == (False, "verdict_open")
        assert outcome(chat(sure, text="No")) == (False,)
        assert outcome(chat({"yes": 0.99, "Yes": 0.9, "no": 0.01})) == (False,)


def test_one_refused_case_leaves_the_run_complete(chat_suite):
    def script(request, number):
        is_refused = "bad change 1\n" in request["messages"][0]["content"]
        return chat({}, refusal="No.") if is_refused else by_chat(request, number)

    with Server(script) as server:
        found = server.run(chat_suite, "--json").json
    assert (found["complete"], found["refused"]) == (True, {"c001": "declined"})


@pytest.mark.parametrize("reply", [chat({}), chat({"<think>": 0.99})])
def test_a_run_that_gets_no_grade_stops_early(chat_suite, reply):
    with Server(lambda *_: reply) as server:
        assert server.run(chat_suite, "--json", code=3).json["stopped"]["code"] == "unsupported"
    assert len(server.bodies) < 15


@pytest.mark.parametrize(
    "url", ["https://eu.api.openai.com/v1", "https://x.openai.azure.com/openai/v1"]
)
def test_openais_other_hosts_get_the_newer_name_for_the_limit(url):
    (request,) = Chat({}).requests(
        url, "a change", "m", [Question("q", request={"instructions": "?"})]
    )
    assert "max_completion_tokens" in json.loads(request.body)


def test_a_run_whose_every_request_is_rejected_stops_early(chat_suite):
    with Server(lambda *_: Reply(400, {"error": "No."})) as server:
        assert server.run(chat_suite, "--json", code=3).json["stopped"]["code"] == "failing"
    assert len(server.bodies) < 30
