"""Measure a grader's probabilities against your labels. Only `__all__` is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jevcal.errors import InputError, JevcalError
    from jevcal.gate import Gate
    from jevcal.stats.bootstrap import bootstrap
    from jevcal.stats.evaluate import evaluate
    from jevcal.stats.spread import spread
    from jevcal.stats.sweep import sweep
    from jevcal.workflows.calibrate import calibrate
    from jevcal.workflows.compare import compare

__all__ = [
    "Gate",
    "InputError",
    "JevcalError",
    "bootstrap",
    "calibrate",
    "compare",
    "evaluate",
    "spread",
    "sweep",
]

# Loaded on first use, so that `Gate` and `--help` never wait for NumPy or polars.
_HOMES = {
    "Gate": "gate",
    "InputError": "errors",
    "JevcalError": "errors",
    "bootstrap": "stats.bootstrap",
    "calibrate": "workflows.calibrate",
    "compare": "workflows.compare",
    "evaluate": "stats.evaluate",
    "spread": "stats.spread",
    "sweep": "stats.sweep",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("jevcal-toolkit")
    if name not in _HOMES:
        raise AttributeError(f"module 'jevcal' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"jevcal.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
