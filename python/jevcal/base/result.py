"""Gives every result a plain dictionary, a frame, a short repr and a notebook view."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from html import escape
from typing import TYPE_CHECKING, Any, dataclass_transform

from jevcal.base.errors import number

if TYPE_CHECKING:
    import polars as pl

JSON_SCHEMA = 1
SIMULATED = "The grader is simulated: nothing here measures Jev."
# The suffix of the column for each attribute of an interval.
ENDS = {"": "value", "_low": "low", "_high": "high"}
_ROWS_SHOWN = 25


def plain(value: Any) -> Any:
    """Converts a value to JSON types, with None for NaN and without private fields."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, datetime):
        return value.isoformat()
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.name[0] != "_"}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return [item if isinstance(item, str) else plain(item) for item in value]


def columns_of(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: [row[key] for row in rows] for key in rows[0]}


def question_columns(questions: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Gives the questions' ids, and a column for each of these attributes."""
    attributes = {name: [getattr(each, name) for each in questions.values()] for name in names}
    return {"question": list(questions), **attributes}


def optional(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def _is_array(value: Any) -> bool:
    """Recognises an array without importing NumPy, which `jevcal grade` never needs."""
    return getattr(value, "ndim", 0) > 0


def _brief(value: Any) -> str:
    if _is_array(value):
        return f"<{'x'.join(map(str, value.shape))} values>"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)


def _cell(value: object) -> str:
    text = number(value, 4) if value is None or isinstance(value, float) else str(value)
    return f"<td>{escape(text)}</td>"


class Result:
    def __post_init__(self) -> None:
        for value in vars(self).values():
            if _is_array(value):
                value.flags.writeable = False

    def to_dict(self) -> dict[str, Any]:
        """Returns the result as JSON types, with None for what is undefined."""
        return dict(plain(self))

    def to_frame(self) -> "pl.DataFrame":
        """Returns the result as a polars frame, with null for what is undefined."""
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
        frame = self.to_frame()
        header = "".join(f"<th>{escape(name)}</th>" for name in frame.columns)
        rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in frame[:_ROWS_SHOWN].rows())
        caption = repr(self)
        if getattr(self, "simulated", False):
            caption += f" {SIMULATED}"
        if len(frame) > _ROWS_SHOWN:
            caption += f" The first {_ROWS_SHOWN} of {len(frame):,} rows: see to_frame()."
        return f"<p>{escape(caption)}</p><table><tr>{header}</tr>{rows}</table>"


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
def result_type(cls: Any) -> Any:
    return dataclass(frozen=True, eq=False, repr=False, kw_only=True)(cls)


def json_text(result: Result) -> str:
    # Indenting needs the slow, pure-Python encoder, so only what a person might read gets it.
    content = result.to_dict()
    text = json.dumps(content, allow_nan=False)
    return (json.dumps(content, indent=2) if len(text) < 200_000 else text) + "\n"
