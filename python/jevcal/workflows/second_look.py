"""Tuning labels that the grader confidently contradicts."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jevcal.data.reading import Reading
from jevcal.data.source import load
from jevcal.stats.arrays import YES
from jevcal.stats.result import result_type
from jevcal.stats.split import TUNING
from jevcal.workflows.origin import Sourced, sourced

_SURE_NO, _SURE_YES = 0.1, 0.9


@dataclass(frozen=True)
class Contradiction:
    case_id: str
    question: str
    label: str
    mean_grade: float


@result_type
class SecondLook(Sourced):
    contradicted: tuple[Contradiction, ...]


def second_look(folder: Path) -> SecondLook:
    """Never validation's: fixing only the labels that the grader disputes would flatter it."""
    dataset, _ = load(folder, Reading())
    found = []
    for name, asked in dataset.asked.items():
        tuning = asked.part(TUNING)
        mean, bad = tuning.spread.mean, tuning.is_bad(asked.question.polarity)
        for row in np.flatnonzero(
            np.where(tuning.labels == YES, mean <= _SURE_NO, mean >= _SURE_YES)
        ):
            found.append(
                Contradiction(
                    tuning.ids[row], name, "fail" if bad[row] else "pass", float(mean[row])
                )
            )
    found.sort(key=lambda item: -abs(item.mean_grade - 0.5))
    return SecondLook(**sourced(dataset), contradicted=tuple(found))
