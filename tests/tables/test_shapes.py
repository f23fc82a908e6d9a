"""Tables as people keep them give the result of the same grades in one row each."""

import json
import shlex

import pandas as pd
import polars as pl
import pytest

import jevcal
from jevcal.stats.lines import Lines
from support import cli, codes, frame_of, refusal, write_csv, write_jsonl

CASES = range(40)


def score(case, column=0):
    return (case * (3 + column) + 2 * (case % 2)) % 5


def label(case):
    return "pass" if case % 2 else "fail"


def long_rows(columns=1, name="question", names=("q", "r", "s")):
    return [
        {
            "case_id": n,
            "question": "q",
            name: names[at],
            "probability": score(n, at) / 4,
            "label": label(n),
        }
        for at in range(columns)
        for n in CASES
    ]


def measured(source, **options):
    result = jevcal.calibrate(
        source, **{"yes_means": "pass", "rule": "exact", "resamples": 20} | options
    )
    return {name: question["evidence"] for name, question in result.to_dict()["questions"].items()}


def plain_result(*how, **options):
    return measured(frame_of(long_rows(*how)), **options)


def test_a_table_with_no_question_has_one():
    frame = frame_of(long_rows()).drop("question")
    assert measured(frame, question="q") == plain_result()
    assert list(measured(frame)) == ["grade"]


def test_questions_under_another_header_are_never_pooled_as_repeats():
    frame = frame_of(long_rows(2)).rename({"question": "criterion"})
    with pytest.raises(jevcal.InputError, match=r"several rows.*--column question=criterion"):
        measured(frame)


def test_question_picks_one_of_several():
    assert measured(frame_of(long_rows(2)), question="q") == plain_result()


@pytest.fixture
def wide(tmp_path):
    rows = [{"case_id": n, "p_q": score(n), "p_r": score(n, 1), "label": label(n)} for n in CASES]
    return write_csv(tmp_path / "wide.csv", rows)


def test_a_column_for_each_question_run_or_grader(wide):
    assert measured(wide, wide={"question": "p_{}"}, scale="0:4") == plain_result(2)
    assert measured(wide, wide={"run": "p_*"}, scale=(0, 4), question="q") == plain_result(2, "run")
    graders = {"graders": ["p_q", "p_r"], "scale": "0:4", "question": "q"}
    assert measured(wide, **graders, model="p_r") == plain_result(2, "model", model="r")
    compared = jevcal.compare(wide, wide, **graders, yes_means="pass", pass_line=3, fail_line=1)
    assert (compared.old.model, compared.new.model) == ("p_q", "p_r")
    assert compared.questions["q"].old_lines == Lines("pass", 0.75, 0.25)


def test_each_question_may_have_its_own_scale():
    rows = [
        {"case_id": n, "q": score(n), "r": 1 + 25 * score(n, 1), "label": label(n)} for n in CASES
    ]
    scales = {"*": "0:4", "r": "1:101"}
    assert measured(frame_of(rows), wide={"question": "q,r"}, scale=scales) == plain_result(2)


def test_a_column_for_each_option(tmp_path):
    rows = [
        {
            "case_id": n,
            "a1_p": 1 - score(n) / 4,
            "a2_p": score(n) / 8,
            "a3_p": score(n) / 8,
            "label": label(n),
        }
        for n in CASES
    ]
    options = {"wide": {"option": "a{}_p"}, "passing": {"*": [2, 3]}, "question": "q"}
    assert measured(frame_of(rows), **options) == plain_result()
    with pytest.raises(jevcal.InputError, match=r"row 0: the probabilities sum to 0\.0"):
        measured(frame_of(rows).drop("a1_p"), **options)


