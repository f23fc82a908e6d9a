"""Times calls and whole processes, and reads their peak memory. Memory needs Linux."""

import ctypes
import gc
import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from scipy import stats

JEVCAL = Path(sys.executable).with_name("jevcal")
TURN_SECONDS = 0.1
STEADY_WITHIN = 0.05


@dataclass
class Ratio:
    """The median of the rounds' ratios, and an interval for it that assumes no distribution."""

    rounds: list

    @property
    def value(self):
        return statistics.median(self.rounds)

    @property
    def ends(self):
        """90% from five rounds on. Before that, the least and the most."""
        outside = max(0, int(stats.binom.ppf(0.05, len(self.rounds), 0.5)) - 1)
        ordered = sorted(self.rounds)
        return ordered[outside], ordered[-1 - outside]

    @property
    def is_steady(self):
        return all(abs(end / self.value - 1) <= STEADY_WITHIN for end in self.ends)

    def __str__(self):
        low, value, high = (
            f"{x:,.{2 if self.value < 10 else 1 if self.value < 100 else 0}f}"
            for x in (self.ends[0], self.value, self.ends[1])
        )
        return f"{value}x ({low} to {high}, {len(self.rounds)} rounds)"


def ratio(above, below):
    return Ratio([a / b for a, b in zip(above, below, strict=True)])


def _turn(call):
    """A short call is repeated, and its median taken."""
    taken, started = [], time.perf_counter()
    while not taken or time.perf_counter() - started < TURN_SECONDS:
        before = time.perf_counter()
        call()
        taken.append(time.perf_counter() - before)
    return statistics.median(taken)


def take_turns(*calls, least=5, patience=30):
    """Each call's time in each round, so that the machine's moods hit all alike.

    Rounds run forwards and backwards in turn, until each call's ratio to the first is steady,
    or `patience` seconds have passed.
    """
    times, started = [[] for _ in calls], time.perf_counter()
    while True:
        order = list(zip(calls, times, strict=True))
        for call, taken in reversed(order) if len(times[0]) % 2 else order:
            taken.append(_turn(call))
        is_steady = all(ratio(other, times[0]).is_steady for other in times[1:])
        if len(times[0]) >= least and (is_steady or time.perf_counter() - started > patience):
            return times


def status_mb(key, process="self"):
    found = re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1000 if found else 0


def added_mb(call):
    """The call's result, and how far it raised this process's resident memory."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, result = status_mb("VmRSS"), call()
    return result, status_mb("VmHWM") - before


class Process:
    """A command to time. It keeps its last output, and its highest peak of memory."""

    def __init__(self, *command, exits=(0,)):
        self.command = [str(part) for part in command]
        self.exits = exits
        self.peak_mb = 0

    def __call__(self):
        # A child's peak starts from its parent's, so the parent's is reset first.
        Path("/proc/self/clear_refs").write_text("5")
        with subprocess.Popen(
            self.command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as child:
            self.output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        assert os.waitstatus_to_exitcode(status) in self.exits, self.command
        self.peak_mb = max(self.peak_mb, usage.ru_maxrss / 1000)
