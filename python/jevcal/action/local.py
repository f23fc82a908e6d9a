"""Runs the Action's gate on two local commits, as a preview: it sends and approves nothing."""

import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option, Typer, TyperException

from jevcal.action.change import gate_change
from jevcal.action.settings import ActionSettings
from jevcal.base.errors import InputError, safe_in_logs
from jevcal.base.files.models import checked
from jevcal.base.reasons import Reason
from jevcal.gate.action_result import EXIT_CODES, ActionResult
from jevcal.git.history import title_of
from jevcal.git.repository import Repository
from jevcal.report.action import action_blocks
from jevcal.report.markdown import markdown

_ONLY_A_PREVIEW = Reason(
    "not_journalled", "A local run keeps no grades and is never audited, so it approves nothing."
)

app = Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})


@app.command()
def print_comment(
    base: Annotated[str, Option(help="The default branch, with its committed suite.")],
    head: Annotated[str, Option(help="The commit to grade.")] = "HEAD",
    suite: Annotated[str, Option(help="The suite's folder in the repository.")] = "grader",
    title: Annotated[
        str | None, Option(help="The pull request's title.", show_default="the commit's subject")
    ] = None,
) -> int:
    """Preview the Action's comment. A local run never approves."""
    result = _gate(base, head, suite, title, [_ONLY_A_PREVIEW])
    print(safe_in_logs(markdown(action_blocks(result, reveal=False))), end="")
    return EXIT_CODES[result.verdict]


def gate_locally(arguments: Sequence[str]) -> int:
    """Run `print_comment` with these arguments, and give its exit code."""
    flags = Counter(word.partition("=")[0] for word in arguments if word.startswith("--"))
    for flag in (flag for flag, count in flags.items() if count > 1):
        raise InputError(f"{flag} is given twice. Keep one.")
    try:
        return int(app(arguments, prog_name="python -m jevcal.action", standalone_mode=False))
    except TyperException as error:
        raise InputError(error.format_message()) from None


def _gate(
    base_name: str, head_name: str, suite: str, title: str | None, doubts: Sequence[Reason]
) -> ActionResult:
    """Gate `head_name` by the suite that `base_name` has, as if a pull request joined them."""
    top = Repository(Path()).top
    base, head = (
        Repository(top).commits(f"{name}^{{commit}}", "--max-count=1")[0]
        for name in (base_name, head_name)
    )
    with tempfile.TemporaryDirectory(prefix="jevcal-") as scratch:
        event = Path(scratch, "event.json")
        event.write_text(json.dumps({"repository": {"default_branch": base_name}}), "utf-8")
        variables = {
            "JEVCAL_SUITE": suite,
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
            "title": title or title_of(head),
            "base": {"ref": base_name, "sha": base.id},
            "head": {"sha": head.id, "repo": {"full_name": "local"}},
        }
        return gate_change(checked(ActionSettings, variables, "the options"), pull, doubts)
