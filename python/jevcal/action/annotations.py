"""Workflow commands, which put annotations on a pull request's lines. Users' text stays text."""

from collections.abc import Iterator
from itertools import islice

from jevcal.base.errors import printable
from jevcal.results.action import ActionResult

# GitHub shows no more than this, for each level and step.
_MOST = 10
_LONGEST = 2000


def _data(text: str) -> str:
    """The runner also obeys an older form of command, anywhere in a line."""
    return printable(text)[:_LONGEST].replace("%", "%25").replace("##[", "## [")


def _property(value: object) -> str:
    return _data(str(value)).replace(":", "%3A").replace(",", "%2C")


def _annotations(result: ActionResult) -> Iterator[str]:
    level = "error" if result.verdict == "fail" else "warning"
    for objection in result.graded.objections if result.graded else ():
        message = _data(f"{objection.text} {objection.advice or ''}".strip())
        for place in objection.places:
            known = {
                "file": place.path,
                "line": place.start_line,
                "endLine": place.end_line,
                "title": f"jevcal: {objection.question}",
            }
            properties = (f"{name}={_property(value)}" for name, value in known.items() if value)
            yield f"::{level} {','.join(properties)}::{message}"


def annotations(result: ActionResult) -> list[str]:
    return list(islice(_annotations(result), _MOST))
