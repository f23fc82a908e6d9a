"""Runs the Action's gate on two local commits, and sends nothing to GitHub."""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from jevcal.action.change import gate_change
from jevcal.action.settings import ActionSettings
from jevcal.base.errors import InputError
from jevcal.files.models import checked
from jevcal.readers.git.history import title_of
from jevcal.readers.git.repository import Repository
from jevcal.results.action import ActionResult


def gate_locally(arguments: Sequence[str]) -> ActionResult:
    parser = argparse.ArgumentParser(
        "python -m jevcal.action", description="Print the Action's comment."
    )
    parser.add_argument(
        "--base", required=True, help="The default branch, with its committed suite."
    )
    parser.add_argument("--head", default="HEAD", help="The commit to grade.")
    parser.add_argument("--suite", default="grader", help="The suite's folder in the repository.")
    parser.add_argument(
        "--title", help="The pull request's title. The default is the commit's subject."
    )
    given = parser.parse_args(arguments)
    flags = Counter(word.partition("=")[0] for word in arguments)
    for name in (name for name in vars(given) if flags[f"--{name}"] > 1):
        raise InputError(f"--{name} is given twice. Keep one.")
    top = Repository(Path()).top
    base, head = (
        Repository(top).commits(f"{name}^{{commit}}", "--max-count=1")[0]
        for name in (given.base, given.head)
    )
    with tempfile.TemporaryDirectory(prefix="jevcal-") as scratch:
        event = Path(scratch, "event.json")
        event.write_text(json.dumps({"repository": {"default_branch": given.base}}), "utf-8")
        variables = {
            "JEVCAL_SUITE": given.suite,
            "JEVCAL_ESCALATION": "fail",
            "JEVCAL_REVEAL": False,
            "JEVCAL_COMMENT": False,
            "JEVCAL_MAX_AGE_DAYS": 31,
            "JEVCAL_SCRATCH": scratch,
            "GITHUB_EVENT_NAME": "local",
            "GITHUB_EVENT_PATH": event,
            "GITHUB_REPOSITORY": "local",
            "GITHUB_SHA": head.id,
            "GITHUB_API_URL": "",
            "GITHUB_WORKSPACE": top,
            "GITHUB_OUTPUT": scratch,
            "GITHUB_STEP_SUMMARY": scratch,
        }
        pull = {
            "number": 0,
            "title": given.title or title_of(head),
            "base": {"ref": given.base, "sha": base.id},
            "head": {"sha": head.id, "repo": {"full_name": "local"}},
        }
        return gate_change(checked(ActionSettings, variables, "the options"), pull)
