"""Defines the options for reading a source, and merges them with a question's settings."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict, TypeVar

from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.reasons import Reason
from jevcal.base.validation import one_of, share
from jevcal.model.policy import Policy
from jevcal.model.questions import Question, require_question, respellings
from jevcal.model.scales import PassRule, Scale, as_grade

PathLike = str | os.PathLike[str]


EVERY_QUESTION = "*"
CONSENSUS = ("unanimous", "majority")
# A wide table has one column for each question, run, option, label or reviewer.
WIDE_GRADES = ("question", "run", "option")
WIDE_LABELS = ("label", "reviewer")
# The columns that a suggested command names afresh, whatever was typed for them.
SUGGESTED_COLUMNS = (
    *("case_id", "question", "run", "model", "reviewer", "label", "probability", "choice"),
)
GivenScale = str | Sequence[float]
Function = TypeVar("Function", bound=Callable[..., Any])


class ShapeOptions(TypedDict, total=False):
    """Lists the options for a table that does not have one row per probability."""

    question: str | None
    graders: Sequence[str] | None
    wide: Mapping[str, str | Sequence[str]] | None
    scale: GivenScale | Mapping[str, GivenScale] | None
    label_columns: Mapping[str, str] | None
    label_scale: GivenScale | None
    pass_if: str | None
    consensus: str | None
    grade_words: Mapping[str, str] | None
    swapped: str | None
    records: str | None


class TableOptions(ShapeOptions, total=False):
    """Lists the options for reading a source, which several public functions share.

    yes_means : "pass", "fail" or a mapping by question or grader
        Whether a high grade means a good change or a fault.
    passing : mapping
        For each choice or score, the options or levels that pass.
    model, run : str
        Which model's grades to read, and which of a suite's runs: its id, `latest` or `previous`.
    config : path
        A `jevcal.toml` with settings for a table and its questions.
    columns, label_columns : mapping
        Your name for each of jevcal's columns, in the table and in the table of labels.
    labels : path or frame
        A separate table of labels, with `case_id`, `question` and `label`.
    label_words : mapping
        Further words for labels, such as `{"LGTM": "pass"}`.
    grade_words : mapping
        Respells grades and picks, as in `{"Tie": "0"}`. The word `none` makes one missing.
    swapped : str
        Beside a column of picks, the column of those that were made in the other order.
    records : str
        The key of the list of cases inside a JSON file.
    question : str
        Names a table's one question, or picks one of several.
    graders : sequence of str
        Columns that each hold one grader's grades.
    wide : mapping
        For a table with a column per question, run, option, label or reviewer, those columns.
    scale, label_scale : "low:high" or a pair
        The scale of grades that are scores, and of labels that are ratings.
    pass_if : str
        The ratings that pass, such as `">=3"`.
    consensus : "unanimous" or "majority"
        How several reviewers' labels become one.
    encoding, sheet : str
        A table's text encoding, and which sheet of a workbook to read.
    """

    yes_means: str | Mapping[str, str] | None
    passing: Mapping[str, Sequence[object]] | None
    config: PathLike | None
    model: str | None
    run: str | None
    columns: Mapping[str, str] | None
    label_words: Mapping[str, str] | None
    labels: Any
    encoding: str | None
    sheet: str | None


ONLY_FOR_TABLES = (
    *("config", "labels", "columns", "label_words", "encoding", "sheet"),
    *ShapeOptions.__annotations__,
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Says how to read a source. `TableOptions` describes the options that users give."""

    yes_means: str | Mapping[str, str] | None = None
    passing: Mapping[str, Sequence[object]] | None = None
    config: PathLike | None = None
    model: str | None = None
    run: str | None = None
    columns: Mapping[str, str] | None = None
    label_words: Mapping[str, str] | None = None
    labels: Any = None
    encoding: str | None = None
    sheet: str | None = None
    question: str | None = None
    graders: Sequence[str] | None = None
    wide: Mapping[str, str | Sequence[str]] | None = None
    scale: GivenScale | Mapping[str, GivenScale] | None = None
    label_columns: Mapping[str, str] | None = None
    label_scale: GivenScale | None = None
    pass_if: str | None = None
    consensus: str | None = None
    grade_words: Mapping[str, str] | None = None
    swapped: str | None = None
    records: str | None = None
    # A table's column to slice by.
    by: str | None = None
    seed: int = 0
    validation_share: float = 0.5
    # False for a command that reads both sides alike, which saves drawing a table's split.
    needs_split: bool = True
    # Tolerances and rules that were given, which override those of a `jevcal.toml`.
    policy: Mapping[str, Any] = field(default_factory=dict)
    # Settings from a `thresholds.toml`, for questions that have none of their own.
    fallback: Mapping[str, Question] = field(default_factory=dict)

    def __post_init__(self) -> None:
        share(self.validation_share, "validation_share", ends=False)
        if not isinstance(self.by, str | None):
            raise InputError(f"by is {quoted(self.by)}. Give the name of one column.")
        for word in self._yes_means.values():
            one_of(word, "yes_means", ("pass", "fail"))
        for kind in self.wide or ():
            one_of(kind, "--wide's kind", (*WIDE_GRADES, *WIDE_LABELS))
        one_of(self.consensus or CONSENSUS[0], "--consensus", CONSENSUS)

    @classmethod
    def of(cls, function: str, further: Mapping[str, Any], arguments: Mapping[str, Any]) -> Self:
        """Builds the options from a public function's named `arguments` and `further` keywords."""
        for name in sorted(further.keys() - TableOptions.__annotations__.keys()):
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
        policy = {name: arguments[name] for name in vars(Policy()) if name in arguments}
        return from_arguments(cls, {**arguments, **further}, policy=policy)

    @property
    def is_budget(self) -> bool:
        return self.policy.get("rule") == "budget"

    def is_given(self, option: str) -> bool:
        value = getattr(self, option)
        return bool(value) if isinstance(value, Mapping | list | tuple) else value is not None

    @property
    def spread(self) -> dict[str, list[str]]:
        """Returns the column patterns for each kind of wide column, with graders as models."""
        given = {**(self.wide or {}), "model": self.graders}
        return {
            kind: [part.strip() for part in (each.split(",") if isinstance(each, str) else each)]
            for kind, each in given.items()
            if each
        }

    @property
    def scales(self) -> dict[str, Scale]:
        given = self.scale if isinstance(self.scale, Mapping) else {EVERY_QUESTION: self.scale}
        return {name: Scale.of(ends, "--scale") for name, ends in given.items() if ends is not None}

    def scale_of(self, model: str | None, question: str) -> Scale | None:
        scales = self.scales
        return scales.get(model or "") or scales.get(question) or scales.get(EVERY_QUESTION)

    @property
    def words(self) -> dict[str, str]:
        """The user's words for labels, as `plain_word` spells them, with ours."""
        return respellings(self.label_words)

    @property
    def pass_rule(self) -> PassRule | None:
        return PassRule.of(self.pass_if, self.label_scale)

    def for_grader(self, model: str | None, models: Collection[str]) -> Self:
        """Returns the options for one grader, whose name may be a key of `yes_means`."""
        meanings = {name: word for name, word in self._yes_means.items() if name not in models}
        if own := self._yes_means.get(model or "") if model in models else None:
            meanings = {EVERY_QUESTION: own}
        return replace(self, yes_means=meanings)

    @property
    def _yes_means(self) -> Mapping[str, Any]:
        if isinstance(self.yes_means, Mapping):
            return self.yes_means
        return {} if self.yes_means is None else {EVERY_QUESTION: self.yes_means}

    def given_yes_means(self, question: str) -> Any:
        return self._yes_means.get(question) or self._yes_means.get(EVERY_QUESTION)

    def check_names(self, questions: Collection[str]) -> None:
        for name in (*self._yes_means, *(self.passing or {})):
            if name != EVERY_QUESTION:
                require_question(name, questions)

    def settle(self, question: Question, where: str, in_table: str | None = None) -> Question:
        """Applies these options to a question, and refuses conflicting values of `yes_means`."""
        given = {name: value for name, value in self.policy.items() if value is not None}
        for name in given.keys() & {"start_pass_line", "start_fail_line"}:
            given[name] = as_grade(given[name], question.scale, name)
        saved = self.fallback.get(question.id, Question(question.id))
        policy = saved.policy if question.policy == Policy() else question.policy
        question = replace(question, policy=replace(policy, **given))
        named = self.passing or {}
        passing = named.get(question.id) or named.get(EVERY_QUESTION)
        passing = passing or question.passing or saved.passing
        if question.type != "noul":
            return question.with_passing([passing] if isinstance(passing, str) else passing)
        sources = {
            "--yes-means": self.given_yes_means(question.id),
            "its settings": question.yes_means,
            "the yes_means column": in_table,
        }
        said = {word: source for source, word in sources.items() if word}
        if len(said) > 1:
            raise InputError(
                f"{where}: for question {quoted(question.id)}, yes means pass by {said['pass']} "
                f"but fail by {said['fail']}. Remove the one that is wrong."
            )
        yes_means: Any = next(iter(said), saved.yes_means)
        return replace(question, yes_means=yes_means)


