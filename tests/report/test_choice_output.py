"""How the answers to a choice are summarised."""

import re

import polars as pl

import jevcal
from support import cli, write_jsonl


def test_of_many_options_the_worst_are_shown_with_what_they_are_taken_for(tmp_path):
    rows = [
        {
            "case_id": n,
            "question": "q",
            "answer": {"type": "choice", "choice": f"intent_{n}"},
            "label": f"intent_{n or 1}",
        }
        for n in range(60)
    ]
    out = cli("calibrate", write_jsonl(tmp_path / "g.jsonl", rows)).out
    assert "Worst 12 of 60 options" in out
    assert re.search(r"intent_1 +1 of 2 \(50%\) +0 of 1 \(0%\) +intent_0\n", out)
    assert len(out.splitlines()) <= 30


def test_what_was_proven_leads_and_a_rare_options_errors_are_not_hidden(tmp_path):
    # Each is a label, the probability of `common`, and how many cases have them.
    kinds = [("common", 0.99, 960), ("rare", 0.01, 28), ("common", 0.01, 12), ("rare", 0.6, 90)]
    rows = [(label, p, round(1 - p, 2)) for label, p, count in kinds for _ in range(count)]
    frame = pl.DataFrame(rows, ["label", "common", "rare"], orient="row").with_row_index("case_id")
    frame.write_csv(table := tmp_path / "g.csv")
    out = cli("calibrate", table, "--wide", "option=common,rare", "--max-error", 0.05).out
    assert out.splitlines()[2].startswith(
        "Question grade: proven. Accept answers with a probability of 0.99 or more: "
        "that is 91.7% of them"
    )
    assert re.search(r"rare +90 of 118 \(76.3%\)( +12 of 40 \(30%\)){2} +common", out)
    found = jevcal.calibrate(frame, wide={"option": "common,rare"}).questions["grade"]
    assert (found.verdict, found.options["rare"].wrong_if_accepted) == ("unproven", None)
    assert "--max-error" in found.next_step
