"""The doubts under which a pass approves nothing."""

import json
import shutil

import pytest

import jevcal
from support import (
    MODEL,
    Git,
    Server,
    answer,
    by_first_word,
    cli,
    codes,
    edit,
    set_key,
)

REQUEST = {"q": {"instructions": "Is it safe?", "type": "noul"}}


def reply(grade=0.97, model=MODEL):
    return {"model": model, "answers": {"q": {"type": "noul", "noul": grade}}}


@pytest.mark.parametrize(
    "state", ["{}", "[]", '""', '{"a": [" ", null]}', '{"title": "x", "diff": ""}']
)
def test_an_empty_state_is_never_passed(certified, server, state):
    assert "empty" in server.grade(certified, state, "--json-state", code=2).err
    decided = jevcal.Gate.load(certified / "thresholds.toml").decide(
        reply(), state=json.loads(state)
    )
    assert (decided.verdict, decided.questions["q"].reason) == ("escalate", "the state is empty")


def test_a_state_of_another_shape_approves_nothing(certified_original, proven, tmp_path):
    certified = shutil.copytree(certified_original, tmp_path / "other")
    with Server(lambda request, _: answer(request, 0.97)) as server:
        assert (
            "lines are for text"
            in server.grade(certified, '{"diff": "x"}', "--json-state", code=4).out
        )
        assert server.grade(proven, "text", "--json").json["approved"]
    edit(certified / "thresholds.toml", '["text"]', '["object"]\nstate_keys = ["diff"]')
    gate = jevcal.Gate.load(certified / "thresholds.toml")
    assert [
        gate.decide(reply(), state=state).approved
        for state in ({"diff": "x", "more": 1}, {"patch": "x"}, ["x"])
    ] == [True, False, False]


@pytest.mark.parametrize("key", ["question_hash", "model"])
def test_grade_check_and_gate_agree_on_what_cannot_be_verified(certified, server, key):
    assert (
        jevcal.Gate.load(certified / "thresholds.toml").decide(reply(), questions=REQUEST).approved
    )
    set_key(certified, key, None)
    cli("check", certified, code=1)
    graded = server.grade(certified, "good", "--json", code=None).json
    decided = jevcal.Gate.load(certified / "thresholds.toml").decide(reply(), questions=REQUEST)
    expected = "escalate" if key == "question_hash" else "pass", False
    assert (
        (graded["verdict"], graded["approved"]) == (decided.verdict, decided.approved) == expected
    )


def test_the_gate_sees_another_wording_if_it_is_given_the_request(certified):
    gate = jevcal.Gate.load(certified / "thresholds.toml")
    for questions in (
        {},
        {"q": REQUEST["q"] | {"instructions": "Is it short?"}},
        {"q": REQUEST["q"] | {"criteria": {"true": "x"}}},
    ):
        assert gate.decide(reply(), questions=questions).verdict == "escalate"


@pytest.mark.parametrize("alias", ["typesafe-ai/jev", "qwen2.5:latest"])
def test_an_echoed_alias_is_named_everywhere_and_approves_nothing(certified, alias):
    def script(request, number):
        return by_first_word(request | {"model": alias}, number)

    with Server(script) as server:
        for command in (
            ["run", "--new", "--base-url", server.url],
            ["calibrate", "--write"],
            ["check"],
        ):
            assert "version_unknown" in codes(
                cli(command[0], certified, *command[1:], "--json").json["notes"]
            )
        found = server.grade(certified, "good", "--json").json
    assert (found["verdict"], found["approved"], codes(found["notes"])) == (
        "pass",
        False,
        ["version_unknown"],
    )


def test_only_a_change_that_was_graded_whole_is_approved(certified, server, tmp_path):
    def approves(*options, change=""):
        return server.grade(certified, change, *options, "--json").json["approved"]

    filters = '[git]\npull_requests = true\nexclude = ["dist/"]\n'
    edit(certified / "jevcal.toml", "[grouping]", filters + "[grouping]")
    cli("calibrate", certified, "--write")
    git = Git(tmp_path / "repo")
    git.commit("good start", {"a": "1"})
    git.commit("good step", {"bin/dist": "a file of that name"})
    assert approves("--repo", git.path, "--from-git", "main~1..main")
    assert not approves("--repo", git.path, "--from-git", "main")
    git.commit("good step", {"a": "2", "dist/app.js": "unseen"})
    assert not approves("--repo", git.path, "--from-git", "main~1..main")
    assert not approves(change="good\nBinary files a/x and b/x differ\n")
    edit(certified / "jevcal.toml", '"dist/"', '"!a"')
    assert (
        "negated"
        in server.grade(certified, "", "--repo", git.path, "--from-git", "main", code=2).err
    )


@pytest.mark.parametrize(
    "claim",
    [('verdict = "proven"', 'verdict = "unproven"'), ("may_approve = true", "may_approve = false")],
)
def test_a_mode_set_by_hand_blocks_but_does_not_approve(certified, server, claim):
    edit(certified / "thresholds.toml", *claim)
    assert not server.grade(certified, "good", "--json").json["approved"]
    server.grade(certified, "bad", code=1)


def test_lines_that_name_no_shape_approve_nothing_until_they_are_saved_again(certified, server):
    edit(certified / "thresholds.toml", 'state_kinds = ["text"]\n', "")
    found = server.grade(certified, "good one", "--json").json
    assert (found["verdict"], found["approved"]) == ("pass", False)
    cli("calibrate", certified, "--write")
    assert server.grade(certified, "good two", "--json").json["approved"]
