"""When a newer run counts as drift from the certified one."""

import pytest

import jevcal
from jevcal.calibration import drift
from jevcal.calibration.evidence import select_evidence
from jevcal.grader.simulator.server import Reply
from jevcal.model.policy import Policy
from jevcal.stats.lines import Lines
from support import (
    MODEL,
    Server,
    bad_changes,
    by_first_word,
    causes,
    cli,
    codes,
    frame_of,
    grading,
    rows_of,
    set_key,
)


def evidence(fails, passes):
    result = jevcal.calibrate(frame_of(rows_of(fails, passes)), yes_means="pass", rule="exact")
    return select_evidence(result._dataset.by_question["q"])


def drift_in(fails, passes, mode):
    sample = evidence(fails, passes).certified_on
    found = drift.over_tolerance(sample, Lines("pass", 0.9, 0.5), Policy(), mode)
    return [each.what for each in found]


def test_a_rate_drifts_only_past_its_tolerance_among_its_own_label():
    def fails(wrong):
        return [0.95] * wrong + [0.1] * (20 - wrong)

    def passes(wrong):
        return [0.1] * wrong + [0.95] * (100 - wrong)

    assert drift_in(fails(1), passes(10), "block") == []
    assert drift_in(fails(2), passes(11), "block") == [
        "false passes are 10%, over the limit of 5%",
        "false fails are 11%, over the limit of 10%",
    ]
    assert drift_in(fails(2), passes(10), "veto") == []


@pytest.mark.parametrize("fixture", ["proven", "certified"])
def test_a_newer_run_that_is_unfinished_mixed_or_thinner_is_red(request, fixture, server):
    suite = request.getfixturevalue(fixture)
    server.run(suite, "--repeats", 2)
    cli("calibrate", suite, "--write")
    server.run(suite, "--new", "--limit", 3, "--repeats", 2)
    assert "grades_missing" in causes(suite)
    server.run(suite, "--new")
    assert causes(suite) == {"thinner_run"}
    with Server(
        lambda request, n: by_first_word(request | {"model": MODEL if n < 50 else "m-2.0"}, n)
    ) as mixed:
        assert not mixed.run(suite, "--new", "--repeats", 2, "--json").json["complete"]
    assert "model_changed" in causes(suite)
    with Server(lambda *_: Reply(401, {})) as broken:
        broken.run(suite, "--new", "--repeats", 2, code=3)
    assert "grades_missing" in causes(suite)


def test_a_drift_that_no_test_can_tell_is_red_once_it_breaks_the_tolerance(certified):
    with grading(bad_changes([1, 3, 5])) as server:
        server.run(certified, "--new")
    assert "not shown to be safe" in " ".join(cli("compare", certified, certified).out.split())
    with grading(bad_changes([1, 3, 5, 7])) as server:
        server.run(certified, "--new")
    found = cli("compare", certified, certified, "--json", code=1).json["questions"]["q"]
    assert (found["verdict"], codes(found["reasons"])[0]) == ("cannot_tell", "over_tolerance")


@pytest.mark.parametrize(("misses", "code"), [(3, 0), (4, 1)])
def test_a_pass_line_that_passes_nothing_hides_no_drift(certified, misses, code):
    set_key(certified, "pass_line", 0.99)
    set_key(certified, "mode", '"shadow"')
    with grading(bad_changes(range(1, 2 * misses, 2))) as server:
        server.run(certified, "--new")
    cli("compare", certified, certified, code=code)
