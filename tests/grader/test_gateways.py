"""What gateways and other servers answer, beside the vendor's own service."""

import json

import pytest

import jevcal
from jevcal.grader.failures import Response, failure_of
from jevcal.grader.simulator.server import Reply
from support import Server, answer, case, make_suite, noul


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (403, {"message": "HTTP 403: <!DOCTYPE html>"}, "blocked"),
        (403, {"message": "Your input was flagged by moderation"}, "blocked"),
        (403, {"message": "Limit exceeded", "metadata": {"limit_source": "key"}}, "no_credit"),
        (403, {"message": "Add a card", "type": "customer_verification_required"}, "no_credit"),
        (403, {"message": "Not allowed"}, "bad_key"),
        (400, {"message": "Model typesafe/jev-1.14.0 does not exist"}, "unknown_model"),
        (404, {"message": "Model 'typesafe-ai/jev-latest' not found"}, "unknown_model"),
        (404, "model 'nimble' not found", "unknown_model"),
        (404, "Not Found", "wrong_url"),
        (400, {"message": 'HTTP 400: {"error_type": "max_tokens_exceeded"}'}, "too_long"),
        (402, {"message": "No credit"}, "no_credit"),
        (501, {"message": "Not a decision model"}, "unsupported"),
    ],
)
def test_each_error_has_its_kind(status, error, kind):
    assert failure_of(Response(status, json.dumps({"error": error}))).kind == kind


def test_a_402_that_says_when_is_retried_and_a_501_stops_the_run(tmp_path):
    suite = make_suite(tmp_path, 2, repeats=1)
    with Server(lambda *_: Reply(501, {})) as server:
        server.run(suite, code=3)
    assert len(server.bodies) == 1
    with Server(
        lambda _, number: number == 1 and Reply(402, {}, (("Retry-After", "0"),))
    ) as server:
        assert server.run(suite, "--json").json["complete"]


def test_a_refused_answer_is_final_and_escalates_only_its_question(tmp_path):
    def script(request, _):
        sent = answer(request, 0.97)
        sent.body["answers"]["q"] = {"type": "refusal"}
        return sent

    cases = [case(0, labels={"q": "pass", "other": "pass"}, split="validation")]
    suite = make_suite(tmp_path, cases, questions=noul("q") + noul("other"))
    with Server(script) as server:
        first = server.run(suite, "--json").json
        assert (
            first["complete"],
            first["errors"],
            server.run(suite, "--json").json["requests"],
        ) == (True, {}, 0)
    found = jevcal.calibrate(suite).questions
    assert [(q.validation.refused_cases, q.validation.missing) for q in found.values()] == [
        (("c000",), 0),
        ((), 0),
    ]


@pytest.mark.parametrize(
    ("extra", "cost"),
    [
        ({"usage": {"input_tokens": 100, "cost": 0.01}}, 0.03),
        (
            {"usage": {"input_tokens": 100}, "provider_metadata": {"gateway": {"cost": "0.01"}}},
            0.03,
        ),
        ({"usage": {"input_tokens": 100_000, "cost": 0.0058, "is_byok": True}}, 0.03),
    ],
)
def test_a_gateways_own_cost_counts_against_the_budget(tmp_path, extra, cost):
    with Server(lambda request, _: Reply(200, answer(request, 0.9).body | extra)) as server:
        found = server.run(make_suite(tmp_path, 20), "--max-cost", 0.035, "--json", code=3).json
    assert (found["stopped"]["code"], found["cost"]) == ("budget", pytest.approx(cost))
