"""Picks, judges that say only yes or no, nested records, folders, and two more tools' files."""

import json

import numpy as np
import pytest
from scipy.stats import beta
from sklearn.metrics import cohen_kappa_score

import jevcal
from support import cli, codes, frame_of, refusal, rows_of, shared, write_csv, write_jsonl

PICKS = ("--column", "choice=pick", "--grade-word", "Tie=0", "--grade-word", "garbage=none")


def picks():
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 90)
    picked = np.where(random.random(90) < 0.7, labels, random.integers(0, 3, 90))
    spelt = ["garbage", *(["TIE", "1.0", " 2"][each] for each in picked[1:])]
    rows = [
        {"case_id": n, "pick": pick, "other": "2" if n < 40 else pick, "label": int(labels[n])}
        for n, pick in enumerate(spelt)
    ]
    return rows, labels[1:], picked[1:]


@pytest.mark.parametrize("write", [write_csv, write_jsonl])
def test_picks_give_accuracy_kappa_and_how_often_order_changed_them(write, tmp_path):
    rows, labels, picked = picks()
    path = write(tmp_path / f"p.{write.__name__[6:]}", rows)
    found = cli("calibrate", path, *PICKS, "--swapped", "other", "--json").json["questions"][
        "grade"
    ]
    own = found["picks"]
    assert (own["right"], own["labelled"], own["missing"]) == ((labels == picked).sum(), 90, ["0"])
    assert (found["accuracy"]["count"], found["accuracy"]["of"]) == (own["right"], 89)
    assert own["kappa"]["value"] == pytest.approx(cohen_kappa_score(labels, picked))
    assert (own["order_changed"]["count"], own["order_changed"]["of"]) == (
        (picked[:39] != 2).sum(),
        89,
    )
    assert found["confusion"]["0"]["2"] == ((labels == 0) & (picked == 2)).sum()
    assert cli("diagnose", path, *PICKS, "--json").json["picks"]["grade"]["counts"] == own["counts"]


def test_an_option_that_only_the_labels_name_counts_as_a_miss(tmp_path):
    grades = write_csv(tmp_path / "g.csv", [{"case_id": n, "pick": "a"} for n in range(2)])
    labels = write_csv(
        tmp_path / "l.csv", [{"case_id": 0, "label": "a"}, {"case_id": 1, "label": "b"}]
    )
    found = jevcal.calibrate(grades, columns={"choice": "pick"}, labels=labels).questions["grade"]
    assert (found.picks.right, found.picks.labelled) == (1, 2)


@pytest.mark.parametrize(
    "spelt",
    ["-1", "-1.0", "-1,00", "-1E+00", "-1.000000000000000000e+00", "\u22121", "\uff0d\uff11"],
)
def test_a_numbered_pick_is_read_however_its_number_was_saved(spelt, tmp_path):
    path = write_csv(tmp_path / "g.csv", [{"case_id": "a", "pick": spelt, "label": "-1"}])
    found = jevcal.calibrate(path, columns={"choice": "pick"})
    assert found.questions["grade"].picks.right == 1
    assert "unmatched_labels" not in codes(found.notes)


def test_an_option_called_none_is_named_with_flags_that_bring_it_back(tmp_path):
    pairs = [("None", "None"), ("a", "a"), ("a", "None")]
    rows = [{"case_id": n, "pick": pick, "label": label} for n, (pick, label) in enumerate(pairs)]
    command = (
        "calibrate",
        write_csv(tmp_path / "g.csv", rows),
        "--column",
        "choice=pick",
        "--json",
    )
    (note,) = (n["message"] for n in cli(*command).json["notes"] if "'none'" in n["message"])
    found = cli(*command, *note.rstrip(".").split(": ")[-1].split()).json
    own = found["questions"]["grade"]["picks"]
    assert (own["right"], own["labelled"], own["missing"]) == (2, 3, [])
    assert "unmatched_labels" not in [note["code"] for note in found["notes"]]


