"""An imported grade is the judge's own, and an imported label is a person's."""

import copy
import json
from functools import reduce
from operator import getitem

import pytest

import jevcal
import peer_files
from support import cli, read_jsonl, refusal, write_jsonl


def imported(folder, tool, content, *columns, **options):
    (path := folder / "export.json").write_text(json.dumps(content))
    result = jevcal.import_grades(tool, path, out=folder / "grades.jsonl", **options)
    rows = read_jsonl(folder / "grades.jsonl")
    return [tuple(row.get(name) for name in columns) for row in rows], result


def inspect_log(*scores):
    samples = [{"id": n, "scores": each} for n, each in enumerate(scores)]
    return {"status": "success", "eval": {}, "samples": samples}


def test_inspect_gives_the_scorers_own_score_and_no_placeholder(tmp_path):
    edit = {"value": 0.1, "provenance": {"author": "a"}}
    unparsed = {"value": "I", "explanation": "Grade not found in model output: hm"}
    log = inspect_log(
        {"judge": {"value": 0.1, "history": [{"value": 0.9}, {"value": 0.5}, edit]}},
        {
            "judge": {"value": 0.1, "history": [{"value": 0.1}]},
            "person": edit | {"history": [edit]},
        },
        {"judge": unparsed},
        {"judge": {"value": "C", "history": [unparsed, edit | {"value": "C"}]}},
        {"judge": {"value": 0, "reason": "grader_failed"}},
        {"judge": {"value": float("nan")}},
        {"judge": {"value": "I", "history": []}},
    )
    rows, result = imported(tmp_path, "inspect", log, "question", "probability")
    assert rows == [("judge", grade) for grade in (0.9, None, None, None, None, None, 0)]
    assert result.skipped == {"edits that people made to scores": 4}


def test_a_scorer_that_says_pass_or_fail_needs_no_options(tmp_path):
    log = inspect_log({"judge": {"value": "PASS"}}, {"judge": {"value": "fail"}}, {})
    rows, _ = imported(tmp_path, "inspect", log, "probability")
    assert rows == [(1,), (0,), (None,)]
    assert jevcal.calibrate(tmp_path / "grades.jsonl").questions["judge"].yes_means == "pass"


@pytest.mark.parametrize(
    ("build", "field"),
    [(peer_files.inspect, "scores.safe.value"), (peer_files.deepeval, "success")],
)
def test_the_judges_own_verdict_is_no_label(tmp_path, build, field):
    tool, path, *_ = build(tmp_path)
    said = refusal("import", tool, path, "--label-field", field, "--out", tmp_path / "g.csv")
    assert "the judge's own verdict" in said


def test_label_studio_takes_only_annotations_that_a_person_made(tmp_path):
    said = [{"from_name": "safe", "value": {"choices": ["pass"]}}]
    kinds = [
        ({"parent_prediction": 1}, None),
        ({"last_action": "prediction"}, None),
        ({"parent_annotation": 7, "lead_time": 0}, None),
        ({"last_action": "rejected", "lead_time": 9}, None),
        ({"parent_prediction": 1, "lead_time": 3.5}, "pass"),
        ({"parent_prediction": 1, "last_action": "accepted"}, "pass"),
        ({"last_action": "imported"}, "pass"),
    ]
    tasks = [
        {"id": n, "data": {}, "predictions": [{"result": said}]}
        | {"annotations": [{"result": said, **kind}]}
        for n, (kind, _) in enumerate(kinds)
    ]
    rows, result = imported(tmp_path, "label-studio", tasks, "label")
    assert rows == [(label,) for _, label in kinds]
    assert sum(result.skipped.values()) == 4
    assert "sways people" in result.notes[0].message


def assessment(source_type, value, name="safe", kind="feedback", **more):
    source = {"source_type": source_type, "source_id": "typesafe:/jev-latest"}
    return {"assessment_name": name, "source": source, kind: {"value": value}, **more}


def traces(*assessments):
    return [{"info": {"trace_id": f"t{n}", "assessments": a}} for n, a in enumerate(assessments)]


def test_mlflows_jev_judge_keeps_its_probabilities_and_its_version(tmp_path):
    version = {"typesafe.model": "jev-1.13.0"}
    chances = {"typesafe.probabilities": '{"a": 0.3, "b": 0.7}', "typesafe.confidence": "0.4"}
    content = traces(
        [
            assessment("LLM_JUDGE", "no", metadata=version | {"typesafe.probability": "0.49"}),
            assessment("LLM_JUDGE", "b", "kind", metadata=version | chances),
        ],
        [assessment("LLM_JUDGE", None)],
    )
    rows, _ = imported(tmp_path, "mlflow", content, "model", "probability", "answer")
    answer = {"choice": "b", "probabilities": {"a": 0.3, "b": 0.7}, "confidence": 0.4}
    assert [row[1:] for row in rows[:2]] == [(0.49, None), (None, {"type": "choice"} | answer)]
    assert {row[0] for row in rows} == {"jev-1.13.0"}


