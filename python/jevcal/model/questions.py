"""Defines a question's settings, and what the word in a label means for that question."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self
from unicodedata import normalize

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.hashing import compact_json
from jevcal.model.answers import Answer
from jevcal.model.policy import Policy
from jevcal.model.scales import Scale
from jevcal.model.thresholds import SavedQuestion
from jevcal.stats.lines import YesMeans

# The question of a suite that names none.
DEFAULT_QUESTION = "safe"
ANSWER_WORDS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
LABEL_WORDS = ("pass", "fail", *ANSWER_WORDS)
# Under `budget`, these say that a reviewer would stop the change, for a reason that no question
# asks about. The longer one is for a choice that has an option named "other".
OTHER_WORDS = ("other", "other reason")
# What such a label has in place of an option's position. A label with no option has -1.
OTHER_REASON = -2
_WITH_EXPONENT = re.compile(r"-?\d(\.\d+)?e[-+]\d\d")


@lru_cache(maxsize=4096)
def plain_word(text: str) -> str:
    """Normalises a label's word, so that `PASS` is pass and `1.0` and `1.00E+00` are 1."""
    word = normalize("NFC", text.strip().lower())
    number = normalize("NFKC", word).replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if _WITH_EXPONENT.fullmatch(number):
        number = f"{Decimal(number):f}"
    whole, _, decimals = number.partition(".")
    return whole if whole.removeprefix("-").isdecimal() and not decimals.strip("0") else word


def respellings(words: Mapping[str, str] | None) -> dict[str, str]:
    return {plain_word(str(theirs)): str(ours) for theirs, ours in (words or {}).items()}


class Label(NamedTuple):
    """Holds what a label says: a verdict, an option, or both.

    `verdict` is None if the label names an option and the question has no passing options.
    `other` is one of `OTHER_WORDS` if the label fails the whole change, and not this question.
    """

    verdict: str | None
    option: str | None = None
    other: str | None = None

    @property
    def word(self) -> str:
        return self.option or self.other or self.verdict or ""

    @property
    def vote(self) -> str:
        """Returns the part of the label on which reviewers must agree."""
        return self.verdict or self.option or ""


