"""Seeded simulation: does a rate's interval cover, and how narrow is it, when cases share groups?

It has no quick form: it takes seconds, and fewer sets could not tell 95% from 94%.
"""

import numpy as np

import synthetic
from jevcal.stats.arrays import Resampling
from jevcal.stats.rates import Ratio, percentiles, resampled
from targets import finish, report

SETS = 4000
AT_ONCE = 200
RATES = (0.005, 0.05, 0.3)
# The groups' sizes, the correlation within a group, and the width to expect at each rate.
SETTINGS = {
    "500 single cases": (np.full(500, 1), 1, (1.00, 1.00, 1.00)),
    "250 pairs": (np.full(250, 2), 0.3, (0.91, 0.83, 0.81)),
    "100 of 20, nearly independent": (np.full(100, 20), 0.02, (0.82, 0.45, 0.32)),
    "100 of 20, all alike": (np.full(100, 20), 1, (1.00, 0.99, 0.99)),
    "2,000 of 10": (np.full(2000, 10), 0.3, (0.66, 0.62, 0.61)),
    "200 very uneven": (synthetic.group_sizes(200, uneven=True), 0.3, (0.95, 0.74, 0.61)),
}


def errors_by_group(random, sizes, correlation, rate):
    """Beta-binomial counts, with a row for each set."""
    shape = AT_ONCE, len(sizes)
    if correlation == 1:
        return sizes * (random.random(shape) < rate)
    strength = 1 / correlation - 1
    return random.binomial(sizes, random.beta(rate * strength, (1 - rate) * strength, shape))


def intervals(counts, sizes, seed):
    """Yields each set's interval, and the one that the verdicts' bounds would give in its place."""
    ratios = [Ratio(x.astype(float), sizes.astype(float)) for x in counts]
    draws = resampled([{"rate": each} for each in ratios], Resampling(resamples=256, seed=seed))
    for each, drawn in zip(ratios, draws, strict=True):
        low, high = percentiles(drawn["rate"], 0.95)
        from_bounds = min(low, each.sums.lower(0.975)), max(high, each.sums.upper(0.975))
        yield *each.sums.widened(low, high, 0.95), *from_bounds


def main():
    random = np.random.default_rng(0)
    print(f"Simulated errors: {SETS:,} sets per setting.")
    for name, (sizes, correlation, widths) in SETTINGS.items():
        for rate, expected in zip(RATES, widths, strict=True):
            ends = [
                found
                for seed in range(SETS // AT_ONCE)
                for found in intervals(
                    errors_by_group(random, sizes, correlation, rate), sizes, seed
                )
            ]
            low, high, lower_bound, upper_bound = np.transpose(ends)
            covered = np.mean((low <= rate) & (rate <= high))
            width = np.mean(high - low) / np.mean(upper_bound - lower_bound)
            report(
                f"{name}, rate {rate:.1%}: covers 94% or more, width {expected:.2f} ± 10%",
                f"{covered:.1%}, {width:.2f}",
                covered >= 0.94 and abs(width / expected - 1) <= 0.1,
            )
    finish()


if __name__ == "__main__":
    main()
