"""`estimate` beside ppi_py's default interval for a mean, on the same simulated draws."""

import numpy as np
from ppi_py import ppi_mean_ci

from jevcal.stats.true_rate import from_labels_alone
from simulate_estimate import draw, estimated
from targets import finish, report

SETS = 2000
# The share of bad cases, the number of labels and the grader's AUC.
SETTINGS = [
    (0.01, 100, 0.97),
    (0.05, 100, 0.97),
    (0.05, 300, 0.9),
    (0.3, 100, 0.97),
    (0.3, 1000, 0.97),
    (0.3, 300, 0.6),
]


def intervals(grades, labelled, bad):
    ours, alone = estimated(grades, labelled, bad), from_labels_alone(bad[labelled], None, 0.95)
    faults = 1.0 - grades.astype(float)
    theirs = ppi_mean_ci(bad[labelled] * 1.0, faults[labelled], faults[~labelled], alpha=0.05)
    return (ours.low, ours.high), np.ravel(theirs).clip(0, 1), (alone.low, alone.high)


def main():
    random = np.random.default_rng(0)
    print(f"Simulated grades: {SETS:,} sets per setting. Coverage, and mean width in points.")
    for rate, labels, auc in SETTINGS:
        ends = np.array([intervals(*draw(random, rate, labels, auc)) for _ in range(SETS)])
        covered = ((ends[..., 0] <= rate) & (rate <= ends[..., 1])).mean(axis=0)
        widths = 100 * np.diff(ends).mean(axis=0).ravel()
        each = zip(("jevcal", "ppi_py", "labels alone"), covered, widths, strict=True)
        found = "; ".join(f"{name} {share:.1%}, {width:.1f}" for name, share, width in each)
        setting = f"{rate:.0%} bad, {labels:,} labels, AUC {auc}"
        report(f"{setting}: covers 94% or more", found, covered[0] >= 0.94)
    finish()


if __name__ == "__main__":
    main()
