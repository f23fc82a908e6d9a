"""Hands columns of text to the core whole, and makes Python strings only of those to be shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

_ROWS_AT_ONCE = 2**15


class EndToEnd(NamedTuple):
    """Texts as the core takes them: their UTF-8 bytes joined, and the length of each."""

    joined: bytes
    lengths: NDArray[np.uint32]

    @classmethod
    def of(cls, texts: "Sequence[str] | pl.Series") -> Self:
        """A null in a column counts as an empty text."""
        if isinstance(texts, Sequence | np.ndarray):
            encoded = [text.encode() for text in texts]
            return cls(b"".join(encoded), np.array(list(map(len, encoded)), np.uint32))
        # One string of polars holds 4 GiB at most.
        parts = (texts[at : at + _ROWS_AT_ONCE] for at in range(0, len(texts), _ROWS_AT_ONCE))
        joined = b"".join(part.str.join("").item().encode() for part in parts)
        return cls(joined, texts.str.len_bytes().fill_null(0).to_numpy())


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

    def tolist(self) -> list[str]:
        if self.column is None:
            return list(map(str, self.rows.tolist()))
        return self.column.gather(self.rows).to_list()
