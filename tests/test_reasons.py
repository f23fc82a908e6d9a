"""The table of reason codes is whole and current. `conftest.py` checks each code that is made."""

import ast

from jevcal.base.reasons import CODES, codes_page
from support import ROOT, is_listed_code

SOURCES = [path for path in (ROOT / "python").rglob("*.py") if path.name != "reasons.py"]
NODES = [node for path in SOURCES for node in ast.walk(ast.parse(path.read_text("utf-8")))]
LISTED = [code for codes in CODES.values() for code in codes]


def test_the_page_is_current():
    assert (ROOT / "docs" / "reason-codes.md").read_text("utf-8") == codes_page(), "run make docs"


def test_every_code_in_the_source_is_listed_once():
    calls = (n for n in NODES if isinstance(n, ast.Call) and getattr(n.func, "id", "") == "Reason")
    used = {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}
    assert [code for code in used if not is_listed_code(code)] == []
    assert len(LISTED) == len(set(LISTED))


def test_no_listed_code_is_dead():
    words = {node.value for node in NODES if isinstance(node, ast.Constant)}
    put_together = ("false_pass_", "false_fail_", "no_pass_labels", "no_fail_labels")
    plain = [code for code in LISTED if "<" not in code and not code.startswith(put_together)]
    assert [code for code in plain if code not in words] == []
