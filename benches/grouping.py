"""`jevcal groups` on generated diffs of about 2 kB, of which every tenth is a near-duplicate."""

import json
import random
import tempfile
from pathlib import Path

from jevcal.suites import example, starter
from measuring import JEVCAL, Process, medians
from targets import finish, report


def states(count):
    draw, words = random.Random(0), [f"name_{n}" for n in range(20_000)]
    for number in range(count):
        if number % 10 < 9:
            lines = ["+    {} = {}({}, {})".format(*draw.choices(words, k=4)) for _ in range(40)]
        header = (
            f"index {draw.getrandbits(28):07x}..{draw.getrandbits(28):07x}\n@@ -{number},40 "
            f"+{number},40 @@"
        )
        yield {
            "id": str(number),
            "state": "\n".join([header, *lines, f"+    return {draw.choice(words)}"]),
        }


def measure(count):
    with tempfile.TemporaryDirectory() as folder:
        starter.write_suite(Path(folder), example.CONFIG, states(count), [])
        (seconds,) = medians(process := Process(JEVCAL, "groups", folder, "--json"), least=1)
    found = json.loads(process.output)["total"]
    report(
        f"{count:,} states in {seconds:.1f} s: {count * 9 // 10:,} groups",
        f"{found:,}",
        found == count * 9 // 10,
    )
    return seconds, process.peak_mb


if __name__ == "__main__":
    (few, _), (half, _), (many, memory) = map(measure, (5_000, 25_000, 50_000))
    report("ten times the states: at most 12x the time", f"{many / few:.1f}x", many / few <= 12)
    report("twice the states: at most 2.4x the time", f"{many / half:.1f}x", many / half <= 2.4)
    report("peak memory: under 2,000 MB", f"{memory:,.0f} MB", memory < 2000)
    finish()
