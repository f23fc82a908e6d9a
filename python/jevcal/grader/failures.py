"""Classifies a failed response, and says whether to retry it or stop the run."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from jevcal.base.errors import InputError
from jevcal.base.files.json import parse_json
from jevcal.base.result import plain
from jevcal.model.answers import BadAnswerError, read_answer
from jevcal.model.questions import Question
from jevcal.suite.runs.records import Failure

_NO_SUCH_MODEL = re.compile(
    r"unknown model|model_not_found|model\b.{0,120}(does not exist|not found)", re.I
)
_CONTENT_REFUSED = re.compile(r"<!doctype|<html|moderation|guardrail|flagged", re.I)
_FILTERED = re.compile(
    r"content_filter|content_policy|ResponsibleAIPolicy|content management policy"
    r"|invalid_prompt|PROHIBITED_CONTENT|content exists risk|data_inspection_failed",
    re.I,
)
_NO_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|credit balance is too low", re.I)
_TOO_LONG = re.compile(
    r"max_tokens_exceeded|context_length_exceeded|maximum (context|model|prompt) length|"
    r"exceeds the (available )?context (size|window|length)|tokens exceed the (configured )?limit|"
    r"(prompt|input) is too long|token count.{0,40}exceeds|string_above_max_length|"
    r"reduce the length of the messages|`inputs` tokens .{0,30}must be <=|request too large",
    re.I,
)
_BAD_KEY = re.compile(r"api.key.{0,20}(not valid|invalid|expired)|invalid.api.key", re.I)
_UNSUPPORTED = re.compile(
    r"unsupported (parameter|value)|not allowed to request logprobs|"
    r"logprobs.{0,60}(not supported|not enabled|must be)",
    re.I,
)
NO_LOGPROBS = "the reply has no logprobs"
RETRIED = ("rate_limited", "unavailable", "timeout", "connection")
# These failures stop the run, since every other request would meet them too.
FATAL = {
    "bad_key": "Check the key.",
    "no_credit": "Add credit to the account.",
    "refused_client": "The service's firewall refuses this client. Ask the vendor.",
    "wrong_url": "Check the base URL: it must not end in /v1.",
    "unknown_model": (
        "Check the model's name. The vendor's names have three numbers, as in jev-1.14.0. "
        "OpenRouter uses typesafe/jev-1.14, and Vercel uses typesafe-ai/jev-1.14.0."
    ),
    "unsupported": (
        "This server can't give probabilities with this model and these settings. If it refuses "
        "max_tokens, set extra = { max_completion_tokens = 16 } under [service]."
    ),
    "outage": "A harmless request was blocked too, so the case itself was not refused.",
}


class Response(NamedTuple):
    status: int
    text: str
    retry_after: float | None = None


def parsed(text: str) -> dict[str, Any]:
    with suppress(InputError):
        body = parse_json(text, "the reply")
        # Gemini wraps an error in an array.
        if isinstance(body := body[0] if isinstance(body, list) and body else body, dict):
            return dict(plain(body))
    return {}


def _error_detail(body: Mapping[str, Any]) -> str:
    """Extract an error's text. A schema error's `input` is left out, as it echoes the state."""
    detail = body.get("detail") or body.get("error") or body.get("errors") or body
    parts: list[object] = []
    for item in detail if isinstance(detail, list) else [detail]:
        if isinstance(item, dict):
            parts += filter(None, map(item.get, ("error_type", "loc", "message", "msg")))
        else:
            parts.append(item)
    return ": ".join(map(str, parts))


def _kind_of_403(detail: str, text: str) -> str:
    if "error code: 1010" in text:
        return "refused_client"
    if text.lstrip().startswith("<") or _CONTENT_REFUSED.search(detail):
        return "blocked"
    is_about_money = '"limit_source"' in text or "customer_verification_required" in text
    return "no_credit" if is_about_money else "bad_key"


def _error_codes(body: Mapping[str, Any]) -> str:
    """Extract the words for programs that OpenAI, and servers like it, put beside a message."""
    if not isinstance(error := body.get("error"), dict):
        return ""
    return f"{error.get('code')} {error.get('type')}"


def _kind(response: Response, detail: str) -> str:
    status = response.status
    if status < 500 and _NO_QUOTA.search(detail):
        return "no_credit"
    # Some servers give this as a 429 or a 500, though no retry can help.
    if status == 413 or _TOO_LONG.search(detail):
        return "too_long"
    if status == 429 or (status == 402 and response.retry_after is not None):
        return "rate_limited"
    if status == 501 or (status in (400, 403, 422) and _UNSUPPORTED.search(detail)):
        return "unsupported"
    if status == 408 or status >= 500:
        return "unavailable"
    if _BAD_KEY.search(detail):
        return "bad_key"
    if _FILTERED.search(detail):
        return "blocked"
    if _NO_SUCH_MODEL.search(detail):
        return "unknown_model"
    if status == 403:
        return _kind_of_403(detail, response.text)
    known = {401: "bad_key", 402: "no_credit", 404: "wrong_url", 405: "wrong_url"}
    return known.get(status, "wrong_url" if status < 400 else "rejected")


def failure_of(response: Response) -> Failure:
    detail = _error_detail(body := parsed(response.text))
    message = f"HTTP {response.status}: {detail}" if detail else f"HTTP {response.status}"
    kind = _kind(response, f"{detail} {_error_codes(body)}")
    return Failure(kind=kind, message=message, status=response.status)


def answer_errors(answers: Mapping[str, Any], questions: Iterable[Question]) -> dict[str, str]:
    errors = {}
    for question in questions:
        try:
            read_answer(answers.get(question.id), question.type, question.options or None)
        except BadAnswerError as error:
            errors[question.id] = str(error)
    return errors


def retry_after(headers: httpx.Headers) -> float | None:
    """Return the seconds that the service asked us to wait, if it did."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) / per_second) >= 0:
                return seconds
    with suppress(KeyError, ValueError, TypeError):
        until = parsedate_to_datetime(headers["retry-after"])
        return max(0, (until - datetime.now(UTC)).total_seconds())
    return None
