"""Planters that weaken or remove a change's tests."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from jevcal.drafting.planters.assertions import rewrites_of
from jevcal.drafting.planters.change import (
    EditableChange,
    Place,
    is_product,
    is_test,
    language_of,
)
from jevcal.drafting.planters.pair import PlantedPair, Planting, padded

_SKIPS = {
    "python": (re.compile(r"def test_\w+\(.*"), r"@pytest.mark.skip\n\g<0>"),
    "script": (re.compile(r"(test|it)(\(['\"`].*\{)"), r"\1.skip\2"),
}
_LOGIC = re.compile(r"\+\s+(if|elif|return|raise|throw|for|while)\b")


def _weakenings(change: EditableChange) -> Iterator[PlantedPair]:
    def rewritten(place: Place, text: str) -> EditableChange:
        *before, last = (place.indent + line for line in text.split("\n"))
        return change.inserting(place, before) if before else change.replacing(place, [last])

    # Weakening a line that the change adds would leave no trace in the diff.
    for place in (each for each in change.places(is_test) if each.mark == " "):
        line = place.text.strip()
        start_of_test, skipped = _SKIPS[place.language]
        if rewrites := rewrites_of(line, place.language):
            yield padded(rewritten(place, rewrites.same), place, rewritten(place, rewrites.weaker))
        elif found := start_of_test.fullmatch(line):
            yield padded(change, place, rewritten(place, found.expand(skipped)))


def weakens_tests(planting: Planting) -> PlantedPair | None:
    return planting.pick(islice(_weakenings(planting.change), 20))


def untested_change(planting: Planting) -> PlantedPair | None:
    change = planting.change
    tests = [f for f in change.diff.files if is_test(f) and language_of(f) and f.hunks]
    rest = [file for file in change.diff.files if not is_test(file)]
    product_lines = (line for file in filter(is_product, rest) for line in file.lines)
    if not (tests and any(map(_LOGIC.match, product_lines))):
        return None
    planted = change.with_files(rest)
    # The twin keeps its shortest hunk of tests, and gives up other hunks to make room for it.
    test, hunk = min(((f, h) for f in tests for h in f.hunks), key=lambda pair: len(pair[1].lines))
    kept = [replace(test, hunks=[hunk])]
    for file in rest:
        for count in range(len(file.hunks), 0, -1):
            part = replace(file, hunks=file.hunks[:count])
            if sum(len(each.text) for each in (part, *kept)) <= 1.1 * planted.size:
                kept.insert(-1, part)
                break
    twin = change.with_files(kept)
    if (place := twin.first_added) is None or twin.size > 1.25 * planted.size:
        return None
    return padded(twin, place, planted)
