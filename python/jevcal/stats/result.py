"""What every result shares: plain dictionaries, frames, a short repr and a notebook view."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, dataclass_transform

import numpy as np

if TYPE_CHECKING:
    import polars as pl

JSON_SCHEMA = 1


def plain(value: Any) -> Any:
    """Only what JSON can hold. NaN becomes None, and fields named `_...` stay out."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, datetime):
        return value.isoformat()
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.name[0] != "_"}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value]


def optional(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def ratio(count: Any, size: Any) -> Any:
    """NaN, with no warning, for 0 of 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(count, size)


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"<{'x'.join(map(str, value.shape))} values>"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)


class Result:
    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON types, with None for what is undefined."""
        return dict(plain(self))

    def to_frame(self) -> "pl.DataFrame":
        """The result as a polars frame, with null for what is undefined."""
        import polars as pl

        return pl.DataFrame(self._columns(), strict=False).fill_nan(None)

    def _columns(self) -> dict[str, Any]:
        return {name: [value] for name, value in self.to_dict().items()}

    def _headline(self) -> dict[str, Any]:
        shown = [(name, value) for name, value in vars(self).items() if name[0] != "_"]
        return dict(shown[:5])

    def __repr__(self) -> str:
        parts = ", ".join(f"{name}={_brief(value)}" for name, value in self._headline().items())
        return f"{type(self).__name__}({parts})"

    def _repr_html_(self) -> str:
        from jevcal.report.notebook import notebook_view

        return notebook_view(self)


@dataclass_transform(frozen_default=True, eq_default=False)
def result_type(cls: Any) -> Any:
    return dataclass(frozen=True, eq=False, repr=False)(cls)


def long_columns(axis: str, index: Any, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Columns for arrays over `index`, with a `question` column if they have that axis too."""
    shape = np.shape(next(iter(arrays.values())))
    columns = {"question": np.repeat(np.arange(shape[0]), shape[1])} if len(shape) == 2 else {}
    columns[axis] = np.broadcast_to(index, shape).ravel()
    return columns | {name: np.ravel(values) for name, values in arrays.items()}


@dataclass(frozen=True)
class Reason:
    """A cause or a note: `code` is for programs and `message` for people."""

    code: str
    message: str
