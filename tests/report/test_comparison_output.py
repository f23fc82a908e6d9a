"""How a comparison is worded in the terminal, in JSON and in JUnit."""

from xml.etree import ElementTree

from support import cli, rows_of, write_csv

LINES = "--yes-means", "pass", "--pass-line", 0.9, "--fail-line", 0.5


def compare(tmp_path, old, new, *options):
    tables = write_csv(tmp_path / "old.csv", old), write_csv(tmp_path / "new.csv", new)
    return cli("compare", *tables, *LINES, *options, code=None)


def test_better_is_a_key_and_a_word_but_no_verdict(tmp_path):
    poor, good = (
        rows_of([0.95] * slips + [0.1] * (200 - slips), [0.95] * 200) for slips in (60, 0)
    )
    found = compare(tmp_path, poor, good, "--json").json
    assert (found["verdict"], found["better"], found["questions"]["q"]["better"]) == (
        "no_worse",
        True,
        True,
    )
    assert "NEW is better." in compare(tmp_path, poor, good).out
    assert [compare(tmp_path, good, new, "--json").json["better"] for new in (good, poor)] == [
        False,
        False,
    ]


def test_the_interval_of_a_certain_change_leaves_out_zero(tmp_path):
    old, new = (
        rows_of([[0.89, slip]] * 8 + [[0.1, 0.1]] * 152, [[0.95, 0.95]] * 160)
        for slip in (0.89, 0.9)
    )
    for tables, sign, key in (((old, new), 1, "worse"), ((new, old), -1, "better")):
        change = compare(tmp_path, *tables, "--json").json["questions"]["q"]["measures"][
            "false_pass_rate"
        ]
        assert change[key]
        assert min(sign * change["low"], sign * change["high"]) > 0


def test_no_lines_are_advised_for_a_blind_grader_and_junit_has_times(tmp_path):
    out = compare(
        tmp_path,
        rows_of([0.1] * 60, [0.95] * 60),
        rows_of([1.0] * 60, [1.0] * 60),
        "--junit",
        tmp_path / "j.xml",
    ).out
    assert ("Keep OLD" in out, "move the lines" in out) == (True, False)
    assert {
        e.get("time") for e in ElementTree.parse(tmp_path / "j.xml").iter() if e.tag != "failure"
    } == {"0"}


def test_several_questions_get_a_row_each_and_only_a_changed_one_its_block(tmp_path):
    steady = rows_of([0.1] * 9, [0.95] * 9, question="steady")
    old, new = (rows_of([bad] * 40, [0.95] * 40, question="slips") for bad in (0.1, 0.92))
    said = compare(tmp_path, steady + old, steady + new).out
    rows = [" ".join(line.split()) for line in said.splitlines()]
    assert "slips worse 80 0.82 toward pass 0" in rows
    assert any(row.startswith("steady cannot_tell 18 0 0 about ") for row in rows)
    assert ("slips: worse" in rows, "steady: cannot_tell" in rows) == (True, False)
