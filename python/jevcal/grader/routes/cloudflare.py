"""The Cloudflare Workers AI route, which wraps `/v1/systemone`'s request and reply."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from jevcal.base.errors import InputError
from jevcal.grader.failures import Response, failure_of, parsed
from jevcal.grader.routes.route import Request, variable
from jevcal.grader.routes.systemone import SystemOne
from jevcal.model.questions import Question
from jevcal.suite.runs.records import Failure

_KINDS = {
    "2021": "no_credit",
    "3036": "no_credit",
    "3040": "rate_limited",
    "7003": "unknown_model",
    "10000": "bad_key",
}


class Cloudflare(SystemOne):
    name = "cloudflare"
    key_variable = "CLOUDFLARE_API_TOKEN"
    url_variable = "CLOUDFLARE_BASE_URL"
    default_url = "https://api.cloudflare.com/client/v4"
    request_id_header = "cf-ray"

    def requests(
        self, base_url: str, state: Any, model: str, questions: Sequence[Question]
    ) -> list[Request]:
        if (account := variable("CLOUDFLARE_ACCOUNT_ID")) is None:
            raise InputError("CLOUDFLARE_ACCOUNT_ID is not set. Set it to your account's id.")
        url = f"{base_url}/accounts/{quote(account, safe='')}/ai/run"
        body = {"state": state, "questions": {q.id: q.request for q in questions}}
        # Cloudflare's own models are named in the path, and take no envelope.
        if model.startswith("@cf/"):
            return [self._request(f"{url}/{quote(model, safe='@/')}", body)]
        return [self._request(url, {"model": model, "input": body})]

    def _body(self, response: Response) -> dict[str, Any]:
        body = parsed(response.text)
        while "answers" not in body and isinstance(body.get("result"), dict):
            body = body["result"]
        return body

    def failure(self, response: Response) -> Failure | None:
        body = parsed(response.text)
        if body.get("success") is not False:
            return super().failure(response)
        # A failure can come with status 200.
        found = failure_of(response._replace(status=max(response.status, 400)))
        errors = body["errors"] if isinstance(body.get("errors"), list) else []
        codes = (str(error.get("code")) for error in errors if isinstance(error, dict))
        kind = next(filter(None, map(_KINDS.get, codes)), found.kind)
        return found.model_copy(update={"kind": kind})
