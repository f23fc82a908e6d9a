"""Lists the shapes that a table can have. Each module turns its layout into one row per grade."""

from typing import Protocol

from jevcal.model.read_options import ReadOptions
from jevcal.tables.columns import Columns
from jevcal.tables.shapes import long, options, picks, wide
from jevcal.tables.table import Table


class Shape(Protocol):
    def fits(self, reading: ReadOptions) -> bool:
        """Whether the options ask for this shape. It is never guessed from the cells."""

    def columns_for(self, reading: ReadOptions) -> Columns: ...

    def to_long(self, table: Table, reading: ReadOptions) -> Table: ...


# The first that fits is used.
SHAPES: tuple[Shape, ...] = (picks, wide, options, long)