def test_an_id_of_several_columns_whose_parts_serve_again(tmp_path):
    rows = [
        {"task": n // 4, "sample": n % 4, "probability": score(n) / 4, "label": label(n)}
        for n in CASES
    ]
    path = write_csv(tmp_path / "g.csv", rows)
    path.write_text(path.read_text() * 2)
    columns = {"case_id": "task+sample", "group": "task"}
    result = jevcal.calibrate(
        path, yes_means="pass", rule="exact", columns=columns, by="sample", question="q"
    )
    found = result.questions["q"]
    assert (found.evidence.cases, found.evidence.groups, list(found.slices)) == (
        40,
        10,
        list("0123"),
    )
    assert "0/1" in (*found.evidence.escalated_cases, *found.evidence.false_fail_cases)


def test_ids_that_only_look_alike_once_joined_are_refused():
    frame = pl.DataFrame({"a": ["x/y", "x"], "b": ["z", "y/z"], "probability": 0.5})
    with pytest.raises(jevcal.InputError, match="hold slashes"):
        measured(frame, columns={"case_id": "a+b"})


def test_nested_values_by_dotted_path(tmp_path):
    records = [
        {"id": n, "out": {"scores": [{"p": score(n) / 4}]}, "meta": {"human": label(n)}}
        for n in CASES
    ]
    columns = {"case_id": "id", "probability": "out.scores.0.p", "label": "meta.human"}
    (array := tmp_path / "g.json").write_text(json.dumps({"results": records}))
    sources = (
        write_jsonl(tmp_path / "g.jsonl", records),
        array,
        pl.DataFrame(records),
        pd.DataFrame(records),
    )
    for source in sources:
        assert measured(source, columns=columns, question="q") == plain_result()


def test_lines_are_shown_and_given_on_the_scale(tmp_path):
    rows = [{"case_id": n, "probability": 5 if n % 2 else 1, "label": label(n)} for n in range(140)]
    arguments = write_csv(tmp_path / "g.csv", rows), "--scale", "1:5", "--yes-means", "pass"
    done = cli("calibrate", *arguments, "--rule", "exact", "--out", tmp_path)
    assert "Pass at a score of 4.6 or more, fail at 3 or less" in done.out
    assert "Brier of the rescaled score" in (tmp_path / "report.html").read_text("utf-8")
    found = cli("calibrate", *arguments, "--rule", "exact", "--start-pass-line", 4, "--json").json
    question = found["questions"]["grade"]
    assert (question["pass_line"], question["pass_score"], question["fail_score"]) == (0.75, 4, 3)
    assert any("are no probabilities" in note["message"] for note in found["notes"])
    assert (
        "Pass at 4.6 or more"
        in cli("check", *arguments, "--thresholds", tmp_path / "thresholds.toml").out
    )
    assert cli("sweep", *arguments, "--cutoffs", "2", "--json").json["questions"]["grade"][
        "cutoffs"
    ] == [0.25]
    assert "50% of grades are 4 or more" in cli("diagnose", *arguments, "--threshold", 4).out


def test_rounding_error_past_a_scales_end_is_tolerated_and_no_more():
    def grades(*scores):
        frame = pl.DataFrame({"case_id": range(len(scores)), "probability": scores})
        return jevcal.diagnose(frame, scale="0:4").questions["grade"]

    assert (grades(4.0000001, -1e-9).maximum, grades(4.0000001, -1e-9).median) == (1, 0.5)
    with pytest.raises(jevcal.InputError, match=r"row 1.*'4\.01' is not a score on the scale 0:4"):
        grades(1.0, 4.01)


def test_a_scale_is_never_guessed_and_the_error_names_the_column(wide):
    said = refusal("calibrate", wide, "--grader", "p_r", "--yes-means", "pass")
    assert "line 4, column p_r: '3' is not a probability" in said
    assert "--scale 0:4" in said


@pytest.fixture
def ratings(tmp_path):
    rows = [{"item": n, "q": 4 if n % 2 else 1, "r": 3.0 if n % 2 else 2} for n in CASES]
    return write_csv(tmp_path / "ratings.csv", [*rows, {"item": 0, "q": 0, "r": ""}])


def test_ratings_in_a_second_file_of_their_own_shape(ratings):
    grades = frame_of(long_rows(2)).drop("label")
    options = {"labels": ratings, "label_columns": {"case_id": "item"}, "wide": {"label": "q,r"}}
    rule = {"label_scale": "1:4", "pass_if": ">=3"}
    assert measured(grades, **options, **rule, label_words={"0": "none"}) == plain_result(2)
    with pytest.raises(
        jevcal.InputError, match="line 42, column q: the rating '0' is off the scale"
    ):
        measured(grades, **options, **rule)
    with pytest.raises(jevcal.InputError, match="Ratings need --label-scale"):
        measured(grades, **options)
    with pytest.raises(jevcal.InputError, match="need both their scale and a rule"):
        measured(grades, **options, pass_if=">=3")


def test_the_mapping_can_be_saved(wide, tmp_path):
    config = tmp_path / "table.toml"
    config.write_text('[table]\nyes_means = "pass"\nscale = "0:8"\nwide = { question = "p_{}" }\n')
    assert measured(wide, config=config, yes_means=None, scale="0:4") == plain_result(2)
    assert measured(wide, config=config, yes_means=None) != plain_result(2)
    with pytest.raises(jevcal.InputError, match="yes_means differs"):
        measured(wide, config=config, yes_means="fail")


@pytest.mark.parametrize(
    "row",
    [
        lambda n: {
            "task": n // 4,
            "sample": n % 4,
            "ok": n % 2,
            "judge_a": score(n),
            "b": score(n, 1),
        },
        lambda n: {"text_id": n, "criterion": "q", "score": 1 + score(n), "human": 1 + n % 3},
        lambda n: {"uid": n, "a1_prob": 0.25, "a2_prob": 0.75, "gold": label(n)},
        lambda n: {"id": n, "result": {"prob": score(n) / 4}, "expected": bool(n % 2)},
        lambda n: {"id": n, "score": score(n), "rater_a": label(n), "rater_b": label(n)},
        lambda n: {"id": n, "run_1": score(n), "run_2": score(n), "gold": label(n)},
    ],
)
def test_the_suggested_command_works(row, tmp_path):
    path = write_jsonl(tmp_path / "results.jsonl", map(row, CASES))
    said = refusal("calibrate", path)
    assert "Its columns are" in said
    found = cli(*shlex.split(said.rpartition(": jevcal ")[2]), "--json").json
    (question,) = found["questions"].values()
    cases = question.get("cases") or question["tuning"]["cases"] + question["validation"]["cases"]
    assert cases == 40


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--grader", "p_x"], "no column 'p_x'. Its columns are: 'case_id', 'p_q'"),
        (["--grader", "p_q", "--grader", "p_x"], "no column 'p_x'"),
        (["--grader", "p_q", "--wide", "run=p_r"], "can't both"),
        (["--wide", "runs=p_*"], "--wide's kind is 'runs'"),
        (["--grader", "p_q", "--scale", "4:0"], "lowest and the highest"),
        (["--grader", "p_q", "--scale", "p_x=0:4"], "no grader or question"),
        (["--grader", "p_q", "--consensus", "most"], "unanimous or majority"),
    ],
)
def test_a_wrong_mapping_is_named(wide, options, said):
    assert said in refusal("calibrate", wide, "--yes-means", "pass", *options)


