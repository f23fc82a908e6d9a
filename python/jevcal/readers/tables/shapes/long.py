"""One row per grade."""

import numpy as np

from jevcal.data.reading import Reading
from jevcal.readers.tables.table import Coded, Columns, Table
from jevcal.stats.arrays import Flags

_REQUIRED = [("case_id",), ("question",), ("probability", "answer")]


_OPTIONAL = [
    *("run", "label", "group", "model", "split", "yes_means"),
    *("question_hash", "error", "origin", "tags", "reason", "state"),
]


def _repeated_headers(table: Table, columns: Columns) -> Flags:
    """As in files that were joined end to end."""
    found = np.ones(len(table), dtype=np.bool_)
    for name in ("question", "case_id"):
        if found.any():
            texts = table.texts(name)
            found &= Coded(
                [name in columns.matches([text]) for text in texts.values], texts.codes
            ).per_row(np.bool_)
    return found


class Long:
    def fits(self, reading: Reading) -> bool:
        return True

    def columns(self, reading: Reading) -> Columns:
        return Columns(_REQUIRED, _OPTIONAL, reading.columns or {})

    def to_long(self, table: Table, reading: Reading) -> Table:
        return table.filter(~_repeated_headers(table, self.columns(reading)))


SHAPE = Long()
