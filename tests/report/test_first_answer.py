"""What `calibrate` shows of a table, in the terminal, the report and a notebook."""

import html
import re

import pytest

import jevcal
from jevcal.base.errors import at_most, percent
from jevcal.report.digits import printed
from jevcal.report.exhibits import html_report
from support import cli, frame_of, noisy_rows, rows_of, write_csv

OF_GATES = re.compile(
    r"(?i)\b(merg\w+|chang\w+|veto\w*|shadow|looks?|anytime|exact|observed|budget|bounded)\b"
)
GOOD = noisy_rows(400, runs=10)
TABLES = {
    "good": GOOD,
    "few": rows_of([0.03] * 20, [0.97] * 60),
    "tiny": rows_of([0.6], [0.7]),
    "weak": noisy_rows(2000, lean=0.4, runs=1),
    "inverted": noisy_rows(200, lean=-2, runs=1),
    "unlabelled": rows_of([0.2, 0.9], label=None),
    "one label": rows_of([], [0.9] * 50),
    "yes or no": rows_of([0] * 30 + [1] * 3, [1] * 60),
    "missing": rows_of([0.1, None] * 40, [0.9] * 50),
    "mostly wrong fails": rows_of([0.05] * 20, [0.05] * 30 + [0.95] * 900),
    "set apart": [
        *noisy_rows(200, split="tuning", tags="a"),
        *noisy_rows(200, prefix="v", group="one", tags="b"),
        *rows_of([0.99], prefix="k", origin="known_bad"),
        *rows_of([0.6], prefix="b", origin="band"),
    ],
    "several": [
        *GOOD,
        *(row | {"question": "again"} for row in GOOD),
        *noisy_rows(400, lean=0.3, question="weak"),
        *rows_of([0.03] * 20, [0.97] * 60, question="few"),
    ],
}


def visible_text(page):
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)
    titles = re.findall(r'data-title="(.*?)"', page)
    return html.unescape(" ".join([re.sub(r"<[^>]*>", " ", page), *titles]))


def terminal(tmp_path, monkeypatch, rows, *options):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "g.csv", rows)
    return cli("calibrate", "g.csv", "--yes-means", "pass", "--resamples", 100, *options).out


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in TABLES),
        ("few", {"rule": "observed"}),
        ("good", {"tuning_only": True}),
        ("set apart", {"by": "tags", "recalibrate": "isotonic"}),
        ("several", {"max_gate_false_fail": 0.1, "changes_per_month": 100}),
        ("few", {"max_gate_false_fail": 0.01}),
    ],
)
def test_a_table_is_never_told_of_gates_or_rules(tmp_path, monkeypatch, name, options):
    flags = [f"--{k.replace('_', '-')}{'' if v is True else f'={v}'}" for k, v in options.items()]
    result = jevcal.calibrate(frame_of(TABLES[name]), yes_means="pass", resamples=100, **options)
    outputs = {
        "terminal": terminal(tmp_path, monkeypatch, TABLES[name], *flags),
        "report": visible_text(html_report(result)),
        "notebook": visible_text(result._repr_html_()),
    }
    for kind, text in outputs.items():
        assert next(iter(result.questions.values())).verdict in text
        assert OF_GATES.findall(text) == [], kind


