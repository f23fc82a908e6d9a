"""The guides, followed command by command, and the links between all pages."""

import doctest
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support import ROOT, Git, words

DOCS = ROOT / "docs"
needs_bash = pytest.mark.skipif(sys.platform == "win32", reason="the guides are for a POSIX shell")
PAGES = sorted(page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md"))
RUNNABLE = [
    page
    for page in PAGES
    if page.startswith("guides/")
    or re.search(r"(?ms)^>>> |^```sh\n.*^```text\n", (DOCS / page).read_text("utf-8"))
]


def blocks(name):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (DOCS / name).read_text("utf-8"))


def bash(script, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (folder / "output.txt").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", script], cwd=folder, env=os.environ | variables | {"PATH": path},
            stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True,
        )  # fmt: skip
        try:
            shell.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    text = (folder / "output.txt").read_text()
    assert shell.returncode == 0, text
    return text


@pytest.mark.long
@needs_bash
@pytest.mark.parametrize("guide", RUNNABLE)
def test_a_guide_runs_and_shows_what_it_says(guide, tmp_path, monkeypatch):
    """Runs the `sh` blocks in one shell, and then the `python` ones, in the same folder.

    Each line of a `text` block must be in the output of the `sh` block before it. A `console`
    block is only shown. A guide that names `your-project` finds a repository there.
    """
    if "your-project" in (DOCS / guide).read_text("utf-8"):
        git = Git(tmp_path / "your-project")
        for number in range(190):
            git.commit(f"Change {number}", {f"{number}.txt": words(number)})
    found = blocks(guide)
    script = "".join(f"{text}echo NEXT-BLOCK\n" for kind, text in found if kind == "sh")
    outputs = iter(bash(script, tmp_path).split("NEXT-BLOCK"))
    for kind, text in found:
        if kind == "sh":
            output = next(outputs)
        for line in text.splitlines() if kind == "text" else ():
            assert " ".join(line.split()) in " ".join(output.split()), output
    monkeypatch.chdir(tmp_path)
    assert not doctest.testfile(str(DOCS / guide), module_relative=False, encoding="utf-8").failed


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


def test_links_lead_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *DOCS.rglob("*.md")):
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            path = page.parent / target if target else page
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append(f"{page.relative_to(ROOT)}: {target}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([^)#]+\.md)", prose(ROOT / "README.md")))
    assert set(PAGES) - listed == set()