def suggested(*typed):
    return shlex.split(refusal(*typed).rpartition(": jevcal ")[2])


def test_a_suggestion_keeps_what_was_typed(tmp_path):
    rows = ({"uid": n, "team": n // 2, "score": score(n), "gold": label(n)} for n in CASES)
    path = write_jsonl(tmp_path / "results.jsonl", rows)
    typed = ["--yes-means", "fail", "--rule=exact", "--column", "group=team"]
    line = suggested("calibrate", path, *typed, "--scale", "0:10", "--column", "label=nope")
    assert line[2:9] == [*typed, "--scale", "0:10"]
    assert (line.count("--yes-means"), line.count("--scale")) == (1, 1)
    assert cli(*line, "--json").json["questions"]["grade"]["rule"] == "exact"
    assert "0:2" not in suggested("calibrate", path, "--scale", "0:2")


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (lambda n: {"p_fail": 0.25, "p_pass": 0.75}, "--column probability=p_pass"),
        (lambda n: {"judge": "ab"[n % 2], "score": 0.5}, "--column model=judge"),
        (lambda n: {"a": 0.1, "b": 0.2, "c": 0.3}, "--grader a --grader b --grader c"),
        (
            lambda n: {"p1": 0.25, "p2": 0.25, "p3": 0.5, "label": n % 4},
            "--label-scale 1:3 --pass-if >2 --label-word 0=none",
        ),
    ],
)
def test_what_is_suggested(row, expected, tmp_path):
    path = write_jsonl(tmp_path / "r.jsonl", ({"id": n, "label": label(n)} | row(n) for n in CASES))
    assert expected in " ".join(suggested("calibrate", path))


