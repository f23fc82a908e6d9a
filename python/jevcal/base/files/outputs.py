"""Writes the files whose place a user chooses, and never over a file that isn't ours to replace.

Every such write goes through `write_output`, or checks `require_free` first. An existing file is
replaced only if it is empty, or is recognisably jevcal's earlier output of the same kind.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from jevcal.base.files.storage import WriteError, replace_file, writing

_HEAD_BYTES = 2**16
_RESULT = r'\{\s*"schema": \d+,.*"(simulated|questions|gallery|notes)": '
# How each kind of output begins, under the name that it has in the folder of `--out`.
_BEGINNINGS = {
    **{
        f"{name}.json": _RESULT
        for name in ("calibration", "check", "comparison", "diagnosis", "questions", "ranking")
    },
    "estimation.json": _RESULT,
    "sweep.json": _RESULT,
    "report.html": r"<!DOCTYPE html>.{0,500}<title>jevcal: ",
    "junit.xml": r'<testsuites [^>]*>\s*<testsuite [^>]*name="jevcal ',
    "summary.md": r"### jevcal ",
    "ranking.md": r"### [^\n]*\n\s*\| Grader \| Rank \|",
    "ranking.tex": r"\\begin\{table\}\s*\\centering\\small.{0,2000}\nGrader & Rank &",
    "ranking.csv": r"question,slice,grader,rank,",
    "sweep.csv": r"question,model,[^\n]*cutoff,[^\n]*false_pass_rate",
    "escalation.csv": r"question,model,pass_line,fail_line,escalation_rate",
    # People edit this file, and it is updated with their comments kept.
    "thresholds.toml": r".*(^schema = \d|\b(pass_line|fail_line|verdict) *=)",
    # This one is appended to.
    "journal.jsonl": r'\{"schema": ?\d+,[^\n]*"state_hash"',
    # A sheet with any row may hold verdicts, and a grade table may have been given labels.
    "sheet.csv": r"review_id,case_id,question,[^\n]*\s*\Z",
    "sample.csv": r"\Z",
    "grades.csv": r"\Z",
}


def _is_same_file(path: Path, other: Path) -> bool:
    return other.exists() and path.samefile(other)


def require_free(path: Path, kind: str, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path at which writing this `kind` of output, such as `junit.xml`, would lose a file.

    `inputs` are files that the command reads, which are kept even if jevcal wrote them.
    """
    # Unlike `Path.exists`, this never raises, and leaves a bad path for the writer to explain.
    if not os.path.exists(path):  # noqa: PTH110
        return
    if any(_is_same_file(path, each) for each in inputs):
        problem = "is read by this command"
    elif not path.is_file():
        problem = "is not a plain file"
    else:
        with writing(path), path.open("rb") as file:
            head = file.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")
        if not head.strip() or re.match(_BEGINNINGS[kind], head, re.DOTALL | re.MULTILINE):
            return
        problem = "already exists and may hold your work"
    raise WriteError(
        f"{path}: {problem}, so it was left alone. Write somewhere else, or move that file."
    )


def write_output(path: Path, kind: str, content: str | bytes) -> None:
    """Write a file, replacing at most an earlier output of the same `kind`."""
    require_free(path, kind)
    replace_file(path, content)
