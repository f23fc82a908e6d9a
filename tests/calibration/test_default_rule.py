"""Nobody has to pick a rule, and every rule shares one certificate and one check."""

import pytest

import jevcal
from support import (
    calibrated,
    causes,
    cli,
    edit,
    frame_of,
    make_suite,
    messages,
    noisy_rows,
    noul,
    refusal,
    rows_of,
    write_csv,
)

SINGLE_RULES = ("anytime", "exact", "observed")


def test_the_default_gives_the_same_answer_for_every_seed():
    rows = noisy_rows(400, lean=1.5, runs=1)
    found = [calibrated(rows, seed=seed) for seed in range(6)]
    assert {(q.rule, q.verdict, q.lines, q.next_step) for q in found} == {
        ("anytime", "proven", found[0].lines, found[0].next_step)
    }
    assert jevcal.plan().rule == "anytime"


@pytest.mark.parametrize(
    ("rule", "share"), [("anytime", 0.5), ("exact", 0.5), ("observed", 0.5), ("observed", 0.3)]
)
def test_the_labels_asked_for_are_the_whole_number_needed(rule, share):
    def with_bad(count):
        return calibrated(rows_of([0.02] * count, [0.98] * 150), rule=rule, validation_share=share)

    asked = with_bad(21).labels_needed["fail"]
    assert with_bad(21 + asked).verdict == "proven"
    assert with_bad(21 + asked - 4).verdict == "unproven"


def split_rows(slipping_side=None):
    return [
        row
        for side in ("tuning", "validation")
        for row in rows_of(
            [0.97 if side == slipping_side else 0.03] * 30 + [0.03] * 60,
            [0.97] * 90,
            prefix=side,
            split=side,
        )
    ]


@pytest.mark.parametrize("side", ["tuning", "validation"])
@pytest.mark.parametrize("rule", SINGLE_RULES)
def test_check_judges_every_labelled_row(tmp_path, rule, side):
    saved = tmp_path / "thresholds.toml"
    jevcal.calibrate(frame_of(split_rows()), yes_means="pass", rule=rule).write_thresholds(saved)
    assert jevcal.check(frame_of(split_rows()), thresholds=saved).passed
    table = write_csv(tmp_path / "g.csv", split_rows(side))
    assert causes(table, "--thresholds", saved) == {"not_proven"}


def test_calibrate_proves_nothing_that_check_would_then_refuse():
    assert not calibrated(split_rows("tuning")).may_approve


def test_the_removed_rule_is_refused_with_the_upgrade_step(tmp_path):
    table = write_csv(tmp_path / "g.csv", split_rows())
    for command in (("calibrate", table, "--yes-means", "pass"), ("plan",)):
        assert "Leave out --rule" in refusal(*command, "--rule", "bounded")
    with pytest.raises(jevcal.InputError, match="was removed"):
        calibrated(split_rows(), rule="bounded")


def test_a_stored_removed_rule_opens_as_the_default_with_a_notice(tmp_path, server):
    suite = make_suite(tmp_path / "suite", 8, questions=noul("q") + 'rule = "bounded"\n')
    server.run(suite)
    for result in (
        jevcal.calibrate(suite),
        jevcal.calibrate(frame_of(split_rows()), config=suite / "jevcal.toml"),
    ):
        assert result.questions["q"].rule == "anytime"
        assert "so the default applies" in messages(result.notes)


@pytest.mark.parametrize("named", ["", 'rule = "bounded"\n'])
def test_lines_saved_under_the_removed_rule_still_check(tmp_path, named):
    """Sixty clean cases in validation proved them, and are too few for the default."""
    rows = rows_of([0.03] * 58 + [0.97] * 2, [0.97] * 60, prefix="t", split="tuning")
    rows += rows_of([0.03] * 60, [0.97] * 60, split="validation")
    table, saved = write_csv(tmp_path / "g.csv", rows), tmp_path / "thresholds.toml"
    cli("calibrate", table, "--yes-means", "pass", "--rule", "observed", "--out", tmp_path)
    edit(saved, 'rule = "observed"\n', named)
    cli("check", table, "--thresholds", saved)
    assert calibrated(rows).verdict == "unproven"
