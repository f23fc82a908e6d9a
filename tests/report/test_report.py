"""The HTML report in a real browser, and users' text in every other output."""

import csv
import tomllib
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from markdown_it import MarkdownIt

import jevcal
from jevcal.report.exhibits import html_report
from jevcal.stats.lines import Lines
from support import cli, frame_of, noisy_rows, words, write_csv

STATE = "</script><script>document.title = 'run'</script><img src=x> <!-- & {{ 7 * 7 }}"
NASTY = "=1+1 [bold]<b>|*x* [a](b)\x1b[31m\n[questions.z]"


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's report, and afterwards requires no error and no request."""
    page, problems = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url),
    )

    def open_report(result, charts):
        (tmp_path / "report.html").write_text(html_report(result), "utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        page.locator(".chart .plot-container").nth(charts - 1).wait_for()
        return page

    yield open_report
    assert page.title().startswith("jevcal")
    page.close()
    assert problems == []


@pytest.mark.parametrize("yes_means", ["pass", "fail"])
def test_moving_the_lines_gives_pythons_counts(visit, yes_means):
    rows = noisy_rows(300, lean=1 if yes_means == "pass" else -1)
    page = visit(
        jevcal.calibrate(
            frame_of(rows),
            yes_means=yes_means,
        ),
        7,
    )
    for high, low in ((80, 30), (57, 57), (100, 7)):
        lines = Lines.from_answers(yes_means, yes=high / 100, no=low / 100)
        for kind, line in (("pass", lines.pass_line), ("fail", lines.fail_line)):
            page.locator(f'input[data-line="{kind}"]').fill(str(round(line * 100)))
        verdicts = {}
        for row in rows:
            verdicts.setdefault((row["case_id"], row["label"]), []).append(
                lines.decide(row["probability"])
            )
        for kind, label in (("pass", "fail"), ("fail", "pass")):
            cases = [runs for (_, own), runs in verdicts.items() if own == label]
            button = page.locator(f'[data-tried="false_{kind}"]')
            assert (
                button.inner_text()
                == f"{sum(runs.count(kind) for runs in cases)} of {3 * len(cases)}"
            )
            button.click()
            assert page.locator("#cases details").count() == sum(kind in runs for runs in cases)
            page.keyboard.press("Escape")
        page.wait_for_function(
            "at => document.querySelector('[data-chart=rates]').layout.shapes[0].x0 === at",
            arg=lines.pass_line,
        )
        undecided = sum(set(runs) not in ({"pass"}, {"fail"}) for runs in verdicts.values())
        assert page.locator('[data-tried="escalated"]').inner_text() == f"{undecided} of 300"


def test_a_count_opens_its_cases_and_a_state_stays_text(visit):
    rows = noisy_rows(60, question=STATE, prefix="<i>", reason="<u>why</u>", tags="<s>")
    # Equal states would be one group.
    rows = [row | {"state": f"{STATE} {words(row['case_id'])}"} for row in rows]
    result = jevcal.calibrate(frame_of(rows), yes_means="pass")
    page = visit(result, 7)
    page.locator('.summary [data-kind="escalated"]').click()
    escalated = result.questions[STATE].evidence.escalated_cases
    assert sorted(
        text.split(" · ")[0] for text in page.locator("#cases summary").all_inner_texts()
    ) == list(escalated)
    assert page.locator("#cases pre").first.inner_text().startswith(STATE)
    assert "<u>why</u>" in page.locator("#cases").inner_text()
    assert page.locator("img, i, u, s").count() == 0
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")


def test_the_comparison_and_the_diagnosis_draw(visit):
    old, new = (frame_of(noisy_rows(200, scale=scale)) for scale in (1, 2))
    result = jevcal.compare(old, new, yes_means="pass", pass_line=0.9, fail_line=0.5)
    page = visit(result, 2)
    page.locator('[data-kind="changed"]').click()
    assert page.locator("#cases details").count() == len(result.questions["q"].changed_cases) > 0
    assert "only a distribution" in visit(jevcal.diagnose(old), 2).inner_text("main")


def test_the_ranking_draws_its_forest_plots_and_curves(visit):
    tables = (frame_of(noisy_rows(100, lean=n, model=f"<i>{n}")) for n in (1, 2, 3))
    page = visit(jevcal.rank(*tables, yes_means="pass"), 6)
    assert page.locator('[data-chart="auc"] .xerror').count() == 3
    assert page.locator('[data-chart="roc"] .legendtext').all_text_contents() == [
        "<i>3",
        "<i>2",
        "<i>1",
    ]


def test_states_can_be_left_out(tmp_path):
    table = write_csv(tmp_path / "g.csv", noisy_rows(10, state="our own source"))
    for options, present in (((), True), (("--no-states",), False)):
        cli("calibrate", table, "--yes-means", "pass", "--out", tmp_path, *options)
        assert ("our own source" in (tmp_path / "report.html").read_text("utf-8")) == present


def test_100000_cases_stay_under_10_mb_and_the_report_says_what_it_left_out():
    random, count = np.random.default_rng(0), 100_000
    columns = {
        "case_id": np.arange(count),
        "probability": random.random(count),
        "label": random.integers(0, 2, count),
    }
    frame = pl.DataFrame(columns).with_columns(question=pl.lit("q"), state=pl.lit("<é>" * 100))
    page = html_report(jevcal.calibrate(frame, yes_means="pass", resamples=20))
    assert len(page.encode()) < 10_000_000
    assert "Left out of this report" in page


def test_users_text_stays_text_in_every_output(tmp_path):
    table = write_csv(tmp_path / "g.csv", noisy_rows(20, question=NASTY, prefix=NASTY, model=NASTY))
    options = "--yes-means", "pass", "--out", tmp_path
    for command in (
        ("calibrate", table),
        ("sweep", table),
        ("diagnose", table),
        ("compare", table, table),
    ):
        out = cli(*command, *options).out
        assert "[bold]<b>" in out
        assert "\x1b" not in out
    assert list(tomllib.loads((tmp_path / "thresholds.toml").read_text())["questions"]) == [NASTY]
    assert (
        ElementTree.parse(tmp_path / "junit.xml")
        .find(".//testcase")
        .get("name")
        .startswith("=1+1 [bold]<b>")
    )
    rendered = MarkdownIt().enable("table").render((tmp_path / "summary.md").read_text())
    assert "&lt;b&gt;|*x* [a](b)" in rendered
    assert not any(tag in rendered for tag in ("<b>", "<em>", "<a "))
    with (tmp_path / "sweep.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["question"] == f"'{NASTY}".replace("\x1b", "\\x1b")
