"""Rewrites one assertion in two ways: so that it checks less, and so that it checks the same."""

import ast
from typing import NamedTuple

from tree_sitter import Node

from jevcal.drafting.planters.syntax import python_statement, script_statement, text_of

_PRIMITIVES = ("number", "string", "true", "false", "null")


class Rewrites(NamedTuple):
    weaker: str
    same: str


def rewrites_of(line: str, language: str) -> Rewrites | None:
    """Rewrite a line that asserts an equality, and keep its message. Any other gives None.

    >>> rewrites_of('assert total == 3, "wrong"', "python")
    Rewrites(weaker='assert total is not None, "wrong"', same='assert 3 == total, "wrong"')
    """
    return _python_rewrites(line) if language == "python" else _script_rewrites(line)


def _python_rewrites(line: str) -> Rewrites | None:
    match python_statement(line):
        case ast.Assert(test=ast.Compare(left=left, ops=[operator], comparators=[right]) as test):
            pass
        case _:
            return None
    first, second, whole = (ast.get_source_segment(line, each) for each in (left, right, test))
    meant: ast.Compare = test
    if isinstance(operator, ast.Eq) and second != "None":
        subject, same = first, f"{second} == {first}"
        meant = ast.Compare(right, [operator], [left])
    elif isinstance(operator, ast.In):
        subject, same = second, f"({whole})"
    else:
        return None
    # Python counts columns in bytes.
    before, after = line.encode()[: test.col_offset], line.encode()[test.end_col_offset :]
    weaker, same = (
        f"{before.decode()}{each}{after.decode()}" for each in (f"{subject} is not None", same)
    )
    # An operand's own brackets are no part of its text, and it may mean less without them.
    read = python_statement(same)
    is_same = isinstance(read, ast.Assert) and ast.dump(read.test) == ast.dump(meant)
    return Rewrites(weaker, same) if is_same else None


def _call_of(node: Node | None) -> tuple[Node | None, list[Node]]:
    """Split a call into what is called and its arguments. Anything else gives no callee."""
    listed = node and node.type == "call_expression" and node.child_by_field_name("arguments")
    if not (node and listed):
        return None, []
    if any(each.type in ("spread_element", "comment") for each in listed.named_children):
        return None, []
    return node.child_by_field_name("function"), listed.named_children


def _script_rewrites(line: str) -> Rewrites | None:
    statement = script_statement(line)
    if statement is None or statement.type != "expression_statement":
        return None
    callee, arguments = _call_of(statement.named_children[0])
    end = ";" if line.endswith(";") else ""

    def listed(*nodes: Node) -> str:
        return ", ".join(map(text_of, nodes))

    if text_of(callee) in ("t.is", "t.deepEqual") and len(arguments) >= 2:
        found, expected, *message = arguments
        return Rewrites(
            f"t.truthy({listed(found, *message)}){end}",
            f"{text_of(callee)}({listed(expected, found, *message)}){end}",
        )
    if callee is None or len(arguments) != 1:
        return None
    matcher = text_of(callee.child_by_field_name("property"))
    expect, subjects = _call_of(callee.child_by_field_name("object"))
    if text_of(expect) != "expect" or not subjects or matcher not in ("toBe", "toEqual"):
        return None
    (found, *message), (expected,) = subjects, arguments
    if text_of(expected) == "undefined" or "expect." in text_of(expected):
        return None
    # Only for a primitive value do the three matchers agree. For any other, the sides swap.
    same = f"expect({listed(expected, *message)}).{matcher}({text_of(found)}){end}"
    if expected.type in _PRIMITIVES:
        same = f"expect({listed(*subjects)}).toStrictEqual({text_of(expected)}){end}"
    return Rewrites(f"expect({listed(*subjects)}).toBeDefined(){end}", same)
