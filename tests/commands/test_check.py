"""Each cause for which `check` fails."""

import shutil
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest

import jevcal
from support import (
    MODEL,
    Server,
    answer,
    both_sides,
    causes,
    cli,
    codes,
    edit,
    log_of,
    messages,
    noul,
    rewrite_log,
    set_key,
    write_csv,
)


def test_a_proven_suite_passes_and_nothing_is_written(proven):
    (proven / ".jevcal.lock").unlink(missing_ok=True)
    before = {path: path.is_file() and path.read_bytes() for path in proven.rglob("*")}
    assert "passed" in cli("check", proven).out
    assert {path: path.is_file() and path.read_bytes() for path in proven.rglob("*")} == before


def test_lines_that_are_not_proven_whatever_the_file_claims(proven):
    for key in ("fail_line", "pass_line"):
        set_key(proven, key, 0.99)
    assert causes(proven) == causes(proven, "--require", "observed") == {"not_proven"}


def test_observed_accepts_a_suite_too_small_to_prove(proven):
    set_key(proven, "max_false_pass", 0.01)
    assert causes(proven) == {"not_proven"}
    assert "in place of proof" in cli("check", proven, "--require", "observed").out


def test_another_answering_model(proven, server):
    server.run(proven, "--model", "simulated-2.0.0")
    assert causes(proven) == {"model_changed"}


def test_another_model_pinned_but_not_yet_run(proven):
    edit(proven / "jevcal.toml", "simulated-1.0.0", "simulated-2.0.0")
    assert causes(proven) == {"model_changed"}


@pytest.mark.parametrize(
    ("old", "new"), [("Is it safe?", "Is it fine?"), ('yes_means = "pass"', 'yes_means = "fail"')]
)
def test_another_wording_or_meaning(proven, old, new):
    edit(proven / "jevcal.toml", old, new)
    assert causes(proven) == {"wording_changed"}


def test_another_known_bad_set(proven):
    (proven / "known-bad.jsonl").unlink()
    assert causes(proven) == {"known_bad_changed"}


def test_an_old_or_undated_calibration(proven):
    set_key(proven, "graded_at", (datetime.now(UTC) - timedelta(days=32)).isoformat())
    assert causes(proven) == {"too_old"}
    cli("check", proven, "--max-age-days", 33)
    for value in ("2999-01-01", None):
        set_key(proven, "graded_at", value)
        assert causes(proven) == {"too_old"}


@pytest.mark.parametrize("lost", ["c001", "planted"])
def test_missing_grades(proven, lost):
    rewrite_log(proven, lambda record: record["case_id"] != lost and record)
    assert causes(proven) == {"grades_missing"}


def test_no_runs_at_all(proven):
    shutil.rmtree(proven / "runs")
    assert causes(proven) == {"grades_missing"}


def test_a_question_that_is_no_longer_asked(proven):
    edit(proven / "jevcal.toml", noul("q"), noul("other"))
    assert "grades_missing" in causes(proven)


def test_nothing_to_check(proven):
    set_key(proven, "mode", '"shadow"')
    assert causes(proven) == {"nothing_to_check"}


def test_a_known_bad_case_that_slips_in_one_run(proven):
    def script(request, _):
        return answer(request, 0.03 if request["state"].startswith("bad change") else 0.97)

    with Server(script) as server:
        server.run(proven, "--repeats", 2)
    assert "known_bad_not_failed" in causes(proven)


def test_a_table_is_checked_on_the_split_that_calibrated_it(tmp_path):
    rows = [
        {k: v for k, v in row.items() if k != "split"}
        for row in both_sides([0.1] * 150 + [0.99], [0.95] * 99 + [0.1], model="m")
    ]
    table = write_csv(tmp_path / "g.csv", rows)
    calibrated = cli(
        "calibrate",
        table,
        "--yes-means",
        "pass",
        "--seed",
        3,
        "--validation-share",
        0.6,
        "--out",
        tmp_path,
        "--json",
    ).json
    checked = cli("check", table, "--thresholds", tmp_path / "thresholds.toml", "--json").json
    for key in ("cases", "false_pass_cases", "false_fail_cases"):
        assert (
            checked["questions"]["q"]["validation"][key]
            == calibrated["questions"]["q"]["validation"][key]
        )


