"""Neighbouring tools' files."""

import re

import polars as pl
import pytest

import jevcal
import peer_files
from support import cli, edit, read_jsonl, refusal, write_jsonl


def imported(folder, arguments, *columns):
    result = cli("import", *arguments, "--out", folder / "grades.ndjson.jsonl", "--json").json
    return [
        tuple(row.get(name) for name in columns)
        for row in read_jsonl(folder / "grades.ndjson.jsonl")
    ], result["skipped"]


def test_huncho(tmp_path):
    arguments = peer_files.huncho(tmp_path)
    assert "--question (safe, tested)" in refusal(
        "import", *arguments[:-2], "--out", tmp_path / "g.csv"
    )
    rows, skipped = imported(tmp_path, arguments, "case_id", "run", "probability", "label", "group")
    assert rows[::2] == [
        ("PR-1@a", 0, 0.93, "false", "PR-1"),
        ("PR-1@a", 1, 0.92, None, "PR-1"),
        ("PR-1@b", 0, 0.2, None, "PR-1"),
    ]
    assert {row[3] for row in rows[1::2]} == {None}
    assert list(skipped.values()) == [1, 1, 1]


def test_jevals(tmp_path):
    arguments = peer_files.jevals(tmp_path)
    assert "--model" in refusal("import", *arguments[:-2], "--out", tmp_path / "g.csv")
    rows, skipped = imported(tmp_path, arguments, "probability", "label", "yes_means")
    assert (rows, skipped) == (
        [(0.93, "pass", "pass"), (0, "fail", "pass"), (None, "fail", "pass")],
        {"dataset rows with no result": 1},
    )
    edit(tmp_path / "data.jsonl", "Approve", "Aprove")
    assert "'Aprove' is not known" in refusal("import", *arguments, "--out", tmp_path / "g.csv")


def test_abide(tmp_path):
    rows, skipped = imported(
        tmp_path, peer_files.abide(tmp_path), "question", "probability", "yes_means", "group"
    )
    assert rows == [("retries", 0.86, "fail", "s1")]
    assert skipped == {"pattern-rule hits": 1, "skipped changes": 1, "unknown lines": 1}


def test_promptfoo_as_a_grader(tmp_path):
    rows, skipped = imported(
        tmp_path, peer_files.promptfoo(tmp_path), "case_id", "run", "probability", "label"
    )
    assert rows == [
        ("test-0-0", 0, 0.93, "fail"),
        ("test-0-0", 1, 0.91, "fail"),
        ("test-3-0", 0, None, "fail"),
    ]
    assert (
        skipped["cached answers, which are no repeats"]
        == skipped["rows with no grade from Jev"]
        == 1
    )


def test_promptfoo_as_a_provider_and_as_a_classifier(tmp_path):
    response = {
        "output": '{"safe": {"type": "noul", "noul": 0.4}}',
        "metadata": {"typesafe": {"model": "jev-1.13.0"}},
    }
    classified = {
        "componentResults": [{"score": 0.8, "assertion": {"type": "classifier", "value": "benign"}}]
    }
    path = write_jsonl(tmp_path / "o.jsonl", [
        {"testIdx": 0, "vars": {"truth": "fail"}, "response": response},
        {"testIdx": 1, "testCase": {"metadata": {"truth": "pass"}}, "gradingResult": classified},
    ])  # fmt: skip
    assert "--model" in refusal("import", "promptfoo", path, "--out", tmp_path / "g.csv")
    rows, _ = imported(
        tmp_path,
        ["promptfoo", path, "--model", "m", "--label-field", "truth"],
        "question",
        "probability",
        "label",
        "model",
    )
    assert rows == [("safe", 0.4, "fail", "jev-1.13.0"), ("benign", 0.8, "pass", "m")]


def test_jevassert(tmp_path):
    rows, _ = imported(tmp_path, peer_files.jevassert(tmp_path), "run", "label", "error")
    assert rows == [(0, 1, None), (1, 1, "HTTP 529")]


