"""What the routes to OpenAI's API, and to servers like it, have in common."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

from jevcal.base.hashing import compact_json
from jevcal.grader.failures import Response, failure_of
from jevcal.grader.routes.route import Route
from jevcal.model.questions import Question
from jevcal.suite.runs.records import Failure

MEANINGS = {"true": "Yes means: {}", "false": "No means: {}"}


def as_text(content: Any) -> str:
    return "" if content is None else content if isinstance(content, str) else compact_json(content)


def instructions_of(question: Question) -> str:
    """Return a question's instructions. A noul's criteria are added, as no field takes them."""
    request = question.request or {}
    criteria = request.get("criteria") or {} if question.type == "noul" else {}
    meanings = (MEANINGS[key].format(as_text(text)) for key, text in criteria.items() if text)
    return "\n".join(filter(None, [as_text(request.get("instructions")), *meanings]))


def described_options(question: Question) -> dict[str, str]:
    criteria = (question.request or {})["criteria"]
    texts = criteria.values() if isinstance(criteria, Mapping) else criteria
    return dict(zip(question.options, map(as_text, texts), strict=True))


def summed_usage(bodies: Iterable[Mapping[str, Any]], names: Mapping[str, str]) -> dict[str, Any]:
    """Add up the usage in these replies. `names` maps the server's keys to the log's."""
    total: dict[str, Any] = {}
    for usage in (body["usage"] for body in bodies if isinstance(body.get("usage"), dict)):
        for theirs, ours in names.items():
            if type(usage.get(theirs)) in (int, float):
                total[ours] = total.get(ours, 0) + usage[theirs]
        if usage.get("is_byok"):
            total["is_byok"] = True
    return total


class OpenAiStyle(Route):
    key_variable = "OPENAI_API_KEY"
    url_variable = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"
    request_id_header = "x-request-id"
    answers_type = list

    def _url(self, base_url: str, path: str) -> str:
        return base_url + ("" if urlsplit(base_url).path else "/v1") + path

    def failure(self, response: Response) -> Failure | None:
        # OpenRouter can send a failure with status 200, and its real status as the code.
        if response.status == 200 and isinstance(error := self._body(response).get("error"), dict):
            code = error.get("code")
            return failure_of(response._replace(status=code if type(code) is int else 400))
        return super().failure(response)
