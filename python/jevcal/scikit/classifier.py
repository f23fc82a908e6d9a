"""A scikit-learn classifier whose pass line and fail line are proven by `calibrate`."""

import warnings
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from jevcal.base.errors import InputError, counted, quoted
from jevcal.base.files.coded import first_rows
from jevcal.base.validation import share
from jevcal.commands.calibrate import calibrate
from jevcal.stats.arrays import Flags, Floats, Grades, GroupCodes
from jevcal.stats.split import FREE, VALIDATION, split_groups

_QUESTION = "grade"
_PLAIN_CLASSES = ([0, 1], [-1, 1], ["fail", "pass"])


def _in_validation(passes: Flags, groups: GroupCodes, seed: int, validation_share: float) -> Flags:
    """Hold out whole groups, and about the same share of each class, as the commands do."""
    names = pl.Series(first_rows(groups)).cast(pl.String)
    holds = np.zeros((2, len(names)), np.bool_)
    holds[passes.astype(np.intp), groups] = True
    free = np.full(len(names), FREE, np.int8)
    sides = split_groups(names, holds, free, seed=seed, validation_share=validation_share)
    return np.asarray(sides[groups] == VALIDATION)


class CertifiedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Pass, fail or escalate each case, with a proven limit on each kind of error.

    There are two classes, and 1 is pass. Of other labels, the one that sorts last is pass.

    Put every step that learns from y inside `estimator`, as a `Pipeline`. A step that is placed
    before this classifier, such as feature selection or target encoding, sees the validation
    labels, and the guarantee is lost: half of such fits can break the limit. So does choosing
    among several fits on the same labels by how much each decides.

    Parameters
    ----------
    estimator : classifier with `predict_proba`, optional
        Blends the columns of X into one score or, on one column, recalibrates it. It is fitted on
        the tuning groups, and the lines are proven on the validation groups alone. With none,
        X is one column of grades from 0 to 1, and the lines are those that `calibrate` gives.
    max_false_pass, max_false_fail : float
        The share of bad cases that may pass, and of good ones that may fail.
    confidence : float
        How sure it is that a proven line keeps its limit.
    validation_share : float
        The share of groups that `estimator` never sees.
    random_state : int, RandomState or None
        Seeds the split into tuning and validation.

    Attributes
    ----------
    pass_line_, fail_line_ : float or None
        The proven lines, on the second column of `predict_proba`. None decides nothing.
    calibration_ : Calibration
        The result of `calibrate` on the certifying cases. Its question is named `grade`.
    estimator_ : classifier or None
        The fitted clone of `estimator`.
    classes_ : ndarray
        The label of fail, and then that of pass.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> X, y = [[0.9, 8], [0.2, 3]] * 200, [1, 0] * 200
    >>> blend = CertifiedClassifier(make_pipeline(StandardScaler(), LogisticRegression()))
    >>> blend.fit(X, y).decide([[0.95, 9], [0.1, 2]]).tolist()
    ['pass', 'fail']
    """

    # As with `GroupKFold`, groups that are routed arrive without being asked for.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_false_pass: float = 0.05,
        max_false_fail: float = 0.1,
        confidence: float = 0.95,
        validation_share: float = 0.5,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.max_false_pass = max_false_pass
        self.max_false_fail = max_false_fail
        self.confidence = confidence
        self.validation_share = validation_share
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        if self.estimator is not None:
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the estimator, if there is one, and prove the lines.

        `groups` names each case's group. Cases of a group stay on one side, and count once.
        """
        validate_data(self, X, y, skip_check_array=True)
        classes, passes = self._classes_and_passes(y)
        X, _ = indexable(X, passes)
        named = Grades.of(np.zeros(len(passes))).group_codes(groups)
        codes = np.arange(len(passes), dtype=np.uint32) if named is None else named
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        validation_share = share(self.validation_share, "validation_share", ends=False)
        rows, fitted = np.arange(len(passes)), None
        if self.estimator is not None:
            held_out = _in_validation(passes, codes, int(seed), validation_share)
            fitted = self._fitted_on(X, passes, codes, np.flatnonzero(~held_out))
            rows = np.flatnonzero(held_out)
            X = _safe_indexing(X, rows)
        table = {
            "case_id": rows,
            "probability": _scores(fitted, X),
            "label": np.where(passes[rows], "pass", "fail"),
            **({} if named is None else {"group": codes[rows]}),
        }
        self.calibration_ = calibrate(
            pl.DataFrame(table),
            yes_means="pass",
            question=_QUESTION,
            max_false_pass=self.max_false_pass,
            max_false_fail=self.max_false_fail,
            confidence=self.confidence,
            validation_share=validation_share,
            seed=int(seed),
        )
        found = self.calibration_.questions[_QUESTION]
        self.classes_, self.estimator_ = classes, fitted
        self.pass_line_ = found.pass_line if found.may_approve else None
        self.fail_line_ = found.fail_line if found.may_block else None
        return self

    @staticmethod
    def _classes_and_passes(y: Any) -> tuple[NDArray[Any], Flags]:
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        classes = np.unique(y)
        if type_of_target(y) != "binary" or len(classes) != 2:
            raise InputError(
                "Only binary classification is supported. y has "
                f"{counted(len(classes), 'class', 'classes')}: give 1 for pass and 0 for fail."
            )
        if classes.tolist() not in _PLAIN_CLASSES:
            message = f"{quoted(classes.tolist()[1])} is read as pass. To be sure, give 1 for pass."
            warnings.warn(message, stacklevel=3)
        return classes, np.asarray(y == classes[1])

    def _fitted_on(
        self, X: Any, passes: Flags, groups: GroupCodes, tuning: NDArray[np.intp]
    ) -> Any:
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                f"{type(self.estimator).__name__} has no predict_proba. Give a classifier that "
                "has, or wrap this one in CalibratedClassifierCV."
            )
        if len(tuning) == len(passes) or len(np.unique(passes[tuning])) < 2:
            raise InputError(
                f"{counted(int(groups.max()) + 1, 'group')} can't be split so that both classes "
                "are learnt and some are held out. Give more cases, or smaller groups."
            )
        estimator = clone(self.estimator)
        is_routed = get_config()["enable_metadata_routing"]
        wants_groups = is_routed and get_routing_for_object(estimator).consumes("fit", ["groups"])
        routed = {"groups": groups[tuning]} if wants_groups else {}
        return estimator.fit(_safe_indexing(X, tuning), passes[tuning].astype(np.intp), **routed)

    def predict_proba(self, X: Any) -> Floats:
        """Give each case's chance of fail, and then of pass. The lines apply to the second."""
        check_is_fitted(self, "calibration_")
        scores = _scores(self.estimator_, X)
        if self.estimator_ is not None or np.ndim(X) > 1:
            validate_data(self, X, reset=False, skip_check_array=True)
        return np.column_stack([1 - scores, scores])

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each case's likelier class. Nothing about this is proven: see `decide`."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])

    def decide(self, X: Any) -> NDArray[np.str_]:
        """Give "pass", "fail" or "escalate" for each case. Only a proven line decides."""
        scores, places = np.unique(self.predict_proba(X)[:, 1], return_inverse=True)
        # Both lines are applied, even an unproven one, so that a tie falls as it was counted.
        lines = self.calibration_.questions[_QUESTION].lines
        certified = {"pass": self.pass_line_ is not None, "fail": self.fail_line_ is not None}
        verdicts = map(lines.decide, scores.tolist())
        return np.array([each if certified.get(each) else "escalate" for each in verdicts])[places]


def _scores(fitted: Any, X: Any) -> Floats:
    """Give each case's chance of pass, by the fitted estimator or else by its one grade."""
    if fitted is not None:
        return np.asarray(fitted.predict_proba(X)[:, 1], np.float64)
    grades = check_array(X, dtype=[np.float64, np.float32], ensure_2d=False)
    if grades.size != len(grades):
        raise InputError(
            f"X has {grades.shape[1]} columns. Give one column of grades or, to blend several, an "
            "estimator such as LogisticRegression()."
        )
    if not 0 <= grades.min() <= grades.max() <= 1:
        raise InputError(
            "X has grades outside 0 to 1. Rescale them, or give an estimator such as "
            "LogisticRegression()."
        )
    # This reads a float32 0.7 as 0.7, as the commands do.
    return Grades.of(grades.ravel()).values.ravel()
