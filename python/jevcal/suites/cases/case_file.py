"""Edits `cases.jsonl`, in the layout where labels are kept in it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jevcal.base.text_files import read_bytes
from jevcal.files.json import json_line, parse_record
from jevcal.files.models import checked
from jevcal.files.storage import replace_file
from jevcal.suites.cases.case import CaseLine


class CaseFile:
    """Edits `cases.jsonl`, and leaves every untouched line as its author wrote it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "cases.jsonl"
        self._lines = read_bytes(self._path).splitlines(keepends=True)
        self._place = {
            checked(CaseLine, raw, self._path).id: at
            for at, line in enumerate(self._lines)
            if (raw := parse_record(line, self._path, at + 1))
        }

    def get(self, case_id: str) -> dict[str, Any]:
        at = self._place[case_id]
        return parse_record(self._lines[at], self._path, at + 1) or {}

    def put(self, case_id: str, raw: Mapping[str, Any]) -> None:
        if case_id not in self._place:
            if self._lines and not self._lines[-1].endswith((b"\n", b"\r")):
                self._lines[-1] += b"\n"
            self._place[case_id] = len(self._lines)
            self._lines.append(b"")
        self._lines[self._place[case_id]] = json_line(raw).encode()

    def save(self) -> None:
        replace_file(self._path, b"".join(self._lines).decode())
