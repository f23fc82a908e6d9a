"""`jevcal groups` on generated diffs of about 2 kB, of which every tenth is a near-duplicate."""

import json
import random
from statistics import median

from jevcal.suite import example, starter
from jobs import scratch
from measuring import JEVCAL, Process, ratio, take_turns
from targets import at_most, finish, report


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


def grouping(count):
    folder = scratch() / str(count)
    starter.write_suite(folder, example.CONFIG, states(count), [])
    return Process(JEVCAL, "groups", folder, "--json")


if __name__ == "__main__":
    each = {count: grouping(count) for count in (5_000, 25_000, 50_000)}
    few, half, many = times = take_turns(*each.values(), least=2, patience=0)
    for (count, process), taken in zip(each.items(), times, strict=True):
        found = json.loads(process.output)["total"]
        what = f"{count:,} states in {median(taken):.1f} s: {count * 9 // 10:,} groups"
        report(what, f"{found:,}", found == count * 9 // 10)
    at_most("ten times the states, time", ratio(many, few), 12)
    at_most("twice the states, time", ratio(many, half), 2.4)
    memory = each[50_000].peak_mb
    report("peak memory: under 2,000 MB", f"{memory:,.0f} MB", memory < 2000)
    finish()
