"""What a team asks of each question, and of the whole gate."""

from dataclasses import dataclass
from typing import Any

from jevcal.base.errors import InputError
from jevcal.base.validation import one_of, share
from jevcal.gate.lines import ByAnswer, ByVerdict, Lines, YesMeans
from jevcal.gate.model_names import VIA
from jevcal.rules import RULES

TOLERANCES = ("max_false_pass", "max_false_fail", "max_escalation")


@dataclass(frozen=True)
class Policy:
    """What a team asks of one question."""

    max_false_pass: float = 0.05
    max_false_fail: float = 0.10
    max_escalation: float | None = None
    rule: str = "bounded"
    start_pass_line: float | None = None
    start_fail_line: float | None = None

    def __post_init__(self) -> None:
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

    def vouches_for(self, model: str | None) -> bool:
        return self.vouch_for in (model or "", (model or "").partition(VIA)[0]) and bool(model)
