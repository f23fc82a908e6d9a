"""A question's settings, and what a label's word means for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self
from unicodedata import normalize

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.hashing import compact_json
from jevcal.data.scales import Scale
from jevcal.gate.answers import Answer
from jevcal.gate.lines import YesMeans
from jevcal.gate.thresholds import SavedQuestion
from jevcal.rules.policy import Policy

# The question of a suite that names none.
DEFAULT_QUESTION = "safe"
ANSWER_WORDS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
LABEL_WORDS = ("pass", "fail", *ANSWER_WORDS)


@lru_cache(maxsize=4096)
def plain_word(text: str) -> str:
    """`PASS` is pass, and a spreadsheet's `1.0` or `1,00` is 1."""
    word = normalize("NFC", text.strip().lower())
    whole, _, decimals = word.replace(",", ".").partition(".")
    return whole if whole.isdecimal() and not decimals.strip("0") else word


class Label(NamedTuple):
    """`verdict` is None for an option of a question that has no passing options."""

    verdict: str | None
    option: str | None = None

    @property
    def word(self) -> str:
        return self.option or self.verdict or ""

    @property
    def vote(self) -> str:
        """What reviewers must agree on."""
        return self.verdict or self.option or ""


@dataclass(frozen=True)
class Question:
    """With `passing`, the grade is the chance of those options, so yes means pass."""

    id: str
    type: str = "noul"
    yes_means: YesMeans | None = None
    passing: tuple[str, ...] | None = None
    options: tuple[str, ...] = ()
    policy: Policy = field(default_factory=Policy)
    request: Mapping[str, Any] | None = None
    hash: str | None = None
    # A score's, from its answers, where no request describes it.
    level_names: Mapping[str, str] = field(default_factory=dict)
    # That of a table's scores, which were rescaled to grades from 0 to 1.
    scale: Scale | None = None

    @property
    def polarity(self) -> YesMeans:
        """For laying out labels, which a question with no `yes_means` may have too."""
        return self.yes_means or "pass"

    @property
    def text(self) -> str:
        request = self.request or {}
        wording = request.get("instructions") or request.get("criteria") or ""
        return wording if isinstance(wording, str) else compact_json(wording)

    def means_as_saved(self, saved: SavedQuestion) -> bool:
        """Whether a grade means the same as when these lines were saved."""
        if saved.scale != (str(self.scale) if self.scale else None):
            return False
        same_options = set(saved.passing or ()) == set(self.passing or ())
        if self.type != "noul" and self.passing is None:
            return set(saved.passing or [""]) <= set(self.options)
        # A table may hold a choice's summed probability, with no word of its options.
        summed_already = self.type == "noul" and self.request is None
        return saved.lines.yes_means == self.yes_means and (same_options or summed_already)

    def option_named(self, text: str) -> str | None:
        """A score's level goes by its number or by its description."""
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
        """None if the word means nothing for this question."""
        if text not in self._labels:
            self._labels[text] = self._read_label(text)
        return self._labels[text]

    def _read_label(self, text: str) -> Label | None:
        if (option := self.option_named(text)) is not None:
            verdict = "pass" if option in (self.passing or ()) else "fail"
            return Label(verdict if self.passing else None, option)
        if (word := plain_word(text)) in ("pass", "fail"):
            return Label(word)
        if self.type == "noul" and word in ANSWER_WORDS:
            return Label("pass" if ANSWER_WORDS[word] == (self.yes_means == "pass") else "fail")
        return None

    @property
    def label_choices(self) -> str:
        return listed([*self.options, "pass", "fail"] if self.options else LABEL_WORDS, 12)


def require_question(name: str, questions: Collection[str]) -> None:
    if name not in questions:
        raise InputError(
            f"there is no question {quoted(name)}. There are: {listed(questions, 12)}."
        )


class Graded(NamedTuple):
    """One answer, as the columns of a dataset's grades."""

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
