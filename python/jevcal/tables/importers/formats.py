"""Lists the formats that can be imported, and recognises their files."""

import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from jevcal.base.validation import one_of
from jevcal.tables.importers.rows import Given, Rows

_HEAD_BYTES = 2**16


class Format(NamedTuple):
    """A format's importer, and how to recognise the format.

    `mark` is a pattern in the first bytes of its file, and `member` is a file in its folder.
    `needs` holds the options that its import command requires.
    """

    module: str
    mark: bytes
    needs: str = ""
    member: str | None = None


FORMATS = {
    "huncho": Format("huncho", rb'"stateHash"', "--labels FILE"),
    "abide": Format("abide", rb'"sessionId".*"verdicts"', "--model NAME", "events.jsonl"),
    "jevals": Format("jevals", rb'"index": ?\d+,.*"results": ?\{', "--model NAME"),
    "promptfoo": Format("promptfoo", rb'"(gradingResult|evalId|promptIdx)"'),
    "jevassert": Format("jevassert", rb'"case_id".*"answers": ?\{', member="pack.yaml"),
    "inspect": Format(
        "inspect_ai",
        rb'(?s)\APK.*(_journal/|header\.json)|"eval": ?\{.*"task_id"',
        "--label-field NAME",
    ),
    "deepeval": Format("deepeval", rb'"metricsData"', "--label-field NAME"),
    "label-studio": Format("label_studio", rb'"was_cancelled"'),
    "mlflow": Format("mlflow", rb'"trace_location"'),
}


def reader_of(tool: str) -> Callable[[Given], Rows]:
    one_of(tool, "the format", FORMATS)
    module = import_module(f"jevcal.tables.importers.{FORMATS[tool].module}")
    read: Callable[[Given], Rows] = module.read
    return read


def _tool_of(path: Path) -> str | None:
    if path.is_dir():
        found = (name for name, f in FORMATS.items() if f.member and (path / f.member).exists())
        return None if (path / "jevcal.toml").exists() else next(found, None)
    # A pipe's content is gone, and opening it again would wait for ever.
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return next((name for name, each in FORMATS.items() if re.search(each.mark, head)), None)


def import_advice(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if tool := _tool_of(path):
            given = path.parent if tool == "jevassert" and path.is_file() else path
            command = f"jevcal import {tool} {shlex.quote(str(given))} {FORMATS[tool].needs}"
            return (
                f"{path}: looks like the output of {tool}. Turn it into a grade table first: "
                f"{command.strip()} --out grades.csv"
            )
    return None
