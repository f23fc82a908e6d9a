"""Checks users' lists, arrays and frames, and shapes them for the Rust core."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jevcal.base import limits
from jevcal.base.errors import InputError, quoted
from jevcal.base.validation import one_of, share, whole_number
from jevcal.stats import _core
from jevcal.stats.lines import ByAnswer, YesMeans

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
LabelCodes = NDArray[np.uint8]
GroupCodes = NDArray[np.uint32]

NO = 0
YES = 1
UNLABELLED = 2
LABEL_CODES = ByAnswer(yes=YES, no=NO)
GRID = np.arange(101) / 100
# The verdict whose precision and recall are given.
POSITIVE_CLASS = "fail"

_BOOLS = (bool, np.bool_)
_LABELS_WANTED = '"pass" and "fail", or 1 for yes and 0 for no'
# How NumPy spells the missing values of Python, pandas and polars.
_MISSING_WORDS = ("", "nan", "none", "<na>")


def is_missing(value: object) -> bool:
    # pandas' NA refuses to be a bool, and is known by name to avoid importing pandas.
    return value is None or type(value).__name__ == "NAType" or value != value


def _to_float64(values: NDArray[Any]) -> Floats:
    """Convert narrow floats to the decimals that they print as.

    Otherwise float32's 0.7 would lie just under a line at 0.7.
    """
    wide = values.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        decimal = wide.round(np.finfo(values.dtype).precision)
        return np.where(decimal.astype(values.dtype) == values, decimal, wide)


def _from_objects(values: NDArray[Any], name: str) -> Floats:
    items = values.ravel().tolist()
    if not set(map(type, items)) <= {float, int}:
        for at, item in enumerate(items):
            if isinstance(item, list | tuple | np.ndarray):
                raise InputError(f"the rows of {name} differ in length. Pad them with NaN.")
            if is_missing(item):
                items[at] = np.nan
            elif isinstance(item, np.float16 | np.float32):
                items[at] = _to_float64(np.asarray(item))
            elif name != "labels" if isinstance(item, _BOOLS) else not isinstance(item, Real):
                wanted = _LABELS_WANTED if name == "labels" else "numbers from 0 to 1"
                raise InputError(f"{name} holds {quoted(item)} at position {at}. Give {wanted}.")
    return np.array(items, dtype=np.float64).reshape(values.shape)


def _numeric_array(given: Any, name: str) -> NDArray[Any]:
    if isinstance(given, list | tuple) and not (given and hasattr(given[0], "__len__")):
        # The items stay objects, so that a True among numbers is noticed.
        return _from_objects(np.fromiter(given, dtype=object, count=len(given)), name)
    try:
        values = np.asarray(given)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length. Pad them with NaN.") from None
    if values.dtype.kind == "f" and values.dtype.itemsize < 8:
        values = _to_float64(values)
    elif values.dtype.kind not in ("fiub" if name == "labels" else "fiu"):
        values = _from_objects(values.astype(object), name)
    if isinstance(given, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(given), np.nan, values)
    return values


def _passes_from_words(given: Any, not_numbers: InputError) -> Floats:
    """Read labels that are words as 1 for pass and 0 for fail, or raise why they aren't numbers."""
    try:
        words = np.strings.lower(np.strings.strip(np.asarray(given).astype(str)))
    except ValueError:
        raise not_numbers from None
    passes, fails = words == "pass", words == "fail"
    if not (is_word := passes | fails).any():
        raise not_numbers from None
    is_missing = np.isin(words, _MISSING_WORDS) | np.ma.getmask(given)
    if len(others := np.flatnonzero(~is_word & ~is_missing)):
        other = quoted(str(words.flat[others[0]]))
        raise InputError(f"labels holds {other} at position {others[0]}. Give {_LABELS_WANTED}.")
    return np.where(is_missing, np.nan, passes)