def test_picks_that_no_label_has_are_named_and_a_column_with_none_is_refused(tmp_path):
    rows = [
        {"case_id": n, "pick": pick, "empty": "", "label": "1"}
        for n, pick in enumerate(["1", "#DIV/0!", "Tie"])
    ]
    path = write_csv(tmp_path / "g.csv", rows)
    notes = jevcal.calibrate(path, columns={"choice": "pick"}).notes
    (note,) = (each for each in notes if each.code == "unmatched_labels")
    assert "no label is '#div/0!', 'tie', so" in note.message
    assert "'empty' holds no pick" in refusal("calibrate", path, "--column", "choice=empty")


def test_pandalm_and_llmbar_give_their_published_counts():
    folder = shared("pandalm")
    ranking = jevcal.rank(
        folder / "pandalm-7b-testset-v1.json",
        folder / "gpt-3.5-turbo-testset-v1.json",
        columns={"case_id": "idx", "choice": "*_result"},
        grade_words={"Tie": "0", "garbage": "none"},
        labels=folder / "testset-v1.json",
        wide={"reviewer": "annotator*"},
        consensus="majority",
    )
    found = ranking.questions["grade"].picks.values()
    assert [(p.right, p.labelled, len(p.missing)) for p in found] == [(667, 999, 0), (697, 999, 25)]
    columns = {"case_id": "id", "model": "file", "choice": "results.0.swap = False.winner"}
    found = jevcal.rank(shared("llmbar-natural"), columns=columns).questions["grade"].picks
    assert {name: p.labelled - p.right for name, p in found.items()} == {"GPT-4": 5, "ChatGPT": 20}


@pytest.mark.parametrize(("yes_means", "yes"), [("pass", 1), ("fail", 0)])
def test_a_yes_or_no_judge_gets_its_own_rates(yes_means, yes):
    rows = rows_of([yes] * 64 + [1 - yes] * 236, [1 - yes] * 50 + [yes] * 347)
    result = jevcal.calibrate(frame_of(rows), yes_means=yes_means, rule="exact")
    passes, fails = vars(result.questions["q"].yes_or_no).values()
    assert (passes.count, passes.of, fails.count, fails.of) == (64, 300, 50, 397)
    assert passes.upper_bound == pytest.approx(beta.ppf(0.95, 65, 236), abs=0.005)
    rows[0]["probability"] = 0.5
    assert jevcal.calibrate(frame_of(rows), yes_means=yes_means).questions["q"].yes_or_no is None


def test_records_are_read_from_inside_a_file_with_its_outer_fields(tmp_path):
    rows = [
        {"case_id": "a", "probability": 0.9},
        {"case_id": "b", "probability": 0.2, "label": "fail"},
    ]
    whole = {"model": "m-1.0", "label": "pass", "other": [{"x": 1}], "run_1": {"rows": rows}}
    (path := tmp_path / "r.json").write_text(json.dumps(whole, indent=1), "utf-8-sig")
    found = jevcal.calibrate(path, records="run_1.rows", yes_means="pass", rule="exact")
    evidence = found.questions["grade"].evidence
    assert (found.model, evidence.graded_pass_cases, evidence.graded_fail_cases) == ("m-1.0", 1, 1)
    assert "Its keys are: model, label" in refusal("diagnose", path, "--records", "rows")


def test_a_folder_is_one_table_and_a_file_that_does_not_fit_is_named(tmp_path):
    write_csv(tmp_path / "a.csv", rows := rows_of([0.1], [0.9]))
    write_jsonl(tmp_path / "b.jsonl", rows)
    (tmp_path / "README.md").write_text("Results")
    assert "--column model=file" in refusal("diagnose", tmp_path)
    assert list(jevcal.rank(tmp_path, columns={"model": "file"}, yes_means="pass").graders) == [
        "a",
        "b",
    ]
    found = jevcal.calibrate(
        tmp_path, columns={"case_id": "file+case_id"}, by="file", yes_means="pass", rule="exact"
    )
    assert {name: each.cases for name, each in found.questions["q"].slices.items()} == {
        "a": 2,
        "b": 2,
    }
    write_csv(tmp_path / "c.csv", rows_of(["high"], []))
    assert "c.csv, line 2" in refusal("diagnose", tmp_path, "--column", "run=file")
    write_csv(tmp_path / "c.csv", [{"name": "x", "note": "y"}])
    assert "c.csv" in refusal("diagnose", tmp_path, "--column", "run=file")