def require_yes_means(question: Question, where: str) -> None:
    if question.type == "noul" and question.yes_means is None:
        raise InputError(
            f"{where}: nothing says what yes means for question {quoted(question.id)}. Give "
            "--yes-means pass if a high grade is a good case, or --yes-means fail if it is "
            "a fault (or a yes_means column, or --config)."
        )


def describes_read_options(function: Function) -> Function:
    """Puts the shared description where a docstring says `{read_options}`."""
    described = (inspect.getdoc(TableOptions) or "").partition("\n\n")[2]
    function.__doc__ = (inspect.getdoc(function) or "").replace("{read_options}", described)
    return function


class ModelChoiceError(InputError):
    """The source holds several models, or not the one that was asked for."""


def one_model(models: Collection[str], wanted: str | None, where: object) -> str | None:
    if wanted in models or (wanted is None and len(models) < 2):
        return wanted or next(iter(models), None)
    problem = f"has no grades from {quoted(wanted)}" if wanted else "holds several models"
    raise ModelChoiceError(
        f"{where}: {problem}. Their grades are never pooled: pick one with --model "
        f"({listed(sorted(models), 10)})."
    )


def unknown_version(model: str) -> Reason:
    return Reason(
        "version_unknown",
        f"The replies name their model {model}, an alias with no version, so a new version would "
        "go unnoticed. Pin a version, and use a route whose replies name it.",
    )
