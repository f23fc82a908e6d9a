"""The route to `/v1/systemone`, which takes all questions in one request."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from jevcal.grader.failures import Response
from jevcal.grader.routes.route import Answered, Request, Route
from jevcal.model.questions import Question


def _usage(body: Mapping[str, Any]) -> dict[str, Any]:
    usage = body["usage"] if isinstance(body.get("usage"), dict) else {}
    # Vercel's gateway gives its cost elsewhere, and as text.
    with suppress(KeyError, TypeError, ValueError):
        if math.isfinite(cost := float(body["provider_metadata"]["gateway"]["cost"])):
            return {"cost": cost} | usage
    return usage


class SystemOne(Route):
    name = "systemone"
    key_variable = "TYPESAFE_API_KEY"
    url_variable = "TYPESAFE_BASE_URL"
    default_url = "https://api.typesafe.ai"
    request_id_header = "x-typesafe-request-id"

    def requests(
        self, base_url: str, state: Any, model: str, questions: Sequence[Question]
    ) -> list[Request]:
        asked = {question.id: question.request for question in questions}
        body = {"state": state, "model": model, "questions": asked}
        return [self._request(f"{base_url}/v1/systemone", body)]

    def read(self, responses: Sequence[Response], questions: Sequence[Question]) -> Answered:
        body = self._body(responses[0])
        return Answered(
            model=body["model"],
            answers={q.id: body["answers"][q.id] for q in questions if q.id in body["answers"]},
            usage=_usage(body),
        )
