"""The rate that `jevcal run` reaches against the simulator, with replies that take 300 ms."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from jevcal.grader.simulator.server import Behaviour, Simulator
from jevcal.suite import example, starter
from measuring import JEVCAL, status_mb
from targets import finish, report

SECONDS = 40


class Timed(Simulator):
    def __init__(self):
        super().__init__(Behaviour(delay=0.3))
        self.arrivals = []

    def respond(self, *request):
        self.arrivals.append(time.monotonic())
        return super().respond(*request)


def measure(folder, rate):
    starter.write_suite(
        folder,
        example.CONFIG.replace("concurrency = 4", ""),
        example.example_cases(rate * SECONDS // 11),
        [],
    )
    with Timed() as server:
        command = [
            JEVCAL,
            "run",
            folder,
            "--base-url",
            server.url,
            "--repeats",
            "10",
            "--requests-per-second",
            str(rate),
        ]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as child:
            memory = []
            while child.poll() is None:
                memory += [status_mb("VmRSS", child.pid)] * (len(server.arrivals) > 5 * rate)
                time.sleep(1)
    assert child.returncode == 0
    times, memory = np.sort(server.arrivals), [mb for mb in memory[:-1] if mb]
    reached = len(times) / (times[-1] + 0.3 - times[0]) / rate
    busiest = (np.searchsorted(times, times + 1) - np.arange(len(times))).max()
    report(
        f"{rate} a second, {len(times):,} requests: 90% of it or more",
        f"{reached:.1%}",
        reached >= 0.9,
    )
    report(f"  the busiest second at the server: {rate} or fewer", busiest, busiest <= rate)
    report(
        "  memory after the first 5 s: grows by under 5%",
        f"{memory[0]:.0f} to {max(memory):.0f} MB",
        max(memory) < 1.05 * memory[0],
    )


if __name__ == "__main__":
    for per_second in (20, 80):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), per_second)
    finish()
