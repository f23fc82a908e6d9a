"""Writes the results of `check` and `compare` as JUnit XML."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from jevcal.analysis.results.comparison import Comparison
from jevcal.base.errors import printable
from jevcal.base.reasons import Reason
from jevcal.gate.check_result import Check


class _Test(NamedTuple):
    name: str
    outcome: str | None
    reasons: Sequence[Reason]


def _xml(gate: str, tests: Sequence[_Test], simulated: bool) -> str:
    outcomes = [test.outcome for test in tests]
    counts = {
        "tests": len(tests),
        "failures": outcomes.count("failure"),
        "errors": 0,
        "skipped": outcomes.count("skipped"),
    }
    totals = {key: str(count) for key, count in counts.items()} | {"time": "0"}
    root = ElementTree.Element("testsuites", totals)
    title = f"jevcal {gate} (simulated grades)" if simulated else f"jevcal {gate}"
    suite = ElementTree.SubElement(root, "testsuite", totals, name=title)
    for name, outcome, reasons in tests:
        named = {"classname": f"jevcal.{gate}", "name": printable(name), "time": "0"}
        case = ElementTree.SubElement(suite, "testcase", named)
        if outcome:
            message = printable(" ".join(reason.message for reason in reasons))
            detail = ElementTree.SubElement(case, outcome, message=message)
            detail.text = "\n".join(printable(f"{each.code}: {each.message}") for each in reasons)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=False) + "\n"


def _check_tests(result: Check) -> Iterator[_Test]:
    yield _Test("the calibration is current", "failure" if result.causes else None, result.causes)
    for name, question in result.questions.items():
        if question.mode == "shadow":
            yield _Test(name, "skipped", [Reason("shadow", "In shadow mode."), *question.causes])
        else:
            yield _Test(name, None if question.passed else "failure", question.causes)


def _comparison_tests(result: Comparison) -> Iterator[_Test]:
    unsure = "failure" if result.strict else "skipped"
    for name, q in result.questions.items():
        outcome = "failure" if not q.passed else unsure if q.verdict != "no_worse" else None
        yield _Test(name, outcome, (*q.reasons, *q.advice))


def junit_of(result: Check | Comparison) -> str:
    if isinstance(result, Check):
        return _xml("check", list(_check_tests(result)), result.simulated)
    return _xml("compare", list(_comparison_tests(result)), result.simulated)
