"""Stores a suite's finished run logs as Zstandard, and restores them.

Each new form is whole on disk before the old one goes, and readers take either or both.
"""

import os
from pathlib import Path

from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.data.config import config_path
from jevcal.data.read_options import PathLike
from jevcal.files.storage import locked, replace_file, writing
from jevcal.files.zstandard import zstd
from jevcal.results.suite import Packed, PackedFile
from jevcal.suites.runs.files import files_of, lock_path, log_content, log_paths, packed, unpacked
from jevcal.suites.suite import Suite

_LEVEL = 12
# A case's lines lie a whole pass over the suite apart. Plain `zstd -d` allows this window.
_WINDOW_LOG = 27


def _compressed(content: bytes) -> bytes:
    option = zstd.CompressionParameter
    options: dict[int, int] = {
        option.compression_level: _LEVEL,
        option.window_log: _WINDOW_LOG,
        option.checksum_flag: 1,
    }
    found: bytes = zstd.compress(content, options=options)
    return found


def _convert(file: Path, *, unpack: bool) -> PackedFile | None:
    old, new = (packed(file), file) if unpack else (file, packed(file))
    if not old.exists():
        return None
    with log_content(file) as content:
        whole = bytes(content)
    before = old.stat().st_size
    replace_file(new, whole if unpack else _compressed(whole))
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


def pack(suite: PathLike, *, unpack: bool = False) -> Packed:
    """Compresses a suite's finished run logs with nothing lost, or restores them.

    Every command reads both forms, and `run` can add to either.
    """
    folder = Path(suite)
    config_path(folder)
    notes = []
    with locked(lock_path(folder), wait=0, busy="`jevcal run` is writing here"):
        paths = log_paths(folder)
        is_open = paths and not unpack and any(file.exists() for file in files_of(paths[-1]))
        if is_open and not Suite(folder).coverage(paths[-1]).complete:
            message = f"Run {paths.pop().stem} is unfinished, and stays as it is. Resume it first."
            notes.append(Reason("unfinished_run", message))
        done = [_convert(file, unpack=unpack) for path in paths for file in files_of(path)]
    return Packed(
        schema=JSON_SCHEMA,
        source=str(folder),
        unpacked=unpack,
        files=tuple(filter(None, done)),
        notes=tuple(notes),
    )
