"""A team's month, through the written workflows: no admin's bypass, and no file edited by hand."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
import time_machine

import jevcal
from hub import APP, outcome
from support import Reply, by_first_word, cli, label_queue, words

APPROVED = (0, "pass", "true", "")
REVIEWED = (0, "pass", "false", "reviewed")
NEW_MODEL = "simulated-2.0.0"


def grader(request, number):
    """Grades `q` by a title's first word. Only the gallery's question notices a secret."""
    state = request["state"]
    reply = by_first_word(request, number)
    is_secret = "cookie" in state or not state.startswith(("good", "bad", "odd"))
    if secret := reply.body["answers"].get("exposes_secret"):
        secret["noul"] = 0.99 if is_secret else 0.01
    return reply


@pytest.mark.long
def test_a_month_with_the_gate_switched_on(team, server, monkeypatch):
    api, suite, numbers = team.api, team.suite, count()
    server.script = grader
    team.vars["JEVCAL_ON_APPROVAL"] = "squash"
    monkeypatch.setenv("TYPESAFE_BASE_URL", server.url)

    def propose(title, **options):
        number = next(numbers)
        return team.open(title, {f"{number}.py": f"# {words(number)}\n"}, **options)

    def merges_unseen(title):
        assert outcome(propose(title)) == APPROVED, team.check.summary
        assert [review["user"]["login"] for review in api.reviews] == [APP]
        assert api.pull["auto_merge"]["how"] == "SQUASH"
        team.merge()
        return f"pr-{api.pull['number']}"

    def label_audits():
        labelled.extend(label_queue(suite, "pass"))

    def end_the_week():
        clock.shift(timedelta(days=7))
        done = team.emit("schedule", {})
        assert (done.code, api.pull["state"]) == (0, "open"), done.summary
        assert "jevcal review grader" in api.pull["body"]
        team.push(label_audits)
        team.review()
        team.merge()

    def change_the_suite(title, *commands):
        team.open(title, lambda: [cli(command, suite, *flags) for command, *flags in commands])
        team.review()
        team.merge()

    labelled = []
    with time_machine.travel(datetime.now(UTC)) as clock:
        # Week one: an approval that goes through the merge queue, and an escalation.
        merges_unseen("good idea")
        base, head = team.git("rev-parse", "main~", "main").split()
        queued = team.emit("merge_group", {"merge_group": {"base_sha": base, "head_sha": head}})
        assert outcome(queued) == (0, "pass", "false", "merge_queue")
        assert outcome(propose("odd idea")) == (4, "escalate", "false", "")
        assert (outcome(team.review()), api.pull.get("auto_merge")) == (REVIEWED, None)
        team.merge()
        end_the_week()
        assert sorted(labelled) == ["pr-1", "pr-2"]

        # Week two: an outage, and a block that a review does not clear.
        server.script = lambda *_: Reply(503, {}, (("Retry-After", "0"),))
        assert propose("good plan").reason == "unavailable"
        assert outcome(team.review()) == REVIEWED
        team.merge()
        server.script = grader
        assert propose("bad plan").verdict == team.review().verdict == "fail"
        assert team.comment(f"/jevcal override {api.head} It is intended").reason == "overridden"
        team.merge()
        end_the_week()

        # Week three: a fork, and an approved change that turns out bad.
        assert outcome(propose("odd gift", fork=True)) == (4, "escalate", "false", "")
        assert outcome(team.review()) == REVIEWED
        team.merge()
        escape = merges_unseen("good log of the cookie")
        end_the_week()

        # Week four: the escape is reported, and a question catches the next one.
        change_the_suite(
            "Ask about secrets",
            ("labels", "--escaped", escape, "--reason", "It logs the session cookie"),
            ("questions", "--add", "exposes_secret"),
            ("run",),
            ("calibrate", "--write"),
        )
        assert outcome(propose("good dump of the cookie"))[:3] == (4, "escalate", "false")
        api.pull["state"] = "closed"
        end_the_week()

        # Week five: a new model. By its end, the first grades are past their age limit.
        change_the_suite(
            "Move to the new model",
            ("run", "--model", NEW_MODEL),
            ("calibrate", "--model", NEW_MODEL, "--write"),
        )
        merges_unseen("good start")
        end_the_week()
        merges_unseen("good finish")
        found = jevcal.check(suite)
    assert (found.passed, found.audits.reported) == (True, (escape,))
    assert NEW_MODEL.encode() in server.bodies[-1]
    assert list(suite.glob("runs/**/*.jsonl")) == []
