"""Progress on standard error: a bar in a terminal, and plain lines anywhere else."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from jevcal.stats.progress import listener, narrator

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def meter(title: str) -> Iterator[Callable[[float | None, str], None]]:
    if sys.stderr.isatty():
        from rich.progress import BarColumn, Progress, TextColumn

        from jevcal.report.terminal import console

        columns = TextColumn(title), BarColumn(20), TextColumn("{task.description}", markup=False)
        with Progress(
            *columns,
            console=console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as bar:
            task = bar.add_task("", total=None)
            yield lambda done, text: bar.update(task, total=1, completed=done, description=text)
        return
    from jevcal.report.phrases import duration

    latest = [""]
    ended = threading.Event()
    started = time.monotonic()

    def tell() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LINES):
            so_far = f"{duration(time.monotonic() - started)} so far"
            with suppress(OSError):
                print(f"{title}: {latest[0] or so_far}", file=sys.stderr, flush=True)

    threading.Thread(target=tell, daemon=True).start()
    try:
        yield lambda _, text: latest.__setitem__(0, text)
    finally:
        ended.set()


@contextmanager
def working() -> Iterator[None]:
    with meter("Working") as update:
        token = listener.set(
            lambda done: update(done, f"resampling, {done:.0%}" if done < 1 else "")
        )
        told = narrator.set(lambda text: update(None, text))
        try:
            yield
        finally:
            listener.reset(token)
            narrator.reset(told)
