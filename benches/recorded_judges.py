"""`estimate` and `CertifiedClassifier` on ICE-Score's grades of HumanEval-X programs.

Give it a CSV with a row for each program: `task`, `language`, `sample`, `passed`, and then a column
for each judge. The two whose names start with `gpt` score from 0 to 4, and the rest from 0 to 1.
"""

import sys

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import jevcal
from targets import finish, report

LABELS = 300
DRAWS = 300
FOLDS = 5


def hide_labels(table, judge, *, with_groups):
    random, truth = np.random.default_rng(0), 1 - table["passed"].mean()
    cases = table.select(probability=judge, label="passed", group="task").with_row_index("case_id")
    cases = cases if with_groups else cases.drop("group")
    found = []
    for _ in range(DRAWS):
        shown = pl.Series(random.permutation(len(table)) < LABELS)
        result = jevcal.estimate(cases.with_columns(pl.when(shown).then("label")), yes_means="pass")
        found.append(result.to_frame())
    ends = pl.concat(found, how="vertical_relaxed")
    covered = ((ends["fail_rate_low"] <= truth) & (truth <= ends["fail_rate_high"])).mean()
    ours, alone = (
        (ends[f"{k}_high"] - ends[f"{k}_low"]).mean() for k in ("fail_rate", "labels_alone")
    )
    report(
        f"{judge}, {'tasks as groups' if with_groups else 'single cases'}: covers {truth:.1%}",
        f"{covered:.1%}, {100 * ours:.1f} points wide; labels alone {100 * alone:.1f}; "
        f"grader alone says {ends['grader_alone'][0]:.1%}",
        covered >= 0.94,
    )


def on_unseen_tasks(table, judges, estimator):
    """Gives the shares of cases decided, of bad ones passed and of good ones failed."""
    X, y, tasks = table[judges].to_numpy(), table["passed"].to_numpy(), table["task"].to_numpy()
    verdicts = np.empty(len(y), object)
    for seen, unseen in GroupKFold(FOLDS, shuffle=True, random_state=0).split(X, y, tasks):
        fitted = estimator.fit(X[seen], y[seen], tasks[seen])
        verdicts[unseen] = fitted.decide(X[unseen])
    errors = np.mean(verdicts[y == 0] == "pass"), np.mean(verdicts[y == 1] == "fail")
    return np.mean(verdicts != "escalate"), *errors


def blend(table, judges, tolerances):
    limits = dict(zip(("max_false_pass", "max_false_fail"), tolerances, strict=True))
    singles = {j: on_unseen_tasks(table, [j], jevcal.CertifiedClassifier(**limits)) for j in judges}
    best = max(singles, key=singles.get)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    blended = on_unseen_tasks(table, judges, jevcal.CertifiedClassifier(pipeline, **limits))
    for name, found in ((f"best single judge, {best}", singles[best]), ("blend", blended)):
        shares = "decides {:.1%}, passes {:.1%} of bad cases, fails {:.1%} of good ones"
        print(f"Tolerances {tolerances}, {name}: {shares.format(*found)}")


def main(path):
    table = pl.read_csv(path, infer_schema_length=None)
    judges = [
        name for name in table.columns if name not in ("task", "language", "sample", "passed")
    ]
    table = table.with_columns(
        (pl.col(j) / (4 if j.startswith("gpt") else 1)).clip(0, 1) for j in judges
    )
    for tolerances in ((0.05, 0.1), (0.2, 0.2)):
        blend(table, judges, tolerances)
    for judge, with_groups in (
        ("gpt35_nswr", True),
        ("gpt35_nswr", False),
        ("codebertscore_f3", False),
    ):
        hide_labels(table, judge, with_groups=with_groups)
    finish()


if __name__ == "__main__":
    main(sys.argv[1])
