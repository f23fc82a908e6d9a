"""Finds the server's URL and key, using the official SDK's environment variables."""

import ipaddress
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from jevcal.base.errors import InputError
from jevcal.grader.failures import FATAL
from jevcal.grader.routes import route_of
from jevcal.grader.routes.route import Route, variable
from jevcal.model.config import Service
from jevcal.model.model_names import is_simulated

DEFAULT_MODEL = "jev-latest"


def default_model() -> str:
    return variable("TYPESAFE_DEFAULT_MODEL") or DEFAULT_MODEL


def chosen_url(route: Route, given: str | None) -> str:
    return ((given or "").strip() or variable(route.url_variable) or route.default_url).rstrip("/")


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key: str | None = field(repr=False)
    route: Route

    @classmethod
    def find(cls, base_url: str | None, service: Service, *, sends_key: bool = True) -> "Endpoint":
        route = route_of(service)
        url = chosen_url(route, base_url)
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        # The URL is not shown, since it may hold a secret.
        if not usable or not url.isprintable() or parts.username or parts.query or parts.fragment:
            raise InputError(
                "the base URL must look like https://host or http://127.0.0.1:8009, "
                "with no password or query."
            )
        key = variable(route.key_variable) if sends_key else None
        if key is None and url == route.default_url:
            raise InputError(
                f"{route.key_variable} is not set. Set it, or name another server with --base-url. "
                "To try the steps with no key, add --simulate."
            )
        if key is not None and not re.fullmatch(r"[!-~]+", key):
            raise InputError(
                f"{route.key_variable} holds a space or a character that is not ASCII. "
                "Copy it again."
            )
        return cls(url, key, route)

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def advice(self, kind: str) -> str:
        """Say how to fix a failure of a kind that stops the run."""
        if kind == "bad_key":
            return f"Check {self.route.key_variable}."
        if self.route.name != "systemone" and kind in ("wrong_url", "unknown_model"):
            return "Check the base URL, the route and the model's name."
        return FATAL.get(kind, "")

    def scrubbed(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text


@dataclass(frozen=True, kw_only=True)
class GraderChoice:
    """The model to ask and its service's settings. Where no price is known, tokens cost nothing."""

    model: str
    service: Service
    is_priced: bool

    @classmethod
    def of(cls, service: Service, base_url: str | None, model: str | None) -> Self:
        route = route_of(service)
        if not model and route.name != "systemone":
            raise InputError(f"the {route.name} route needs a model. Name it in jevcal.toml.")
        model = model or default_model()
        # The default price is the vendor's for Jev, and holds only there and for the simulator.
        is_vendors = route.name == "systemone" and chosen_url(route, base_url) == route.default_url
        if service.names_a_price or is_vendors or is_simulated(model):
            return cls(model=model, service=service, is_priced=True)
        free = service.model_copy(update={"price_per_million_tokens": 0.0})
        return cls(model=model, service=free, is_priced=False)

    @property
    def route(self) -> Route:
        return route_of(self.service)

    @property
    def name(self) -> str:
        """The name that its grades are kept under."""
        return self.route.grader(self.model)