@pytest.mark.parametrize("build", peer_files.BUILDERS)
def test_each_import_calibrates_and_overwrites_nothing(tmp_path, build):
    arguments = [*build(tmp_path), "--out", tmp_path / "grades.csv"]
    cli("import", *arguments)
    assert cli("calibrate", tmp_path / "grades.csv", "--json").json["model"] == "jev-1.13.0"
    assert "already exists" in refusal("import", *arguments)


def rubric(value, grade):
    metadata = {"typesafe": {"model": "jev-1.13.0", "answer": peer_files.noul(grade)}}
    return {
        "assertion": {"type": "llm-rubric", "value": value, "metric": "quality"},
        "metadata": metadata,
    }


def test_promptfoo_counts_each_assertion_once_and_errors_as_missing(tmp_path):
    classifier = {"score": 0.2, "assertion": {"type": "not-classifier", "value": "toxic"}}
    parts = [
        rubric("safe", 0.9),
        rubric("clear", 0.2),
        {"componentResults": [classifier]},
        classifier,
    ]
    results = [
        {"testIdx": 0, "vars": {"n": 0}, "gradingResult": {"componentResults": parts}},
        {"testIdx": 1, "vars": {"n": 1}, "failureReason": 2, "error": "HTTP 500"},
    ]
    path = write_jsonl(tmp_path / "o.jsonl", results)
    rows, _ = imported(
        tmp_path,
        ["promptfoo", path, "--model", "jev-1.13.0"],
        "question",
        "probability",
        "yes_means",
        "error",
    )
    asked = [
        ("quality: safe", 0.9, "pass"),
        ("quality: clear", 0.2, "pass"),
        ("toxic", 0.8, "fail"),
    ]
    assert rows == [(*row, None) for row in asked] + [
        (name, None, yes, "HTTP 500") for name, _, yes in asked
    ]


def test_jevals_takes_the_direction_that_it_is_given(tmp_path):
    rows, _ = imported(tmp_path, [*peer_files.jevals(tmp_path), "--yes-means", "fail"], "yes_means")
    assert set(rows) == {("fail",)}


def test_huncho_groups_no_default_key_and_lets_a_version_replace_an_alias(tmp_path):
    arguments = peer_files.huncho(tmp_path)
    edit(arguments[1], '"PR-1"', '"default"')
    edit(arguments[1], "jev-1.13.0", "jev-latest")
    assert "is an alias" in cli("import", *arguments, "--out", tmp_path / "g.csv").out
    rows, _ = imported(tmp_path, [*arguments, "--model", "jev-1.14.0"], "group", "model")
    assert set(rows) == {("default@a", "jev-1.14.0"), ("default@b", "jev-1.14.0")}


def test_a_jevassert_level_passes_by_its_name(tmp_path):
    cli("import", *peer_files.jevassert(tmp_path), "--out", tmp_path / "g.csv")
    assert jevcal.calibrate(tmp_path / "g.csv", passing={"risk": ["no"]}).questions[
        "risk"
    ].passing == ("0",)


def cells_of(folder, arguments, *columns):
    cli("import", *arguments, "--out", folder / "out.csv")
    return pl.read_csv(folder / "out.csv", infer_schema=False).select(columns).rows()


@pytest.mark.parametrize("ending", [".eval", ".json"])
def test_inspect_keeps_zeros_errors_and_ids_and_names_the_grader(tmp_path, ending):
    columns = "case_id", "run", "probability", "label", "error", "model"
    assert cells_of(tmp_path, peer_files.inspect(tmp_path, ending), *columns) == [
        ("007", "1", "0", "fail", None, "jev-1.13.0"),
        ("007", "2", None, "fail", "no number", "jev-1.13.0"),
        ("6", "1", "1", None, None, "jev-1.13.0"),
    ]


def test_mlflow_never_takes_a_persons_assessment_for_a_grade(tmp_path):
    arguments = [*peer_files.mlflow(tmp_path), "--id-field", "name"]
    assert cells_of(tmp_path, arguments, "case_id", "probability", "label", "error") == [
        ("pr-1", "1", "fail", None),
        ("pr-2", None, None, "no number"),
        ("pr-3", "0.25", "pass", None),
    ]


