"""Any change to the gate's effective settings loosens it, unless it is provably tighter."""

import pytest

from jevcal.gate.loosening import loosenings
from jevcal.model import config
from jevcal.model.config import read_config
from jevcal.model.thresholds_reader import read_thresholds
from support import edit, noul


def gate_of(suite):
    return read_thresholds(suite / "thresholds.toml"), read_config(suite / "jevcal.toml")


@pytest.mark.parametrize(
    ("file", "old", "new", "is_looser"),
    [
        ("thresholds", 'mode = "block"', 'mode = "veto"', True),
        ("thresholds", "confidence = 0.95", "confidence = 0.5", True),
        ("thresholds", "confidence = 0.95", "confidence = 0.99", False),
        ("thresholds", "pass_line = 0.9", "pass_line = 0.6", True),
        ("thresholds", "pass_line = 0.9", "pass_line = 0.95", False),
        ("thresholds", "fail_line = 0.5", "fail_line = 0.4", True),
        ("thresholds", "fail_line = 0.5", "", True),
        ("thresholds", "fail_line = 0.5", "fail_line = 0.6", False),
        ("thresholds", "max_false_fail = 0.1", "max_false_fail = 0.2", True),
        ("thresholds", "max_false_pass = 0.05", "max_false_pass = 0.04", False),
        ("thresholds", "max_false_pass = 0.05", "", False),
        ("thresholds", "seed = 0", "seed = 1", True),
        ("thresholds", "seed = 0", "seed = 0\nmodel_is_vouched = true", True),
        ("jevcal", "Is it safe?", "Is it?", True),
        ("jevcal", "near_duplicates = false", "near_duplicates = true", True),
        ("jevcal", "concurrency = 4", "concurrency = 8", False),
        ("jevcal", "[grouping]", noul("draft") + "[grouping]", False),
    ],
)
def test_each_edit_is_judged_by_what_it_could_let_through(certified, file, old, new, is_looser):
    before = gate_of(certified)
    edit(certified / f"{file}.toml", old, new)
    assert bool(loosenings(before, gate_of(certified))) == is_looser


def test_a_veto_that_starts_to_approve_is_not_provably_tighter(certified):
    approving = gate_of(certified)
    edit(certified / "thresholds.toml", 'mode = "block"', 'mode = "veto"')
    assert loosenings(gate_of(certified), approving) == ["approval"]


def test_a_new_setting_counts_as_loosening_with_no_further_code(certified, monkeypatch):
    class Newer(config.Config):
        leniency: int = 0

    monkeypatch.setattr(config, "Config", Newer)
    before = gate_of(certified)
    edit(certified / "jevcal.toml", "repeats", "leniency = 1\nrepeats")
    assert loosenings(before, gate_of(certified)) == ["config.leniency"]