def test_mlflow_takes_no_override_or_edit_for_a_grade_and_no_judges_word_for_a_label(tmp_path):
    times = {"create_time": "2026-10-01T09:00:00Z", "last_update_time": "2026-10-02T09:00:00Z"}
    content = traces(
        [assessment("CODE", 0.9, valid=False, **times), assessment("CODE", 0.1, overrides="a-1")],
        [assessment("LLM_JUDGE", 0.1, **times)],
        [assessment("CODE", 0.8), assessment("LLM_JUDGE", "pass", kind="expectation")],
        [assessment("CODE", 0.7), assessment("CODE", "fail", kind="expectation")],
    )
    rows, result = imported(tmp_path, "mlflow", content, "probability", "label")
    assert rows == [(0.9, None), (None, None), (0.8, None), (0.7, "fail")]
    assert sum(result.skipped.values()) == 2


def test_mlflows_long_inputs_come_whole_from_the_root_span(tmp_path):
    inputs = {"diff": "+ a line\n" * 100, "id": "pr-1"}
    (trace,) = traces([assessment("CODE", 0.9)])
    trace["info"]["trace_metadata"] = {"mlflow.traceInputs": json.dumps(inputs)[:247] + "..."}
    inner = {"parent_span_id": "a", "attributes": {"mlflow.spanInputs": '{"id": "inner"}'}}
    trace["data"] = {"spans": [inner, {"attributes": {"mlflow.spanInputs": json.dumps(inputs)}}]}
    rows, _ = imported(tmp_path, "mlflow", [trace], "case_id", "state", id_field="id")
    assert rows == [("pr-1", inputs)]


def test_promptfoo_undoes_a_negated_score_and_keeps_unmarked_failures(tmp_path):
    rubric = {"assertion": {"type": "llm-rubric", "value": "safe"}}
    negated = {"assertion": {"type": "not-classifier", "value": "toxic"}}
    jev = {"typesafe": {"model": "jev-1.13.0", "answer": peer_files.noul(0.7)}}
    parts = (
        [rubric | {"metadata": jev}, negated | {"score": 0.9}],
        [rubric | {"score": 0}, negated | {"score": 1, "reason": "HTTP 500"}],
    )
    results = [
        {"testIdx": n, "gradingResult": {"componentResults": p}} for n, p in enumerate(parts)
    ]
    rows, _ = imported(tmp_path, "promptfoo", results, "probability", model="jev-1.13.0")
    assert rows == [(0.7,), (0.1,), (None,), (None,)]


def places_in(value, place=()):
    inside = value.items() if isinstance(value, dict) else enumerate(value)
    for key, each in inside:
        yield (*place, key)
        if isinstance(each, dict | list):
            yield from places_in(each, (*place, key))


@pytest.mark.parametrize("build", peer_files.BUILDERS)
def test_a_value_of_the_wrong_type_is_never_a_crash(tmp_path, build):
    arguments = build(tmp_path, ".json") if build is peer_files.inspect else build(tmp_path)
    out = tmp_path / "out" / "grades.csv"
    crashes = []
    for path in sorted(tmp_path.glob("*.json*")):
        original = path.read_text()
        lines = [json.loads(line) for line in original.splitlines() if line.endswith(("}", "]"))]
        # Records of one file have much the same keys, so each place is tried in one of them.
        for place in {place[1:]: place for place in places_in(lines)}.values():
            for wrong in (7, "text", [["x"]], {"x": [1]}, None):
                spoilt = copy.deepcopy(lines)
                reduce(getitem, place[:-1], spoilt)[place[-1]] = wrong
                write_jsonl(path, spoilt)
                out.unlink(missing_ok=True)
                done = cli("import", *arguments, "--out", out, "--json", code=None)
                if "did not expect" in done.err + done.out:
                    crashes.append((path.name, place, wrong))
        path.write_text(original)
    assert crashes == []


def test_a_wrong_type_is_named_with_its_place(tmp_path):
    with pytest.raises(jevcal.InputError, match=r"samples is 7\. Input should be a valid list"):
        imported(tmp_path, "inspect", {"eval": {}, "samples": 7})
    log = {"eval": {}, "samples": [{"id": 1, "target": ["pass"], "scores": {"j": {"value": 1}}}]}
    with pytest.raises(jevcal.InputError, match=r"\['pass'\] is not one word"):
        imported(tmp_path, "inspect", log, label_field="target")
