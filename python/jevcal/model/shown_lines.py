"""Formats pass lines and fail lines in the same way for every output."""

from jevcal.model.scales import Scale
from jevcal.stats.lines import Lines


def shown_line(value: float | None, scale: Scale | None = None) -> str:
    """Formats a line, with "about" if it was rounded, since a grade may lie in the gap."""
    if value is None:
        return "none"
    if scale:
        short = f"{scale.score(value):.5g}"
        return short if float(short) == scale.score(value) else f"about {short}"
    if round(value, 2) == value:
        return f"{value:.2f}"
    rounded = next((text for digits in range(4, 9) if (text := f"{value:.{digits}g}") != "1"), "1")
    return rounded if float(rounded) == value else f"about {rounded}"


def one_line(lines: Lines, kind: str, scale: Scale | None = None) -> str:
    value = lines.pass_line if kind == "pass" else lines.fail_line
    sign = ">=" if kind == lines.yes_means else "<" if lines.pass_line == lines.fail_line else "<="
    return "none" if value is None else f"{sign} {shown_line(value, scale)}"


def both_lines(lines: Lines, scale: Scale | None = None) -> str:
    said = {kind: one_line(lines, kind, scale) for kind in ("pass", "fail")}
    return ", ".join(
        f"no {kind} line" if text == "none" else f"{kind} {text}" for kind, text in said.items()
    )
