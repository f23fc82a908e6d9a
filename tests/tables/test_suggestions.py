"""A suggested command loads the table, and offers as grades only what could be grades."""

import shlex

import pytest

from support import cli, refusal, shared, write_jsonl


def verdict(good):
    return "pass" if good else "fail"


def said_of(tmp_path, row):
    rows = ({"id": f"c{n}", "gold": verdict(n % 2)} | row(n) for n in range(40))
    return refusal("calibrate", write_jsonl(tmp_path / "r.jsonl", rows))


def command_in(said):
    """The suggested arguments, which must work, without the file and with the command first."""
    words = shlex.split(said.partition(": jevcal ")[2])
    if words:
        cli(*words, "--resamples", 10)
    return " ".join([*words[:1], *words[2:]])


@pytest.mark.parametrize(
    "name", ["source_id", "cost_usd", "latencyMs", "duration", "score_tokens", "n_words", "serial"]
)
def test_bookkeeping_is_never_a_grader(name, tmp_path):
    def bookkeeping(n):
        return {name: 100 + 7 * n if name == "serial" else n % 7 / 10}

    alone = said_of(tmp_path, bookkeeping)
    assert (command_in(alone), "grades may be" in alone) == ("", False)
    beside = command_in(said_of(tmp_path, lambda n: bookkeeping(n) | {"jev": n / 40}))
    assert ("probability=jev" in beside, name in beside) == (True, False)


def test_a_copy_or_a_complement_is_no_second_grader(tmp_path):
    def row(n):
        return {"probs": {"no": 1 - n / 40, "yes": n / 40}, "raw": {"noul": n / 40}}

    assert "--column probability=probs.yes --yes" in command_in(said_of(tmp_path, row))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            lambda n: {"predicted_label": verdict(n % 3).upper()},
            "label=gold --column probability=predicted_label --scale 0:1",
        ),
        (
            lambda n: {"gold": "AB"[n % 2], "out": [{"pick": "AB"[n % 3 > 0]}]},
            "--column choice=out.0.pick",
        ),
        (
            lambda n: {"gold": 1 + n % 2, "winner_swapped": 1 + n % 2, "winner": 1 + n % 2},
            "--column choice=winner --swapped winner_swapped",
        ),
        (lambda n: {"llm": n % 5, "bleu": n / 40}, "--scale 0:4 --scale bleu=0:1"),
        (lambda n: {"score": 1.0000001 * (n % 2)}, "--scale 0:1"),
        (lambda n: {"score": n / 40, "group_id": n // 4}, "--column group=group_id"),
        (lambda n: {"id": n // 2, "gold": n // 2 % 2, "judge": "ab"[n % 2], "score": 0.5}, "rank"),
    ],
)
def test_what_is_suggested_works(row, expected, tmp_path):
    assert expected in command_in(said_of(tmp_path, row))


@pytest.mark.parametrize(
    "row",
    [
        lambda n: {"first": n % 5, "second": 40 + n % 9},
        lambda n: {"first": 0.2, "second": 0.3, "third": 0.5},
        lambda n: {"first": n / 40, "second": n / 80, "gold": "odd words" + "!" * (n % 2)},
    ],
)
def test_where_no_command_is_sure_to_work_it_lists_the_columns(row, tmp_path):
    said = said_of(tmp_path, row)
    assert command_in(said) == ""
    assert "The grades may be in 'first', 'second'" in said


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cje-arena/base_responses.jsonl", "probability=judge_score"),
        ("llmbar-natural/GPT-4.json", "--swapped results.0.swap = True.winner"),
        ("llm-rubric/raw/gpt-3.5-turbo-16k_real_evaluations_FIXED.tsv", "option=answer{}_prob"),
    ],
)
def test_recorded_results_get_a_command_that_works(name, expected):
    assert expected in command_in(refusal("calibrate", shared(name)))


@pytest.mark.parametrize(
    "name", ["snifftest/cases.jsonl", "llm-rubric/raw/human_judges_real_convs_FIXED_ANON.tsv"]
)
def test_recorded_labels_are_not_offered_as_grades(name):
    assert command_in(refusal("calibrate", shared(name))) == ""


def test_the_samples_of_one_task_are_suggested_as_a_group(tmp_path):
    ids = ({"language": n // 60, "task": n // 2 % 30, "sample": n % 50} for n in range(120))
    rows = (each | {"gold": verdict(n % 3), "score": n / 120} for n, each in enumerate(ids))
    command = command_in(refusal("calibrate", write_jsonl(tmp_path / "r.jsonl", rows)))
    assert "case_id=language+task+sample" in command
    assert "--column group=task " in command
