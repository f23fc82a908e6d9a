"""A result as a small HTML table, for notebooks."""

from html import escape

from jevcal.errors import number
from jevcal.report.phrases import SIMULATED
from jevcal.stats.result import Result

_ROWS_SHOWN = 25


def _cell(value: object) -> str:
    return escape(number(value, 4) if value is None or isinstance(value, float) else str(value))


def notebook_view(result: Result) -> str:
    frame = result.to_frame()
    header = "".join(f"<th>{escape(name)}</th>" for name in frame.columns)
    rows = "".join(
        f"<tr>{''.join(f'<td>{_cell(v)}</td>' for v in row)}</tr>"
        for row in frame[:_ROWS_SHOWN].rows()
    )
    caption = repr(result) + f" {SIMULATED}" * getattr(result, "simulated", False)
    caption += f" The first {_ROWS_SHOWN} of {len(frame):,} rows: see to_frame()." * (
        len(frame) > _ROWS_SHOWN
    )
    return f"<p>{escape(caption)}</p><table><tr>{header}</tr>{rows}</table>"
