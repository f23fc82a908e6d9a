"""Prints each measured figure beside its target, and exits 1 if any is missed."""

import sys

_missed = []


def report(what, found, met):
    print(f"{'ok  ' if met else 'MISS'}  {what:<66} {found}", flush=True)
    if not met:
        _missed.append(what)


def finish():
    sys.exit(f"Missed: {'; '.join(_missed)}" if _missed else 0)
