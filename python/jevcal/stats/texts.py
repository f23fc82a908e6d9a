"""Hands columns of text to the core whole, and makes Python strings only of those to be shown."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from jevcal.stats import _core

if TYPE_CHECKING:
    import polars as pl

_ROWS_AT_ONCE = 2**15


class EndToEnd(NamedTuple):
    """Texts as the core takes them: their UTF-8 bytes joined, and the length of each."""

    joined: bytearray
    lengths: NDArray[np.uint32]

    @classmethod
    def of(cls, texts: "Sequence[str] | pl.Series") -> Self:
        """A null in a column counts as an empty text."""
        if isinstance(texts, Sequence | np.ndarray):
            encoded = [text.encode() for text in texts]
            return cls(bytearray().join(encoded), np.array(list(map(len, encoded)), np.uint32))
        joined = bytearray()
        # In parts, since joining copies twice, and one string of polars holds 4 GiB at most.
        for first in range(0, len(texts), _ROWS_AT_ONCE):
            joined += texts[first : first + _ROWS_AT_ONCE].str.join("").item().encode()
        return cls(joined, texts.str.len_bytes().fill_null(0).to_numpy())

    def number(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """Return a row for each distinct text, in sorted order, and each row's place among them."""
        return _core.number_texts(np.frombuffer(self.joined, np.uint8), self.lengths)

    def lots(self, prefix: str) -> NDArray[np.uint64]:
        """Hash each text, after the prefix, to a number."""
        return _core.lottery(np.frombuffer(self.joined, np.uint8), self.lengths, prefix)


@dataclass(frozen=True, eq=False)
class CaseIds:
    """The ids of some cases, which stay in their column until they are asked for.

    It is indexed like an array of strings, and `take` picks cases without making any. With no
    column, the cases are named by their numbers.
    """

    column: "pl.Series | None"
    rows: NDArray[np.uint32]

    @classmethod
    def of(cls, column: "pl.Series") -> Self:
        return cls(column, np.arange(len(column), dtype=np.uint32))

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    @overload
    def __getitem__(self, chosen: int | np.integer[Any]) -> str: ...
    @overload
    def __getitem__(self, chosen: NDArray[Any] | slice) -> NDArray[np.object_]: ...
    def __getitem__(self, chosen: Any) -> Any:
        if np.ndim(rows := self.rows[chosen]):
            return np.array(type(self)(self.column, rows).tolist(), dtype=object)
        return str(rows) if self.column is None else self.column[int(rows)]

    def take(self, chosen: NDArray[Any], axis: int = 0) -> Self:
        """Keep the cases that these flags or positions pick. `axis` only mirrors NumPy."""
        if chosen.dtype == np.bool_ and chosen.all():
            return self
        return type(self)(self.column, self.rows[chosen])

    def hiding(self, hidden: NDArray[np.bool_], stand_in: str) -> Self:
        """Show this text in place of the ids of the flagged cases."""
        if self.column is None or not hidden.any():
            return self
        column = self.column.clone().append(type(self.column)([stand_in]))
        return type(self)(column, np.where(hidden, np.uint32(len(self.column)), self.rows))

    def are_among(self, ids: Collection[str]) -> NDArray[np.bool_]:
        """Flag the cases that have one of these ids."""
        if self.column is None or not ids:
            return np.isin(self.rows, [int(each) for each in ids])
        return self.column.gather(self.rows).is_in(list(ids)).to_numpy()

    def tolist(self) -> list[str]:
        if self.column is None:
            return list(map(str, self.rows.tolist()))
        return self.column.gather(self.rows).to_list()
