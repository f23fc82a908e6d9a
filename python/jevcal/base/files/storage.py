"""Writes files safely: each is replaced atomically or appended to, by one writer at a time."""

import mmap
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.json import json_line, parse_record
from jevcal.base.reasons import Reason
from jevcal.base.text_files import reading

LOG_SCHEMA = 1
_READ_BYTES = 2**18


class WriteError(InputError):
    """A file could not be written. Its earlier content is intact."""


class UnreadableRecordError(WriteError):
    """A record was not written, because its file could then no longer be read."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise WriteError(
            f"{path}: can't be written: {error.strerror or error}. Check the path, its "
            "permissions and the free space."
        ) from None


def replace_file(path: Path, content: str | bytes) -> None:
    raw = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    with writing(path):
        try:
            with draft.open("wb") as file:
                file.write(raw)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, wait: float, busy: str) -> Iterator[None]:
    """Hold a lock file. The system frees it when the process dies, so it is never stale."""
    from filelock import FileLock, Timeout

    lock = FileLock(path, timeout=wait)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{path.parent}: {busy}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()


def is_torn(last_line: bytes, path: Path) -> bool:
    """Whether a file's last line was cut off while being written.

    A complete record that only lacks its line end, as an editor may leave it, is not torn.
    """
    if last_line.endswith((b"\n", b"\r")):
        return False
    try:
        parse_record(last_line, path, 0)
    except InputError:
        return last_line.startswith(b"{") or not last_line.strip(b"\0")
    return False


def torn_note(path: Path, line: int) -> Reason:
    message = f"{path}, line {line} was cut off while being written, and is ignored."
    return Reason.note(message)


def _other_schema(record: Mapping[str, Any], where: str) -> InputError:
    return InputError(
        f"{where}: schema is {quoted(record.get('schema'))}, and this jevcal reads {LOG_SCHEMA}. "
        "Upgrade jevcal, or check that it wrote this file."
    )


def records_in(
    file: BinaryIO, path: Path, notes: list[Reason], first_line: int = 1
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each record with its line number. A torn last line is skipped, with a note."""
    name, number = str(path), first_line - 1
    for chunk in file:
        # The file ends its chunks at each \n, so only one with a \r can hold several lines.
        for line in chunk.splitlines(keepends=True) if b"\r" in chunk else (chunk,):
            number += 1
            if line[-1:] != b"\n" and is_torn(line, path):
                notes.append(torn_note(path, number))
            # A record's nesting was checked when it was written.
            elif (record := parse_record(line, name, number, is_shallow=True)) is not None:
                if record.get("schema") != LOG_SCHEMA:
                    raise _other_schema(record, f"{name}, line {number}")
                yield number, record


def read_log(path: Path, notes: list[Reason]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each record of a log, with its file and line for use in error messages."""
    with reading(path), path.open("rb", buffering=_READ_BYTES) as file:
        place = f"{path}, line "
        yield from ((f"{place}{n}", record) for n, record in records_in(file, path, notes))


class Appender:
    """Appends each record to a log whole or not at all. The caller holds the file's lock."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path = path
        self._file = file
        self._failure = ""
        if os.fstat(file.fileno()).st_size:
            with reading(path), mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                start = content.rfind(b"\n") + 1
                start = max(start, content.rfind(b"\r", start) + 1)
                last_line = content[start:]
            if last_line and is_torn(last_line, path):
                file.truncate(start)
            elif last_line:
                file.write(b"\n")

    def add(self, record: Mapping[str, Any]) -> None:
        if self._failure:
            raise WriteError(self._failure)
        line = json_line({"schema": LOG_SCHEMA, **record}).encode(errors="backslashreplace")
        try:
            parse_record(line, self._path, 1)
        except InputError as error:
            cause = str(error).rpartition("line 1: ")[2]
            raise UnreadableRecordError(
                f"{self._path}: a record was not written: {cause}"
            ) from None
        size = os.fstat(self._file.fileno()).st_size
        try:
            with writing(self._path):
                while line:
                    line = line[self._file.write(line) :]
        except WriteError as error:
            self._failure = str(error)
            with suppress(OSError):
                self._file.truncate(size)
            raise


@contextmanager
def appending(path: Path) -> Iterator[Appender]:
    # Unbuffered, so that a killed process loses nothing that it logged.
    with writing(path), path.open("a+b", buffering=0) as file:
        yield Appender(path, file)
        os.fsync(file.fileno())


def parts_in(folder: Path) -> list[Path]:
    """List a folder's log files oldest first, which works because their names are times."""
    return sorted(folder.glob("[!.]*.jsonl"))


def new_part(folder: Path) -> Path:
    """Name a new log file in a folder. Each writer has its own, so branches never conflict."""
    return folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(3)}.jsonl"