def _for_core(values: NDArray[Any], dtype: type) -> NDArray[Any]:
    return np.require(values, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def _pandas_index(given: Any) -> Any:
    return given.index if hasattr(given, "iloc") else None


def _warn_of_class_columns(values: NDArray[Any]) -> None:
    """Warn if the columns look like the classes of `predict_proba`, since we read them as runs."""
    if values.ndim != 2 or values.shape[1] < 2 or len(values) < 4:
        return
    # Checking the first row alone is cheap, and rules out nearly all real grades.
    for rows in (values[:1], values):
        if not np.allclose(rows.sum(axis=1), 1, rtol=0, atol=1e-6):
            return
    if (values != values[:, :1]).any():
        warnings.warn(
            "each row of grades sums to 1, as class probabilities do, but columns are read as "
            "repeated runs. Give only the column for yes, as in grades[:, 1].",
            stacklevel=4,
        )


def _are_numbered_in_order(groups: NDArray[Any]) -> bool:
    """Whether the groups already count up from 0 by first appearance, which saves a sort."""
    highest = np.maximum.accumulate(groups)
    return bool(groups[0] == groups.min() == 0 and (groups[1:] <= highest[:-1] + 1).all())


@dataclass(frozen=True)
class Grades:
    """A user's grades as (questions, cases, runs), whatever shape they came in."""

    values: Floats
    has_question_axis: bool
    # The index of pandas grades, which the labels and groups must share.
    index: Any = None

    @classmethod
    def of(cls, given: Any) -> "Grades":
        values = _numeric_array(given, "grades")
        if not 1 <= values.ndim <= 3 or values.size == 0:
            raise InputError(
                f"grades has the shape {values.shape}. Give at least one grade, as (cases,), "
                "(cases, runs) or (questions, cases, runs)."
            )
        shape = values.shape if values.ndim == 3 else (1, len(values), -1)
        _warn_of_class_columns(values)
        return cls(
            _for_core(values, np.float64).reshape(shape), values.ndim == 3, _pandas_index(given)
        )

    def _require_same_order(self, given: Any, name: str) -> None:
        own = self.index
        theirs = _pandas_index(given)
        if own is None or theirs is None or len(own) != len(theirs) or own.equals(theirs):
            return
        if own.isin(theirs).all():
            raise InputError(
                f"grades and {name} have the same index in another order. Align them, as with "
                f"{name}.loc[grades.index], or pair them by position with {name}.to_numpy()."
            )
        warnings.warn(
            f"grades and {name} have different indexes, and are paired by position.", stacklevel=4
        )

    def label_codes(self, given: Any, meanings: Sequence[YesMeans] | None) -> LabelCodes:
        """Encode the labels, as one row that all questions share or as one row per question.

        Labels that are the words pass and fail need the `meanings` of each question's yes.
        """
        questions, cases, _ = self.values.shape
        self._require_same_order(given, "labels")
        try:
            values, are_words = _numeric_array(given, "labels"), False
        except InputError as error:
            values, are_words = _passes_from_words(given, error), True
        allowed = [(cases,), (questions, cases)] if self.has_question_axis else [(cases,)]
        if values.shape not in allowed:
            raise InputError(
                f"labels has the shape {values.shape}, but these grades need "
                f"{' or '.join(map(str, allowed))}: one label per case."
            )
        if are_words:
            if meanings is None:
                raise InputError('the labels are "pass" and "fail", so give yes_means too.')
            values = np.where(np.equal(meanings, "pass")[:, None], values, 1 - values)
        if values.dtype.kind == "b":
            return _for_core(values, np.bool_).view(np.uint8).reshape(-1, cases)
        dtype = np.float64 if values.dtype.kind == "f" else np.int64
        return _core.label_codes(_for_core(values, dtype).ravel()).reshape(-1, cases)

    def group_codes(self, given: Any) -> GroupCodes | None:
        """Number the groups by first appearance. A case with no group forms its own."""
        if given is None:
            return None
        self._require_same_order(given, "groups")
        # A Series of ids with gaps would pass through floats, which merges large integers.
        given = given.to_list() if hasattr(given, "to_list") else given
        cases = self.values.shape[1]
        names = np.asarray(given, dtype=None if isinstance(given, np.ndarray) else object)
        if names.shape != (cases,):
            raise InputError(f"groups has the shape {names.shape}. Give one per case: ({cases},).")
        if names.dtype.kind in "iu":
            if _are_numbered_in_order(names):
                return _for_core(names, np.uint32)
            _, first, codes = np.unique(names, return_index=True, return_inverse=True)
            return np.argsort(np.argsort(first)).astype(np.uint32)[codes]
        seen: dict[object, int] = {}
        keys = (object() if is_missing(name) or name == "" else name for name in names.tolist())
        return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.uint32)

    def meanings(self, yes_means: str | Sequence[str]) -> list[YesMeans]:
        count = len(self.values)
        words: Any = yes_means if isinstance(yes_means, list | tuple) else [yes_means] * count
        if len(words) != count or any(word not in ("pass", "fail") for word in words):
            raise InputError(
                f'yes_means is {quoted(yes_means)}. Give "pass" or "fail", or one per question.'
            )
        return list(words)

    def gather(self, per_question: Sequence[Any]) -> Any:
        """Stack the questions' values, or return the only one if there is no question axis."""
        return np.array(per_question) if self.has_question_axis else per_question[0]

    def gather_fields(self, per_question: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return {name: self.gather([row[name] for row in per_question]) for name in per_question[0]}


def ascending_cutoffs(given: Any) -> tuple[Floats, NDArray[np.intp]]:
    """Return the sorted distinct cutoffs, and the position of each given one among them."""
    values = np.atleast_1d(_numeric_array(given, "cutoffs")).astype(np.float64)
    if values.ndim != 1 or not values.size or not ((values >= 0) & (values <= 1)).all():
        raise InputError(f"cutoffs is {quoted(given)}. Give one or more numbers from 0 to 1.")
    if len(values) == 1:
        return values, np.zeros(1, np.intp)
    return np.unique(values, return_inverse=True)


@dataclass(frozen=True)
class Resampling:
    resamples: int = 2000
    confidence: float = 0.95
    seed: int = 0
    method: str = "conservative"

    def __post_init__(self) -> None:
        whole_number(self.resamples, "resamples", 1, limits.RESAMPLES)
        whole_number(self.seed, "seed", 0, 2**64 - 1)
        if share(self.confidence, "confidence", ends=False) < 0.5:
            raise InputError(f"confidence is {self.confidence}. Give 0.5 or more, such as 0.95.")
        one_of(self.method, "method", ("conservative", "percentile"))


def ratio(count: Any, size: Any) -> Any:
    """Divide, giving NaN for 0 / 0 without a warning."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(count, size)


def long_columns(axis: str, index: Any, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten arrays into the columns of a long table, with `index` in the column `axis`.

    Arrays that have a question axis also get a `question` column.
    """
    shape = np.shape(next(iter(arrays.values())))
    columns = {"question": np.repeat(np.arange(shape[0]), shape[1])} if len(shape) == 2 else {}
    columns[axis] = np.broadcast_to(index, shape).ravel()
    return columns | {name: np.ravel(values) for name, values in arrays.items()}
