"""The review page in Chromium, and its server's guards."""

import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect

import jevcal
from jevcal.report.change import coloured, sections_of
from jevcal.suite.suite import Suite
from support import ANYTIME, Server, answer, budget_suite, case, make_suite, noul, words

MARKUP = (
    "<script>document.title = 'run'</script><img src=x onerror=alert(1)> </code>&amp; {{ 7 * 7 }}"
)


def diff_of(number, line):
    return (
        f"Change {number} <b>now</b>\n\ndiff --git a/<i>.html b/<i>.html\n--- a/<i>.html\n+++ "
        "b/<i>.html\n"
        f"@@ -7,2 +7,2 @@\n {words(number)}\n--- old\n+{line}\n"
    )


@contextmanager
def served(suite, *options):
    command = [sys.executable, "-m", "jevcal", "review", suite, "--web", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.url = next(line for line in process.stdout if "http://" in line).split()[-1]
            yield process
        finally:
            process.kill()


class Reviewer:
    def __init__(self, browser, url):
        self.page = browser.new_page()
        self.problems = []
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on(
            "console", lambda said: said.type == "error" and self.problems.append(said.text)
        )
        self.page.on(
            "request",
            lambda sent: (
                sent.url.startswith(url.partition("?")[0]) or self.problems.append(sent.url)
            ),
        )
        self.page.goto(url)
        self.press()

    def press(self, *keys):
        for key in (None, *keys):
            if key:
                self.page.keyboard.press(key)
            self.page.wait_for_selector('body[data-busy="false"]')

    @property
    def case(self):
        return self.page.locator("h1").inner_text()

    def label(self, count):
        for _ in range(count):
            self.press(*("fp" if int(self.case[1:]) % 2 else "a"))


def labelled(suite, reviewer):
    return sum(
        any(said.is_by(reviewer) for said in c.opinions.get("other", ()))
        for c in Suite(suite).cases
    )


def test_two_reviewers_label_undo_survive_a_kill_and_settle_a_dispute(browser, tmp_path):
    cases = [case(n, labels={}, state=diff_of(n, MARKUP)) for n in range(30)]
    suite = make_suite(tmp_path, cases, questions=ANYTIME + noul("other", "<u>Is it tested?</u>"))
    with served(suite, "--reviewer", "first") as server:
        first = Reviewer(browser, server.url)
        page = first.page
        assert page.locator(".added").inner_text() == MARKUP
        assert (
            page.locator(".removed").inner_text(),
            page.locator(".added").get_attribute("data-new"),
        ) == ("-- old", "8")
        assert (page.locator("img, i, u, main b").count(), page.title()) == (0, "jevcal review")
        skipped = first.case
        first.press("s")
        undone = first.case
        first.press("a", "u")
        assert (first.case, labelled(suite, "first")) == (undone, 0)
        first.label(12)
        here = first.case
        first.press("b")
        assert page.locator('[aria-pressed="true"]').count() == 2
        first.press("s")
        assert (first.case, first.problems) == (here, [])
        server.kill()
        server.wait()
        first.press("a")
        assert (first.case, "not saved" in page.locator("#error").inner_text()) == (here, True)
    assert labelled(suite, "first") == 12
    with served(suite, "--reviewer", "first") as server:
        first = Reviewer(browser, server.url)
        assert first.case == skipped
        first.label(18)
        assert "15 of 68 bad changes" in first.page.locator("#progress").inner_text()
        assert first.case == "Your queue is done."
    with served(suite, "--reviewer", "second", "--overlap", 1) as server:
        second = Reviewer(browser, server.url)
        page = second.page
        assert "first" not in page.inner_text("body")
        disputed = second.case
        second.press("r", *"why", "Enter", *("pp" if int(disputed[1:]) % 2 else "fp"))
        assert "first said" in page.locator("#revealed").inner_text()
        second.label(29)
        assert "agree on 29 of 30" in page.locator("#progress").inner_text()
        second.press("d")
        assert (second.case, "why" in page.locator(".opinion").last.inner_text()) == (
            disputed,
            True,
        )
        second.press("f")
        assert (second.case, second.problems) == ("Nothing is disputed.", [])
    found = jevcal.labels(suite).questions["q"]
    assert (found.current, found.disputed, labelled(suite, "second")) == (30, (), 30)


def test_a_large_file_is_folded_and_a_trace_is_readable(browser, tmp_path):
    large = (
        diff_of(1, "x") + "diff --git a/big.py b/big.py\n@@ -0,0 +1,500 @@\n" + "+return 1\n" * 500
    )
    trace = {"steps": [{"tool": "run", "output": f"one\n{MARKUP}"}]}
    suite = make_suite(tmp_path, [case(0, labels={}, state={"diff": large, **trace})])
    with served(suite, "--reviewer", "a") as server:
        reviewer = Reviewer(browser, server.url)
        assert reviewer.page.locator(".added").count() == 1
        assert f"one\\n\n{MARKUP}" in reviewer.page.locator(".json").inner_text()
        reviewer.press("e")
        expect(reviewer.page.locator(".added .keyword")).to_have_count(500)


def test_the_server_answers_only_its_own_page_and_hides_what_it_must(tmp_path, server):
    opinion = {"verdict": "fail", "reviewer": "hidden-name", "reason": "hidden-reason"}
    suite = make_suite(tmp_path, [case(0, labels={"q": opinion}, tags=["hidden-tag"])])
    with Server(lambda request, _: answer(request, 0.6543)) as grader:
        grader.grade(suite, "good change 0", "--shadow")
    with (
        served(suite, "--reviewer", "a", "--overlap", 1) as process,
        httpx.Client(trust_env=False) as client,
    ):
        base, _, token = process.url.partition("/?token=")
        own = {"X-Jevcal-Token": token}
        assert base.startswith("http://127.0.0.1:")
        assert "default-src 'none'" in client.get(process.url).headers["content-security-policy"]
        refused = [
            client.get(base),
            client.get(process.url + "x"),
            client.get(process.url, headers={"Host": "rebound.invalid"}),
            client.post(f"{base}/api/next?token={token}", json={}),
            client.post(
                f"{base}/api/next", json={}, headers=own | {"Origin": "http://other.invalid"}
            ),
        ]
        assert [response.status_code for response in refused] == [403] * 5
        for path in ("/jevcal.toml", "/%2e%2e/cases.jsonl"):
            assert client.get(base + path, headers=own).status_code == 404
        first = client.post(f"{base}/api/next", json={}, headers=own)
        key = first.json()["change"]["key"]
        shown = client.post(f"{base}/api/show", json={"key": key, "settles": True}, headers=own)
        assert not any(text in first.text + shown.text for text in ("hidden-", "0.65"))
        for body in (
            {"key": key, "verdicts": {"q": "maybe"}},
            {"key": "x"},
            {"key": key, "verdicts": {"q": "pass"}, "settles": True},
            [],
        ):
            assert client.post(f"{base}/api/answer", json=body, headers=own).status_code == 400
        after = client.post(
            f"{base}/api/answer", json={"key": key, "verdicts": {"q": "fail"}}, headers=own
        )
        assert all(text in after.text for text in ("hidden-reason", "0.65"))


@pytest.mark.parametrize(
    ("state", "shown"),
    [
        (
            "- a title\n\ndiff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ "
            "-0,0 +1 @@\n+a\n",
            ["context - a title", "note new file mode 100644", "note @@ -0,0 +1 @@", "added a"],
        ),
        (
            "--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- a\n+++ b\n",
            ["note @@ -1 +1 @@", "removed -- a", "added ++ b"],
        ),
        (
            "Title\n\n ok\n-a\n+b\u202e\nstray\n",
            ["context Title", "context ok", "removed a", "added b\\u202e", "note stray"],
        ),
        ("- only\nprose\n", ["context - only", "context prose"]),
    ],
)
def test_every_line_of_a_state_is_shown_as_what_it_is(state, shown):
    lines = [
        f"{line.kind} {''.join(text for _, text in spans)}"
        for section in sections_of(state)
        for line, spans in zip(section.lines, coloured(section), strict=True)
    ]
    assert lines == shown


def test_the_key_o_stops_a_change_and_the_page_shows_the_criteria(browser, tmp_path, server):
    second = noul("second") + 'criteria = { true = "Nothing <b>leaks</b>", false = "It leaks" }\n'
    suite = budget_suite(tmp_path, server, settings=second)
    with served(suite, "--reviewer", "model") as process:
        reviewer = Reviewer(browser, process.url)
        first, side = reviewer.case, reviewer.page.locator("aside")
        expect(side).to_contain_text("Would you let this change merge with no review?")
        expect(side.get_by_text("Yes: Nothing <b>leaks</b>")).to_be_visible()
        reviewer.press("o")
        assert reviewer.case != first
        reviewer.press("b")
        expect(reviewer.page.locator("#other")).to_have_attribute("aria-pressed", "true")
        assert Suite(suite).labels.stopped_for_other_reason.sum() == 1
        reviewer.press("a")
    assert (Suite(suite).labels.stopped_for_other_reason.sum(), reviewer.problems) == (0, [])
