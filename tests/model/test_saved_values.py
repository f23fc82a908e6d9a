"""Each value of `thresholds.toml` is read as what it is, or refused by name."""

from datetime import UTC, datetime

import pytest

from jevcal import InputError
from jevcal.model.thresholds_reader import read_thresholds


def read(folder, top="", question='yes_means = "pass"', schema=2):
    path = folder / "thresholds.toml"
    path.write_text(f'schema = {schema}\n{top}\n[questions.q]\nmode = "veto"\n{question}\n')
    return read_thresholds(path)


@pytest.mark.parametrize(
    ("written", "hour"),
    [("2026-01-31", 0), ('"2026-01-31T05:00:00"', 5), ("2026-01-31T05:00:00+02:00", 3)],
)
def test_a_time_with_no_zone_is_in_utc(written, hour, tmp_path):
    found = read(tmp_path, f"graded_at = {written}").graded_at
    assert found == datetime(2026, 1, 31, hour, tzinfo=UTC)


def test_the_method_is_read(tmp_path):
    found = read(tmp_path, 'seed = 7\ngate_questions = ["q"]', 'passing = ["a"]')
    assert (found.seed, found.gate_questions, found.questions["q"].passing) == (7, ("q",), ("a",))


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"top": "seed = 0.5"}, "seed is 0.5"),
        ({"top": "seed = -1"}, "seed is -1"),
        ({"top": 'gate_questions = "q"'}, "gate_questions is 'q'"),
        ({"top": "gate_questions = [1]"}, "gate_questions.0 is 1"),
        ({"top": "graded_at = 5"}, "graded_at: 5 is no date"),
        ({"top": 'modle = "m"'}, "Did you mean"),
        ({"top": "xyzzy = 1"}, "unknown key xyzzy"),
        ({"schema": 5}, "reads up to 4"),
        ({"question": 'passing = "a"'}, "passing is 'a'. Input should be a valid list"),
        ({"question": "passing = []"}, r"passing is \[\]. List should have at least 1"),
        ({"question": 'passing = ["a"]\nyes_means = "fail"'}, "needs yes_means"),
    ],
)
def test_a_wrong_value_is_named(parts, said, tmp_path):
    with pytest.raises(InputError, match=said):
        read(tmp_path, **parts)


def test_yes_may_mean_fail(tmp_path):
    assert read(tmp_path, question='yes_means = "fail"').questions["q"].lines.yes_means == "fail"
