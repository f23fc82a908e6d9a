"""The review page in Chromium: from a key to the next change painted, on a large suite."""

import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from grouping import states
from jevcal.suite import example, starter
from measuring import JEVCAL
from targets import finish, report

# The second frame starts once the first is painted.
TIME_A_KEY = """async ([key, selector]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const title = () => document.querySelector("h1").textContent;
  const before = title();
  const isThere = () => (selector ? document.querySelector(selector) : title() !== before);
  const started = performance.now();
  document.dispatchEvent(new KeyboardEvent("keydown", { key }));
  while (!isThere()) await frame();
  await frame();
  return performance.now() - started;
}"""


@contextmanager
def opened(browser, cases):
    with tempfile.TemporaryDirectory() as folder:
        starter.write_suite(Path(folder), example.CONFIG, cases, [])
        command = [JEVCAL, "review", folder, "--web", "--reviewer", "benchmark"]
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                page = browser.new_page()
                page.goto(server.stdout.readline().split()[-1])
                page.wait_for_selector('body[data-busy="false"]')
                yield page, time.perf_counter() - started
            finally:
                server.kill()


def next_change(browser):
    with opened(browser, states(20_000)) as (page, start):
        times = sorted(page.evaluate(TIME_A_KEY, ["a", None]) for _ in range(100))
    report(
        "20,000 cases: each of 100 next changes within 100 ms",
        f"median {statistics.median(times):.0f} ms, slowest {times[-1]:.0f} ms",
        times[-1] <= 100,
    )
    print(f"      the first change, from the command's start: {start:.1f} s")


def large_diff(number):
    lines = "".join(f'+    total_{n} = add(total, {number}, "item {n}")\n' for n in range(10_000))
    diff = f"Add totals\n\ndiff --git a/totals.py b/totals.py\n@@ -0,0 +1,10000 @@\n{lines}"
    return {"id": str(number), "state": diff}


def open_large_diffs(browser):
    with opened(browser, map(large_diff, range(6))) as (page, _):
        times = [
            page.evaluate(TIME_A_KEY, ["a", None])
            + page.evaluate(TIME_A_KEY, ["e", '.added[data-new="10000"]'])
            for _ in range(5)
        ]
    report(
        "a 10,000-line diff is shown and unfolded within 1 s",
        f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms",
        max(times) <= 1000,
    )


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        next_change(chromium)
        open_large_diffs(chromium)
    finish()
