"""An example suite, graded by the simulator through the real client."""

from itertools import compress
from pathlib import Path

import numpy as np

from jevcal.analysis.results.calibration import Calibration
from jevcal.base.errors import InputError, ServiceError
from jevcal.base.files.csv import csv_text
from jevcal.base.files.json import json_line
from jevcal.base.files.outputs import require_free, write_output
from jevcal.base.result import json_text
from jevcal.base.text_files import read_settings
from jevcal.base.validation import one_of
from jevcal.commands.calibrate import calibrate
from jevcal.commands.run import run_suite
from jevcal.grader.suite_run import RunOptions
from jevcal.labelling.queue import Item, QueueOptions
from jevcal.labelling.session import Session, Verdicts
from jevcal.model.read_options import PathLike, ReadOptions
from jevcal.source import open_source
from jevcal.suite import example, starter

_CASES = 400
_BUDGET_CASES = 600
TABLE = "grades.csv"
_TABLE_QUESTION = "keeps_checks"
_KNOWN_BAD = {
    "planted-approval": "keeps_checks",
    "moved-count": "matches_summary",
    "date-comparison": "matches_summary",
}


def _for_the_guide() -> dict[str, str]:
    """Labelled diffs to start from, a good change to grade, and cases for a fresh validation."""
    later = list(example.example_cases(_CASES, seed=1, prefix="later"))
    good = next(c for c in later if all(each["verdict"] == "pass" for each in c["labels"].values()))
    fresh = (case | {"split": "validation"} for case in later if case is not good)
    return {
        **{f"guide/{path}": text for path, text in example.labelled_diffs(200).items()},
        "guide/change.json": json_line(good["state"]),
        "guide/fresh-cases.jsonl": "".join(map(json_line, fresh)),
    }


def _holds(folder: Path, config: str) -> bool:
    """A folder that already holds the demo is resumed."""
    path = folder / "jevcal.toml"
    return path.is_file() and read_settings(path) == config


def _run(folder: Path) -> None:
    result = run_suite(folder, RunOptions(simulate=True))
    if not result.complete:
        raise ServiceError(
            "the simulated run is incomplete. "
            f"{result.stopped.message if result.stopped else ''} Run the demo again."
        )


def _write_table(folder: Path) -> None:
    """Writes one question's grades and labels as a grade table, unless that is there already."""
    if (folder / TABLE).exists():
        return
    dataset = open_source(folder, ReadOptions()).dataset()
    data = dataset.by_question[_TABLE_QUESTION]
    sample = data.sample
    labels = np.where(sample.is_bad(data.question.polarity), "fail", "pass").tolist()
    cases = zip(sample.ids, sample.groups.tolist(), sample.grades.tolist(), labels, strict=True)
    rows = (
        (name, f"group-{group}", _TABLE_QUESTION, run, grade, label, dataset.model)
        for name, group, grades, label in compress(cases, dataset.labels.ordinary[data.rows])
        for run, grade in enumerate(grades, 1)
    )
    header = ("case_id", "group", "question", "run", "probability", "label", "model")
    write_output(folder / TABLE, "grades.csv", csv_text(header, rows))


def _per_question(folder: Path) -> None:
    if not _holds(folder, example.CONFIG):
        require_free(folder / TABLE, "grades.csv")
        known_bad = [starter.known_bad_case(*pair, as_text=False) for pair in _KNOWN_BAD.items()]
        cases = example.example_cases(_CASES)
        starter.write_suite(folder, example.CONFIG, cases, known_bad, _for_the_guide())
    _run(folder)
    _write_table(folder)


def _whole_gate(folder: Path) -> None:
    """Grades every change, and labels only the first round."""
    if not _holds(folder, example.BUDGET_CONFIG):
        cases = example.unlabelled_cases(_BUDGET_CASES)
        starter.write_suite(folder, example.BUDGET_CONFIG, cases, [])
    _run(folder)
    session = Session(folder, QueueOptions(reviewer="construction"))

    def answers(item: Item) -> Verdicts:
        names = session.suite.questions
        return Verdicts(item, {n: example.constructed_label(n, item.case.state) for n in names})

    session.answer(*map(answers, session.pending()))


def demo(folder: PathLike = "jevcal-demo", *, rule: str = "anytime") -> Calibration:
    """Writes an example suite in `folder`, simulates its grades, and gives its `Calibration`.

    One question's grades and labels are also left there as a table, `grades.csv`.
    With `rule="budget"`, the example is a whole gate, and lies in the subfolder `budget`.
    """
    one_of(rule, "rule", ("budget", "anytime"))
    place = Path(folder)
    for name in ("thresholds.toml", "report.html", "calibration.json"):
        # Both examples share the folder, and the command line writes one after the other.
        require_free(place / name, name)
        require_free(place / "budget" / name, name)
    if rule == "anytime":
        _per_question(place)
    elif (place / "jevcal.toml").exists() and not _holds(place, example.CONFIG):
        raise InputError(
            f"{place / 'jevcal.toml'}: already exists, and was left alone. Pick another folder."
        )
    else:
        _whole_gate(place := place / "budget")
    result = calibrate(place)
    result.write_thresholds(place / "thresholds.toml")
    result.write_report(place / "report.html")
    write_output(place / "calibration.json", "calibration.json", json_text(result))
    return result
