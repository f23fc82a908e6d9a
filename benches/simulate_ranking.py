"""Seeded simulation of `rank` and of `--max-error`: how often they claim what isn't so."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

import jevcal
import synthetic
from simulating import QUICK, SUITES, most_by_chance, pool_of_workers, report_wrong
from targets import finish, report

GRADERS = 10
RANKINGS = SUITES // 2
# The quick run is too small to tell 3% from 5%, so it allows for simulation error.
MOST_APART = most_by_chance(RANKINGS) if QUICK else 0.05
GAP = 1.0
# Of a run's logit: what all graders share, and the group's, case's and run's part of one's own.
SHARED_SD, GROUP_SD, CASE_SD, RUN_SD = 0.6, 0.5, 0.5, 0.15
TRUE_AUC = ndtr(2 * GAP / np.sqrt(2 * (SHARED_SD**2 + GROUP_SD**2 + CASE_SD**2 + RUN_SD**2)))


def one_ranking(job):
    """Whether any two equal graders are told apart, and the share of intervals that cover."""
    seed, groups, uneven, bad_share = job
    random = np.random.default_rng((14, groups, seed))
    members = np.repeat(np.arange(groups), synthetic.group_sizes(groups, uneven))
    good = (random.random(groups) >= bad_share)[members]
    logits = np.where(good, GAP, -GAP) + random.normal(0, SHARED_SD, groups)[members]
    logits = logits + random.normal(0, GROUP_SD, (GRADERS, groups))[:, members]
    logits = logits + random.normal(0, CASE_SD, logits.shape)
    grades = expit(logits[:, :, None] + random.normal(0, RUN_SD, (*logits.shape, 3)))
    table = synthetic.table(grades, good, members).rename({"question": "model"})
    found = jevcal.rank(table, yes_means="pass", resamples=500).questions["grade"]
    aucs = [each.auc for each in found.graders.values() if each.auc.value is not None]
    covered = np.mean([auc.low <= TRUE_AUC <= auc.high for auc in aucs] or [1])
    return any(each.apart for each in found.differences), covered


def rankings(pool):
    for groups, uneven, bad_share in ((40, False, 0.35), (200, False, 0.35), (200, True, 0.1)):
        jobs = [(n, groups, uneven, bad_share) for n in range(RANKINGS)]
        apart, covered = np.mean(list(pool.map(one_ranking, jobs, chunksize=10)), axis=0)
        setting = f"{groups} {'very uneven' if uneven else 'even'} groups, {bad_share:.0%} bad"
        what = f"{setting}: equal graders told apart in 5% or less"
        report(what, f"{apart:.1%}", apart <= MOST_APART)
        report("  AUC's interval covers 94% or more", f"{covered:.1%}", covered >= 0.94)


def one_automation(job):
    """Top probabilities are uniform from 0.5 to 1, and the chance of an error is linear in them."""
    seed, rule, at_the_top, at_the_bottom, size = job
    random = np.random.default_rng((15, seed))
    members = np.repeat(np.arange(600), size)
    tops = random.uniform(0.5, 1, 600)[members]
    chances = at_the_top + (at_the_bottom - at_the_top) * 2 * (1 - tops)
    wrong = random.random(600)[members] < chances
    columns = {"a": tops, "b": 1 - tops, "label": np.where(wrong, "b", "a"), "group": members}
    table = pl.DataFrame(columns).with_row_index("case_id")
    result = jevcal.calibrate(table, wide={"option": "a,b"}, max_error=0.1, rule=rule, resamples=1)
    if (cutoff := result.questions["grade"].automation.cutoff) is None:
        return False, 0
    return at_the_top + (at_the_bottom - at_the_top) * (1 - cutoff) > 0.1, 2 * (1 - cutoff)


def automation(pool):
    settings = {
        "a calibrated grader": ("exact", 0, 0.5, 1),
        "the same, in groups of 3, by anytime": ("anytime", 0, 0.5, 3),
        "errors just over the limit at every cutoff": ("exact", 0.101, 0.101, 1),
    }
    for name, setting in settings.items():
        jobs = [(n, *setting) for n in range(SUITES)]
        wrong, accepted = np.mean(list(pool.map(one_automation, jobs, chunksize=20)), axis=0)
        report_wrong(f"automation, {name}", wrong)
        print(f"      it accepts {accepted:.1%} of answers")


if __name__ == "__main__":
    with pool_of_workers() as workers:
        rankings(workers)
        automation(workers)
    finish()
