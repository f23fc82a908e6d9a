"""Writes the results of `check` and `compare` as JUnit XML."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from jevcal.base.errors import printable
from jevcal.base.reasons import Reason
from jevcal.results.check import Check
from jevcal.results.comparison import Comparison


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
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        totals,
        name=f"jevcal {gate}" + (" (simulated grades)" if simulated else ""),
    )
    for name, outcome, reasons in tests:
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"jevcal.{gate}", name=printable(name), time="0"
        )
        if outcome:
            detail = ElementTree.SubElement(
                case, outcome, message=printable(" ".join(r.message for r in reasons))
            )
            detail.text = "\n".join(
                printable(f"{reason.code}: {reason.message}") for reason in reasons
            )
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=False) + "\n"


def check_junit(result: Check) -> str:
    tests = [
        _Test("the calibration is current", "failure" if result.causes else None, result.causes)
    ]
    for name, question in result.questions.items():
        shadow = [Reason("shadow", "In shadow mode.")] if question.mode == "shadow" else []
        tests.append(
            _Test(
                name,
                "skipped" if shadow else None if question.passed else "failure",
                [*shadow, *question.causes],
            )
        )
    return _xml("check", tests, result.simulated)


def compare_junit(result: Comparison) -> str:
    unsure = "failure" if result.strict else "skipped"
    tests = [
        _Test(
            name,
            "failure" if not q.passed else unsure if q.verdict == "cannot_tell" else None,
            (*q.reasons, *q.advice),
        )
        for name, q in result.questions.items()
    ]
    return _xml("compare", tests, result.simulated)


def junit_of(result: Check | Comparison) -> str:
    return check_junit(result) if isinstance(result, Check) else compare_junit(result)
