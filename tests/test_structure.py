"""The rules of the package's structure that import-linter can't hold."""

import ast
import inspect
import re
from collections import Counter

import pytest

import jevcal
from jevcal.cli.main import app
from jevcal.data.read_options import TableOptions
from support import ROOT

PACKAGE = ROOT / "python" / "jevcal"
SOURCES = {
    path: path.read_text("utf-8") for path in PACKAGE.rglob("*.py*") if path.suffix != ".pyc"
}
FUNCTIONS = [name for name in jevcal.__all__ if inspect.isfunction(getattr(jevcal, name))]


def folders_with(pattern):
    found = (path for path, text in SOURCES.items() if re.search(pattern, text))
    return {path.relative_to(PACKAGE).parts[0] for path in found}


def test_only_the_rules_and_certify_know_that_cases_are_held_out():
    assert folders_with("holds_out") == {"rules", "certify"}


def test_only_suites_touches_the_ledger_and_the_looks():
    assert folders_with(r"\w\.(ledger|looks)\b") == {"suites"}


def test_no_two_classes_share_a_name():
    nodes = (node for text in SOURCES.values() for node in ast.walk(ast.parse(text)))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_export_has_a_docstring_of_its_own():
    # A dataclass with none is given its signature as one.
    docs = {name: getattr(jevcal, name).__doc__ or "" for name in jevcal.__all__}
    assert [name for name, doc in docs.items() if not doc or doc.startswith(f"{name}(")] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_keyword_is_described(name):
    function = getattr(jevcal, name)
    parameters = inspect.signature(function).parameters.values()
    keywords = {each.name for each in parameters if each.kind is not each.VAR_KEYWORD}
    if name != "sweep" and len(keywords) < len(parameters):
        keywords |= set(TableOptions.__annotations__)
    assert keywords - set(re.findall(r"\w+", function.__doc__)) == set()


def test_every_flag_has_a_sentence_of_help():
    commands = app.commands.values()
    helps = {(c.name, each.name): each.help or "" for c in commands for each in c.params}
    assert [key for key, text in helps.items() if not re.match(r"\w.{10,}\.", text)] == []


@pytest.mark.parametrize(
    "keyword", ["any_wording", "with_history", "fallback", "policy", "yes_mens"]
)
@pytest.mark.parametrize("name", ["calibrate", "check", "compare", "diagnose", "rank", "sweep"])
def test_an_unknown_keyword_is_refused_in_the_functions_own_name(name, keyword):
    sources = ["a.csv", "b.csv"] if name == "compare" else ["a.csv"]
    with pytest.raises(
        TypeError, match=rf"^{name}\(\) got an unexpected keyword argument '{keyword}'"
    ):
        getattr(jevcal, name)(*sources, **{keyword: True})


def test_every_name_that_a_function_assigns_is_read():
    # ruff doesn't check this where a function calls `locals()`, as most commands do.
    nodes = (node for text in SOURCES.values() for node in ast.walk(ast.parse(text)))
    unread = []
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        inside = list(ast.walk(function))
        names = (node for node in inside if isinstance(node, ast.Name))
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        targets = (each for node in inside if isinstance(node, ast.Assign) for each in node.targets)
        assigned = {each.id for each in targets if isinstance(each, ast.Name)}
        unread += [(function.name, name) for name in assigned - read]
    assert unread == []
