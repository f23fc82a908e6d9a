"""The table of reason codes is whole and current. `conftest.py` checks each code that is made."""

import ast
import re

from jevcal.git.changes import _REMARKS
from support import CODES, ROOT, is_listed_code

# Each of these calls takes a code as its first argument or, after an objection's kind, its second.
MAKERS = {"Reason", "Harmless", "Escalation", "Objection", "objection", "refused", "_stop"}


def nodes_in(folder):
    for path in (ROOT / "python" / "jevcal" / folder).rglob("*.py"):
        yield from ast.walk(ast.parse(path.read_text("utf-8")))


def calls_of(makers):
    calls = (node for node in nodes_in("") if isinstance(node, ast.Call) and node.args)
    return [call for call in calls if ast.unparse(call.func).rpartition(".")[2] in makers]


def patterns_of(node):
    """Gives a pattern for each text that this expression can be."""
    if isinstance(node, ast.IfExp):
        return patterns_of(node.body) + patterns_of(node.orelse)
    if isinstance(node, ast.JoinedStr) and any(isinstance(p, ast.Constant) for p in node.values):
        parts = (p.value if isinstance(p, ast.Constant) else None for p in node.values)
        return ["".join(re.escape(part) if part else r"(?:band_)?[a-z]*" for part in parts)]
    return [re.escape(str(node.value))] if isinstance(node, ast.Constant) else []


def dead_among(codes):
    """Gives the codes that nothing makes. To mention a code, or compare with it, is not enough."""
    made = [each for call in calls_of(MAKERS) for a in call.args[:2] for each in patterns_of(a)]
    # The client names a request's failure where it finds it, and makes the reason later.
    failures = [node for node in nodes_in("grader") if not isinstance(node, ast.Compare)]
    named = (child for node in failures for child in ast.iter_child_nodes(node))
    made += [each for node in named if isinstance(node, ast.Constant) for each in patterns_of(node)]
    is_made = re.compile("|".join(["note", *_REMARKS, *made])).fullmatch
    return [code for code in codes if not is_made(code.replace("<measure>", "auc"))]


def test_every_code_in_the_source_is_listed_once():
    firsts = (call.args[0] for call in calls_of({"Reason", "Harmless", "Escalation"}))
    used = {first.value for first in firsts if isinstance(first, ast.Constant)}
    assert [code for code in used if not is_listed_code(code)] == []
    assert len(CODES) == len(set(CODES))


def test_no_listed_code_is_dead():
    # The source uses the first two as words, and never as codes.
    planted = ["withdrawn", "veto", "no_such_code"]
    assert dead_among([*CODES, *planted]) == planted
