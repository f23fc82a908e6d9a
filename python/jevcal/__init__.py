"""Measure a grader's probabilities against your labels. Only `__all__` is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jevcal.commands.calibrate.calibrate import calibrate
    from jevcal.commands.check.check import check
    from jevcal.commands.compare.compare import compare
    from jevcal.commands.labelling.labels import labels
    from jevcal.commands.labelling.review import review
    from jevcal.commands.plan import plan
    from jevcal.commands.production.grade import grade
    from jevcal.commands.suite.init import init
    from jevcal.errors import InputError, JevcalError, ServiceError
    from jevcal.gate import Decision, Gate, QuestionDecision
    from jevcal.lines import Lines
    from jevcal.reasons import Reason
    from jevcal.results.amendments import Amendments
    from jevcal.results.calibration import Calibration, QuestionCalibration
    from jevcal.results.check import Check, QuestionCheck
    from jevcal.results.comparison import Comparison, QuestionComparison
    from jevcal.results.grade import GradeResult
    from jevcal.results.labelling import LabelStatus, Reviewed
    from jevcal.results.outlook import Outlook
    from jevcal.results.plan import Plan
    from jevcal.results.suite import NewSuite
    from jevcal.rules.comparison import Change
    from jevcal.rules.gate_rates import GateRates
    from jevcal.rules.measures import Measures
    from jevcal.rules.slices import Slice
    from jevcal.stats.bootstrap import Bootstrap, Interval, bootstrap
    from jevcal.stats.evaluate import Evaluation, evaluate
    from jevcal.stats.rates import Rate
    from jevcal.stats.spread import Spread, spread
    from jevcal.stats.sweep import Sweep, sweep
    from jevcal.web.server import review_page

__all__ = [
    "Amendments",
    "Bootstrap",
    "Calibration",
    "Change",
    "Check",
    "Comparison",
    "Decision",
    "Evaluation",
    "Gate",
    "GateRates",
    "GradeResult",
    "InputError",
    "Interval",
    "JevcalError",
    "LabelStatus",
    "Lines",
    "Measures",
    "NewSuite",
    "Outlook",
    "Plan",
    "QuestionCalibration",
    "QuestionCheck",
    "QuestionComparison",
    "QuestionDecision",
    "Rate",
    "Reason",
    "Reviewed",
    "ServiceError",
    "Slice",
    "Spread",
    "Sweep",
    "bootstrap",
    "calibrate",
    "check",
    "compare",
    "evaluate",
    "grade",
    "init",
    "labels",
    "plan",
    "review",
    "review_page",
    "spread",
    "sweep",
]

# Loaded on first use, so that `Gate` and `--help` never wait for NumPy or polars.
_EXPORTS = {
    "commands.calibrate.calibrate": ("calibrate",),
    "commands.check.check": ("check",),
    "commands.compare.compare": ("compare",),
    "commands.labelling.labels": ("labels",),
    "commands.labelling.review": ("review",),
    "commands.plan": ("plan",),
    "commands.production.grade": ("grade",),
    "commands.suite.init": ("init",),
    "errors": ("InputError", "JevcalError", "ServiceError"),
    "gate": ("Decision", "Gate", "QuestionDecision"),
    "lines": ("Lines",),
    "reasons": ("Reason",),
    "results.amendments": ("Amendments",),
    "results.calibration": ("Calibration", "QuestionCalibration"),
    "results.check": ("Check", "QuestionCheck"),
    "results.comparison": ("Comparison", "QuestionComparison"),
    "results.grade": ("GradeResult",),
    "results.labelling": ("LabelStatus", "Reviewed"),
    "results.outlook": ("Outlook",),
    "results.plan": ("Plan",),
    "results.suite": ("NewSuite",),
    "rules.comparison": ("Change",),
    "rules.gate_rates": ("GateRates",),
    "rules.measures": ("Measures",),
    "rules.slices": ("Slice",),
    "stats.bootstrap": ("Bootstrap", "Interval", "bootstrap"),
    "stats.evaluate": ("Evaluation", "evaluate"),
    "stats.rates": ("Rate",),
    "stats.spread": ("Spread", "spread"),
    "stats.sweep": ("Sweep", "sweep"),
    "web.server": ("review_page",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("jevcal-toolkit")
    if name not in _HOMES:
        raise AttributeError(f"module 'jevcal' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"jevcal.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
