"""Seeded simulation: how often does a line of `CertifiedClassifier` break its tolerance?

Judges' logits are normal, so a linear blend's true error rates follow in closed form.
"""

import numpy as np
from scipy.special import expit, logit, ndtr
from sklearn.linear_model import LogisticRegression

from jevcal import CertifiedClassifier
from simulating import SUITES, pool_of_workers, report_wrong
from targets import finish

CASES = 1200
# Each judge's mean logit for a good case, which is minus that for a bad one, and a group's size.
SETTINGS = {
    "one judge, no estimator": ([1.0], 1),
    "3 judges and 40 of noise, groups of 3": ([1.0, 0.8, 0.6, *[0.0] * 40], 3),
}


def fit_once(name, seed):
    """Gives the true false pass and false fail rates, and the share of cases that is decided."""
    means, size = SETTINGS[name]
    random = np.random.default_rng(seed)
    groups = np.arange(CASES) // size
    y = (random.random(CASES) < 0.6)[groups]
    shared, own = random.normal(0, np.sqrt(0.5), (2, CASES, len(means)))
    logits = np.outer(2 * y - 1, means) + shared[groups] + own
    if len(means) == 1:
        fitted, weights, shift = CertifiedClassifier().fit(expit(logits), y), np.ones(1), 0
    else:
        fitted = CertifiedClassifier(LogisticRegression()).fit(logits, y, groups)
        weights, shift = fitted.estimator_.coef_[0], fitted.estimator_.intercept_[0]

    def below(line, sign):
        return ndtr((logit(line) - shift - sign * weights @ means) / np.linalg.norm(weights))

    passes = [1 - below(fitted.pass_line_ or 1, sign) for sign in (-1, 1)]
    fails = [below(fitted.fail_line_ or 0, sign) for sign in (-1, 1)]
    return passes[0], fails[1], np.add(passes, fails) @ [0.4, 0.6]


def main():
    with pool_of_workers() as pool:
        for name in SETTINGS:
            found = np.array(list(pool.map(fit_once, [name] * SUITES, range(SUITES), chunksize=25)))
            print(f"{name}: decides {found[:, 2].mean():.1%} of cases")
            report_wrong("  the pass line", np.mean(found[:, 0] > 0.05))
            report_wrong("  the fail line", np.mean(found[:, 1] > 0.1))
    finish()


if __name__ == "__main__":
    main()
