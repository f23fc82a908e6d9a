"""Parses one line of Python, JavaScript or TypeScript on its own."""

import ast
import warnings

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

# TypeScript's grammar reads JavaScript too.
_SCRIPT = Language(tree_sitter_typescript.language_typescript())


def python_statement(text: str) -> ast.stmt | None:
    """Give the one whole statement that `text` is, or None."""
    try:
        # A team's code may hold what Python warns of, such as an unknown escape.
        with warnings.catch_warnings(action="ignore"):
            (statement,) = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return None
    return statement


def script_statement(text: str) -> Node | None:
    """Give the one whole statement that `text` is, with or without its semicolon, or None."""
    program = Parser(_SCRIPT).parse(text.encode(errors="replace")).root_node
    is_whole = not program.has_error and program.named_child_count == 1
    return program.named_children[0] if is_whole else None


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""
