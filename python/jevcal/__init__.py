"""Measure a grader's probabilities against your labels. docs/reference/python.md lists the API."""

from importlib import import_module
from typing import Any

import lazy_loader

# `__init__.pyi` lists the exports. Each is loaded on first use, so that `--help` never waits for
# NumPy or polars.
_export, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("jevcal-toolkit")
    return _export(name)
