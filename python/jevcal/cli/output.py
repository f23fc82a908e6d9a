"""Prints a result, and writes its files."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from jevcal.base.errors import JevcalError, printable
from jevcal.base.result import Result, json_text

if TYPE_CHECKING:
    from jevcal.report.blocks import Block
    from jevcal.results.presented import Presented

GATE_FAILED = 1
BAD_INPUT = 2
SERVICE_FAILED = 3
ESCALATE = 4


def complain(message: str) -> None:
    with suppress(OSError):
        typer.echo(f"error: {printable(message)}", err=True)


def in_one_line(error: BaseException) -> str:
    if isinstance(error, JevcalError):
        return str(error)
    if os.environ.get("JEVCAL_DEBUG"):
        raise error
    said = " ".join(str(error).split())[:300]
    return f"jevcal did not expect this {type(error).__name__}: {said}. JEVCAL_DEBUG=1 shows where."


@contextmanager
def printing() -> Iterator[None]:
    """The command line library would turn a closed pipe into exit 1, which is a gate's."""
    try:
        yield
    except OSError as error:
        # Or Python would fail on the same text again as it exits.
        with suppress(OSError, ValueError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise JevcalError(f"the output can't be written: {error.strerror or error}.") from None


def print_text(text: str) -> None:
    with printing():
        typer.echo(text.encode(), nl=False)


def emit(
    result: "Result", blocks: Iterable["Block"], as_json: bool, afterwards: Iterable[str] = ()
) -> None:
    """`afterwards` are remarks on what the command did, which JSON keeps off standard output."""
    remarks = [" ".join(said)] if (said := list(afterwards)) else []
    with printing():
        if as_json:
            typer.echo(json_text(result), nl=False)
        if shown := remarks if as_json else [*blocks, *remarks]:
            from jevcal.report.terminal import show

            show(shown, stderr=as_json)


def write_files(files: Mapping[Path | None, str]) -> list[str]:
    from jevcal.files.storage import replace_file

    for path, text in files.items():
        if path is not None:
            replace_file(path, text)
    written = [str(path) for path in files if path is not None]
    return [f"Wrote {', '.join(written)}."] if written else []


def report_files(
    result: "Presented", out: Path | None, name: str, *, no_states: bool
) -> dict[Path | None, str]:
    if out is None:
        return {}

    return {
        out / name: json_text(result),
        out / "report.html": result._presenter.html(result, with_states=not no_states),
    }
