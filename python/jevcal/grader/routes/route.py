"""What every route provides. The client keeps pacing, retries and the masking of the key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from jevcal.data.questions import Question
from jevcal.grader.failures import Response
from jevcal.suites.run_log import Failure


class Request(NamedTuple):
    path: str
    body: bytes


@dataclass(frozen=True, kw_only=True)
class Answered:
    """`answers` are in the shape of `/v1/systemone`, whatever the route."""

    model: str
    answers: Mapping[str, Any]
    usage: Mapping[str, Any]


class Route(Protocol):
    key_variable: str
    url_variable: str
    default_url: str
    request_id_header: str

    def requests(self, state: Any, model: str, questions: Sequence[Question]) -> list[Request]: ...

    def failure(self, response: Response) -> Failure | None: ...

    def read(self, responses: Sequence[Response], questions: Sequence[Question]) -> Answered:
        """One response per request, none of which is a failure."""
