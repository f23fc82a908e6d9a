"""The journal's files: how they are named, read, written and packed.

Each writer starts a file of its own, so that branches merge. A file's name begins with the time
of its newest record, and ends with a hash of its content, so that two branches which write the
same records also agree on the name.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

from jevcal.base.files.json import json_line
from jevcal.base.files.storage import LOG_SCHEMA, records_in, replace_file
from jevcal.base.reasons import Reason
from jevcal.suite.runs.files import PACKED, log_stretches, packed
from jevcal.suite.runs.packing import compressed

# Small enough that a reader who wants only the latest entries parses little else.
_RECORDS_IN_A_FILE = 1000
_BYTES_IN_A_FILE = 8 * 2**20
_BYTES_READ_AT_ONCE = 2**20


def time_in_name(at: datetime) -> str:
    """Spells a time as the start of a file's name, which sorts as the times do."""
    return f"{at.astimezone(UTC):%Y%m%dT%H%M%S}"


def files_in(folder: Path, *, at_any_depth: bool = False) -> list[Path]:
    """Lists a folder's files, oldest first. A packed one goes by its name without `.zst`."""
    find = folder.rglob if at_any_depth else folder.glob
    unpacked_names = (path.with_suffix("") for path in find(f"[!.]*.jsonl{PACKED}"))
    return sorted({*find("[!.]*.jsonl"), *unpacked_names}, key=str)


def read_records(
    path: Path, notes: list[Reason], containing: Collection[str] = ("",)
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields a file's records, each with its place for error messages.

    Only lines `containing` one of those texts are parsed, which keeps a search quick.
    """
    wanted = {text.encode() for text in containing}
    for lines_before, stretch in log_stretches(path, _BYTES_READ_AT_ONCE):
        if all(stretch.find(text) < 0 for text in wanted):
            continue
        parts = [bytes(stretch)] if b"" in wanted else bytes(stretch).splitlines(keepends=True)
        for first, part in enumerate(parts, lines_before + 1):
            if any(text in part for text in wanted):
                for number, record in records_in(BytesIO(part), path, notes, first_line=first):
                    yield f"{path}, line {number}", record


def _write_file(folder: Path, lines: Sequence[bytes], newest: datetime, *, pack: bool) -> Path:
    content = b"".join(lines)
    path = folder / f"{time_in_name(newest)}-{sha256(content).hexdigest()[:12]}.jsonl"
    if pack:
        path, content = packed(path), compressed(content)
    replace_file(path, content)
    return path


def write_records(
    folder: Path, records: Iterable[tuple[datetime, Mapping[str, Any]]], *, pack: bool = False
) -> list[Path]:
    """Writes records, each given with its time, to as many new files as keep every file small."""
    written = []
    lines: list[bytes] = []
    times = []
    size = 0
    for at, record in records:
        lines.append(json_line({"schema": LOG_SCHEMA, **record}).encode(errors="backslashreplace"))
        times.append(at)
        size += len(lines[-1])
        if len(lines) >= _RECORDS_IN_A_FILE or size >= _BYTES_IN_A_FILE:
            written.append(_write_file(folder, lines, max(times), pack=pack))
            lines, times, size = [], [], 0
    if lines:
        written.append(_write_file(folder, lines, max(times), pack=pack))
    return written