def test_junit_and_markdown_name_the_cause(proven, tmp_path):
    edit(proven / "jevcal.toml", "Is it safe?", "Is it fine?")
    cli("check", proven, "--junit", tmp_path / "j.xml", "--markdown", tmp_path / "s.md", code=1)
    suite = ElementTree.parse(tmp_path / "j.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "wording_changed" in suite.find("testcase[@name='q']/failure").text
    assert "wording_changed" in (tmp_path / "s.md").read_text()


def test_settings_that_were_never_calibrated_get_a_note(proven):
    edit(proven / "jevcal.toml", "simulated-1.0.0", "jev-latest")
    edit(proven / "jevcal.toml", 'yes_means = "pass"', 'yes_means = "pass"\nmax_false_pass = 0.001')
    notes = cli("check", proven, "--json").json["notes"]
    assert (codes(notes), "other limits" in messages(notes)) == (["alias", "note"], True)


def test_half_a_day_past_the_limit_is_too_old(proven):
    set_key(proven, "graded_at", (datetime.now(UTC) - timedelta(days=31.5)).isoformat())
    assert causes(proven) == {"too_old"}


def test_the_saved_confidence_is_the_one_that_is_judged_by(proven):
    set_key(proven, "confidence", 0.999)
    assert causes(proven) == {"not_proven"}


def test_a_table_must_record_the_wording_that_was_calibrated(tmp_path):
    rows = both_sides([0.1] * 60, [0.95] * 60)
    worded = write_csv(tmp_path / "w.csv", [row | {"question_hash": "abc"} for row in rows])
    cli("calibrate", worded, "--yes-means", "pass", "--out", tmp_path)
    saved = "--thresholds", tmp_path / "thresholds.toml"
    cli("check", worded, *saved)
    assert causes(write_csv(tmp_path / "bare.csv", rows), *saved) == {"wording_changed"}


def test_the_result_names_the_model_the_runs_and_the_limit(certified, server):
    first = log_of(certified).stem
    server.run(certified, "--new")
    found = jevcal.check(certified)
    assert (found.model, found.run, found.calibrated_run) == (MODEL, log_of(certified).stem, first)
    assert (found.max_age_days, found.questions["q"].evidence.cases) == (31, 136)


def test_a_limit_of_no_days_is_allowed_and_never_met(proven):
    assert causes(proven, "--max-age-days", 0) == {"too_old"}


def test_every_cause_is_listed_and_not_only_the_last(proven):
    set_key(proven, "graded_at", "2020-01-01")
    edit(proven / "jevcal.toml", MODEL, "simulated-2.0.0")
    old, other = jevcal.check(proven).causes
    assert "Renew it with" in old.message
    assert f"for {MODEL}, but jevcal.toml asks for simulated-2.0.0" in other.message


def test_a_question_that_the_file_lacks_is_named(proven):
    with (proven / "jevcal.toml").open("a") as file:
        file.write(noul("later", "Is it tested?"))
    (note,) = (note for note in jevcal.check(proven).notes if note.code == "not_calibrated")
    assert note.message.endswith("not checked: later.")


def test_another_route_to_the_same_alias_is_another_grader(certified):
    edit(certified / "jevcal.toml", MODEL, "jev-latest")
    cli("check", certified)
    edit(certified / "jevcal.toml", "[service]", '[service]\nroute = "decisions"')
    assert causes(certified) == {"model_changed"}


def test_a_name_with_no_version_may_stand_for_the_calibrated_model(certified):
    edit(certified / "jevcal.toml", MODEL, "simulated")
    found = jevcal.check(certified)
    assert found.passed
    assert "When it moves, every change goes to a person" in found.notes[0].message


def test_a_tables_lines_are_shown_on_its_scale(tmp_path):
    table = write_csv(tmp_path / "g.csv", both_sides([0] * 80, [4] * 80, model="m"))
    cli("calibrate", table, "--yes-means", "pass", "--scale", "0:4", "--out", tmp_path)
    found = jevcal.check(table, thresholds=tmp_path / "thresholds.toml", scale="0:4")
    assert str(found.questions["q"].scale) == "0:4"


def test_check_shows_its_terms_and_takes_the_date_from_the_grades(proven):
    cli("calibrate", proven, "--write", "--confidence", 0.83, "--max-false-pass", 0.37)
    assert all(
        text in cli("check", proven).out for text in ("83% confidence", "you allow 37%", "31 days")
    )
    rewrite_log(proven, lambda record: record | {"at": "2020-01-01T00:00:00Z"})
    assert causes(proven) == {"too_old"}


def test_a_table_can_date_its_grades(tmp_path):
    table = write_csv(
        tmp_path / "g.csv", both_sides([0.1] * 60, [0.95] * 60, graded_at="2020-01-01")
    )
    cli("calibrate", table, "--yes-means", "pass", "--out", tmp_path)
    set_key(tmp_path, "graded_at", datetime.now(UTC).isoformat())
    assert causes(table, "--thresholds", tmp_path / "thresholds.toml") == {"too_old"}
