"""Stores a column as its distinct values and a code per row, so each value is parsed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
U = TypeVar("U")
Codes = NDArray[np.uint32]
_ROWS_IN_CACHE = 2**15


@dataclass(frozen=True)
class Coded(Generic[T]):
    values: Sequence[T]
    codes: Codes

    def per_row(self, dtype: type) -> NDArray[Any]:
        if len(self.values) == 1:
            return np.full(len(self.codes), self.values[0], dtype)
        return looked_up(np.array(self.values, dtype=dtype), self.codes)

    def at(self, row: int) -> T:
        return self.values[int(self.codes[row])]

    def map(self, convert: Callable[[T], U]) -> "Coded[U]":
        return Coded(list(map(convert, self.values)), self.codes)

    def where(self, holds: Callable[[T], object]) -> NDArray[np.bool_]:
        return self.map(lambda value: bool(holds(value))).per_row(np.bool_)

    def take(self, rows: NDArray[Any]) -> "Coded[T]":
        return Coded(self.values, self.codes[rows])


def looked_up(values: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    """Return `values[codes]`, working in chunks because NumPy makes a wider copy of the codes."""
    found = np.empty(len(codes), values.dtype)
    for first in range(0, len(codes), _ROWS_IN_CACHE):
        rows = slice(first, first + _ROWS_IN_CACHE)
        values.take(codes[rows], out=found[rows], mode="clip")
    return found


def joint_key(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Combine two integer columns into one that sorts like the pair, in the narrowest type."""
    width = int(second.max(initial=0)) + 1
    kind = np.uint32 if (int(first.max(initial=0)) + 1) * width < 2**32 else np.uint64
    keys = np.multiply(first, width, dtype=kind, casting="unsafe")
    np.add(keys, second, out=keys, casting="unsafe", dtype=kind)
    return np.asarray(keys)


def stable_order(keys: NDArray[Any]) -> Codes:
    """Return the order that sorts these unsigned numbers, and keeps equal ones as they are."""
    if keys.max(initial=0) >= 2**32:
        return np.argsort(keys, kind="stable").astype(np.uint32)
    if keys.max(initial=0) == len(keys) - 1:
        # With one row for each case, each key is its own place in the order.
        rows = np.full(len(keys), len(keys), np.uint32)
        rows[keys] = np.arange(len(keys), dtype=np.uint32)
        if rows.max() < len(keys):
            return rows
    if 4 * np.count_nonzero(differs := keys[1:] != keys[:-1]) < len(keys) - 1:
        # A case's runs mostly stand together, and can then be moved as one.
        starts = np.append(0, np.flatnonzero(differs) + 1)
        order = stable_order(keys[starts])
        lengths = np.diff(starts, append=len(keys))[order]
        shifts = (starts[order] - (lengths.cumsum() - lengths)).astype(np.uint32)
        return np.asarray(shifts.repeat(lengths) + np.arange(len(keys), dtype=np.uint32))
    # NumPy sorts plain numbers ten times as fast as it finds their order.
    with_rows = keys.astype(np.uint64)
    with_rows <<= 32
    with_rows |= np.arange(len(keys), dtype=np.uint32)
    with_rows.sort()
    return with_rows.astype(np.uint32)


def paired(first: Coded[Any], second: Coded[Any]) -> Coded[tuple[Any, Any]]:
    """Combine two columns into one, whose values are the pairs that occur together in a row."""
    width = max(len(second.values), 1)
    if len(first.values) * width <= len(first.codes):
        keys = first.codes * np.uint32(width) + second.codes
        used = are_used(keys, len(first.values) * width)
        pairs = np.flatnonzero(used)
        codes = looked_up((np.cumsum(used) - 1).astype(np.uint32), keys)
    else:
        pairs, codes = np.unique(
            first.codes.astype(np.int64) * width + second.codes, return_inverse=True
        )
    values = [(first.values[key // width], second.values[key % width]) for key in pairs.tolist()]
    return Coded(values, codes.astype(np.uint32, copy=False))


def first_rows(codes: Codes) -> Codes:
    """Return the first row that has each code, or the number of rows for a code that none has."""
    first = np.full(int(codes.max()) + 1 if len(codes) else 0, len(codes), np.uint32)
    np.minimum.at(first, codes, np.arange(len(codes), dtype=np.uint32))
    return first


def are_used(codes: Codes, count: int) -> NDArray[np.bool_]:
    used = np.zeros(count, dtype=np.bool_)
    for first in range(0, len(codes), _ROWS_IN_CACHE):
        used[codes[first : first + _ROWS_IN_CACHE].astype(np.intp)] = True
        if count <= _ROWS_IN_CACHE and used.all():
            break
    return used
