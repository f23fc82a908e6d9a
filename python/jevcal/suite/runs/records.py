"""What became of one request, as a run log or the journal has it."""

from typing import Annotated, Any

from pydantic import Field

from jevcal.base import limits
from jevcal.base.files.models import Moment, Record, now
from jevcal.model.answers import REFUSALS, is_refusal
from jevcal.model.config import Service
from jevcal.stats.lines import YesMeans


class Failure(Record):
    kind: str
    message: str
    status: int | None = None


class RequestRecord(Record):
    """One request. `answers` are as sent, and `errors` names those that can't be used."""

    at: Moment = Field(default_factory=now)
    requested_model: str
    model: str | None = None
    state_hash: str
    question_hashes: dict[str, str]
    # Per question: what yes meant, or the options that passed.
    meanings: dict[str, YesMeans | list[str]] = Field(default_factory=dict)
    answers: dict[str, Any] = Field(default_factory=dict)
    errors: dict[str, str] = Field(default_factory=dict)
    error: Failure | None = None
    usage: dict[str, Any] = Field(default_factory=dict)
    latency_ms: float | None = None
    request_id: str | None = None
    attempts: int = 1

    @property
    def refused(self) -> bool:
        return self.error is not None and self.error.kind in REFUSALS

    @property
    def input_tokens(self) -> int | None:
        count = self.usage.get("input_tokens")
        return count if type(count) is int and 0 <= count < 2**53 else None

    def charge(self, service: Service, tokens: float) -> float:
        """In dollars: a gateway's own figure, or else the price of the tokens."""
        stated = self.usage.get("cost")
        if not isinstance(stated, int | float) or isinstance(stated, bool) or not 0 <= stated < 1e9:
            return service.cost(tokens)
        # With the user's own key, the gateway states only its fee.
        return stated + (service.cost(tokens) if self.usage.get("is_byok") else 0)

    @property
    def declined(self) -> list[str]:
        """The questions that the model refused, which is final for them."""
        return [name for name in self.errors if is_refusal(self.answers.get(name))]

    @property
    def answered(self) -> list[str]:
        return [q for q in self.question_hashes if q in self.answers and q not in self.errors]


class RunRecord(RequestRecord):
    case_id: str
    run: Annotated[int, Field(ge=0, lt=limits.RUNS)]
    repeats: Annotated[int, Field(ge=1, le=limits.RUNS)]
    nonce: str | None = None
