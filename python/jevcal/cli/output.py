"""Prints a result, and writes its files."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from jevcal.base.errors import InputError, JevcalError, ServiceError, printable, safe_in_logs
from jevcal.base.result import JSON_SCHEMA, Result, json_text

if TYPE_CHECKING:
    from jevcal.analysis.results.presented import Presented
    from jevcal.report.blocks import Block

GATE_FAILED = 1
BAD_INPUT = 2
SERVICE_FAILED = 3
ESCALATE = 4


def complain(message: str) -> None:
    with suppress(OSError):
        typer.echo(f"error: {safe_in_logs(printable(message))}", err=True)


def report_error(error: BaseException, message: str, *, as_json: bool) -> None:
    """Says what went wrong on standard error and, for a program that asked for JSON, as JSON."""
    complain(message)
    if as_json:
        code = (
            "bad_input" if isinstance(error, JevcalError | typer.TyperException) else "unforeseen"
        )
        code = "service_failed" if isinstance(error, ServiceError) else code
        content = {"schema": JSON_SCHEMA, "error": {"code": code, "message": message}}
        with suppress(JevcalError):
            print_text(json.dumps(content, indent=2) + "\n")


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
        typer.echo(safe_in_logs(text).encode(), nl=False)


def emit(
    result: "Result", blocks: Iterable["Block"], as_json: bool, afterwards: Iterable[str] = ()
) -> None:
    """`afterwards` are remarks on what the command did, which JSON keeps off standard output."""
    remarks = [" ".join(said)] if (said := list(afterwards)) else []
    with printing():
        if as_json:
            # The escape reads back as the same text, and is no command to a CI runner.
            typer.echo(json_text(result).replace("##[", "##\\u005b"), nl=False)
        if shown := remarks if as_json else [*blocks, *remarks]:
            from jevcal.report.terminal import show

            show(shown, stderr=as_json)


class OutputFiles:
    """The files that a command will write. Make it first: it refuses any that would be lost.

    `names` go into the folder `out`, if there is one. `elsewhere` gives some of them a path of
    their own. `arguments` are the command's other arguments, whose paths are its inputs.
    """

    def __init__(
        self,
        out: Path | None,
        names: Iterable[str],
        arguments: Iterable[object],
        elsewhere: Mapping[str, Path | None] | None = None,
    ) -> None:
        from jevcal.base.files.outputs import require_free

        self.paths = {name: out / name for name in names if out}
        self.paths |= {name: path for name, path in (elsewhere or {}).items() if path}
        inputs = [each for each in arguments if isinstance(each, Path)]
        places: dict[str, str] = {}
        for name, path in self.paths.items():
            require_free(path, name, inputs)
            if (other := places.setdefault(os.path.realpath(path), name)) != name:
                raise InputError(f"{path}: would hold both {other} and {name}. Name two files.")

    def write(self, contents: Mapping[str, Callable[[], str]]) -> list[str]:
        """Writes those of the contents that were asked for, and returns a remark that says so."""
        from jevcal.base.files.outputs import write_output

        texts = {name: make() for name, make in contents.items() if name in self.paths}
        for name, text in texts.items():
            write_output(self.paths[name], name, text)
        written = [str(self.paths[name]) for name in texts]
        return [f"Wrote {', '.join(written)}."] if written else []


def json_and_report(
    result: "Presented", name: str, *, no_states: bool
) -> dict[str, Callable[[], str]]:
    return {
        name: lambda: json_text(result),
        "report.html": lambda: result._presenter.html(result, with_states=not no_states),
    }
