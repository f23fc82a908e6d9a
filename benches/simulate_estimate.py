"""Seeded simulation: does `estimate` cover the true rate, and does it accept random labels?"""

from itertools import product

import numpy as np
from scipy.special import ndtri
from scipy.stats import binom

import synthetic
from jevcal.stats import true_rate
from simulating import QUICK
from targets import finish, report

SETS = 100 if QUICK else 2000
CASES = 5000
RATES = (0.01, 0.05, 0.5) if QUICK else (0.01, 0.05, 0.2, 0.5)
LABELS = (50, 1000) if QUICK else (50, 100, 300, 1000)
AUCS = (0.6, 0.9, 0.99)
# A quick run can't tell 94% from 92%, so it allows what 94% falls below once in 10,000 runs.
LEAST_COVERED = binom.ppf(0.0001, SETS, 0.94) / SETS if QUICK else 0.94
_TENS = np.arange(CASES, dtype=np.uint32) // 10
_UNEVEN = np.repeat(np.arange(CASES, dtype=np.uint32), np.resize([1, 1, 2, 2, 4, 10, 30], CASES))
# Each case's group, the correlation within a group, and whether groups are labelled whole.
DESIGNS = {
    "single cases": (None, 0, False),
    "groups of 10, labelled by case": (_TENS, 0.5, False),
    "groups of 10, labelled whole": (_TENS, 0.5, True),
    "groups of 10 all alike, labelled whole": (_TENS, 1, True),
    "groups of 1 to 30, labelled whole": (_UNEVEN[:CASES], 0.5, True),
}


def draw(random, rate, labels, auc, design="single cases"):
    """Gives one set's grades, and which of its cases are labelled and which are bad."""
    groups, correlation, is_whole = DESIGNS[design]
    noise = random.standard_normal((2, CASES), np.float32)
    if groups is not None:
        shared = random.standard_normal((2, groups[-1] + 1))[:, groups]
        noise = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * noise
    bad = noise[0] < ndtri(rate)
    apart = np.sqrt(2) * ndtri(auc)
    grades = synthetic.on_grid(1.5 * (noise[1] + apart * (0.5 - bad)))
    labelled = np.zeros(CASES, np.bool_)
    if is_whole:
        count = groups[-1] + 1
        chosen = np.zeros(count, np.bool_)
        chosen[random.choice(count, round(count * labels / CASES), replace=False)] = True
        labelled = chosen[groups]
    else:
        labelled[random.choice(CASES, labels, replace=False)] = True
    return grades, labelled, bad


def estimated(grades, labelled, bad, groups=None):
    strata = true_rate.strata_of(grades, labelled, groups)
    return true_rate.Stratified(strata, labelled, bad, groups).estimate(0.95)


def covers(found, truth):
    return found.low <= truth <= found.high


def _report_least(name, covered):
    setting = min(covered, key=covered.get)
    found = (
        f"{covered[setting]:.1%} at least ({setting}), {np.mean([*covered.values()]):.1%} in all"
    )
    report(f"{name}: covers {LEAST_COVERED:.0%} or more", found, covered[setting] >= LEAST_COVERED)


def main():
    for design, (groups, _, _) in DESIGNS.items():
        # Sets with groups take longer, and their coverage is further above the target.
        sets = SETS if groups is None or QUICK else SETS // 2
        print(f"Simulated grades: {sets:,} sets of {CASES:,} cases per setting.")
        random = np.random.default_rng(0)
        found, chances = {}, []
        for rate, labels in product(RATES, LABELS):
            # The grader's quality takes turns, so that each meets every rate and number of labels.
            auc = AUCS[(RATES.index(rate) + LABELS.index(labels)) % len(AUCS)]
            found[rate, labels, auc] = []
            for at in range(sets):
                grades, labelled, bad = draw(random, rate, labels, auc, design)
                found[rate, labels, auc].append(estimated(grades, labelled, bad, groups))
                if at % 10 == 0:
                    strata = true_rate.strata_of(grades, labelled, groups)
                    chances.append(true_rate.chance_of_strata(grades, labelled, groups, strata))
        names = {key: "{:.0%} bad, {:,} labels, AUC {}".format(*key) for key in found}
        covered = {names[k]: np.mean([covers(e, k[0]) for e in own]) for k, own in found.items()}
        _report_least(design, covered)
        differences = {
            f"{names[a]} less {names[b]}": np.mean(
                [
                    covers(true_rate.difference(*pair), a[0] - b[0])
                    for pair in zip(found[a], np.roll(found[b], 1), strict=True)
                ]
            )
            for at, a in enumerate(found)
            for b in list(found)[at : at + 2]
        }
        _report_least("  differences", differences)
        refused = int(np.sum(np.array(chances) < true_rate.TOO_UNLIKELY))
        allowed = binom.ppf(0.9999, len(chances), true_rate.TOO_UNLIKELY)
        report(
            "  random labels refused: 0.1% or less",
            f"{refused} of {len(chances):,}",
            refused <= allowed,
        )
    finish()


if __name__ == "__main__":
    main()