def test_train_and_test_are_tuning_and_validation():
    rows = rows_of([0.1], [0.9], prefix="a", split="Train") + rows_of([0.1] * 3, [], split="test")
    found = jevcal.calibrate(frame_of(rows), yes_means="pass").questions["q"]
    assert (found.tuning.cases, found.validation.cases) == (2, 3)


def test_label_studios_cancelled_annotations_are_no_labels(tmp_path):
    def said(word):
        return {"result": [{"from_name": "safe", "type": "choices", "value": {"choices": [word]}}]}

    def task(number, *opinions):
        prediction = {"id": number, "model_version": "m-1.0", "score": 0.8, **said("Good")}
        annotations = [
            {"completed_by": by, "was_cancelled": cancelled, "prediction": prediction, **said(word)}
            for by, (word, cancelled) in enumerate(opinions, 1)
        ]
        return {"id": number, "data": {}, "predictions": [number], "annotations": annotations}

    tasks = [
        task(1, ("Good", False)),
        task(2, ("Bad", False), ("Good", True)),
        task(3, ("Bad", True)),
    ]
    (path := tmp_path / "export.json").write_text(json.dumps(tasks))
    assert "jevcal import label-studio" in refusal("calibrate", path)
    found = jevcal.import_grades("label-studio", path, out=tmp_path / "g.csv")
    assert (found.cases, found.labelled_cases, found.skipped) == (
        3,
        2,
        {"cancelled annotations": 2},
    )
    own = jevcal.calibrate(tmp_path / "g.csv").questions["safe"].picks
    assert (own.right, own.labelled) == (1, 2)


def test_deepevals_failed_metric_is_a_missing_grade_and_zero_is_a_grade(tmp_path):
    cases = [
        {
            "name": f"test_case_{n}",
            "input": n,
            "metadata": {"truth": "fail"},
            "metricsData": [metric],
        }
        for n, metric in enumerate([{"name": "m", "score": 0.0}, {"name": "m", "error": "Timeout"}])
    ]
    (path := tmp_path / "run.json").write_text(json.dumps({"testRunData": {"testCases": cases}}))
    found = jevcal.import_grades("deepeval", path, out=tmp_path / "g.csv", label_field="truth")
    assert (found.cases, found.labelled_cases, found.missing_grades) == (2, 2, 1)


def test_a_folder_names_the_files_that_it_leaves_out_and_those_with_no_label(tmp_path):
    write_csv(tmp_path / "a.csv", rows_of([0.1], [0.9]))
    write_csv(tmp_path / "b.csv", [{"case_id": "b", "question": "q", "probability": 1, "own": 1}])
    for name in ("c.txt", "README.md", ".hidden"):
        (tmp_path / name).write_text("Text")
    said = {note.code: note.message for note in jevcal.calibrate(tmp_path, yes_means="pass").notes}
    assert "left out c.txt. Only" in said["paths_left_out"]
    assert said["note"].endswith("b.csv.")


def test_shared_labels_of_1_and_0_keep_their_meaning_beside_an_inverted_grader():
    rows = [{"case_id": n, "label": n % 2, "a": n % 2, "b": 1 - n % 2} for n in range(20)]
    found = jevcal.rank(frame_of(rows), graders=["a", "b"], yes_means={"*": "pass", "b": "fail"})
    assert [each.auc.value for each in found.questions["grade"].graders.values()] == [1, 1]


def test_picks_with_repeats_say_that_they_count_the_first_run(tmp_path):
    rows = [{"case_id": 0, "run": n, "pick": pick, "label": "a"} for n, pick in enumerate("baa")]
    said = cli("calibrate", write_csv(tmp_path / "g.csv", rows), "--column", "choice=pick").out
    assert "0 of 1 labelled case, by their first run" in said
