"""What a team asks of each question, and of the whole gate."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from jevcal.base.errors import InputError
from jevcal.base.validation import one_of, share
from jevcal.model.eligibility import Eligibility
from jevcal.model.model_names import VIA
from jevcal.model.rule_names import DEFAULT_RULE, RETIRED_RULE, RULES
from jevcal.model.thresholds import TOLERANCES
from jevcal.stats.lines import ByAnswer, ByVerdict, Lines, YesMeans


@dataclass(frozen=True)
class Policy:
    """What a team asks of one question."""

    max_false_pass: float = 0.05
    max_false_fail: float = 0.10
    max_escalation: float | None = None
    rule: str = DEFAULT_RULE
    start_pass_line: float | None = None
    start_fail_line: float | None = None

    def __post_init__(self) -> None:
        if self.rule == RETIRED_RULE:
            raise InputError(
                f"the rule {RETIRED_RULE} was removed. Leave out --rule (in Python, `rule`): the "
                "default proves lines from fewer labels. To hold cases out, use --rule observed."
            )
        one_of(self.rule, "rule", RULES)
        for name, value in vars(self).items():
            if name != "rule" and value is not None:
                object.__setattr__(self, name, share(value, name))

    @property
    def tolerances(self) -> ByVerdict[float]:
        """For the changes that are wrongly passed, and wrongly failed."""
        return ByVerdict(passed=self.max_false_pass, failed=self.max_false_fail)

    @property
    def limits(self) -> dict[str, Any]:
        """The tolerances, under the names that results and thresholds give them."""
        return {name: getattr(self, name) for name in TOLERANCES}

    @property
    def escalation_budget(self) -> float:
        """Half of the cases, where none is set."""
        return 0.5 if self.max_escalation is None else self.max_escalation

    def start(self, yes_means: YesMeans) -> Lines:
        usual = ByAnswer(yes=0.9, no=0.1).by_verdict(yes_means).passed
        try:
            return Lines(
                yes_means,
                usual if self.start_pass_line is None else self.start_pass_line,
                0.5 if self.start_fail_line is None else self.start_fail_line,
            )
        except InputError as error:
            raise InputError(f"start_pass_line and start_fail_line: {error}") from None


@dataclass(frozen=True)
class GatePolicy:
    """What a team asks of all its questions together."""

    max_false_fail: float | None = None
    vouch_for: str | None = None
    # Under `budget`: the shares of all changes that may be bad and approved, and good and blocked.
    max_escapes: float = 0.02
    max_wrong_blocks: float = 0.05
    eligibility: Eligibility = field(default_factory=Eligibility)

    def __post_init__(self) -> None:
        if self.max_false_fail is not None:
            cap = share(self.max_false_fail, "max_gate_false_fail")
            object.__setattr__(self, "max_false_fail", cap)
        for name in ("max_escapes", "max_wrong_blocks"):
            if (value := share(getattr(self, name), name, ends=False)) > 0.5:
                raise InputError(f"{name} is {value:g}. Give a share of up to 0.5, such as 0.02.")
            object.__setattr__(self, name, value)

    def with_budgets(self, arguments: Mapping[str, Any], *, is_budget: bool) -> Self:
        """Applies the budgets among a public function's arguments."""
        names = ("max_escapes", "max_wrong_blocks")
        given = {name: arguments[name] for name in names if arguments.get(name) is not None}
        if given and not is_budget:
            raise InputError("--max-escapes and --max-wrong-blocks are for --rule budget.")
        return replace(self, **given)

    def vouches_for(self, model: str | None) -> bool:
        return self.vouch_for in (model or "", (model or "").partition(VIA)[0]) and bool(model)
