"""Measure a grader's probabilities against your labels. Only `__all__` is public."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

# The stub lists each export once, for type checkers and for this module. Each is loaded on first
# use, so that `Gate` and `--help` never wait for NumPy or polars.
_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_HOMES = {name: home for home, name in re.findall(r"from (\S+) import [(\s]*(\w+) as", _STUB)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("jevcal-toolkit")
    if name not in _HOMES:
        raise AttributeError(f"module 'jevcal' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
