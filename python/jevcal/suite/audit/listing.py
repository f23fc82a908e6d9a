"""Fingerprints a log, so that the ledger can tell when one is gone, shortened or edited.

A log may grow, be packed, or be saved with other line ends, and still match its fingerprint.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from jevcal.suite.runs.files import log_stretches, packed

_BYTES_READ_AT_ONCE = 2**22


class Fingerprint(NamedTuple):
    """The length in bytes, and the hash, of a log's whole lines."""

    length: int
    digest: str


def exists_in_either_form(path: Path) -> bool:
    return path.is_file() or packed(path).is_file()


def _text(path: Path) -> Iterator[bytes]:
    for _, stretch in log_stretches(path, _BYTES_READ_AT_ONCE):
        text = bytes(stretch).removeprefix(BOM_UTF8)
        yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def fingerprint(path: Path) -> Fingerprint:
    """Leaves out a last line that has no end, since it may still be being written."""
    digest, length = sha256(), 0
    for text in _text(path):
        end = text.rfind(b"\n") + 1
        digest.update(text[:end])
        length += end
    return Fingerprint(length, digest.hexdigest()[:16])


def _begins_with(path: Path, listed: Fingerprint) -> bool:
    digest, left = sha256(), listed.length
    for text in _text(path):
        digest.update(text[:left])
        left -= min(left, len(text))
    # An editor may have dropped the last line's end.
    digest.update(b"\n" if left == 1 else b"")
    return digest.hexdigest()[:16] == listed.digest


def is_intact(folder: Path, name: str, listed: Fingerprint) -> bool:
    """Whether the suite in `folder` still has everything that was listed under this name."""
    if exists_in_either_form(path := folder / name):
        return _begins_with(path, listed)
    # People rename files of labels, and sort them into folders.
    others = (folder / "labels").rglob("[!.]*.jsonl") if name.startswith("labels/") else ()
    likeliest_first = sorted(others, key=lambda other: other.name != path.name)
    return any(_begins_with(other, listed) for other in likeliest_first)
