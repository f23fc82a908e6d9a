"""Folders of logs to which each writer adds a file of its own, so that branches never conflict."""

import secrets
from datetime import UTC, datetime
from pathlib import Path


def parts_in(folder: Path) -> list[Path]:
    """Oldest first: the names are times."""
    return sorted(folder.glob("[!.]*.jsonl"))


def new_part(folder: Path) -> Path:
    return folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(3)}.jsonl"
