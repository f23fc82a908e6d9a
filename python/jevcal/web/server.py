"""Serves the review page on loopback, until it is interrupted."""

import gc
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Reviewed, Session
from jevcal.model.read_options import PathLike
from jevcal.web.app import make_app


def serve(session: Session, port: int, announce: Callable[[str], object]) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"can't listen on port {port}: {error}. Pick another with --port."
        ) from None
    with listener, suppress(KeyboardInterrupt):
        # Without this, each reply's body would wait for the acknowledgement of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(24)
        config = uvicorn.Config(
            make_app(session, token, port), log_level="warning", lifespan="off", proxy_headers=False
        )
        # Garbage collection over a large suite would delay showing the next change.
        gc.freeze()
        announce(f"http://127.0.0.1:{port}/?token={token}")
        uvicorn.Server(config).run([listener])


def review_page(
    suite: PathLike,
    *,
    reviewer: str = "",
    port: int = 0,
    overlap: float | None = None,
    sample_rate: float | None = None,
    journal: PathLike | None = None,
    announce: Callable[[str], object] = print,
) -> Reviewed:
    """Serves the review page on loopback until Ctrl-C, as `jevcal review --web` does.

    Parameters
    ----------
    suite : path
        The suite's folder.
    port : int
        The port on 127.0.0.1. With 0, a free one is picked.
    announce : callable
        Is given the page's address.
    reviewer : str
        Your name, which is kept with each label. The default is git's `user.name`.
    overlap : float
        The share of changes that a second reviewer gets too.
    sample_rate : float
        The share of the journal's changes to review, beside those in the band. The default, and
        the most, is `audit_rate` in jevcal.toml.
    journal : path
        A journal, or a folder of journals, if it is not the suite's own.

    Returns
    -------
    Reviewed
    """
    options = from_arguments(QueueOptions, locals(), unlabelled=True)
    session = Session(Path(suite), options)
    serve(session, port, announce)
    return session.result()
