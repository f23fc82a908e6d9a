"""Settings for a process that is jevcal's own. The library leaves a user's process alone."""

import atexit
import gc
import os
import sys

_USUAL_THRESHOLDS = gc.get_threshold()


def start_quickly() -> None:
    # Walking the large libraries' objects, at start-up and at exit, costs a tenth of a command.
    gc.set_threshold(5_000_000)
    atexit.register(gc.freeze)
    # Or pydantic searches every installed package for plugins, and BLAS starts threads that
    # spin, though nothing here multiplies matrices.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Or polars keeps what it has freed, which is a sixth of the peak for a large table.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")
    # httpx loads its own optional command line, unless that fails to import.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def collect_as_usual() -> None:
    """For a command that goes on asking or serving: each request leaves cycles behind."""
    gc.set_threshold(*_USUAL_THRESHOLDS)
