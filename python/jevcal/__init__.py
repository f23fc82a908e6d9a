"""Measure a grader's probabilities against your labels. Only `__all__` is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jevcal.analysis.annotators import Annotators
    from jevcal.analysis.automation import Automation
    from jevcal.analysis.comparison import Change
    from jevcal.analysis.composition import groups
    from jevcal.analysis.ranking import Difference, Standing, Standings
    from jevcal.base.errors import InputError, JevcalError, ServiceError
    from jevcal.base.reasons import Reason
    from jevcal.certify.gate_rates import GateRates
    from jevcal.certify.slices import Slice
    from jevcal.commands.any_sweep import sweep
    from jevcal.commands.calibrate import calibrate
    from jevcal.commands.check import check
    from jevcal.commands.compare import compare
    from jevcal.commands.demo import demo
    from jevcal.commands.diagnose import diagnose
    from jevcal.commands.grade import grade
    from jevcal.commands.import_grades import import_grades
    from jevcal.commands.init import init
    from jevcal.commands.labels import labels
    from jevcal.commands.pack import pack
    from jevcal.commands.plan import plan
    from jevcal.commands.rank import rank
    from jevcal.commands.review import review
    from jevcal.commands.run import run
    from jevcal.commands.second_look import second_look
    from jevcal.commands.shadow import shadow
    from jevcal.commands.simulate import simulate
    from jevcal.data.scales import Scale
    from jevcal.gate.decision import Decision, Gate, QuestionDecision
    from jevcal.gate.lines import Lines
    from jevcal.results.amendments import Amendments
    from jevcal.results.calibration import Calibration, QuestionCalibration
    from jevcal.results.check import Check, QuestionCheck
    from jevcal.results.comparison import Comparison, QuestionComparison
    from jevcal.results.exploring import Diagnosis, SweepTables
    from jevcal.results.grade import GradeResult
    from jevcal.results.labelling import LabelStatus, Reviewed, SecondLook
    from jevcal.results.outlook import Outlook
    from jevcal.results.plan import Plan
    from jevcal.results.ranking import QuestionRanking, Ranking
    from jevcal.results.shadow import ShadowReport
    from jevcal.results.suite import Groups, Imported, NewSuite, Packed, RunResult
    from jevcal.rules.measures import Measures
    from jevcal.stats.bootstrap import Bootstrap, Interval, bootstrap
    from jevcal.stats.evaluate import Evaluation, evaluate
    from jevcal.stats.rates import Estimate, Rate
    from jevcal.stats.spread import Spread, spread
    from jevcal.stats.sweep import Sweep
    from jevcal.web.server import review_page

__all__ = [
    "Amendments",
    "Annotators",
    "Automation",
    "Bootstrap",
    "Calibration",
    "Change",
    "Check",
    "Comparison",
    "Decision",
    "Diagnosis",
    "Difference",
    "Estimate",
    "Evaluation",
    "Gate",
    "GateRates",
    "GradeResult",
    "Groups",
    "Imported",
    "InputError",
    "Interval",
    "JevcalError",
    "LabelStatus",
    "Lines",
    "Measures",
    "NewSuite",
    "Outlook",
    "Packed",
    "Plan",
    "QuestionCalibration",
    "QuestionCheck",
    "QuestionComparison",
    "QuestionDecision",
    "QuestionRanking",
    "Ranking",
    "Rate",
    "Reason",
    "Reviewed",
    "RunResult",
    "Scale",
    "SecondLook",
    "ServiceError",
    "ShadowReport",
    "Slice",
    "Spread",
    "Standing",
    "Standings",
    "Sweep",
    "SweepTables",
    "bootstrap",
    "calibrate",
    "check",
    "compare",
    "demo",
    "diagnose",
    "evaluate",
    "grade",
    "groups",
    "import_grades",
    "init",
    "labels",
    "pack",
    "plan",
    "rank",
    "review",
    "review_page",
    "run",
    "second_look",
    "shadow",
    "simulate",
    "spread",
    "sweep",
]

# Loaded on first use, so that `Gate` and `--help` never wait for NumPy or polars.
_EXPORTS = {
    "commands.any_sweep": ("sweep",),
    "commands.calibrate": ("calibrate",),
    "commands.check": ("check",),
    "commands.compare": ("compare",),
    "commands.diagnose": ("diagnose",),
    "commands.labels": ("labels",),
    "commands.review": ("review",),
    "commands.second_look": ("second_look",),
    "commands.plan": ("plan",),
    "commands.grade": ("grade",),
    "commands.shadow": ("shadow",),
    "commands.rank": ("rank",),
    "commands.demo": ("demo",),
    "commands.import_grades": ("import_grades",),
    "commands.init": ("init",),
    "analysis.composition": ("groups",),
    "commands.pack": ("pack",),
    "commands.run": ("run",),
    "commands.simulate": ("simulate",),
    "data.scales": ("Scale",),
    "base.errors": ("InputError", "JevcalError", "ServiceError"),
    "gate.decision": ("Decision", "Gate", "QuestionDecision"),
    "gate.lines": ("Lines",),
    "base.reasons": ("Reason",),
    "results.amendments": ("Amendments",),
    "results.calibration": ("Calibration", "QuestionCalibration"),
    "results.check": ("Check", "QuestionCheck"),
    "results.comparison": ("Comparison", "QuestionComparison"),
    "results.exploring": ("Diagnosis", "SweepTables"),
    "results.grade": ("GradeResult",),
    "results.labelling": ("LabelStatus", "Reviewed", "SecondLook"),
    "results.outlook": ("Outlook",),
    "results.plan": ("Plan",),
    "results.ranking": ("QuestionRanking", "Ranking"),
    "results.shadow": ("ShadowReport",),
    "results.suite": ("Groups", "Imported", "NewSuite", "Packed", "RunResult"),
    "analysis.annotators": ("Annotators",),
    "analysis.automation": ("Automation",),
    "analysis.comparison": ("Change",),
    "certify.gate_rates": ("GateRates",),
    "rules.measures": ("Measures",),
    "analysis.ranking": ("Difference", "Standing", "Standings"),
    "certify.slices": ("Slice",),
    "stats.bootstrap": ("Bootstrap", "Interval", "bootstrap"),
    "stats.evaluate": ("Evaluation", "evaluate"),
    "stats.rates": ("Estimate", "Rate"),
    "stats.spread": ("Spread", "spread"),
    "stats.sweep": ("Sweep",),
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
