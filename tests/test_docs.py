"""The guides, followed command by command. `lifecycle.md` is the end-to-end test."""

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
@pytest.mark.parametrize(
    "guide",
    [
        "lifecycle.md",
        "incidents.md",
        "getting-started.md",
        "research.md",
        "concepts.md",
        "estimate.md",
    ],
)
def test_a_guide_runs_and_shows_what_it_says(guide, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    clone = tmp_path / "your-project"
    clone.mkdir()
    git = Git(clone)
    for number in range(190 if guide == "getting-started.md" else 0):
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


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(
        str(DOCS / "python.md"), module_relative=False, encoding="utf-8"
    )
    assert (failed, tried > 0) == (0, True)


def test_the_documented_files_are_a_valid_suite(tmp_path):
    found = dict(blocks("files.md"))
    (tmp_path / "jevcal.toml").write_text(found["toml"])
    (tmp_path / "cases.jsonl").write_text(found["json"])
    assert cli("run", tmp_path, "--dry-run", "--json").json["plan"]["requests"] == 20


def test_the_reference_names_exactly_the_options_there_are():
    documented = set(re.findall(r"--[a-z-]*[a-z]", (DOCS / "cli.md").read_text("utf-8")))
    assert documented - {"--help", "--install-completion"} == {flag for _, flag in options()}


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *DOCS.glob("*.md")):
        for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text("utf-8"))
                assert anchor in [
                    re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                ]
