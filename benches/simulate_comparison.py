"""Seeded simulation: does `compare` catch a regression, and leave an unchanged grader alone?"""

import numpy as np
from scipy.special import expit, ndtr, ndtri

import jevcal
import synthetic
from simulating import QUICK, most_by_chance
from targets import finish, report

SUITES = 60 if QUICK else 500
QUESTIONS, FAILING_GROUPS = 12, 300
NO_LINES = {"yes_means": "pass", "resamples": 1}
LINES = NO_LINES | {"pass_line": 0.9, "fail_line": 0.5}
MEMBERS = np.repeat(
    np.arange(2 * FAILING_GROUPS), np.repeat(synthetic.group_sizes(FAILING_GROUPS, uneven=True), 2)
)
LABELS = MEMBERS % 2
FAIL_MEAN = synthetic.mean_for(0.02, 0.9)
# Stretching the logits moves false passes at 0.9 from 2% to 8%, and takes no grade across 0.5.
STRETCH = synthetic.edge(0.9) / (FAIL_MEAN + ndtri(0.92))


def grader(random, logits, runs, stretch=1.0):
    runs_of = np.array([synthetic.repeated(random, question, runs) for question in logits])
    runs_of[0] *= stretch
    return synthetic.table(synthetic.on_grid(runs_of), LABELS, MEMBERS)


def alarms(old, new):
    """Whether anything is worse, and whether it would be if no change were too small to count."""
    result = jevcal.compare(old, new, **LINES)
    changes = [
        change for question in result.questions.values() for change in question.measures.values()
    ]
    return result.verdict == "worse", any(change.certain for change in changes)


def two_other_graders(random, groups, uneven, gaps):
    """Compares two graders whose errors are only partly shared, with no lines."""
    members = np.repeat(np.arange(groups), synthetic.group_sizes(groups, uneven))
    good = (random.random(groups) >= 0.35)[members]
    shared = random.normal(0, 0.6, groups)[members]
    tables = []
    for gap in gaps:
        own = random.normal(0, 0.4, groups)[members] + random.normal(0, 0.4, len(members))
        logits = np.where(good, gap, -gap) + shared + own
        tables.append(synthetic.table(expit(logits)[None, :, None], good, members))
    return jevcal.compare(*tables, **NO_LINES).questions["0"]


def true_auc(gap):
    return ndtr(2 * gap / np.sqrt(2 * (0.6**2 + 0.4**2 + 0.4**2)))


def without_lines():
    random, trials = np.random.default_rng(1), 2 * SUITES
    for groups, uneven in ((60, False), (300, False), (300, True)):
        setting = f"no lines, {groups} {'very uneven' if uneven else 'even'} groups"
        same = [two_other_graders(random, groups, uneven, (1, 1)) for _ in range(trials)]
        alarms = np.mean([each.verdict in ("worse", "mixed") for each in same])
        is_rare = alarms <= (most_by_chance(trials) if QUICK else 0.05)
        report(f"{setting}: equal graders differ in 5% or less", f"{alarms:.1%}", is_rare)
        weaker = [two_other_graders(random, groups, uneven, (1, 0.7)) for _ in range(trials)]
        fall = true_auc(0.7) - true_auc(1)
        aucs = [each.measures["auc"] for each in weaker]
        covered = np.mean([each.low is None or each.low <= fall <= each.high for each in aucs])
        report(
            f"  a change in AUC of {fall:.3f}: covered in 94% or more",
            f"{covered:.1%}, and worse in {np.mean([q.verdict == 'worse' for q in weaker]):.1%}",
            covered >= 0.94,
        )


def at_lines():
    random, outcomes = np.random.default_rng(0), []
    for _ in range(SUITES):
        logits = [
            np.where(LABELS, 3, FAIL_MEAN) + synthetic.case_noise(random, MEMBERS)
            for _ in range(QUESTIONS)
        ]
        old, again, fewer = (grader(random, logits, runs) for runs in (10, 10, 3))
        same = [alarms(*pair) for pair in ((old, again), (old, fewer), (fewer, old))]
        drifted = (
            jevcal.compare(old, grader(random, logits, 10, STRETCH), **LINES)
            .questions["0"]
            .measures["false_pass_rate"]
        )
        outcomes.append([*np.ravel(same), drifted.worse, drifted.old, drifted.new])
    *rates, caught, before, after = np.mean(outcomes, axis=0)
    print(
        f"Simulated grades: {SUITES} suites of {QUESTIONS} questions, {FAILING_GROUPS} failing "
        "and as many passing groups, very uneven."
    )
    settings = ("10 runs twice", "10 runs, then 3", "3 runs, then 10")
    for runs, (alarm, any_size) in zip(settings, np.reshape(rates, (3, 2)), strict=True):
        found = f"{alarm:.1%} ({any_size:.1%} with no least size)"
        report(f"the same grader, {runs}: any worse in 5% or less", found, alarm <= 0.05)
    report(
        f"false passes from {before:.1%} to {after:.1%}: caught in 90% or more",
        f"{caught:.1%}",
        caught >= 0.9,
    )


if __name__ == "__main__":
    at_lines()
    without_lines()
    finish()
