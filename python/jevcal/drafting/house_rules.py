"""Drafts a question for each rule in a Markdown file that a diff can show. It calls no model."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import filterfalse, groupby, pairwise
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from jevcal.base.text_files import read_text

_IS_A_RULE = re.compile(
    r"\b(must|never|always|should|shall"
    r"|do not|don['\u2019]t|avoid|needs?|requires?|required|forbidden|banned|not allowed|only)\b"
    r"|(^|[.:] )\W*(no|use|add|keep|put|write|raise|return|import|log|wrap|validate|document|name"
    r"|prefer|run|ask|update|include|pass|mark|handle|make|be|follow)\b",
    re.IGNORECASE,
)
# Why a diff can't show a rule, by the words that give it away.
_SKIPPED = {
    "It is about process, which no diff shows.": (
        r"(^|[.:] |always |must |should )\W*(run|ask|open|rebase|squash|install"
        r"|activate|read|discuss|request|push|sign|wait)\b|\bcommit (messages?|subjects?|often)"
        r"|\bbranch(es)? names?|\bfeature branch|\bforce[- ]push|\bpush (directly )?to\b"
        r"|\bbefore (you )?(commit|push|merg|open|submit)|\b(pull request|PR)s? (title|description"
        r"|must be|should be)|\breviewers?\b|\bapprovals?\b"
    ),
    "A linter or a formatter checks it better.": (
        r"\b(line length|\d+ (characters|chars|columns|spaces)|indent\w*"
        r"|tabs|trailing (white)?space|trailing commas?|semicolons?|(single|double) quotes"
        r"|(sort\w*|unused) imports|import order|imports (\w+ )?sorted|prettier|black|ruff|eslint"
        r"|gofmt|rustfmt|isort|pep ?8|snake_case|camelCase)\b"
    ),
    "It is a matter of taste, with no visible test.": (
        r"\b(readab\w+|elegant|idiomatic|clean|clever|simple"
        r"|simplicity|concise|meaningful|descriptive|sensible|good taste|judge?ment|clarity|be kind"
        r"|where (it makes sense|appropriate))\b"
    ),
}
_SMALL_WORDS = re.compile(
    r"an?|the|and|or|of|to|in|on|for|with|is|are|be|its?|this|that|must|should|always|do|don|t|not"
    r"|use|all|any|every|we|you|from|by|as|at"
)
_BROKEN = "The diff itself shows the rule being broken. One instance is enough."
_KEPT = (
    "The change keeps the rule, or the rule does not apply to its files. Lines that it only "
    "removes or leaves as they were do not count."
)
_WORDS_IN_A_NAME = 4


@dataclass(frozen=True, kw_only=True)
class HouseRule:
    """A passage of the file. It has the `question` that was drafted, or why it was `skipped`."""

    file: str
    line: int
    heading: str
    text: str
    question: str | None = None
    skipped: str | None = None

    @property
    def settings(self) -> dict[str, Any]:
        scope = f", from the section on {self.heading}" if self.heading else ""
        return {
            "type": "noul",
            "instructions": f"Does this change break the following rule{scope}? {self.text}",
            "criteria": {"true": _BROKEN, "false": _KEPT},
            "yes_means": "fail",
            "advice": f"Follow the rule at {self.file}:{self.line}. {self.text}",
            "source": f"{self.file}:{self.line}",
            "in_gate": False,
        }


def _passages(text: str) -> Iterator[tuple[int, str, str]]:
    """Yields each paragraph, list item and row of a table, with its line and its heading."""
    heading = lead_in = ""
    lead_level = 0
    # Markdown takes no other space after a list's mark, and pasted text often has one.
    tokens = MarkdownIt().enable("table").parse(text.replace("\N{NO-BREAK SPACE}", " "))
    texts = (pair for pair in pairwise(tokens) if pair[1].type == "inline")
    # The cells of a table's row share their line.
    for line, pairs in groupby(texts, lambda pair: (pair[1].map or [0])[0] + 1):
        (opening, token), *cells = pairs
        parts = filter(None, (token.content, *(cell.content for _, cell in cells)))
        words = " ".join(": ".join(parts).split())
        if token.level <= lead_level or opening.type == "heading_open":
            lead_in = ""
        if opening.type == "heading_open":
            heading = words
        elif words.rstrip("*_").endswith(":"):
            # The items under "Never:" make sense only with it.
            lead_in, lead_level = f"{words} ", token.level
        elif opening.type != "th_open":
            yield line, heading, lead_in + words


def _name_for(text: str, taken: Collection[str]) -> str:
    words = list(filterfalse(_SMALL_WORDS.fullmatch, re.findall(r"[a-z0-9]+", text.lower())))
    name = stem = "_".join(["rule", *words[:_WORDS_IN_A_NAME]])
    number = 1
    while name in taken:
        name = f"{stem}_{(number := number + 1)}"
    return name


def _why_skipped(text: str) -> str | None:
    for why, pattern in _SKIPPED.items():
        if re.search(pattern, text, re.IGNORECASE):
            return why
    return None if _IS_A_RULE.search(text) else "It describes something, and sets no rule."


def read_house_rules(path: Path, asked: Mapping[str, str]) -> list[HouseRule]:
    """`asked` gives the text of each question that the suite already has."""
    taken = dict(asked)
    found = []
    # A machine's own folders don't belong in the suite.
    file = path.name if path.is_absolute() else path.as_posix()
    for line, heading, text in _passages(read_text(path)):
        rule = HouseRule(file=file, line=line, heading=heading, text=text)
        if any(known.endswith(f"? {text}") for known in taken.values()):
            found.append(replace(rule, skipped="The suite already asks it."))
        elif why := _why_skipped(text):
            found.append(replace(rule, skipped=why))
        else:
            found.append(replace(rule, question=(name := _name_for(text, taken))))
            taken[name] = rule.settings["instructions"]
    return found
