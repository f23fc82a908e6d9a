"""`CertifiedClassifier` and `find_groups`, on simulated grades."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import jevcal
from jevcal import CertifiedClassifier, find_groups
from support import words


def judges(count=800, columns=3, seed=0):
    random = np.random.default_rng(seed)
    y = (random.random(count) < 0.6).astype(int)
    return 1 / (1 + np.exp(-random.normal(2 * y[:, None] - 1, 1, (count, columns)))), y


# With no estimator X must be one column of grades, and the checks give several of any numbers.
@pytest.mark.filterwarnings("ignore:.*is read as pass")
@parametrize_with_checks([CertifiedClassifier(LogisticRegression())])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_with_no_estimator_the_lines_are_calibrates():
    X, y = judges(columns=1)
    groups = np.arange(800) // 2
    fitted = CertifiedClassifier(max_false_pass=0.1, confidence=0.9).fit(X, y, groups)
    table = pl.DataFrame({"probability": X[:, 0], "label": y, "group": groups})
    options = {"yes_means": "pass", "max_false_pass": 0.1, "confidence": 0.9}
    own = jevcal.calibrate(table.with_row_index("case_id"), **options).questions["grade"]
    assert (fitted.pass_line_, fitted.fail_line_) == (own.pass_line, own.fail_line)
    edges = [own.pass_line, np.nextafter(own.pass_line, 0), own.fail_line]
    assert fitted.decide(edges).tolist() == ["pass", "escalate", "fail"]
    assert fitted.predict_proba([[0.25]]).tolist() == [[0.75, 0.25]]
    assert fitted.predict([[0.25], [0.75]]).tolist() == [0, 1]


def test_a_line_that_is_not_certified_decides_nothing():
    fitted = CertifiedClassifier().fit([0.01] * 20 + [0.99] * 100, ["fail"] * 20 + ["pass"] * 100)
    assert fitted.pass_line_ is None
    assert fitted.decide([0.01, 1]).tolist() == ["fail", "escalate"]


@pytest.mark.parametrize(("has_groups", "is_fooled"), [(True, False), (False, True)])
def test_an_estimator_that_memorises_groups_is_not_certified(has_groups, is_fooled):
    random, groups = np.random.default_rng(0), np.arange(3200) // 8
    X, y = random.random((400, 2))[groups], random.integers(0, 2, 400)[groups]
    fitted = CertifiedClassifier(KNeighborsClassifier(1)).fit(X, y, groups if has_groups else None)
    assert ("pass" in fitted.decide(X)) == is_fooled
    assert fitted.estimator_.n_samples_fit_ == 1600


def test_a_blend_decides_more_than_one_judge():
    (X, y), (new, _) = judges(), judges(seed=1)
    single = CertifiedClassifier().fit(X[:, :1], y).decide(new[:, :1])
    blend = CertifiedClassifier(LogisticRegression()).fit(X, y).decide(new)
    assert np.mean(blend != "escalate") > np.mean(single != "escalate") + 0.1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_it_takes_frames_clones_and_pickles(estimator, frame):
    X, y = judges(columns=1)
    X = frame({"judge": X[:, 0]})
    fitted = clone(CertifiedClassifier(estimator)).fit(X, y, [f"g{at // 2}" for at in range(800)])
    copy = pickle.loads(pickle.dumps(fitted))
    assert set(fitted.decide(X)) == {"pass", "fail", "escalate"}
    assert copy.decide(X).tolist() == fitted.decide(X).tolist()
    assert copy.calibration_.to_dict() == fitted.calibration_.to_dict()
    with pytest.raises(ValueError, match="feature names"):
        fitted.decide(frame({"another": [0.5]}))


def test_a_pipeline_may_read_text():
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    fitted = CertifiedClassifier(pipeline).fit(["works well", "is broken"] * 200, [1, 0] * 200)
    assert fitted.decide(["works well", "is broken"]).tolist() == ["pass", "fail"]


def test_groups_are_routed_to_it_and_through_it():
    X, y = judges(400)
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            CertifiedClassifier(search), X, y, params={"groups": np.arange(400) // 4},
            cv=GroupKFold(2), return_estimator=True, error_score="raise",
        )  # fmt: skip
    evidence = found["estimator"][0].calibration_.questions["grade"].evidence
    assert evidence.cases == 4 * evidence.groups


@pytest.mark.parametrize(
    ("estimator", "X", "groups", "message"),
    [
        (None, [[0.1, 0.2]] * 4, None, "2 columns"),
        (None, [1, 2, 3, 4], None, "outside 0 to 1"),
        (LinearSVC(), [[0.1]] * 4, None, "no predict_proba"),
        (LogisticRegression(), [[0.1]] * 4, [7] * 4, "1 group can't be split"),
        (None, [0.1] * 4, [7], "one per case"),
    ],
)
def test_bad_input_is_named(estimator, X, groups, message):
    with pytest.raises(jevcal.InputError, match=message):
        CertifiedClassifier(estimator).fit(X, [0, 1, 0, 1], groups)


def test_labels_whose_pass_is_in_doubt_get_a_warning():
    with pytest.warns(UserWarning, match="'reject' is read as pass"):
        CertifiedClassifier().fit([0.9, 0.1], ["accept", "reject"])


def test_importing_jevcal_leaves_scikit_learn_alone():
    script = "import sys, jevcal; jevcal.find_groups(['a']); sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series])
def test_find_groups_joins_near_duplicates_and_no_blanks(column):
    texts = [words(1), words(2), f"{words(1)} more", None, "", "", "ok", "ok", None]
    assert find_groups(column(texts)).tolist() == [0, 1, 0, 2, 3, 4, 5, 5, 6]
    assert find_groups(texts[:3], similarity=1).tolist() == [0, 1, 2]
    assert find_groups([]).tolist() == []


@pytest.mark.parametrize("texts", ["one text", pd.DataFrame({"a": ["b"]}), [1, 2]])
def test_find_groups_refuses_what_is_no_column_of_texts(texts):
    with pytest.raises(jevcal.InputError, match="texts"):
        find_groups(texts)
