"""Tuning labels that the grader confidently contradicts."""

import numpy as np

from jevcal.analysis.results.origin import sourced
from jevcal.labelling.results import Contradiction, SecondLook
from jevcal.model.budget_options import refuse_without_tuning
from jevcal.model.read_options import PathLike, ReadOptions
from jevcal.source import open_source
from jevcal.stats.arrays import YES
from jevcal.stats.split import TUNING

_SURE_NO = 0.1
_SURE_YES = 0.9


def second_look(suite: PathLike) -> SecondLook:
    """Lists the tuning labels of the `suite` that the grader confidently contradicts.

    It never lists validation's, since fixing only the labels that the grader disputes would flatter
    it. The result is a `SecondLook`.
    """
    dataset = open_source(suite, ReadOptions()).dataset().counting("today")
    refuse_without_tuning(dataset, "second_look")
    found: list[Contradiction] = []
    for name, data in dataset.by_question.items():
        tuning = data.part(TUNING)
        mean = tuning.spread.mean
        labels = np.where(tuning.is_bad(data.question.polarity), "fail", "pass")
        is_contradicted = np.where(tuning.labels == YES, mean <= _SURE_NO, mean >= _SURE_YES)
        each = (column[is_contradicted].tolist() for column in (tuning.ids, labels, mean))
        found += (
            Contradiction(case_id=case, question=name, label=label, mean_grade=grade)
            for case, label, grade in zip(*each, strict=True)
        )
    found.sort(key=lambda item: -abs(item.mean_grade - 0.5))
    return SecondLook(**sourced(dataset), contradicted=tuple(found))
