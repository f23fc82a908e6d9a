"""A simulated `/v1/systemone` server on loopback, with faults that can be switched on."""

import json
import random
import sys
import threading
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

from jevcal.base.errors import InputError
from jevcal.base.hashing import content_hash
from jevcal.grader.simulator.answers import VERSIONS, simulated_answer
from jevcal.grader.tokens import tokens_in
from jevcal.model.model_names import is_stand_in

FAULTS = ("429", "529", "timeout", "cut", "html", "missing_answer", "impossible_value")
_CONTEXT = 32_000


class Reply(NamedTuple):
    """What the simulator sends back. A status of 0 cuts the connection instead."""

    status: int
    body: Any = ""
    headers: tuple[tuple[str, str], ...] = ()


def _error(status: int, kind: str, message: str | None = None) -> Reply:
    detail = {"error_type": kind, "message": message} if message else {"error_type": kind}
    return Reply(status, {"detail": detail})


@dataclass
class Behaviour:
    """The simulator's settings.

    `faults` gives each fault's chance per request. `latest` is the version that answers for an
    alias such as `jev-latest`.
    """

    faults: dict[str, float] = field(default_factory=dict)
    delay: float = 0.0
    stall: float = 35.0
    key: str | None = None
    has_credit: bool = True
    blocked_text: str | None = None
    latest: str = VERSIONS[0]
    seed: int = 0


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Simulator"

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.respond(self.path, self.headers.get("Authorization"), raw)
        if not reply.status:
            self.close_connection = True
            return
        is_text = isinstance(reply.body, str)
        content = (reply.body if is_text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/html" if is_text else "application/json")
        self.send_header("Content-Length", str(len(content)))
        for header in (("x-typesafe-request-id", f"req_{uuid.uuid4().hex}"), *reply.headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""


class Simulator(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self, behaviour: Behaviour | None = None, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"can't listen on port {port}: {error}. Pick another with --port."
            ) from None
        self.behaviour = behaviour or Behaviour()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._random = random.Random(self.behaviour.seed)
        self._lock = threading.Lock()
        self._times_asked: Counter[str] = Counter()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def _draw_fault(self) -> str | None:
        chances = self.behaviour.faults
        weights = [*chances.values(), max(0, 1 - sum(chances.values()))]
        with self._lock:
            return self._random.choices([*chances, None], weights)[0]

    def _refusal(self, path: str, authorization: str | None, raw: bytes) -> Reply | None:
        behaviour = self.behaviour
        if path != "/v1/systemone":
            return Reply(404, {"detail": "Not Found"})
        if behaviour.key and authorization != f"Bearer {behaviour.key}":
            return _error(401 if authorization else 403, "authentication_error", "Invalid API key")
        if not behaviour.has_credit:
            return _error(402, "billing_error", "Out of credit")
        if behaviour.blocked_text and behaviour.blocked_text.encode() in raw:
            return Reply(403, "<!DOCTYPE html><title>Blocked (simulated)</title>")
        return None

    def _answer(self, request: dict[str, Any], fault: str | None) -> Reply:
        state = request["state"]
        questions = request["questions"]
        model = request["model"]
        if model.endswith("-latest") and not is_stand_in(model):
            model = self.behaviour.latest
        if model not in VERSIONS and not is_stand_in(model):
            message = f"Unknown model. This simulator has {' and '.join(VERSIONS)}"
            return _error(400, "api_usage_error", message)
        if (tokens := 300 + tokens_in(state) + tokens_in(questions)) > _CONTEXT:
            return _error(400, "max_tokens_exceeded")
        key = content_hash([model, state])
        with self._lock:
            self._times_asked[key] += 1
            repeat = f"{self.behaviour.seed} {self._times_asked[key]}"
        answers = {
            name: simulated_answer(model, state, name, q, repeat) for name, q in questions.items()
        }
        if fault == "missing_answer":
            answers.popitem()
        elif fault == "impossible_value":
            answers[next(iter(answers))] = {"type": "noul", "noul": 1.7}
        usage = {"input_tokens": tokens, "output_tokens": 2 * len(answers)}
        return Reply(200, {"model": model, "usage": usage, "answers": answers})

    def respond(self, path: str, authorization: str | None, raw: bytes) -> Reply:
        if refusal := self._refusal(path, authorization, raw):
            return refusal
        fault = self._draw_fault()
        time.sleep(self.behaviour.stall if fault == "timeout" else self.behaviour.delay)
        failures = {
            "429": Reply(429, {"detail": "Too many requests"}, (("Retry-After", "0.1"),)),
            "529": _error(529, "system_overloaded", "Overloaded"),
            "html": Reply(502, "<html><h1>Bad gateway (simulated)</h1></html>"),
            "timeout": Reply(0),
            "cut": Reply(0),
        }
        try:
            return failures.get(fault or "") or self._answer(json.loads(raw), fault)
        except (ValueError, KeyError, TypeError, AttributeError):
            fault_in_body = {"loc": ["body"], "msg": "Not a valid request", "type": "value_error"}
            return Reply(422, {"detail": [fault_in_body]})
