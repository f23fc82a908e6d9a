"""Planters on single lines: a twin means what the line meant, with or without semicolons."""

from random import Random

import pytest

from jevcal.drafting.planters import PLANTERS
from jevcal.drafting.planters.assertions import rewrites_of
from jevcal.drafting.planters.change import EditableChange
from jevcal.drafting.planters.pair import Planting


def holds(line, **names):
    try:
        exec(line, {}, names)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    "line",
    [
        "assert total == 3",
        'assert total == 3, "the total is wrong"',
        'assert total == 3, f"{total} == 3, or not"  # a == b',
        'assert ("é", total) == ("é", 3), "wrong"',
        "assert total in [2, 3], 'not in the list'",
    ],
)
def test_a_python_twin_fails_where_the_line_did_and_the_weakened_line_does_not(line):
    weaker, same = rewrites_of(line, "python")
    assert same != line
    assert [holds(each, total=3) for each in (line, same, weaker)] == [True, True, True]
    assert [holds(each, total=4) for each in (line, same, weaker)] == [False, False, True]


@pytest.mark.parametrize(
    "line", ["assert (a or b) == 3", "assert a == b == c", "assert not a == b", "assert a == ["]
)
def test_an_assertion_that_a_swap_could_change_is_left_alone(line):
    assert rewrites_of(line, "python") is None


@pytest.mark.parametrize(
    ("line", "weaker", "same"),
    [
        ("t.is(f(a, b), 3, 'x, y');", "t.truthy(f(a, b), 'x, y');", "t.is(3, f(a, b), 'x, y');"),
        ("t.deepEqual(a, [1, 2])", "t.truthy(a)", "t.deepEqual([1, 2], a)"),
        (
            "expect(a, 'why').toBe(3)",
            "expect(a, 'why').toBeDefined()",
            "expect(a, 'why').toStrictEqual(3)",
        ),
        ("expect(a).toBe(cached);", "expect(a).toBeDefined();", "expect(cached).toBe(a);"),
    ],
)
def test_a_script_twin_keeps_the_matchers_meaning_and_the_message(line, weaker, same):
    assert rewrites_of(line, "script") == (weaker, same)


def change_of(*lines):
    old, new = (sum(line[0] != mark for line in lines) for mark in "+-")
    head = "diff --git a/src/a.ts b/src/a.ts\n--- a/src/a.ts\n+++ b/src/a.ts\n"
    head += f"@@ -1,{old} +1,{new} @@\n"
    return EditableChange.of(head + "".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize(
    "planter", ["exposes_secret", "leftover_debugging", "swallows_errors", "drops_safeguard"]
)
def test_code_with_no_semicolons_is_planted_in_its_own_style(planter):
    change = change_of(" function load(path) {", "   const a = 1", "+  refresh(path)", " }")
    pair = PLANTERS[planter](Planting(change, [change], Random(0)))
    assert pair.planted.state != change.state
    assert ";" not in pair.planted.state + pair.twin.state


@pytest.mark.parametrize(
    "lines",
    [
        (" function f() {", "+  fetch(url)", "     .then(done)"),
        ("   run(", "+    fetch(url)", "   )"),
        ("   if (stale)", "+    fetch(url)", "   done()"),
        ("   const get = () =>", "+    fetch(url)", "   done()"),
        ("   const help = `", "   usage", "+  fetch(url)", "   `"),
    ],
)
def test_a_call_that_is_part_of_a_longer_statement_is_no_place_to_plant(lines):
    assert list(change_of(*lines).statements()) == []
