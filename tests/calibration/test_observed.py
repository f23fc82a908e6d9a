"""The held-out method: lines are chosen on tuning, frozen, and proven on validation."""

from functools import partial

import pytest

import support
from support import both_sides, cli, codes, rows_of, write_csv

calibrated = partial(support.calibrated, rule="observed")
CLEAN = both_sides([0.1] * 60, [0.95] * 60)
# On tuning, these give a pass line of 0.9 and a fail line of 0.5.
WIDE_BAND = [0.1] * 9 + [0.89], [0.51] * 2 + [0.95] * 8


def sides(tuning, validation, **columns):
    return [
        *rows_of(*tuning, prefix="t", split="tuning", **columns),
        *rows_of(*validation, prefix="v", split="validation", **columns),
    ]


def test_a_refused_known_bad_case_was_not_caught():
    refused = rows_of([None], prefix="planted", origin="known_bad", error="too_long")
    found = calibrated(CLEAN + refused)
    assert (found.verdict, found.known_bad.not_failed) == ("failed", ("plantedfail0",))


def test_no_fail_line_is_no_proof():
    rows = sides(([0.1] * 60, [0.0] * 20 + [0.95] * 40), ([0.1] * 60, [0.95] * 90))
    found = calibrated(rows)
    assert (found.fail_line, found.verdict) == (None, "unproven")
    assert codes(found.reasons) == ["no_fail_line"]


def test_deciding_nothing_is_no_proof_under_any_budget():
    found = calibrated(sides(WIDE_BAND, ([0.7] * 60, [0.7] * 60)), max_escalation=1)
    assert (found.mode, codes(found.reasons)[-1]) == ("shadow", "too_few_decided")


@pytest.mark.parametrize(("undecided", "verdict"), [(40, "proven"), (41, "unproven")])
def test_escalation_may_reach_its_budget(undecided, verdict):
    validation = [0.1] * 60, [0.95] * (100 - undecided) + [0.7] * undecided
    rows = sides(WIDE_BAND, validation)
    assert calibrated(rows, max_escalation=0.25).verdict == verdict


@pytest.mark.parametrize(("slips", "code"), [(5, 0), (6, 1)])
def test_an_observed_rate_may_reach_its_tolerance_and_no_more(tmp_path, slips, code):
    validation = [0.1] * (100 - slips) + [0.99] * slips, [0.95] * 60
    table = write_csv(tmp_path / "g.csv", sides(WIDE_BAND, validation))
    cli("calibrate", table, "--yes-means", "pass", "--rule", "observed", "--out", tmp_path)
    saved = tmp_path / "thresholds.toml"
    saved.write_text(saved.read_text().replace('"veto"', '"block"'))
    cli("check", table, "--thresholds", saved, "--require", "observed", code=code)


def test_blocking_is_granted_before_approving():
    found = calibrated(both_sides([0.05] * 20, [0.95] * 80))
    assert (found.may_block, found.may_approve, found.mode) == (True, False, "veto")


def test_a_line_is_proven_as_frozen_though_a_stricter_one_would_make_no_error():
    found = calibrated(sides(WIDE_BAND, ([0.1] * 59 + [0.91], [0.99] * 60)))
    assert (found.pass_line, found.may_approve) == (0.9, False)
    # Any stricter line would be proven already. At this one, a set twice as large is not enough.
    assert found.labels_needed["fail"] > 2 * 70
