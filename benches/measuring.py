"""Times calls and whole processes, and reads their peak memory. Memory needs Linux."""

import ctypes
import gc
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

JEVCAL = Path(sys.executable).with_name("jevcal")


def medians(*calls, seconds=3.0, least=3):
    """Each call's median time. They take turns, so that the machine's moods hit all alike."""
    times, started = [[] for _ in calls], time.perf_counter()
    while len(times[0]) < least or time.perf_counter() - started < seconds:
        for call, taken in zip(calls, times, strict=True):
            turn = time.perf_counter()
            while True:
                before = time.perf_counter()
                call()
                taken.append((after := time.perf_counter()) - before)
                if after - turn > 0.1:
                    break
    return [statistics.median(taken) for taken in times]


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
    """A command to time. Each call keeps its output and its peak memory."""

    def __init__(self, *command):
        self.command = [str(part) for part in command]

    def __call__(self):
        # A child's peak starts from its parent's, so the parent's is reset first.
        Path("/proc/self/clear_refs").write_text("5")
        with subprocess.Popen(
            self.command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as child:
            self.output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, self.command
        self.peak_mb = usage.ru_maxrss / 1000
