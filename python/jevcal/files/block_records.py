"""How often each question's block was right, as the comments in `thresholds.toml` record it.

It is a comment since it decides nothing, and since an older jevcal refuses a key that it lacks.
"""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jevcal.base.text_files import read_settings

_RECORD = re.compile(r"(?m)^# jevcal: .*; (\d+) of its (\d+) blocks were right\s*\n(\[.*)")


class BlockRecord(NamedTuple):
    right: int
    labelled: int

    @property
    def comment(self) -> str:
        return f"; {self.right} of its {self.labelled} blocks were right" if self.labelled else ""


def block_records(path: Path) -> dict[str, BlockRecord]:
    found = {}
    for right, labelled, header in _RECORD.findall(read_settings(path)):
        with suppress(tomllib.TOMLDecodeError):
            for name in tomllib.loads(header.strip()).get("questions", ()):
                found[name] = BlockRecord(int(right), int(labelled))
    return found
