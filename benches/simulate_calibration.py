"""Seeded simulation: do intervals cover, are bad graders kept unproven, and good ones proven?"""

import itertools
import sys

import numpy as np

import jevcal
import synthetic
from jevcal.calibration.rules.measures import ratios_at
from jevcal.model.policy import Policy
from jevcal.stats.arrays import Resampling
from jevcal.stats.lines import Lines
from jevcal.stats.rates import estimate
from jevcal.stats.sample import Sample
from targets import finish, report

QUICK = "--quick" in sys.argv
SUITES = 1000 if QUICK else 4000
GROUPS = (20, 200, 2000) if QUICK else (20, 50, 200, 500, 2000)
RUNS, AT_ONCE = 3 if QUICK else 10, 100


def coverage(random, members, agreement):
    """The worst of the three rates' coverage at a cutoff of 0.5, for each method."""
    means = synthetic.mean_for(1 - agreement, 0.5), synthetic.mean_for(agreement, 0.5)
    truths = {
        "agreement": agreement,
        "false_pass_rate": 1 - agreement,
        "false_fail_rate": 1 - agreement,
    }
    # Labels go by group, and are fixed like the sizes: every third group fails.
    labels, covered = (members % 3 > 0).astype(int), {}
    for seed in range(SUITES // AT_ONCE):
        logits = (
            np.take(means, labels) + synthetic.case_noise(random, members) for _ in range(AT_ONCE)
        )
        grades = np.array(
            [synthetic.on_grid(synthetic.repeated(random, each, RUNS)) for each in logits]
        )
        for method in ("conservative", "percentile"):
            found = jevcal.bootstrap(
                grades,
                labels,
                yes_means="pass",
                groups=members,
                cutoffs=[0.5],
                resamples=500,
                seed=seed,
                method=method,
            )
            for name, truth in truths.items():
                rate = getattr(found, name)
                covered.setdefault(method, {}).setdefault(name, []).append(
                    (rate.low <= truth) & (truth <= rate.high)
                )
    return [min(np.mean(hits) for hits in rates.values()) for rates in covered.values()]


def wrongly_proven(random, members, tolerance):
    """How often the bound that verdicts use is within a tolerance that the true rate breaks."""
    mean, ratios = synthetic.mean_for(1.1 * tolerance, 0.9), []
    for _ in range(SUITES):
        grades = synthetic.on_grid(
            synthetic.repeated(random, mean + synthetic.case_noise(random, members), RUNS)
        )
        sample = Sample.of_grades(
            grades, np.zeros(len(members), np.uint8), members.astype(np.uint32)
        )
        ratios.append({"rate": ratios_at(sample, Lines("pass", 0.9, 0.5))["false_pass_rate"]})
    return np.mean(
        [
            rates["rate"].upper_bound <= tolerance
            for rates in estimate(ratios, Resampling(resamples=1))
        ]
    )


def good_grader(random, suites):
    """The share of suites that are proven, and the share proven at lines that break a tolerance."""
    proven, broken, policy = [], [], Policy()
    for seed in range(suites):
        labels = random.random(2000) > 0.3
        grades = synthetic.on_grid(random.normal(np.where(labels, 2, -2), 1))
        found = jevcal.calibrate(
            synthetic.table(grades[None, :, None], labels), yes_means="pass", seed=seed, resamples=1
        ).questions["0"]
        false_pass = synthetic.share_reaching(found.pass_line, -2)
        false_fail = 1 - synthetic.share_reaching(min(found.fail_line + 0.01, found.pass_line), 2)
        proven.append(found.verdict == "proven")
        broken.append(
            proven[-1]
            and (false_pass > policy.max_false_pass or false_fail > policy.max_false_fail)
        )
    return np.mean(proven), np.mean(broken)


def main():
    random = np.random.default_rng(0)
    print(f"Simulated grades: {SUITES:,} suites per setting, {RUNS} runs per case.")
    for groups, uneven in itertools.product(GROUPS, (False, True)):
        members = np.repeat(np.arange(groups), synthetic.group_sizes(groups, uneven))
        setting = f"{groups:,} {'very uneven' if uneven else 'even'} groups"
        for agreement in (0.84, 0.95, 0.99):
            default, percentile = coverage(random, members, agreement)
            report(
                f"{setting}, agreement {agreement}: coverage of 94% or more",
                f"{default:.1%} (percentile {percentile:.1%})",
                default >= 0.94,
            )
        worst = max(wrongly_proven(random, members, tolerance) for tolerance in (0.05, 0.10))
        report(
            f"{setting}, 1.1x the tolerance: proven in 5% or less", f"{worst:.1%}", worst <= 0.05
        )
    proven, broken = good_grader(random, SUITES // 4)
    report("logits of +-2, 2,000 cases: proven in 90% or more", f"{proven:.1%}", proven >= 0.9)
    report(
        "the same: proven at lines that break a tolerance in 5% or less",
        f"{broken:.1%}",
        broken <= 0.05,
    )
    finish()


if __name__ == "__main__":
    main()
