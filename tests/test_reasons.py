"""The table of reason codes is whole and current. `conftest.py` checks each code that is made."""

import ast

from support import CODES, ROOT, is_listed_code

KINDS = ("Reason", "Harmless", "Escalation")
SOURCES = list((ROOT / "python").rglob("*.py"))
NODES = [node for path in SOURCES for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def test_every_code_in_the_source_is_listed_once():
    calls = (n for n in NODES if isinstance(n, ast.Call) and getattr(n.func, "id", "") in KINDS)
    used = {
        call.args[0].value for call in calls if call.args and isinstance(call.args[0], ast.Constant)
    }
    assert [code for code in used if not is_listed_code(code)] == []
    assert len(CODES) == len(set(CODES))


def test_no_listed_code_is_dead():
    words = {node.value for node in NODES if isinstance(node, ast.Constant)}
    put_together = ("false_pass_", "false_fail_", "no_pass_l", "no_fail_l")
    plain = [code for code in CODES if "<" not in code and not code.startswith(put_together)]
    assert [code for code in plain if code not in words] == []
