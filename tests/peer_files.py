"""Made-up files in each neighbouring tool's format. A builder gives `import`'s arguments."""

import json

from jevcal.base.files.zstandard import zipfile
from support import write_jsonl


def noul(grade):
    return {"type": "noul", "noul": grade}


def huncho(folder):
    def decision(number, state, grade, day=2, wording="new"):
        return {
            "t": f"2026-10-0{day}T09:00:00.000Z",
            "id": f"d{number}",
            "huncho": "gate",
            "key": "PR-1",
            "model": "jev-1.13.0",
            "stateHash": state,
            "questionsHash": wording,
            "answers": {"safe": noul(grade), "tested": noul(0.5)},
        }

    journal = write_jsonl(
        folder / "decisions.jsonl",
        [
            decision(0, "a", 0.1, 1, "old"),
            decision(1, "a", 0.93),
            decision(2, "a", 0.92),
            decision(3, "b", 0.2),
        ],
    )
    journal.write_text(journal.read_text() + '{"t": "2026')
    labels = [
        {"id": "d1", "t": "2026-10-03T09:00:00Z", "truth": False, "note": "drops the retry"},
        {"id": "d1", "t": "2026-10-03T10:00:00+02:00", "truth": True},
        {"id": "gone", "t": "2026-10-03T09:00:00Z", "truth": True},
    ]
    return [
        "huncho",
        journal,
        "--labels",
        write_jsonl(folder / "labels.jsonl", labels),
        "--yes-means",
        "pass",
        "--question",
        "safe",
    ]


def jevals(folder):
    dataset = write_jsonl(
        folder / "data.jsonl",
        [{"human": "Approve"}, {"human": 0.2}, {"human": "fail"}, {"human": True}],
    )
    dataset.write_text(dataset.read_text().replace("\n", "\n\n"))
    results = [
        {"score": 0.93, "probability": 0.07},
        {"score": 0},
        {"score": None, "error": "timed out"},
    ]
    path = write_jsonl(
        folder / "out.jsonl", [{"index": n, "results": {"merge": r}} for n, r in enumerate(results)]
    )
    return ["jevals", path, "--dataset", dataset, "--label-field", "human", "--model", "jev-1.13.0"]


def abide(folder):
    verdicts = [
        {"ruleId": "retries", "probability": 0.86, "file": "a.ts"},
        {"ruleId": "no-todo", "probability": 1},
    ]
    write_jsonl(
        folder / "events.jsonl",
        [{"kind": "check", "sessionId": "s1", "verdicts": verdicts}, {"kind": "skip"}, {"fork": 1}],
    )
    rules = [
        {"id": "retries", "check": {"type": "model"}},
        {"id": "no-todo", "check": {"type": "pattern"}},
    ]
    (folder / "rubric.json").write_text(json.dumps({"rules": rules}))
    return ["abide", folder, "--model", "jev-1.13.0"]


def promptfoo(folder):
    def row(number, diff, grade, request, **metadata):
        graded = {
            "pass": False,
            "score": 0,
            "assertion": {"type": "not-llm-rubric", "value": "It drops a retry", "metric": "drops"},
            "metadata": metadata
            or {"typesafe": {"model": "jev-1.13.0", "requestId": request, "answer": noul(grade)}},
        }
        rating = {"pass": False, "assertion": {"type": "human"}}
        parts = [{"componentResults": [graded, {"assertion": {"type": "contains"}}]}, rating]
        return {
            "testIdx": number,
            "promptIdx": 0,
            "vars": {"diff": diff},
            "response": {"output": diff},
            "gradingResult": {"componentResults": parts},
        }

    rows = [
        row(0, "a", 0.93, "r1"),
        row(1, "a", 0.93, "r1"),
        row(2, "a", 0.91, "r2"),
        row(3, "b", 0, "", graderError=True),
        {"testIdx": 4, "gradingResult": None},
    ]
    (folder / "out.json").write_text(json.dumps({"results": {"version": 3, "results": rows}}))
    return ["promptfoo", folder / "out.json"]


