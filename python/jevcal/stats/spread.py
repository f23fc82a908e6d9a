"""How far each case's runs lie apart."""

from typing import Any

import numpy as np

from jevcal import _core
from jevcal.stats.arrays import Floats, Grades
from jevcal.stats.result import Result, long_columns, result_type


@result_type
class Spread(Result):
    mean: Floats
    variance: Floats
    minimum: Floats
    maximum: Floats

    def _columns(self) -> dict[str, Any]:
        return long_columns("case", np.arange(self.mean.shape[-1]), vars(self))


def spread(grades: Any) -> Spread:
    """Each case's mean, sample variance (n - 1), minimum and maximum over its runs.

    Equal runs give exactly their value and a variance of 0. The variance of one run is NaN.

    >>> spread([[0.8] * 10]).variance.tolist()
    [0.0]
    """
    given = Grades.of(grades)
    questions, cases, runs = given.values.shape
    shape = (questions, cases) if given.has_question_axis else (cases,)
    return Spread(*(part.reshape(shape) for part in _core.spread(given.values.reshape(-1, runs))))
