"""The base class of routes. Pacing, retries and masking the key are left to the client."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from jevcal.base.errors import InputError
from jevcal.base.hashing import compact_json, content_hash
from jevcal.grader.failures import Response, failure_of, parsed
from jevcal.model.model_names import VIA
from jevcal.model.questions import Question
from jevcal.suite.runs.records import Failure

_OWN_KEYS = {"model", "state", "input", "questions", "messages", "logprobs", "stream"}


def variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


class Request(NamedTuple):
    url: str
    body: bytes


@dataclass(frozen=True, kw_only=True)
class Answered:
    """The answers to one state, in the shape that `/v1/systemone` gives them.

    `errors` says why any question has no answer.
    """

    model: str
    answers: Mapping[str, Any]
    usage: Mapping[str, Any]
    errors: Mapping[str, str] = field(default_factory=dict)


class Route(ABC):
    name: ClassVar[str]
    key_variable: ClassVar[str]
    url_variable: ClassVar[str]
    default_url: ClassVar[str]
    request_id_header: ClassVar[str]
    # The text that the route adds to a question. It is hashed into the grader's name.
    prompt: ClassVar[object] = None
    asks_one_by_one: ClassVar[bool] = False
    # Where a successful reply has its answers, and their JSON type.
    answers_key: ClassVar[str] = "answers"
    answers_type: ClassVar[type] = dict

    def __init__(self, extra: Mapping[str, Any]) -> None:
        if taken := sorted(_OWN_KEYS & extra.keys()):
            raise InputError(f"jevcal.toml: service.extra can't set {taken[0]}. Leave it out.")
        self._extra = extra

    def grader(self, model: str) -> str:
        """Return the name that grades are kept under. It changes with the route and the prompt."""
        if self.name == "systemone" and not self._extra:
            return model
        return f"{model}{VIA}{self.name}-{content_hash([self.prompt, self._extra])[:6]}"

    def _request(self, url: str, body: Mapping[str, Any]) -> Request:
        return Request(url, compact_json({**body, **self._extra}).encode())

    @abstractmethod
    def requests(
        self, base_url: str, state: Any, model: str, questions: Sequence[Question]
    ) -> list[Request]: ...

    def _body(self, response: Response) -> dict[str, Any]:
        return parsed(response.text)

    def failure(self, response: Response) -> Failure | None:
        if response.status != 200:
            return failure_of(response)
        body = self._body(response)
        has_answers = isinstance(body.get(self.answers_key), self.answers_type)
        if has_answers and isinstance(body.get("model"), str):
            return None
        message = f"the reply is not JSON with a model and {self.answers_key}"
        return Failure(kind="bad_reply", message=message, status=response.status)

    def cut_short(self, request: Request, response: Response) -> Failure | None:
        """Return a failure if the server answered after reading only part of the request."""
        return None

    @abstractmethod
    def read(self, responses: Sequence[Response], questions: Sequence[Question]) -> Answered:
        """Read the answers from one response per request. None of them may be a failure."""
