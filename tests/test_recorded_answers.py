"""Real answers from Jev, against the figures that their authors published."""

import pytest

import jevcal
from support import cli, make_suite, read_jsonl, refusal, shared


def test_snifftest_catches_72_63_and_24_of_80():
    out = cli(
        "sweep", shared("snifftest/grades.csv"), "--yes-means", "fail", "--cutoffs", "0.5,0.7,0.9"
    ).out
    rows = out.partition("All questions together")[2].splitlines()[2:5]
    assert all(f"{caught} of 80" in row for caught, row in zip((72, 63, 24), rows, strict=True))


@pytest.mark.parametrize("name", ["snifftest", "jev-lint"])
def test_small_real_sets_prove_nothing_and_say_what_they_need(name):
    result = jevcal.calibrate(shared(f"{name}/grades.csv"), yes_means="fail", resamples=100)
    for question in result.questions.values():
        assert question.verdict != "proven"
        assert question.labels_needed["fail"] > 0


def test_grouping_recovers_snifftests_24_groups_from_the_text(tmp_path):
    cases = [
        {"id": case["id"], "state": case["state"]}
        for case in read_jsonl(shared("snifftest/cases.jsonl"))
    ]
    found = cli("groups", make_suite(tmp_path, cases, near_duplicates=True), "--json").json
    published = {}
    for line in shared("snifftest/grades.csv").read_text().splitlines()[1:]:
        name, *_, group = line.split(",")
        published.setdefault(group, set()).update({name} & {case["id"] for case in cases})
    assert found["total"] == len(published) == 24
    assert {frozenset(g["cases"]) for g in found["groups"]} == {
        frozenset(g) for g in published.values() if len(g) > 1
    }


def test_claim_support_gives_accuracy_confusion_and_lines():
    path = shared("claim-support/answers.jsonl")
    assert "several models" in refusal("calibrate", path)
    jev, other = (
        jevcal.calibrate(path, model=model, passing={"verdict": ["supported"]}).questions["verdict"]
        for model in ("jev-latest", "openai/gpt-5.4")
    )
    assert (
        (jev.accuracy.count, jev.accuracy.of)
        == (other.accuracy.count, other.accuracy.of)
        == (36, 42)
    )
    assert (
        jev.confusion["unsupported"]["unsupported"],
        sum(jev.confusion["unsupported"].values()),
    ) == (15, 19)
    rows = [row for row in read_jsonl(path) if row["model"] == "jev-latest"]
    squared = sum(
        (row["answer"]["probabilities"]["supported"] - (row["label"] == "supported")) ** 2
        for row in rows
    )
    assert sum(side.brier * side.cases for side in (jev.tuning, jev.validation)) == pytest.approx(
        squared
    )
    assert jev.coverage[5].count == sum(row["answer"]["confidence"] >= 0.9 for row in rows)
    assert (other.pass_line, other.reasons[0].code) == (None, "no_probabilities")


def test_jev_against_the_language_model_cannot_be_told():
    path = shared("claim-support/answers.jsonl")
    found = cli(
        "compare",
        path,
        path,
        "--old-model",
        "jev-latest",
        "--new-model",
        "openai/gpt-5.4",
        "--json",
    ).json
    question = found["questions"]["verdict"]
    assert question["verdict"] == "cannot_tell"
    assert (
        question["measures"]["accuracy"]["old"]
        == question["measures"]["accuracy"]["new"]
        == 36 / 42
    )


def accuracies(*arguments):
    questions = cli("calibrate", *arguments, "--passing", "urgency=0,1", "--json").json["questions"]
    return {
        name: (q["accuracy"]["count"], q["accuracy"]["of"])
        for name, q in questions.items()
        if q["accuracy"]
    }


def test_jevassert_triage_calibrates_as_recorded_and_as_imported(tmp_path):
    expected = {"queue": (20, 20), "urgency": (16, 20)}
    assert accuracies(shared("jevassert-triage/answers.jsonl"), "--yes-means", "fail") == expected
    done = cli(
        "import",
        "jevassert",
        shared("jevassert-triage/raw"),
        "--out",
        tmp_path / "g.csv",
        "--yes-means",
        "fail",
    )
    assert "predictions-shuffled.jsonl" in done.out
    assert accuracies(tmp_path / "g.csv") == expected


def test_snifftest_proves_a_tolerance_of_twelve_percent_and_may_then_block():
    source = shared("snifftest") / "grades.csv"
    found = jevcal.calibrate(source, yes_means="fail", rule="exact").questions
    for question in found.values():
        assert question.proven_tolerances["max_false_fail"] == pytest.approx(1 - 0.05 ** (1 / 24))
        assert not question.may_block
    found = jevcal.calibrate(source, yes_means="fail", rule="exact", max_false_fail=0.15).questions
    assert [name for name, question in found.items() if not question.may_block] == ["not_x_but_y"]
