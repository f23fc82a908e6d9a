"""Prints a result, and writes its files."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from jevcal.errors import printable

if TYPE_CHECKING:
    from jevcal.report.blocks import Block
    from jevcal.report.html import Reported
    from jevcal.result import Result

GATE_FAILED = 1
BAD_INPUT = 2
SERVICE_FAILED = 3
ESCALATE = 4


def complain(message: str) -> None:
    typer.echo(f"error: {printable(message)}", err=True)


def json_text(result: "Result") -> str:
    # Indenting needs the slow, pure-Python encoder, so only what a person might read gets it.
    content = result.to_dict()
    text = json.dumps(content, allow_nan=False)
    return (json.dumps(content, indent=2) if len(text) < 200_000 else text) + "\n"


def emit(
    result: "Result", blocks: Iterable["Block"], as_json: bool, afterwards: Iterable[str] = ()
) -> None:
    """`afterwards` are remarks on what the command did, which JSON keeps off standard output."""
    from jevcal.report.terminal import show

    remarks = [" ".join(said)] if (said := list(afterwards)) else []
    if as_json:
        typer.echo(json_text(result), nl=False)
    show(remarks if as_json else [*blocks, *remarks], stderr=as_json)


def write_files(files: Mapping[Path | None, str]) -> list[str]:
    from jevcal.files.storage import replace_file

    for path, text in files.items():
        if path is not None:
            replace_file(path, text)
    written = [str(path) for path in files if path is not None]
    return [f"Wrote {', '.join(written)}."] if written else []


def report_files(
    result: "Reported", out: Path | None, name: str, *, no_states: bool
) -> dict[Path | None, str]:
    if out is None:
        return {}
    from jevcal.commands.charts import html_report

    return {
        out / name: json_text(result),
        out / "report.html": html_report(result, with_states=not no_states),
    }
