"""Stores a run log as Zstandard, and restores it.

Each new form is whole on disk before the old one goes, and readers take either or both.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from jevcal.base.errors import InputError
from jevcal.base.files.storage import replace_file, writing
from jevcal.base.files.zstandard import zstd
from jevcal.suite.runs.files import log_content, packed, unpacked

_LEVEL = 12


# A case's lines lie a whole pass over the suite apart. Plain `zstd -d` allows this window.
_WINDOW_LOG = 27


@dataclass(frozen=True, kw_only=True)
class PackedFile:
    path: str
    bytes_before: int
    bytes_after: int


def compressed(content: bytes) -> bytes:
    option = zstd.CompressionParameter
    options: dict[int, int] = {
        option.compression_level: _LEVEL,
        option.window_log: _WINDOW_LOG,
        option.checksum_flag: 1,
    }
    found: bytes = zstd.compress(content, options=options)
    return found


def _content(file: Path) -> bytes:
    """Copies a log, and lets go of its mapping. Windows can't remove a file that is mapped."""
    with log_content(file) as content:
        return bytes(content)


def convert_log(file: Path, *, unpack: bool) -> PackedFile | None:
    old, new = (packed(file), file) if unpack else (file, packed(file))
    if not old.exists():
        return None
    whole = _content(file)
    before = old.stat().st_size
    replace_file(new, whole if unpack else compressed(whole))
    with writing(old):
        if not unpack and unpacked(new) != whole:
            new.unlink()
            raise InputError(f"{file}: did not come back the same, and was left alone.")
        _flush_names(new.parent)
        old.unlink()
    return PackedFile(path=str(new), bytes_before=before, bytes_after=new.stat().st_size)


def _flush_names(folder: Path) -> None:
    """Or a power cut could keep the removal of the old name, and lose the new one."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
