"""Grade tables as people really save them."""

import json
import re

import pandas as pd
import polars as pl
import pytest

import jevcal
from jevcal.base import limits
from support import (
    calibrated,
    cli,
    codes,
    frame_of,
    noisy_rows,
    refusal,
    rows_of,
    write_csv,
    write_jsonl,
)

ROWS = noisy_rows(30, runs=2, lean=1, model="m")
HEADER = "case_id,question,probability,label\n"


def result(source, **options):
    return jevcal.calibrate(source, **{"yes_means": "pass", "resamples": 50} | options).to_dict()[
        "questions"
    ]


@pytest.fixture
def clean(tmp_path):
    return write_csv(tmp_path / "clean.csv", ROWS).read_text()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="grades.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


AS_SAVED = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda t: re.sub(r"(\d)\.(\d+)", r'"\1,\2"', t),
    "tabs": lambda t: t.replace(",", "\t"),
    "BOM and CRLF": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "CR alone": lambda t: t.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "headers retyped": lambda t: t.replace("case_id,question", " Case ID ,QUESTION"),
    "spaces": lambda t: t.replace(",", " , "),
    "a title": lambda t: "Grades for May, by question,,,,\n\n" + t,
    "Excel's separator line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "empty rows": lambda t: t.replace("\n", "\n\n,,,,,\n"),
    "extra columns": lambda t: t.replace("\n", ',"a\nb",x\n').replace(
        '"a\nb",x', "notes,answer", 1
    ),
    "trailing commas": lambda t: t.replace("\n", ",,\n").replace(",,\n", "\n", 1),
    "all quoted": lambda t: re.sub(r"[^,\n]+", r'"\g<0>"', t),
    "percentages": lambda t: re.sub(r"\d\.\d+", lambda m: f"{float(m[0]):.0%}", t),
    "labels in capitals": lambda t: t.replace(",pass,", ",PASS,").replace(",fail,", ",Fail,"),
    "labels as floats": lambda t: t.replace(",pass,", ",1.0,").replace(",fail,", ",0.0,"),
    "labels as booleans": lambda t: t.replace(",pass,", ",TRUE,").replace(",fail,", ",false,"),
    "a label on one run only": lambda t: re.sub(r"(,q,1,[\d.]+,)\w+", r"\1", t),
    "rows reversed": lambda t: "\n".join([t.splitlines()[0], *t.splitlines()[:0:-1]]),
    "joined end to end": lambda t: t + t,
    "rows pasted twice": lambda t: t + t.partition("\n")[2],
}


@pytest.mark.parametrize("how", AS_SAVED)
def test_a_table_as_saved_gives_the_clean_result(clean, saved, how):
    assert result(saved(AS_SAVED[how](clean))) == result(saved(clean))


@pytest.mark.parametrize("how", ["BOM and CRLF", "CR alone", "a title", "all quoted"])
def test_a_large_table_is_read_like_a_small_one(tmp_path, saved, how):
    rows = noisy_rows(5000, model="m")
    text = write_csv(tmp_path / "large.csv", rows).read_text()
    assert result(saved(AS_SAVED[how](text), "[large].csv")) == result(frame_of(rows))
    assert "line 15002" in refusal("diagnose", saved(text.encode() + b"caf\xe9,q,0,1,pass,m\n"))


def test_every_format_and_frame_gives_the_same_result(tmp_path):
    frame = frame_of(ROWS)
    frame.write_parquet(tmp_path / "g.parquet")
    frame.write_excel(tmp_path / "g.xlsx", position="B3")
    (tmp_path / "g.json").write_text(json.dumps(ROWS, indent=1))
    sources = [
        *(tmp_path / name for name in ("g.parquet", "g.xlsx", "g.json")),
        write_jsonl(tmp_path / "g.jsonl", ROWS),
        frame.cast({"probability": pl.Float32, "label": pl.Categorical}).lazy(),
        pd.DataFrame(ROWS).astype({"probability": "float32", "question": "category"}),
        pd.DataFrame(ROWS).convert_dtypes().set_index("case_id"),
    ]
    expected = result(write_csv(tmp_path / "g.csv", ROWS))
    assert [result(source) == expected for source in sources] == [True] * len(sources)


