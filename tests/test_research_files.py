"""Real files from research projects and evaluation tools, against their sources' figures."""

import re

import polars as pl
import pytest

import jevcal
from support import cli, codes, shared


def listed_figures(folder, first_cell):
    lines = (shared(folder) / "SOURCE.md").read_text("utf-8").splitlines()
    rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    return [row for row in rows if row and re.fullmatch(first_cell, row[0])]


def test_ice_score_ranks_with_the_listed_aucs():
    found = jevcal.rank(
        shared("icescore-humaneval/wide.csv"),
        graders=["gpt35_nsnr", "gpt35_nswr", "codebertscore_f3"],
        scale={"*": "0:4", "codebertscore_f3": "0:1"},
        yes_means="pass",
        columns={"case_id": "language+task+sample", "label": "passed", "group": "task"},
        by="language",
        resamples=50,
    ).questions["grade"]
    rows = listed_figures("icescore-humaneval", "cpp|java|python")
    assert len(rows) == 9
    for language, grader, *_, auc in rows:
        assert found.slices[language].graders[grader].auc.value == pytest.approx(
            float(auc), abs=2e-6
        )


def test_llm_rubric_gives_the_listed_alphas_and_kappas():
    folder = shared("llm-rubric")
    found = jevcal.calibrate(
        folder / "grades.csv",
        labels=folder / "annotations.csv",
        yes_means="pass",
        consensus="majority",
        resamples=50,
    ).questions
    rows = listed_figures("llm-rubric", r"Q\d")
    assert len(rows) == 8
    for name, opinions, cases, alpha, ordinal, _, _, kappa, _ in rows:
        people = found[name].annotators
        assert (people.opinions, people.cases) == (int(opinions), int(cases))
        values = [each.value for each in (people.alpha, people.ordinal_alpha, people.kappa)]
        assert values == pytest.approx([float(alpha), float(ordinal), float(kappa)], abs=1e-6)
        assert "labels_too_noisy" in codes(found[name].warnings)


@pytest.mark.parametrize(("kind", "cases"), [("synth", 221), ("real", 223)])
def test_llm_rubrics_raw_files_calibrate(kind, cases):
    folder = shared("llm-rubric/raw")
    found = cli(
        *(
            "calibrate",
            *folder.glob(f"gpt*_{kind}_*"),
            "--labels",
            *folder.glob(f"human*_{kind}_*"),
        ),
        *("--column", "case_id=text_id", "--column", "question=criterion", "--passing", "3,4"),
        *("--wide", "option=answer{}_prob", "--wide", "label=Q*", "--label-word", "0=none"),
        *("--column", "reviewer=annotator_id", "--consensus", "majority"),
        *("--rule", "exact", "--resamples", 20, "--json"),
    ).json["questions"]
    assert (len(found), found["Q0"]["evidence"]["cases"]) == (9, cases)


@pytest.mark.parametrize(
    ("tool", "name"),
    [
        ("inspect", "inspect-log.eval"),
        ("inspect", "inspect-log.json"),
        ("mlflow", "mlflow-traces.jsonl"),
        ("mlflow", "mlflow-result-df.csv"),
    ],
)
def test_an_export_gives_the_expected_table(tool, name, tmp_path):
    folder = shared("peer-exports")
    field = "human_label" if tool == "inspect" else None
    jevcal.import_grades(
        tool, folder / name, out=tmp_path / "g.csv", label_field=field, yes_means="pass"
    )
    types = {"case_id": pl.String, "probability": pl.Float64}
    expected = pl.read_csv(folder / f"expected-{tool}.csv", schema_overrides=types)
    expected = expected.drop("input_case_id", strict=False)
    found = pl.read_csv(tmp_path / "g.csv", schema_overrides=types).select(expected.columns)
    assert found.sort(pl.all()).rows() == expected.sort(pl.all()).rows()
