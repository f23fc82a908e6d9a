"""How far each case's runs lie apart."""

from typing import Any, Self

import numpy as np

from jevcal.base.result import Result, result_type
from jevcal.stats import _core
from jevcal.stats.arrays import Floats, Grades, long_columns


@result_type
class Spread(Result):
    """The result of `spread`: how each case's grade varies over its runs.

    Each array has the shape (cases,), or (questions, cases) for grades with a question axis.

    Attributes
    ----------
    mean : ndarray
        Each case's mean grade.
    variance : ndarray
        Each case's sample variance (divided by n - 1). It is NaN for fewer than two runs.
    minimum, maximum : ndarray
        Each case's lowest and highest grade.
    """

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
    """Measure how each case's grade varies over its runs.

    Parameters
    ----------
    grades : array_like
        Probabilities of yes, with the shape (cases,), (cases, runs) or (questions, cases, runs).
        NaN marks a missing grade.

    Returns
    -------
    Spread
        Each case's mean, sample variance, minimum and maximum.

    Raises
    ------
    InputError
        If the grades are invalid.

    Examples
    --------
    Equal runs give exactly their value as the mean, and a variance of exactly 0:

    >>> result = spread([[0.8] * 10])
    >>> result.mean.tolist(), result.variance.tolist()
    ([0.8], [0.0])
    """
    given = Grades.of(grades)
    questions, cases, runs = given.values.shape
    shape = (questions, cases) if given.has_question_axis else (cases,)
    return Spread.of(given.values.reshape(-1, runs), shape)