def test_saved_lines_hold_only_for_their_own_scale(tmp_path):
    rows = [{"case_id": n, "s": 5 if n % 2 else 1, "label": n % 2} for n in range(400)]
    table, saved = write_jsonl(tmp_path / "s.jsonl", rows), tmp_path / "thresholds.toml"
    reading = {"graders": ["s"], "yes_means": "pass"}
    jevcal.calibrate(table, scale="1:5", rule="exact", **reading).write_thresholds(saved)
    assert jevcal.check(table, thresholds=saved, scale="1:5", **reading).passed
    other = jevcal.check(table, thresholds=saved, scale="0:5", **reading)
    assert codes(other.questions["grade"].causes) == ["wording_changed"]
    with pytest.raises(jevcal.InputError, match="scale"):
        jevcal.compare(table, table, thresholds=saved, scale="0:5", **reading)
    # The worst score, which as a probability would be the best.
    reply = {"model": "s", "answers": {"grade": {"type": "noul", "noul": 1}}}
    decision = jevcal.Gate.load(saved).decide(reply)
    assert (decision.verdict, decision.approved) == ("escalate", False)
    assert "1:5" in decision.questions["grade"].reason


def test_two_files_on_different_scales_are_compared():
    old = frame_of(long_rows()).with_columns(model=pl.lit("old"))
    new = old.with_columns(pl.col("probability") * 9 + 1, model=pl.lit("new"))
    options = {"yes_means": "pass", "resamples": 20}
    found = jevcal.compare(old, new, scale={"new": "1:10"}, **options)
    assert found.questions["q"].measures["brier"].change == pytest.approx(0)
    with pytest.raises(jevcal.InputError, match="no grader or question"):
        jevcal.compare(old, new, scale={"new": "1:10", "newer": "0:4"}, **options)


@pytest.mark.parametrize("words", [("No", "yes"), ("FALSE", "TRUE")])
def test_a_grader_that_only_says_yes_or_no_is_read_with_a_stated_scale(words, tmp_path):
    rows = [row | {"probability": round(row["probability"])} for row in long_rows()]
    worded = [row | {"probability": words[row["probability"]]} for row in rows]
    path = write_csv(tmp_path / "g.csv", worded)
    assert measured(path, scale="0:1") == measured(frame_of(rows))
    assert "--scale 0:1" in refusal("calibrate", path, "--yes-means", "pass")
    assert "not a score" in refusal("calibrate", path, "--yes-means", "pass", "--scale", "0:4")


def test_a_sweep_and_a_diagnosis_are_frames_with_a_row_per_cutoff_and_question():
    frame = frame_of(long_rows(2)).with_columns(pl.col("probability") * 4)
    swept = jevcal.sweep(frame, yes_means="pass", scale="0:4", cutoffs=[1, 3], resamples=20)
    passed = sum(score(n, 1) >= 3 for n in CASES if label(n) == "fail")
    columns = swept.to_frame().select("question", "cutoff", "score", "false_pass_rate_count")
    assert (len(columns), columns.row(-1)) == (4, ("r", 0.75, 3, passed))
    diagnosed = jevcal.diagnose(frame, scale="0:4").to_frame()
    assert diagnosed.select("question", "cases").rows() == [("q", 40), ("r", 40)]


def test_a_pattern_finds_headers_as_a_spreadsheet_has_them(tmp_path):
    rows = [
        {"Case Id": n, "Run 1": score(n) / 4, "RUN_2": score(n, 1) / 4, "Label": label(n)}
        for n in CASES
    ]
    path = write_csv(tmp_path / "g.csv", rows)
    path.write_text(f"```csv\n{path.read_text()}```\n")
    assert measured(path, wide={"run": "run_*"}, question="q") == plain_result(2, "run")
    assert jevcal.diagnose(path, wide={"run": "run_*"}).questions["grade"].cases == len(CASES)


def test_a_bad_label_in_a_wide_table_is_placed_in_its_own_column(tmp_path):
    path = write_csv(tmp_path / "g.csv", [{"case_id": 1, "a": 0.5, "label": "fine"}])
    assert "column label: 'fine'" in refusal("sweep", path, "--grader", "a", "--yes-means", "pass")


def test_the_order_of_the_options_columns_settles_no_tie():
    frame = frame_of([{"case_id": 1, "p_bug": 0.5, "p_docs": 0.5, "label": "bug"}])
    for each in (frame, frame.select(frame.columns[::-1])):
        found = jevcal.calibrate(each, wide={"option": "p_{}"}, resamples=20).questions["grade"]
        assert found.accuracy.value == 1
