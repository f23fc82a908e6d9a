"""A run's files: `runs/<id>.jsonl` and its later parts, each of which may be packed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from io import BufferedIOBase
from pathlib import Path

from jevcal.base import limits
from jevcal.base.errors import InputError
from jevcal.base.files.storage import parts_in
from jevcal.base.text_files import line_too_long, reading
from jevcal.tables.records import Content, content_of

PACKED = ".zst"


def packed(path: Path) -> Path:
    return path.with_name(path.name + PACKED)


def _in_either_form(folder: Path) -> list[Path]:
    """By their unpacked names, oldest first: the names are times."""
    unpacked_names = (path.with_suffix("") for path in folder.glob(f"[!.]*.jsonl{PACKED}"))
    found = {*parts_in(folder), *unpacked_names}
    return sorted(found, key=lambda path: path.stem)


def log_paths(folder: Path) -> list[Path]:
    return _in_either_form(folder / "runs")


def run_of(name: str) -> str | None:
    """The run that the file of this name in a suite belongs to, if it is a run's."""
    folder, _, rest = name.partition("/")
    return rest.partition("/")[0].partition(".jsonl")[0] if folder == "runs" else None


def lock_path(folder: Path) -> Path:
    """Held by whoever writes or packs a suite's logs."""
    return folder / "runs" / ".jevcal.lock"


def new_log_path(folder: Path) -> Path:
    """Names a new run's log by the time, so finely that no other branch takes the name."""
    return folder / "runs" / f"{datetime.now(UTC):%Y%m%dT%H%M%SZ-%f}.jsonl"


def files_of(path: Path) -> list[Path]:
    """A log, and what later commands added to it in the folder of its name."""
    return [path, *_in_either_form(path.with_suffix(""))]


def _stretches(file: BufferedIOBase, size: int, path: Path) -> Iterator[bytes]:
    """Yield a file in stretches of whole lines, each a little over `size` bytes."""
    while stretch := file.read(size):
        if len(rest_of_line := file.readline(limits.LINE_BYTES + 1)) > limits.LINE_BYTES:
            raise line_too_long(f"{path}, a line")
        yield stretch + rest_of_line


def _unpacking(path: Path, size: int) -> Iterator[bytes]:
    from jevcal.base.files.zstandard import zstd

    try:
        with reading(path), zstd.open(path) as file:
            for stretch in _stretches(file, size, path):
                if file.tell() > limits.FILE_BYTES:
                    raise InputError(f"{path}: unpacks to more than a file may hold.")
                yield stretch
    except (zstd.ZstdError, EOFError) as error:
        raise InputError(f"{path}: is damaged ({error}). Restore it from git.") from None


def unpacked(path: Path) -> bytes:
    return b"".join(_unpacking(path, 2**24))


@contextmanager
def log_content(path: Path) -> Iterator[Content]:
    """Both forms are there only if `pack` was stopped halfway, or two branches were merged."""
    if not path.exists() and packed(path).exists():
        yield unpacked(packed(path))
        return
    with content_of(path) as content:
        if packed(path).exists() and content[: len(other := unpacked(packed(path)))] != other:
            raise InputError(f"{path}: differs from {packed(path).name}. Remove the wrong one.")
        yield content


def _copied(path: Path, size: int) -> Iterator[bytes]:
    with reading(path), path.open("rb") as file:
        yield from _stretches(file, size, path)


def log_stretches(path: Path, size: int) -> Iterator[tuple[int, Content]]:
    """Lines and how many came before them, so that a large log is never all in memory."""
    is_plain, is_packed = path.exists(), (other := packed(path)).exists()
    if is_plain == is_packed or (is_plain and path.stat().st_size <= size):
        with content_of(path) if is_plain and not is_packed else log_content(path) as content:
            yield 0, content
        return
    lines, last = 0, b""
    for stretch in _unpacking(other, size) if is_packed else _copied(path, size):
        # Counting is slow, so a stretch is counted only once another follows it.
        lines, last = lines + last.count(b"\n"), stretch
        yield lines, stretch
