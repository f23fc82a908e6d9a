"""Turns cells into text, and writes CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jevcal.base.errors import printable

FORMULA_START = r"[=+\-@\t\r]"


_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def cell_text(value: object) -> str | None:
    """Write a cell's value as a person would have: 7.0 becomes `7`, and True becomes `true`."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Format rows as CSV that is safe to open or print.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Control characters are
    spelt out, since CSV is printed to terminals too.
    """

    def guarded(value: object) -> str | None:
        is_formula = isinstance(value, str) and re.match(f"'*{FORMULA_START}", value)
        text = f"'{value}" if is_formula else cell_text(value)
        return text and _CONTROL.sub(lambda found: printable(found[0]), text)

    out = io.StringIO()
    csv.writer(out).writerows([header, *([guarded(value) for value in row] for row in rows)])
    return out.getvalue()


def csv_of_records(records: Sequence[Mapping[str, object]]) -> str:
    return csv_text(list(records[0]), (record.values() for record in records))
