"""Puts cases that the grader missed back into a dataset, as they were when they were seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from jevcal.data.dataset import GRADE_COLUMNS, LABEL_COLUMNS, SIDES, Dataset
from jevcal.data.questions import Graded
from jevcal.suites.audit.changed import Changed, change_notes, changed_after_looks
from jevcal.suites.audit.looks import MissedCase
from jevcal.suites.suite import Suite


def restored_id(case_id: str, missed: MissedCase) -> str:
    return f"{case_id} (as seen: {missed.label}, {missed.state_hash[:6]})"


def with_restored(dataset: Dataset, changed: Mapping[str, Sequence[Changed]]) -> Dataset:
    """What each has become is left out for that question, so that nothing counts twice."""
    row_of = {name: row for row, name in enumerate(dataset.ids.tolist())}
    first_group = int(dataset.groups.max(initial=0)) + 1
    groups: dict[str, int] = {}
    cases: list[dict[str, Any]] = []
    grades = []
    labels = []
    replaced = []
    for position, name in enumerate(dataset.questions):
        for each in changed.get(name, ()):
            missed = each.missed
            if (case_id := restored_id(each.case_id, missed)) not in row_of:
                row_of[case_id] = len(row_of)
                group = groups.setdefault(
                    missed.group or missed.state_hash, first_group + len(groups)
                )
                cases.append(
                    {
                        "id": case_id,
                        "group": group,
                        "side": SIDES[missed.side],
                        "origin": "restored",
                        "state_hash": missed.state_hash,
                        "tags": [],
                    }
                )
            row = row_of[case_id]
            runs: list[float | None] = [*missed.grades] or [None]
            grades += [
                (position, row, run, *Graded(grade), grade is None)
                for run, grade in enumerate(runs)
            ]
            labels.append((position, row, missed.label, -1, f"It was {each.how} after a look."))
            if each.now is not None and each.now.origin != "known_bad":
                replaced.append((position, row_of[each.now.id]))
    if not cases:
        return dataset
    keys = {name: LABEL_COLUMNS[name] for name in ("question", "case")}
    kept = dataset.labels.join(
        pl.DataFrame(replaced, keys, orient="row"), on=list(keys), how="anti"
    )
    all_grades = pl.concat([dataset.grades, pl.DataFrame(grades, GRADE_COLUMNS, orient="row")])
    return replace(
        dataset,
        cases=pl.concat([dataset.cases, pl.DataFrame(cases, dataset.cases.schema)]),
        grades=all_grades.sort("question", "case", "run"),
        labels=pl.concat([kept, pl.DataFrame(labels, LABEL_COLUMNS, orient="row")]),
    )


def with_history(dataset: Dataset, suite: Suite) -> Dataset:
    """With the held cases restored and, as `unamended`, the amended and withdrawn ones too."""
    changed = {
        name: changed_after_looks(suite, question) for name, question in dataset.questions.items()
    }
    held = {
        name: [each for each in found if each.status == "held"] for name, found in changed.items()
    }
    notes = [*change_notes(suite), *([suite.gap.reason] if suite.gap else [])]
    return replace(
        with_restored(dataset, held),
        notes=(*dataset.notes, *notes),
        withdrawn=[
            case.id
            for case in suite.cases
            if case.state_hash in suite.ledger.withdrawn and case.origin != "known_bad"
        ],
        changed={
            name: {
                status: tuple(each.case_id for each in found if each.status == status)
                for status in ("held", "amended", "withdrawn")
            }
            for name, found in changed.items()
        },
        unamended=with_restored(dataset, changed) if held != changed else None,
    )
