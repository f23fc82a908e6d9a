"""Lists the routes. A route says how to ask one kind of server, and how to read its replies."""

from jevcal.base.errors import InputError, did_you_mean, listed, quoted
from jevcal.grader.routes.chat import Chat
from jevcal.grader.routes.cloudflare import Cloudflare
from jevcal.grader.routes.decisions import Decisions
from jevcal.grader.routes.route import Route
from jevcal.grader.routes.systemone import SystemOne
from jevcal.model.config import Service

ROUTES: dict[str, type[Route]] = {
    route.name: route for route in (SystemOne, Chat, Decisions, Cloudflare)
}


def route_of(service: Service) -> Route:
    if (route := ROUTES.get(service.route)) is None:
        advice = did_you_mean(service.route, ROUTES) or f"Give one of {listed(ROUTES)}."
        raise InputError(f"jevcal.toml: {quoted(service.route)} is not a route. {advice}")
    return route(service.extra)
