"""One row per grade."""

from dataclasses import replace

import numpy as np

from jevcal.data.reading import Reading
from jevcal.errors import InputError, quoted
from jevcal.readers.tables.table import Coded, Columns, Table
from jevcal.stats.arrays import Flags

_REQUIRED = [("case_id",), ("question",), ("probability", "answer")]


_OPTIONAL = [
    *("run", "label", "group", "model", "split", "yes_means"),
    *("question_hash", "error", "origin", "tags", "reason", "state", "reviewer", "graded_at"),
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
        columns = Columns(_REQUIRED, _OPTIONAL, reading.columns or {})
        if reading.by in (None, "tags") or columns.matches([reading.by]):
            return columns
        return Columns(
            _REQUIRED, [*_OPTIONAL, "slice"], {**columns.renamed, "slice": reading.by or ""}
        )

    def to_long(self, table: Table, reading: Reading) -> Table:
        columns = self.columns(reading)
        if reading.by not in (None, "tags"):
            (name,) = columns.matches([reading.by])
            if name not in table:
                raise InputError(f"{table.name}: no column {quoted(reading.by)}. Check --by.")
            table = replace(table, frame=table.frame.with_columns(slice=name))
        return table.filter(~_repeated_headers(table, columns))


SHAPE = Long()
