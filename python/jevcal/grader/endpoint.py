"""Where requests go and with which key, from the official SDK's environment variables."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from jevcal.errors import InputError
from jevcal.grader.routes import ROUTES
from jevcal.grader.routes.route import Route

DEFAULT_MODEL = "jev-latest"


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def choose_model(*given: str | None) -> str:
    return next(filter(None, given), None) or _variable("TYPESAFE_DEFAULT_MODEL") or DEFAULT_MODEL


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key: str | None = field(default=None, repr=False)
    route: Route = ROUTES["systemone"]

    @classmethod
    def find(cls, base_url: str | None, route_name: str = "systemone") -> "Endpoint":
        route = ROUTES[route_name]
        url = (
            (base_url or "").strip() or _variable(route.url_variable) or route.default_url
        ).rstrip("/")
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        # The URL is not shown, since it may hold a secret.
        if not usable or not url.isprintable() or parts.username or parts.query or parts.fragment:
            raise InputError(
                "the base URL must look like https://host or http://127.0.0.1:8009, with no "
                "password or query."
            )
        key = _variable(route.key_variable)
        if key is None and url == route.default_url:
            raise InputError(
                f"{route.key_variable} is not set. Set it, or name another server with --base-url."
            )
        if key is not None and not re.fullmatch(r"[!-~]+", key):
            raise InputError(
                f"{route.key_variable} holds a space or a character that is not ASCII. Copy it "
                "again."
            )
        return cls(url, key, route)

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def scrubbed(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text
