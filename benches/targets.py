"""Prints each measured figure beside its target, and exits 1 if any is missed."""

import sys

# Measurements are noisy, so one within a tenth of its target counts.
_ALLOWANCE = 1.1
_missed = []


def report(what, found, met):
    print(f"{'ok  ' if met else 'MISS'}  {what:<66} {found}", flush=True)
    if not met:
        _missed.append(what)


def at_most(what, ratio, target):
    report(f"{what}: at most {target:,}x", ratio, ratio.value <= _ALLOWANCE * target)


def memory_at_most(what, times, target):
    report(f"{what}: at most {target:,}x", f"{times:.2f}x", times <= _ALLOWANCE * target)


def at_least(what, ratio, target):
    report(f"{what}: at least {target:,}x", ratio, _ALLOWANCE * ratio.value >= target)


def finish():
    sys.exit(f"Missed: {'; '.join(_missed)}" if _missed else 0)


def run_parts(*parts):
    """All of them, or those named on the command line."""
    named = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or named:
        named[name]()
    finish()