def test_inspects_letters_are_not_read_as_scores_on_another_scale(tmp_path):
    arguments = peer_files.inspect(tmp_path, ".json")
    edit(arguments[1], '"value": 0.0', '"value": 4')
    assert cells_of(tmp_path, arguments, "probability") == [("4",), (None,), (None,)]


def test_an_unknown_question_is_named_beside_the_known(tmp_path):
    arguments = *peer_files.inspect(tmp_path), "--question", "save", "--out", tmp_path / "g.csv"
    assert "but the file has safe" in refusal("import", *arguments)


def test_people_who_disagree_in_mlflow_are_reviewers_of_one_run(tmp_path):
    arguments = peer_files.mlflow(tmp_path)
    traces = read_jsonl(arguments[1])
    said = traces[2]["info"]["assessments"]
    said.append(said[-1] | {"feedback": {"value": False}})
    write_jsonl(arguments[1], traces)
    assert "labels for" in refusal("import", *arguments, "--out", tmp_path / "out.csv")
    said[-1]["source"] = {"source_type": "HUMAN", "source_id": "second"}
    write_jsonl(arguments[1], traces)
    assert cells_of(tmp_path, arguments, "run", "label")[2:] == [("0", "pass"), ("0", "fail")]
    assert jevcal.calibrate(tmp_path / "out.csv").questions["safe"].disputed == 1
    assert jevcal.diagnose(tmp_path / "out.csv").questions["safe"].grades == 2


def test_a_missing_grade_counts_once_however_many_people_labelled_it(tmp_path):
    tool, path, *_ = peer_files.mlflow(tmp_path)
    traces = read_jsonl(path)
    opinion = traces[2]["info"]["assessments"][-1]
    traces[1]["info"]["assessments"] += [
        opinion | {"source": {"source_type": "HUMAN", "source_id": name}} for name in "ab"
    ]
    write_jsonl(path, traces)
    found = jevcal.import_grades(tool, path, out=tmp_path / "out.csv")
    assert (found.rows, found.missing_grades) == (4, 1)


@pytest.mark.parametrize("build", peer_files.BUILDERS)
def test_a_known_tools_file_gets_its_import_command_as_advice(build, tmp_path):
    tool, path, *_ = build(tmp_path)
    assert f"jevcal import {tool} {path}" in refusal("calibrate", path)


@pytest.mark.parametrize("build", peer_files.BUILDERS)
def test_numbers_saved_as_text_are_the_same_grades(build, tmp_path):
    arguments = build(tmp_path)
    expected = imported(tmp_path, arguments, "probability", "answer", "error")
    (tmp_path / "grades.ndjson.jsonl").unlink()
    # jevals' labels are left alone, since it reads a label that is text by other rules.
    for path in {*tmp_path.glob("*.json*")} - {tmp_path / "data.jsonl"}:
        path.write_text(re.sub(r'": (0\.\d+)', r'": "\1"', path.read_text()))
    assert imported(tmp_path, arguments, "probability", "answer", "error") == expected


@pytest.mark.parametrize(
    ("build", "name"), [(peer_files.huncho, "gate"), (peer_files.promptfoo, "It drops a retry")]
)
def test_a_space_after_a_name_makes_no_second_question(build, name, tmp_path):
    arguments = build(tmp_path)
    expected = imported(tmp_path, arguments, "question", "run")
    (tmp_path / "grades.ndjson.jsonl").unlink()
    arguments[1].write_text(arguments[1].read_text().replace(f'"{name}"', f'"{name} "', 1))
    assert imported(tmp_path, arguments, "question", "run") == expected


def test_an_array_in_place_of_lines_is_told_what_to_write(tmp_path):
    arguments = peer_files.jevals(tmp_path)
    (tmp_path / "data.jsonl").write_text('[\n{"human": "pass"}\n]')
    assert "one {...} on each line" in refusal("import", *arguments, "--out", tmp_path / "g.csv")