def jevassert(folder):
    (folder / "pack.yaml").write_text(
        "questions:\n  risk: {type: score, levels: [no, some, unknown]}\nthresholds:\n  risk: "
        "{true: 0.9}\n"
    )
    write_jsonl(
        folder / "cases.jsonl", [{"id": "pr-1", "state": {"diff": "x"}, "expect": {"risk": "some"}}]
    )
    scored = {
        "type": "score",
        "score": 0.7,
        "probabilities": {"0": 0.3, "1": 0.7, "2": 0},
        "confidence": 0.5,
    }
    write_jsonl(
        folder / "run.jsonl",
        [{"case_id": "pr-1", "model": "jev-1.13.0", "answers": {"risk": scored}}],
    )
    write_jsonl(
        folder / "run-r2.jsonl",
        [{"case_id": "pr-1", "model": None, "answers": None, "error": "HTTP 529"}],
    )
    return ["jevassert", folder]


def inspect(folder, ending=".eval"):
    def sample(name, epoch, value, **more):
        scores = {} if value is None else {"safe": {"value": value}}
        return {"id": name, "epoch": epoch, "input": f"about {name}", "scores": scores, **more}

    human = {"metadata": {"human": "fail"}}
    samples = [
        sample("007", 1, 0.0, **human),
        sample("007", 2, None, error={"message": "no number"}, **human),
        sample(6, 1, "C"),
    ]
    spec = {"task_id": "t", "model": "graded", "model_roles": {"grader": {"model": "jev-1.13.0"}}}
    header = {"status": "success", "eval": spec}
    path = folder / f"log{ending}"
    if ending == ".json":
        path.write_text(json.dumps(header | {"samples": samples}))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as archive:
            archive.writestr("header.json", json.dumps(header))
            archive.writestr("summaries.json", json.dumps(samples))
            for each in samples:
                archive.writestr(
                    f"samples/{each['id']}_epoch_{each['epoch']}.json", json.dumps(each)
                )
    return ["inspect", path, "--label-field", "human", "--yes-means", "pass"]


def mlflow(folder):
    def trace(number, *said):
        assessments = [
            {
                "assessment_name": "safe",
                "source": {"source_type": kind, "source_id": "jev-1.13.0"},
                "feedback": feedback,
                "valid": valid,
            }
            for kind, feedback, valid in said
        ]
        inputs = {"mlflow.traceInputs": json.dumps({"name": f"pr-{number}"})}
        info = {"trace_id": f"tr-{number}", "trace_location": {}, "trace_metadata": inputs}
        return {"info": info | {"assessments": assessments}}

    traces = [
        trace(
            1,
            ("LLM_JUDGE", {"value": "yes"}, False),
            ("HUMAN", {"value": True}, False),
            ("HUMAN", {"value": False}, True),
        ),
        trace(2, ("LLM_JUDGE", {"value": None, "error": {"error_message": "no number"}}, True)),
        trace(3, ("CODE", {"value": 0.25}, True), ("HUMAN", {"value": True}, True)),
    ]
    return ["mlflow", write_jsonl(folder / "traces.jsonl", traces), "--yes-means", "pass"]


def label_studio(folder):
    def said(word):
        return [{"from_name": "safe", "value": {"choices": [word]}}]

    prediction = {"id": 1, "model_version": "jev-1.13.0", "score": 0.8, "result": said("pass")}
    annotation = {"completed_by": 1, "was_cancelled": False, "result": said("fail")}
    task = {"id": 1, "data": {}, "annotations": [annotation], "predictions": [prediction]}
    (folder / "export.json").write_text(json.dumps([task]))
    return ["label-studio", folder / "export.json"]


def deepeval(folder):
    metric = {"name": "safe", "score": 0.8, "success": True, "evaluationModel": "jev-1.13.0"}
    case = {"input": "a", "success": True, "metadata": {"human": "fail"}, "metricsData": [metric]}
    (folder / "run.json").write_text(json.dumps({"testRunData": {"testCases": [case]}}))
    return ["deepeval", folder / "run.json", "--label-field", "human", "--yes-means", "pass"]


BUILDERS = (huncho, jevals, abide, promptfoo, jevassert, inspect, mlflow, label_studio, deepeval)