@dataclass(frozen=True)
class Question:
    """Holds one question's wording and settings.

    If `passing` is set, the grade is the summed probability of those options, so yes means pass.
    """

    id: str
    type: str = "noul"
    yes_means: YesMeans | None = None
    passing: tuple[str, ...] | None = None
    options: tuple[str, ...] = ()
    policy: Policy = field(default_factory=Policy)
    request: Mapping[str, Any] | None = None
    hash: str | None = None
    # The names of a score's levels, taken from its answers if no request describes them.
    level_names: Mapping[str, str] = field(default_factory=dict)
    # The original scale of a table's scores, which were rescaled to grades from 0 to 1.
    scale: Scale | None = None
    # A question outside the gate is asked and measured, but never acts.
    in_gate: bool = True
    advice: str | None = None

    @property
    def polarity(self) -> YesMeans:
        """Returns `yes_means`, or "pass" if it is unset, so that labels can always be encoded."""
        return self.yes_means or "pass"

    @property
    def text(self) -> str:
        request = self.request or {}
        wording = request.get("instructions") or request.get("criteria") or ""
        return wording if isinstance(wording, str) else compact_json(wording)

    def means_as_saved(self, saved: SavedQuestion) -> bool:
        """Says whether a grade still means what it did when these lines were saved."""
        if saved.scale != (str(self.scale) if self.scale else None):
            return False
        same_options = set(saved.passing or ()) == set(self.passing or ())
        if self.type != "noul" and self.passing is None:
            return set(saved.passing or [""]) <= set(self.options)
        # A table may hold a choice's summed probability, without naming its options.
        summed_already = self.type == "noul" and self.request is None
        return saved.lines.yes_means == self.yes_means and (same_options or summed_already)

    def option_named(self, text: str) -> str | None:
        """Finds the option that `text` names, which for a score may be a level's description."""
        if text in self.options:
            return text
        names = [(option, option) for option in self.options]
        names += [(name, level) for level, name in self.level_names.items()]
        if self.type == "score" and self.request:
            names += zip(map(str, self.request["criteria"]), self.options, strict=True)
        found = {option for name, option in names if plain_word(name) == plain_word(text)}
        return found.pop() if len(found) == 1 else None

    def with_passing(self, given: Sequence[object] | None) -> Self:
        if self.type == "noul":
            return self
        if not given and set(self.options) == {"pass", "fail"}:
            given = ["pass"]
        found = {name: self.option_named(str(name)) for name in given or ()}
        if unknown := [name for name, option in found.items() if option is None]:
            raise InputError(
                f"question {quoted(self.id)} has no option {quoted(unknown[0])} to pass. "
                f"Its options are {listed(self.options, 10)}."
            )
        passing = tuple(option for option in self.options if option in found.values())
        return replace(self, passing=passing or None, yes_means="pass" if passing else None)

    @cached_property
    def _labels(self) -> dict[str, Label | None]:
        return {}

    def label(self, text: str) -> Label | None:
        """Reads a word as a label, or returns None if it means nothing for this question."""
        if text not in self._labels:
            self._labels[text] = self._read_label(text)
        return self._labels[text]

    def _read_label(self, text: str) -> Label | None:
        if (option := self.option_named(text)) is not None:
            verdict = "pass" if option in (self.passing or ()) else "fail"
            return Label(verdict if self.passing else None, option)
        if (word := plain_word(text)) in ("pass", "fail"):
            return Label(word)
        if word in OTHER_WORDS and self.other_word:
            return Label("fail", other=self.other_word)
        if self.type == "noul" and word in ANSWER_WORDS:
            return Label("pass" if ANSWER_WORDS[word] == (self.yes_means == "pass") else "fail")
        return None

    @property
    def other_word(self) -> str | None:
        """The label that stops a change for a reason that no question asks about.

        Only a gate that is certified as a whole has one.
        """
        if not (self.policy.rule == "budget" and self.in_gate and self.yes_means):
            return None
        return next((word for word in OTHER_WORDS if self.option_named(word) is None), None)

    def option_code(self, label: Label | None) -> int:
        """Gives a label's `option` in the label table: a position, `OTHER_REASON` or -1."""
        if label and label.other:
            return OTHER_REASON
        return self.options.index(label.option) if label and label.option is not None else -1

    @property
    def label_choices(self) -> str:
        words = [*self.options, "pass", "fail"] if self.options else LABEL_WORDS
        return listed([*words, self.other_word] if self.other_word else words, 12)

    @property
    def criteria(self) -> list[tuple[str, str]]:
        """Gives each answer that the grader is told the meaning of, with that meaning."""
        given = (self.request or {}).get("criteria") or {}
        pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
        names = {"true": "Yes", "false": "No"} if self.type == "noul" else {}
        return [
            (names.get(str(key), str(key)), text if isinstance(text, str) else compact_json(text))
            for key, text in pairs
            if text
        ]


def require_question(name: str, questions: Collection[str]) -> None:
    if name not in questions:
        raise InputError(
            f"there is no question {quoted(name)}. There are: {listed(questions, 12)}."
        )


class Graded(NamedTuple):
    """Holds one answer in the form of a row of a dataset's grades."""

    probability: float | None = None
    choice: int = -1
    confidence: float | None = None
    top: float | None = None


def graded(answer: Answer | None, question: Question) -> Graded:
    if answer is None:
        return Graded()
    options = question.options
    return Graded(
        probability=answer.grade(question.passing),
        choice=options.index(answer.choice) if answer.choice in options else -1,
        confidence=answer.confidence,
        top=answer.top,
    )


def gate_questions(questions: Mapping[str, Question]) -> dict[str, Question]:
    """Gives the questions that can act: those in the gate whose answers pass or fail a change."""
    return {name: each for name, each in questions.items() if each.in_gate and each.yes_means}
