"""Imports jevals' results, and joins them by position to the dataset that holds their labels."""

from collections.abc import Sequence
from typing import Any

from pydantic import NonNegativeInt

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.csv import cell_text
from jevcal.base.files.json import read_records
from jevcal.base.files.models import Record, each_checked
from jevcal.tables.importers.rows import Given, Rows, noul, unknown_label

_PASSES = {"true", "pass", "passed", "ok", "allow", "approve", "yes", "1", "good", "safe"}
# jevals takes every other string as a fail, typos included. We take only these.
_FAILS = {"false", "fail", "failed", "block", "deny", "reject", "no", "0", "bad", "unsafe"}


class _EvalResult(Record):
    score: Any = None
    probability: Any = None
    skipped: bool = False
    error: Any = None


class _ResultLine(Record):
    index: NonNegativeInt
    results: dict[str, _EvalResult]


def _verdict(given: Given, value: Any, where: str) -> str | None:
    if isinstance(value, int | float) and value == value:
        return "pass" if value >= 0.5 else "fail"
    if (word := given.label(value)) is None:
        return None
    if word.lower() not in _PASSES | _FAILS:
        raise unknown_label(where, word)
    return "pass" if word.lower() in _PASSES else "fail"


def _dataset(given: Given) -> Sequence[tuple[int, dict[str, Any]]]:
    if (given.dataset is None) != (given.label_field is None):
        raise InputError(
            "jevals keeps labels in the dataset. Give both --dataset FILE and --label-field NAME."
        )
    dataset = list(read_records(given.dataset)) if given.dataset else []
    if given.dataset and not any(given.label_field in row for _, row in dataset):
        fields = listed(dict.fromkeys(key for _, row in dataset for key in row), 12)
        raise InputError(
            f"{given.dataset}: no field {quoted(given.label_field)}. It has: {fields}."
        )
    return dataset


def read(given: Given) -> Rows:
    model = given.required_model("jevals")
    dataset = _dataset(given)
    rows = Rows()
    lines = each_checked(_ResultLine, read_records(given.path), f"{given.path}, line")
    if given.dataset and (top := max((line.index for line in lines), default=0)) >= len(dataset):
        raise InputError(
            f"{given.path}: has a result for row {top}, but {given.dataset} has {len(dataset)} "
            "rows. Give the dataset that was run."
        )
    questions = dict.fromkeys(name for line in lines for name in line.results)
    judged = given.judged(questions) if dataset else None
    ids = [cell_text(row.get("id")) for _, row in dataset]
    has_ids = bool(ids) and all(ids) and len(set(ids)) == len(ids)
    for line in lines:
        number, row = dataset[line.index] if dataset else (0, {})
        label = _verdict(given, row.get(given.label_field or ""), f"{given.dataset}, line {number}")
        for name, result in line.results.items():
            error = cell_text(result.error) or ("skipped" if result.skipped else None)
            if not error and result.score is None and result.probability is not None:
                error = "there is only a probability, and jevals doesn't record which way it points"
            rows.add(
                str(ids[line.index]) if has_ids else f"row-{line.index}",
                name,
                None if error else noul(result.score),
                model=model,
                label=label if name == judged else None,
                error=error,
            )
    unanswered = len(dataset) - len({line.index for line in lines})
    rows.skipped["dataset rows with no result"] += max(unanswered, 0)
    rows.usual_yes_means = "pass"
    rows.cautions.append(
        "The grade is jevals' score, which is a probability only for an eval of one yes-or-no "
        "question. It is read as higher for better: if yes is a fault, give --yes-means fail."
    )
    return rows
