"""The seam for a table's shape: each turns its own layout into one row per grade."""

from typing import Protocol

from jevcal.data.reading import Reading
from jevcal.readers.tables.columns import Columns
from jevcal.readers.tables.shapes import long, options, wide
from jevcal.readers.tables.table import Table


class Shape(Protocol):
    def fits(self, reading: Reading) -> bool:
        """Whether the options ask for this shape. It is never guessed from the cells."""

    def columns(self, reading: Reading) -> Columns: ...

    def to_long(self, table: Table, reading: Reading) -> Table: ...


# The first that fits is used.
SHAPES: tuple[Shape, ...] = (wide.SHAPE, options.SHAPE, long.SHAPE)
