"""Defines the review page's routes and their guard.

No route reads a file, so none can be made to serve one.
"""

import secrets
from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from importlib.resources import files
from typing import Annotated, Any

from pydantic import Field, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from jevcal.base.errors import InputError, JevcalError, printable
from jevcal.base.files.models import Record
from jevcal.labelling.queue import Item
from jevcal.labelling.session import Session, Verdicts
from jevcal.report.change import sections_of
from jevcal.web.views import page_state, section_lines


class _Action(Record):
    key: str = ""
    settles: bool = False
    verdicts: dict[str, str] = Field(default_factory=dict)
    reason: str = ""
    section: Annotated[int, Field(ge=0)] = 0


def _page() -> tuple[str, str]:
    """Returns the page with its style and script inline, and a policy that allows only those."""
    folder = files("jevcal.web") / "page"
    html, style, *scripts = (
        (folder / name).read_text("utf-8")
        for name in ("review.html", "review.css", "change.js", "review.js")
    )
    script = "\n".join(scripts)
    style_hash, script_hash = (
        b64encode(sha256(text.encode()).digest()).decode() for text in (style, script)
    )
    policy = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; "
        f"script-src 'sha256-{script_hash}'; connect-src 'self'; img-src data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    )
    return html.replace("/*style*/", style).replace("/*script*/", script), policy


class _Actions:
    """Handles the page's requests, each by a method that returns what the page shows next."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def _item(self, action: _Action) -> Item:
        if (item := self._session.queue.items.get(action.key)) is None:
            raise InputError("that change is not in the queue. Reload the page.")
        return item

    def next(self, action: _Action) -> Any:
        item = next(self._session.pending(disputes=action.settles), None)
        return page_state(self._session, item, settles=action.settles)

    def again(self, action: _Action) -> Any:
        self._session.bring_back_skipped()
        return self.next(action)

    def show(self, action: _Action) -> Any:
        return page_state(self._session, self._item(action), settles=action.settles)

    def skip(self, action: _Action) -> Any:
        self._session.skip(self._item(action))
        return self.next(action)

    def answer(self, action: _Action) -> Any:
        session = self._session
        item = self._item(action)
        if action.settles and not set(action.verdicts) <= set(item.case.disputed):
            raise InputError("that is no longer disputed. Reload the page.")
        was_open = action.settles or item.key in session.waiting
        session.answer(Verdicts(item, action.verdicts, action.reason, settles=action.settles))
        if not was_open or item.key in (session.disputes if action.settles else session.waiting):
            return self.show(action)
        previous = {
            "id": printable(item.case.id),
            "revealed": list(map(printable, session.reveal(item))),
        }
        return self.next(action) | {"previous": previous}

    def undo(self, action: _Action) -> Any:
        if (undone := self._session.undo()) is None:
            raise InputError("there is nothing to undo.")
        return page_state(self._session, undone[0], settles=undone[1])

    def section(self, action: _Action) -> Any:
        sections = sections_of(self._item(action).case.state)
        if action.section >= len(sections):
            raise InputError("that change has no such section.")
        return section_lines(sections[action.section])


def make_app(session: Session, token: str, port: int) -> Starlette:
    html, policy = _page()
    hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
    headers = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    actions = _Actions(session)

    def is_allowed(request: Request) -> bool:
        """Checks Host against DNS rebinding, Origin against other sites, and the token.

        The token keeps out other users of the same machine.
        """
        host = request.headers.get("host")
        is_page = request.scope["path"] == "/"
        given = (
            request.query_params.get("token") if is_page else request.headers.get("x-jevcal-token")
        )
        return (
            host in hosts
            and request.headers.get("origin") in (None, f"http://{host}")
            and secrets.compare_digest((given or "").encode(), token.encode())
        )

    async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
        refusal = {"error": "Open the address that `jevcal review --web` printed last."}
        response = await call_next(request) if is_allowed(request) else JSONResponse(refusal, 403)
        response.headers.update(headers)
        return response

    async def page(_: Request) -> Response:
        return HTMLResponse(html)

    def route(act: Callable[[_Action], Any]) -> Route:
        # On the event loop itself, so that no two requests ever change the session at once.
        async def endpoint(request: Request) -> Response:
            try:
                return JSONResponse(act(_Action.model_validate_json(await request.body())))
            except ValidationError:
                return JSONResponse({"error": "the review page sends no such request."}, 400)
            except JevcalError as error:
                return JSONResponse({"error": str(error)}, 400)

        return Route(f"/api/{act.__name__}", endpoint, methods=["POST"])

    each = (
        actions.next,
        actions.again,
        actions.show,
        actions.skip,
        actions.answer,
        actions.undo,
        actions.section,
    )
    return Starlette(
        routes=[Route("/", page), *map(route, each)],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)],
    )
