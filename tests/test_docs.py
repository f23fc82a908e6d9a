"""The guides, followed command by command, and the links between all pages."""

import doctest
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from support import ROOT, Git, answer, by_first_word, cli, options, words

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
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    if "your-project" in (DOCS / guide).read_text("utf-8"):
        git = Git(tmp_path / "your-project")
        for number in range(190):
            git.commit(f"Change {number}", {f"{number}.txt": words(number), "b.lock": str(number)})
    found = blocks(guide)
    script = "".join(
        f"{text.replace('8009', port)}echo NEXT-BLOCK\n" for kind, text in found if kind == "sh"
    )
    outputs = iter(bash(script, tmp_path).split("NEXT-BLOCK"))
    for kind, text in found:
        if kind == "sh":
            output = next(outputs)
        for line in text.splitlines() if kind == "text" else ():
            assert " ".join(line.split()) in " ".join(output.split()), output
    monkeypatch.chdir(tmp_path)
    assert not doctest.testfile(str(DOCS / guide), module_relative=False, encoding="utf-8").failed


@needs_bash
def test_the_plain_commands_for_ci_run(proven, tmp_path, server):
    shutil.move(proven, tmp_path / "grader")
    git = Git(tmp_path)
    base = git.commit("Add the suite")
    git.commit("Change", {"a.txt": "1"})
    server.script = lambda request, n: (
        answer(request, 0.97) if "diff --git" in request["state"] else by_first_word(request, n)
    )
    variables = {"TYPESAFE_BASE_URL": server.url, "BASE": base, "TITLE": "A title", "JOB": "1"}
    jobs = yaml.safe_load(dict(blocks("ci.md"))["yaml"])["jobs"].values()
    script = "\n".join(step["run"] for job in jobs for step in job["steps"])
    output = bash(script, tmp_path, **variables)
    assert all(text in output for text in ("jevcal check: passed", "jevcal compare:"))
    assert (tmp_path / "entries" / "1.jsonl").exists()


@needs_bash
def test_the_pre_push_hook_stops_only_a_fail(certified, tmp_path, server):
    git = Git(tmp_path / "repo")
    shutil.move(certified, git.path / "grader")
    git("update-ref", "refs/remotes/origin/main", git.commit("Add the suite"))
    git("checkout", "-qb", "topic")
    pushed = f"refs/heads/topic {git.commit('Change', {'a.txt': '1'})} refs/heads/topic 0"
    git("checkout", "-q", "main")
    hook = f"echo {pushed} | sh -c {shlex.quote(dict(blocks('action.md'))['sh'])} || echo STOPPED"
    for grade, is_stopped in ((0.03, True), (0.7, False), (0.97, False)):
        server.script = lambda request, _, grade=grade: answer(request, grade)
        assert ("STOPPED" in bash(hook, git.path, TYPESAFE_BASE_URL=server.url)) == is_stopped


def test_the_documented_files_are_a_valid_suite(tmp_path):
    found = dict(blocks("files.md"))
    (tmp_path / "jevcal.toml").write_text(found["toml"])
    (tmp_path / "cases.jsonl").write_text(found["json"])
    assert cli("run", tmp_path, "--dry-run", "--json").json["plan"]["requests"] == 20


def test_the_reference_names_exactly_the_options_there_are():
    documented = set(re.findall(r"--[a-z-]*[a-z]", (DOCS / "cli.md").read_text("utf-8")))
    assert documented - {"--help", "--install-completion"} == {flag for _, flag in options()}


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
