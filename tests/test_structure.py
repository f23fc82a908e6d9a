"""What is public is what the docs show, and all of it is described."""

import inspect
import re
import runpy

import pytest

import jevcal
from jevcal.cli.main import command_line
from jevcal.model.read_options import TableOptions
from support import ROOT, options

FUNCTIONS = [name for name in jevcal.__all__ if inspect.isfunction(getattr(jevcal, name))]


def test_the_generated_references_are_current():
    pages = runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert stale == [], "Run `make reference`."


def test_the_references_name_every_export_and_every_option():
    python, commands = (
        (ROOT / "docs" / "reference" / name).read_text("utf-8")
        for name in ("python.md", "command-line.md")
    )
    assert set(re.findall(r"(?m)^### (\w+)", python)) == set(jevcal.__all__)
    described = set(re.findall(r"(?m)^\| `(--[a-z-]+)", commands))
    assert {flag for _, flag in options()} - described == set()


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
    commands = command_line().commands.values()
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