def test_other_encodings_are_named_not_guessed(clean, saved):
    text = clean.replace("fail0", "café")
    for encoding in ("cp1252", "utf-16"):
        assert "--encoding" in refusal(
            "calibrate", saved(text.encode(encoding)), "--yes-means", "pass"
        )
        assert result(saved(text.encode(encoding)), encoding=encoding) == result(saved(text))


def test_ids_stay_text_and_zero_is_a_value(saved):
    table = (
        "case_id,question,run,probability,label,split\n007,q,0,0.0,false,tuning\n"
        "7,q,0,0,0,tuning\n0,q,0,1,1,tuning\n"
    )
    tuning = result(saved(table))["q"]["tuning"]
    assert (tuning["cases"], tuning["fail_cases"], tuning["missing"], tuning["brier"]) == (
        3,
        2,
        0,
        0,
    )


def test_both_spellings_of_an_accent_are_one_id(saved):
    table = saved(f"{HEADER}caf\u00e9,q,0.9,pass\ncafe\u0301,q,0.8,pass\n")
    assert result(table)["q"]["tuning"]["band_rate"]["of"] == 2


def test_blank_groups_are_not_merged():
    rows = [
        row | {"group": group}
        for row, group in zip(rows_of([0.1] * 4, split="tuning"), [None, "", "a", "a"], strict=True)
    ]
    assert calibrated(rows).tuning.groups == 3


@pytest.mark.parametrize(
    ("table", "said"),
    [
        *(
            (f"{HEADER}a,q,0.5,pass\n\nb,q,{bad},fail\n", "line 4, column probability")
            for bad in ("-0.01", "1.01", "85", "true", "inf")
        ),
        (HEADER + '"a\nb",q,0.5,pass\nc,q,x,fail\n', "line 4, column probability"),
        (HEADER + "a,q,0.5,LGTM\n", "--label-word 'LGTM=pass'"),
        (HEADER + "a,q,0.5,pass\na,q,0.6,fail\n", "lines 2 and 3: case 'a' is labelled both"),
        (HEADER + ",q,0.5,pass\n", "line 2, column case_id: empty"),
        (HEADER + "a,q,0,5,pass\n", "line 2: 5 cells under 4 headers"),
        (HEADER + '"a,q,0.5,pass\nb,q,0.5,pass\n', "line 2: a quote is left open"),
        (HEADER, "no rows"),
        ("", "is empty"),
        ("id,question,probability\na,q,1\n", "--column case_id=NAME"),
        ("case_id,question,probability,Probability\na,q,1,0\n", "both the probability column"),
        (
            "case_id,question,run,probability\na,q,0,0.5\na,q,0,0.6\n",
            "lines 2 and 3: two different grades",
        ),
        ("case_id,question,probability,group\na,q,1,x\na,r,1,y\n", "in the groups 'x' and 'y'"),
        (
            "case_id,question,probability,group,split\na,q,1,x,tuning\nb,q,1,x,validation\n",
            "Keep each group on one side",
        ),
        ("case_id,question,probability,split\na,q,1,holdout\n", "not tuning or validation"),
        ("case_id,question,probability,model\na,q,1,x\na,q,1,y\n", "--model (x, y)"),
        ("case_id,question,probability,model\na,q,1,x\nb,q,1,\n", "line 3, column model"),
        ("case_id,question,probability,question_hash\na,q,1,x\nb,q,1,y\n", "the wordings"),
        (
            "case_id,question,probability,yes_means\na,q,1,fail\n",
            "pass by --yes-means but fail by the yes_means column",
        ),
    ],
)
def test_bad_input_gets_one_message_with_the_place_and_the_cause(saved, table, said):
    message = refusal("calibrate", saved(table), "--yes-means", "pass")
    assert "grades.csv" in message
    assert said in message


def test_yes_means_is_never_guessed(saved):
    assert "--yes-means" in refusal("calibrate", saved(HEADER + "a,q,0.5,pass\n"))


