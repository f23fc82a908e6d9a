"""`jevcal.toml`: the model, the questions and what the team asks of each."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from jevcal.base import limits
from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.models import Name, Settings, Share, checked
from jevcal.base.hashing import content_hash
from jevcal.base.reasons import Reason
from jevcal.base.text_files import parse_toml, read_settings
from jevcal.model.eligibility import Eligibility
from jevcal.model.policy import GatePolicy, Policy
from jevcal.model.questions import Question
from jevcal.model.read_options import EVERY_QUESTION, ReadOptions
from jevcal.model.rule_names import RETIRED_RULE
from jevcal.stats.lines import YesMeans

_MOST_OPTIONS = 255
_MOST_LEVELS = 10
Positive = Annotated[float, Field(gt=0)]


class QuestionSettings(Settings):
    type: Literal["noul", "choice", "score"] = "noul"
    instructions: Any = None
    criteria: Any = None
    yes_means: YesMeans | None = None
    passing: list[Name] | None = None
    max_false_pass: Share | None = None
    max_false_fail: Share | None = None
    max_escalation: Share | None = None
    rule: str | None = None
    start_pass_line: Share | None = None
    start_fail_line: Share | None = None
    in_gate: bool = True
    # What the author of a failed change is told to do, and where the question came from.
    advice: str | None = None
    source: str | None = None
    # For trials: other instructions to try, and a planter or a folder of bad changes.
    wordings: list[Annotated[str, Field(min_length=1)]] = Field(default_factory=list)
    planter: str | None = None
    examples: str | None = None

    def _options(self) -> tuple[str, ...]:
        criteria = self.criteria
        if self.type == "noul":
            is_yes_and_no = isinstance(criteria, dict) and set(criteria) <= {"true", "false"}
            if criteria is not None and not is_yes_and_no:
                raise InputError('a noul\'s criteria must be { true = "...", false = "..." }.')
            return ()
        if self.type == "choice":
            if not isinstance(criteria, dict) or not 1 <= len(criteria) <= _MOST_OPTIONS:
                raise InputError(
                    f'a choice needs criteria = {{ option = "meaning" }}, with 1 to '
                    f"{_MOST_OPTIONS} options."
                )
            return tuple(criteria)
        if not isinstance(criteria, list) or not 1 <= len(criteria) <= _MOST_LEVELS:
            raise InputError(
                f'a score needs criteria = ["lowest", "highest"], with 1 to {_MOST_LEVELS} levels.'
            )
        return tuple(map(str, range(len(criteria))))

    def _request(self) -> dict[str, Any]:
        request = self.model_dump(include={"type", "instructions", "criteria"}, exclude_none=True)
        described = self.criteria.values() if isinstance(self.criteria, dict) else self.criteria
        for content in (self.instructions or "", *(described or ())):
            if not isinstance(content, str | list | dict):
                raise InputError(
                    f"{quoted(content)} is no description. Write it as text, in quotes."
                )
        if self.type == "noul" and not self.instructions and not any(described or ()):
            raise InputError("needs instructions. Add the question's text.")
        try:
            content_hash(request)
        except (TypeError, ValueError):
            raise InputError(
                "holds a date, nan or inf, which JSON can't carry. Put it in quotes."
            ) from None
        return request

    def question(self, name: str, *, for_table: bool) -> Question:
        given = self.model_dump(include=set(vars(Policy())), exclude_none=True)
        question = Question(name, self.type, self.yes_means, in_gate=self.in_gate)
        question = replace(question, policy=Policy(**given))
        if self.type == "noul" and self.passing is not None:
            if not for_table or "type" in self.model_fields_set:
                raise InputError("passing is for a choice or a score. A noul takes yes_means.")
        elif self.type != "noul" and self.yes_means == "fail":
            raise InputError(
                "list the options that pass in passing = [...], and leave out yes_means."
            )
        passing = tuple(self.passing or ()) or None
        is_unworded = self.criteria is None and (self.type != "noul" or self.instructions is None)
        if for_table and is_unworded:
            return replace(question, type="noul", passing=passing)
        if self.type == "noul" and self.yes_means is None and not for_table:
            raise InputError(
                'needs yes_means = "pass" if yes is a good change, or "fail" if it is a fault.'
            )
        question = replace(question, options=self._options(), request=self._request())
        question = replace(question, advice=self.advice, hash=content_hash(question.request))
        return question.with_passing(passing)


class Service(Settings):
    """The limits default to the lowest that the vendor has published."""

    route: str = "systemone"
    # Further keys for each request's body.
    extra: dict[str, JsonValue] = Field(default_factory=dict)
    requests_per_second: Positive = 20
    tokens_per_second: Positive = 100_000
    concurrency: Annotated[int, Field(ge=1, le=1024)] | None = None
    timeout: Positive = 30
    retries: Annotated[int, Field(ge=0, le=100)] = 8
    price_per_million_tokens: Annotated[float, Field(ge=0)] = 0.042

    @property
    def names_a_price(self) -> bool:
        return "price_per_million_tokens" in self.model_fields_set

    def cost(self, input_tokens: float) -> float:
        return input_tokens * self.price_per_million_tokens / 1e6


class Grouping(Settings):
    near_duplicates: bool = True
    similarity: Annotated[float, Field(ge=0.3, le=1)] = 0.5
    keep_apart: list[Name] = Field(default_factory=list)


class ApproveSettings(Settings):
    max_lines: Annotated[int, Field(ge=1, strict=True)] | None = None
    never: list[str] = Field(default_factory=list)


class GateSettings(Settings):
    rule: Literal["budget"] | None = None
    max_escapes: Share = GatePolicy.max_escapes
    max_wrong_blocks: Share = GatePolicy.max_wrong_blocks
    max_false_fail: Share | None = None
    # A model whose name shows no version, and which the team knows not to change.
    vouch_for: Name | None = None
    approve: ApproveSettings = ApproveSettings()

    @property
    def policy(self) -> GatePolicy:
        eligibility = Eligibility(self.approve.max_lines, tuple(self.approve.never))
        return from_arguments(GatePolicy, dict(self), eligibility=eligibility)


class ReviewSettings(Settings):
    overlap: Share = 0
    # The share of graded changes that are drawn for review. Under `budget`, they are the audits.
    audit_rate: Annotated[float, Field(gt=0, le=1)] = 0.1
    reviewers: list[Name] = Field(default_factory=list)


class GitSettings(Settings):
    """How a change in git becomes a state, for `init` and `grade` alike."""

    pull_requests: bool = False
    include: list[str] = Field(default_factory=list)
    exclude: list[str] = Field(default_factory=list)
    skip_authors: list[Annotated[str, Field(min_length=1)]] = Field(default_factory=list)

    def skips(self, author: str) -> bool:
        """A pattern matches any part of a name or an address. Only `*` is special in it."""
        patterns = (re.escape(each).replace(r"\*", ".*") for each in self.skip_authors)
        return any(re.search(pattern, author, re.IGNORECASE) for pattern in patterns)

    @property
    def in_words(self) -> tuple[str, ...]:
        """As `thresholds.toml` records them."""
        return (
            *(["pull_requests"] if self.pull_requests else []),
            *(f"include {pattern}" for pattern in self.include),
            *(f"exclude {pattern}" for pattern in self.exclude),
            *(f"skip {pattern}" for pattern in self.skip_authors),
        )


class TableSettings(Settings):
    """The options for reading a table, for `--config`."""

    yes_means: YesMeans | dict[str, YesMeans] | None = None
    passing: list[Name] | dict[str, list[Name]] | None = None
    columns: dict[str, str] | None = None
    label_words: dict[str, Name] | None = None
    labels: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    question: Name | None = None
    graders: list[Name] | None = None
    wide: dict[str, str | list[str]] | None = None
    scale: str | dict[str, str] | None = None
    label_columns: dict[str, str] | None = None
    label_scale: str | None = None
    pass_if: str | None = None
    consensus: str | None = None
    grade_words: dict[str, Name] | None = None
    swapped: str | None = None
    records: str | None = None


class Config(Settings):
    model: Name | None = None
    repeats: Annotated[int, Field(ge=1, le=limits.RUNS, strict=True)] = 10
    service: Service = Service()
    grouping: Grouping = Grouping()
    gate: GateSettings = GateSettings()
    review: ReviewSettings = ReviewSettings()
    git: GitSettings = GitSettings()
    table: TableSettings | None = None
    questions: dict[str, QuestionSettings] = Field(default_factory=dict)


class Setup:
    """A config with its questions checked."""

    def __init__(self, path: Path, config: Config, *, for_table: bool) -> None:
        self.path = path
        self.config = config
        self.questions = dict[str, Question]()
        self.notes: list[Reason] = []
        if retired := [n for n, each in config.questions.items() if each.rule == RETIRED_RULE]:
            message = (
                f"{path}: the rule {RETIRED_RULE} was removed, so the default applies to "
                f"{listed(retired)}. Delete that setting. Lines that are already saved still check."
            )
            self.notes.append(Reason.note(message))
        for name, settings in config.questions.items():
            own_rule = None if name in retired else settings.rule
            try:
                if settings.rule == "budget":
                    raise InputError("budget is a rule for the whole gate. Set it under [gate].")
                ruled = settings.model_copy(update={"rule": config.gate.rule or own_rule})
                question = self.questions[name] = ruled.question(name, for_table=for_table)
                if question.yes_means:
                    question.policy.start(question.yes_means)
            except InputError as error:
                raise InputError(f"{path}, question {quoted(name)}: {error}") from None
        try:
            self.gate_policy = config.gate.policy
        except InputError as error:
            raise InputError(f"{path}, [gate]: {error}") from None
        if not self.questions and not (for_table and config.table):
            raise InputError(f"{path}: has no questions. Add a [questions.<id>] table for each.")

    @cached_property
    def hashes(self) -> dict[str, str]:
        return {name: question.hash or "" for name, question in self.questions.items()}


def read_config(path: Path, *, for_table: bool = False) -> Setup:
    """For a table, a question needs no wording."""
    config = checked(Config, parse_toml(read_settings(path), path), path)
    return Setup(path, config, for_table=for_table)


def _by_name(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, Mapping) else {EVERY_QUESTION: value}


def with_table_settings(reading: ReadOptions, setup: Setup) -> ReadOptions:
    """Options beat the file's settings, except that what yes means must agree."""
    saved = setup.config.table.model_dump(exclude_none=True) if setup.config.table else {}
    if "labels" in saved:
        saved["labels"] = setup.path.parent / saved["labels"]
    if "passing" in saved:
        saved["passing"] = _by_name(saved["passing"])
    for name in list(filter(reading.is_given, saved)):
        given = getattr(reading, name)
        if name not in ("yes_means", "scale") and not isinstance(given, Mapping):
            del saved[name]
            continue
        theirs = _by_name(saved[name])
        saved[name] = theirs | _by_name(given)
        if name == "yes_means" and not theirs.items() <= saved[name].items():
            raise InputError(
                f"{setup.path}: its yes_means differs from --yes-means. Remove the wrong one."
            )
    if setup.config.gate.rule and not reading.policy.get("rule"):
        saved["policy"] = {**reading.policy, "rule": setup.config.gate.rule}
    return replace(reading, **saved)


def config_path(folder: Path) -> Path:
    if not (path := folder / "jevcal.toml").is_file():
        raise InputError(
            f"{folder}: not a suite, since it has no jevcal.toml. Start one with `jevcal init`."
        )
    return path


def service_settings(saved: Service, given: Mapping[str, Any]) -> Service:
    chosen = {name: value for name, value in given.items() if value is not None}
    return checked(Service, saved.model_dump(exclude_unset=True) | chosen, "the options")


def builds_alike(earlier: tuple[str, ...] | None, today: tuple[str, ...] | None) -> bool:
    """Whether two `[git]` settings, in words, differ at most in further skipped authors."""
    if earlier is None or today is None:
        return earlier is None
    further = {each for each in today if each.startswith("skip ") and each not in earlier}
    return tuple(each for each in today if each not in further) == earlier


def changed_git_settings(
    calibrated: tuple[str, ...] | None, today: tuple[str, ...]
) -> Iterator[Reason]:
    if not builds_alike(calibrated, today):
        yield Reason(
            "git_settings_changed",
            "[git] in jevcal.toml is not what was calibrated, so the grader would see other parts "
            "of a change. Restore it, or calibrate again.",
        )
