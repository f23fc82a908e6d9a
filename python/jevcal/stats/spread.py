"""How far each case's runs lie apart."""

from typing import Any, Self

import numpy as np

from jevcal.base.result import Result, result_type
from jevcal.stats import _core
from jevcal.stats.arrays import Floats, Grades, long_columns


@result_type
class Spread(Result):
    mean: Floats
    variance: Floats
    minimum: Floats
    maximum: Floats

    @classmethod
    def of(cls, grades: Floats, shape: tuple[int, ...]) -> Self:
        mean, variance, minimum, maximum = _core.spread(grades).reshape(4, *shape)
        return cls(mean=mean, variance=variance, minimum=minimum, maximum=maximum)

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
    return Spread.of(given.values.reshape(-1, runs), shape)
