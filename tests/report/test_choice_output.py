"""How the answers to a choice are summarised."""

import re

from support import cli, write_jsonl


def test_many_options_give_the_commonest_mistakes_and_no_matrix(tmp_path):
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
    assert re.search(r"Most often taken for +Answers\n +intent_1 +intent_0 +1\n", out)