def test_one_question_gets_its_lines_and_measures_in_thirty_lines(tmp_path, monkeypatch):
    rows = rows_of([[0.1, 0.1]] * 69 + [[0.2, 0.6]], [[0.9, 0.9]] * 127 + [[0.1, 0.1]] * 3)
    said = [" ".join(line.split()) for line in terminal(tmp_path, monkeypatch, rows).splitlines()]
    assert len(said) <= 30
    assert said.pop(3).startswith("Watch out The pass line is within repeat noise")
    assert said[:4] == [
        "g.csv: 200 labelled cases (130 good, 70 bad), each graded 2 times",
        "",
        "Question q: proven. Both kinds of error are within your limits.",
        "Pass at a grade of 0.90 or more, fail at 0.60 or less, and ask a person in between.",
    ]
    assert said[4] == f"{'█' * 15}{'▒' * 9} █ 63.5% pass ░ 0% go to a person ▒ 36.5% fail"
    for start in (
        "Bad cases that pass 0 of 70",
        "Good cases that fail 3 of 130 (2.3% of runs)",
        "Agreement at 0.5 98.2%",
        "Fail precision at 0.5",
        "Brier score, held out",
        "Variance between runs 0.0004 1 unsteady case (runs 0.1 or more apart): fail69",
        "Wrongly failed pass127, pass128, pass129",
        "Next: Add --out DIR",
    ):
        assert any(line.startswith(start) for line in said), start


def test_lines_are_said_in_the_questions_own_direction_and_only_proven_ones_are_offered(tmp_path):
    table = write_csv(tmp_path / "g.csv", rows_of([0.97] * 20, [0.03] * 60))
    out = cli("calibrate", table, "--yes-means", "fail").out
    assert "Only the fail line can be trusted: fail at a grade of 0.50 or more," in out
    assert "If you were to pass at 0.10 or less" in out


def test_of_several_questions_only_a_failed_one_gets_more_than_a_row(tmp_path, monkeypatch):
    out = terminal(tmp_path, monkeypatch, TABLES["several"])
    assert "4 questions: 2 proven, 1 unproven, 1 failed." in out
    assert re.findall(r"(?m)^Question (\w+): (?:proven|unproven|failed)", out) == ["weak"]
    assert "few: Label 48 more bad cases." in out


def test_a_narrow_terminal_breaks_a_wide_table_between_its_columns(tmp_path, monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "80"}.items():
        monkeypatch.setenv(name, value)
    out = re.sub(r"\x1b.*?m", "", terminal(tmp_path, monkeypatch, TABLES["several"]))
    assert max(map(len, out.splitlines())) <= 80
    assert re.search(r"few +unproven +1 \(0.83 to 1\)", out)
    assert re.search(r"few .* fail at 0.50 or less", out)
    assert len(terminal(tmp_path, monkeypatch, GOOD).splitlines()) <= 30


def test_a_sweep_shows_the_variance_and_names_its_positive_class(tmp_path):
    rows = rows_of([[0.1, 0.1]], [[0.9, 0.8], [0.55, 0.95]])
    options = "sweep", write_csv(tmp_path / "g.csv", rows), "--yes-means", "pass"
    out = cli(*options).out
    assert "0.028; 2 unsteady cases (runs 0.1 or more apart): pass1, pass0" in out
    assert "Precision of fails" in out
    assert cli(*options, "--json").json["positive_class"] == "fail"


@pytest.mark.parametrize(
    ("ends", "is_share", "text"),
    [
        ((0.0002, 0.0000242, 0.000722), True, "0.020% (0.002% to 0.073%)"),
        ((0.913, 0.8812, 0.9371), True, "91.3% (88.1% to 93.8%)"),
        ((0.75, 0.349, 1), True, "75% (34% to 100%)"),
        ((0.999, 0.5, 1), True, "99.9% (50.0% to 100%)"),
        ((0.96215, 0.96181, 0.96249), False, "0.96215 (0.96181 to 0.96249)"),
        ((-0.001, -0.3, 0.2), False, "0.00 (-0.30 to 0.20)"),
    ],
)
def test_digits_follow_the_width_of_the_interval(ends, is_share, text):
    assert str(printed(*ends, is_share=is_share)) == text


def test_a_share_near_an_end_keeps_two_digits_and_a_bound_is_rounded_up():
    shares = 0.000234, 0.99977, 0.0234, 0.5, 1
    assert list(map(percent, shares)) == ["0.023%", "99.977%", "2.3%", "50%", "100%"]
    assert list(map(at_most, shares)) == ["0.024%", "99.977%", "2.4%", "50%", "100%"]
