"""The edges of the verdict that the `bounded` and `observed` rules give on validation."""

import pytest

from support import both_sides, calibrated, cli, codes, rows_of, write_csv

CLEAN = both_sides([0.1] * 60, [0.95] * 60)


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
    found = calibrated(sides(([0.1] * 9, [0.95] * 9), ([0.7] * 60, [0.7] * 60)), max_escalation=1)
    assert (found.verdict, codes(found.reasons)) == ("unproven", ["too_few_decided"])


@pytest.mark.parametrize(("undecided", "verdict"), [(40, "proven"), (41, "failed")])
def test_escalation_may_reach_its_budget(undecided, verdict):
    validation = [0.1] * 60, [0.95] * (100 - undecided) + [0.7] * undecided
    rows = sides(([0.1] * 9, [0.95] * 9), validation)
    assert calibrated(rows, max_escalation=0.25).verdict == verdict


@pytest.mark.parametrize(("slips", "code"), [(5, 0), (6, 1)])
def test_an_observed_rate_may_reach_its_tolerance_and_no_more(tmp_path, slips, code):
    validation = [0.1] * (100 - slips) + [0.99] * slips, [0.95] * 60
    table = write_csv(tmp_path / "g.csv", sides(([0.1] * 9, [0.95] * 9), validation))
    cli("calibrate", table, "--yes-means", "pass", "--out", tmp_path)
    saved = tmp_path / "thresholds.toml"
    saved.write_text(saved.read_text().replace('"shadow"', '"block"'))
    cli("check", table, "--thresholds", saved, "--require", "observed", code=code)


@pytest.mark.parametrize(
    ("bad", "good", "gives"), [(70, 70, "would prove it"), (20, 40, "as a veto"), (8, 8, "either")]
)
def test_an_unproven_table_says_what_exact_would_give_it(bad, good, gives):
    rows = rows_of([0.03] * bad, [0.97] * good)
    found = calibrated(rows)
    assert (found.verdict, gives in found.next_step) == ("unproven", True)
    modes = {"would prove it": "block", "as a veto": "veto", "either": "shadow"}
    assert calibrated(rows, rule="exact").mode == modes[gives]


@pytest.mark.parametrize(("validation", "pass_line"), [(20_000, 0.11), (400, 0.61)])
def test_a_larger_validation_side_lets_tuning_allow_more_errors(validation, pass_line):
    """Five errors in 200 don't prove 5% on tuning itself."""
    rows = rows_of([0.1] * 195 + [0.6] * 5, [0.05] * 30 + [0.95] * 170, split="tuning")
    rows += rows_of([0.1] * validation, [0.95] * 60, prefix="v", split="validation")
    assert calibrated(rows).lines.pass_line == pass_line


@pytest.mark.parametrize(("passes", "kept"), [([0.9] * 4, False), ([], True)])
def test_observed_keeps_its_start_only_where_tuning_lacks_a_label(passes, kept):
    rows = rows_of([0.1] * 4, passes, split="tuning")
    rows += rows_of([0.1], [0.9], prefix="v", split="validation")
    assert calibrated(rows, rule="observed").kept_start is kept


@pytest.mark.parametrize(("cases", "is_proven"), [(80, True), (5, False)])
def test_a_held_out_rule_grants_both_claims_only_with_a_proof(cases, is_proven):
    found = calibrated(both_sides([0.05] * cases, [0.95] * cases))
    assert (found.may_block, found.may_approve) == (is_proven, is_proven)