def test_options_map_columns_and_words(clean, saved):
    theirs = saved(
        clean.replace("case_id", "PR").replace("probability", "p").replace(",pass,", ",LGTM,"),
        "theirs.csv",
    )
    options = (
        "--column",
        "case_id=PR",
        "--column",
        "probability=p",
        "--label-word",
        "lgtm=pass",
        "--resamples",
        50,
    )
    assert cli("calibrate", theirs, "--yes-means", "pass", *options, "--json").json[
        "questions"
    ] == result(saved(clean))
    assert "no column 'Team'" in refusal("calibrate", theirs, *options, "--column", "group=Team")


def test_a_config_gives_a_table_its_settings(clean, saved):
    config = saved('[questions.q]\nyes_means = "pass"\nmax_false_pass = 0.2\n', "jevcal.toml")
    assert result(saved(clean), yes_means=None, config=config) == result(
        saved(clean), max_false_pass=0.2
    )
    assert result(saved(clean), config=config, max_false_pass=0.3)["q"]["max_false_pass"] == 0.3


def test_labels_join_from_a_second_file(tmp_path):
    labels = [{"case_id": row["case_id"], "label": row["label"]} for row in ROWS] + [
        {"case_id": "ghost", "label": "fail"}
    ]
    sheet = write_csv(tmp_path / "labels.csv", labels)
    joined = jevcal.calibrate(
        frame_of(ROWS).drop("label"), yes_means="pass", labels=sheet, resamples=50
    )
    assert (
        joined.to_dict()["questions"]["q"]["validation"]
        == result(frame_of(ROWS))["q"]["validation"]
    )
    assert "ghost" in joined.notes[0].message
    with pytest.raises(jevcal.InputError, match="line 2: the label of case 'fail0'"):
        result(frame_of(ROWS), labels=write_csv(sheet, [{"case_id": "fail0", "label": "pass"}]))


def test_repeated_rows_are_reported(clean, saved):
    notes = jevcal.calibrate(saved(clean + clean.splitlines()[1]), yes_means="pass").notes
    assert "duplicate_rows" in codes(notes)


def choice_rows(probabilities, label, **more):
    answer = {
        "type": "choice",
        "choice": max(probabilities, key=probabilities.get),
        "probabilities": probabilities,
        **more,
    }
    return [{"case_id": "a", "question": "q", "answer": answer, "label": label, "split": "tuning"}]


def test_confidence_is_not_read_as_a_probability():
    assert calibrated(
        choice_rows({"pass": 0.8, "fail": 0.2}, "pass", confidence=0.6)
    ).tuning.brier == pytest.approx(0.04)


def test_summed_probabilities_stay_on_the_grid():
    found = calibrated(choice_rows({"a": 0.1, "b": 0.2, "c": 0.7}, "c"), passing={"q": ["a", "b"]})
    assert found.tuning.reliability[3].mean_grade == 0.3


def test_rounded_distributions_are_accepted_and_impossible_ones_refused():
    assert calibrated(choice_rows({"a": 0.33, "b": 0.33, "c": 0.33}, "a")).accuracy.count == 1
    with pytest.raises(jevcal.InputError, match=r"sum to 0\.8"):
        calibrated(choice_rows({"a": 0.5, "b": 0.2, "c": 0.1}, "a"))


def test_limits_are_refused_clearly(saved, monkeypatch):
    assert "nested more than 100" in refusal(
        "diagnose", saved('{"a":' * 5000 + "1" + "}" * 5000, "g.jsonl")
    )
    assert "limit of 1,000" in refusal("diagnose", saved(HEADER + "a,q,1,\n" * 1001))
    with saved("", "huge.csv").open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    assert "larger than the limit" in refusal("diagnose", sparse.name)
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    assert "line 2: longer than the limit" in refusal(
        "diagnose", saved(HEADER + "a" * 200 + ",q,1,\n")
    )


def test_the_first_run_is_named_like_any_other():
    rows = rows_of([[0.1, 0.2]], [[0.9, 0.8]])
    with pytest.raises(jevcal.InputError, match="two different grades for case 'fail0'"):
        jevcal.diagnose(frame_of([*rows, rows[0] | {"probability": 0.3}]))
