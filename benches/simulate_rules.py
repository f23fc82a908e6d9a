"""Seeded simulation of the rules: how often they prove a good grader, and how often they lie."""

import numpy as np
from scipy.special import stdtr

import jevcal
import synthetic
from jevcal.calibration.rules import anytime, exact
from jevcal.stats.sample import Sample
from jevcal.stats.walk import stops
from simulating import QUICK, SUITES, pool_of_workers, report_wrong
from targets import finish, report

RUNS = 10
BAD_SHARE = 0.35
# Of a run's logit, beside its group's Student's t.
CASE_SD = 0.4
RUN_SD = 0.08
RULES = ("exact", "anytime")
# Shares of 200 suites that a plain implementation proves: exact, anytime, and may block.
EXPECTED = {
    (2.0, "single", 100): (0, 0, 0.99),
    (2.0, "single", 200): (0.75, 0.48, 1),
    (2.0, "single", 300): (0.94, 0.77, 1),
    (2.0, "single", 500): (0.99, 0.92, 1),
    (2.8, "zipf", 200): (0.92, 0.64, 1),
    (2.8, "zipf", 500): (1, 1, 1),
}
# With 65 good changes anytime allows no error, so one outlier leaves a line that catches too few
# bad ones to beat chance. A plain implementation gives this share of 1,500 suites.
ANYTIME_BLOCKS = {(2.0, "single", 100): 0.87}

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def share_reaching(line, mean):
    """The true share of runs whose grade is at or above a line on the grid."""
    if line <= 0 or line > 1:
        return float(line <= 0)
    noise = np.hypot(CASE_SD, RUN_SD) * _NODES
    return stdtr(5, mean + noise - synthetic.edge(line)) @ _WEIGHTS / _WEIGHTS.sum()


def members_of(random, kind, groups):
    sizes = {
        "single": np.ones(groups, int),
        "even": synthetic.group_sizes(groups, uneven=False),
        "uneven": synthetic.group_sizes(groups, uneven=True),
        "zipf": np.minimum(random.zipf(2.2, groups), 25),
    }[kind]
    return np.repeat(np.arange(groups), sizes)


def draw(random, members, gap, bad_share=BAD_SHARE):
    groups = members.max() + 1
    good = random.random(groups) >= bad_share
    logits = (np.where(good, gap, -gap) + random.standard_t(5, groups))[members]
    logits = logits + random.normal(0, CASE_SD, len(members))
    return synthetic.on_grid(
        logits[:, None] + random.normal(0, RUN_SD, (len(members), RUNS))
    ), good[members]


def calibrated(grades, good, members, rule, **options):
    table = synthetic.table(grades.reshape(-1, *grades.shape[-2:]), good, members)
    return jevcal.calibrate(table, yes_means="pass", rule=rule, resamples=1, **options)


def broken(found, gap):
    """Whether the pass line and the fail line are certified, yet truly over their tolerances."""
    false_pass = found.may_approve and share_reaching(found.pass_line, -gap) > 0.05
    if found.fail_line is None or found.evidence.false_fail_rate.upper_bound > 0.10:
        return false_pass, False
    return false_pass, 1 - share_reaching(
        min(found.fail_line + 0.01, found.pass_line or 2), gap
    ) > 0.10


def one_suite(job):
    seed, gap, kind, groups, bad_share, rules = job
    random = np.random.default_rng(seed)
    members = members_of(random, kind, groups)
    grades, good = draw(random, members, gap, bad_share)
    found = [calibrated(grades, good, members, rule).questions["0"] for rule in rules]
    return [(q.verdict == "proven", q.may_block, *broken(q, gap)) for q in found]


def shares(pool, gap, kind, groups, bad_share=BAD_SHARE, rules=RULES):
    """Per rule: proven, may block, and each line wrongly certified."""
    seed = (int(gap * 10), groups, len(kind))
    jobs = [((*seed, n), gap, kind, groups, bad_share, rules) for n in range(SUITES)]
    return dict(
        zip(rules, np.mean(list(pool.map(one_suite, jobs, chunksize=20)), axis=0), strict=True)
    )


def is_near(found, expected):
    """Within three standard errors of two simulations, and one suite for rounding."""
    pooled = (found * SUITES + expected * 200) / (SUITES + 200)
    return (
        abs(found - expected) <= 3 * np.sqrt(pooled * (1 - pooled) * (1 / SUITES + 1 / 200)) + 0.005
    )


def report_lines(setting, found):
    report_wrong(setting, max(found[rule][2:].max() for rule in RULES))


def power(pool):
    for (gap, kind, groups), expected in EXPECTED.items():
        if QUICK and groups not in (100, 300):
            continue
        found = shares(pool, gap, kind, groups)
        proven = [each[0] for each in found.values()]
        blocks, anytime_blocks = (found[rule][1] for rule in RULES)
        setting = f"gap {gap}, {groups} {kind} groups"
        text = ", ".join(f"{rule} {share:.1%}" for rule, share in zip(found, proven, strict=True))
        expected = *expected, ANYTIME_BLOCKS.get((gap, kind, groups), expected[-1])
        is_reproduced = all(map(is_near, [*proven, blocks, anytime_blocks], expected))
        report(
            f"{setting}: proven as expected",
            f"{text}; may block {blocks:.1%} and {anytime_blocks:.1%}",
            is_reproduced,
        )
        report_lines(setting, found)
        if groups == 100:
            report(f"{setting}: exact may block in 95% or more", f"{blocks:.1%}", blocks >= 0.95)
        # A hundred suites can't tell these targets from the expected shares.
        if groups == 300 and not QUICK:
            met = proven[0] >= 0.9 and proven[1] >= 0.7
            report(f"{setting}: exact 90%, anytime 70% or more", text, met)


def hard_settings(pool):
    report_lines("300 even groups", shares(pool, 2.0, "even", 300))
    report_lines("300 very uneven groups", shares(pool, 2.0, "uneven", 300))
    report_lines("rare faults, 3% of 3,000", shares(pool, 2.0, "single", 3000, bad_share=0.03))


def at_the_tolerance():
    """Each error rate is a hair over its tolerance, whatever the line."""
    random = np.random.default_rng(1)
    errors = random.random((SUITES * 4, 1500)) < 0.0501
    counts = errors.cumsum(axis=1)
    sizes = np.arange(1, 1501)
    for name, rule in (("exact", exact.RULE), ("anytime", anytime.RULE)):
        most = np.array([most_errors(rule, size) for size in sizes])
        report_wrong(
            f"{name}, at the tolerance, one look",
            max((counts <= most)[:, size - 1].mean() for size in (100, 300, 1500)),
        )
        ever = (counts <= most).any(axis=1).mean()
        if rule.allows_growth:
            report_wrong(f"{name}, at the tolerance, a look after every label", ever)
        else:
            print(f"      {name} is not for that: with a look after every label, {ever:.1%}")


def most_errors(rule, cases):
    """The most errors with which the core's walk still certifies a line."""
    grades = np.linspace(1, 0, cases)[:, None]
    sample = Sample.of_grades(grades, np.zeros(cases, np.uint8), np.arange(cases, dtype=np.uint32))
    (stop,) = stops([rule.walk(sample, 0, 0.05, 0.95)])
    return int((grades > stop).sum()) if stop <= 1 else -1


def one_gate(job):
    seed, rule = job
    random = np.random.default_rng((8, seed))
    members = np.arange(600)
    grades, good = map(
        np.array, zip(*(draw(random, members, 2.0, 0.08) for _ in range(8)), strict=True)
    )
    blocked = []
    for cap in (None, 0.10):
        result = calibrated(grades[:, :, :1], good, members, rule, max_gate_false_fail=cap)
        acting = [q for q in result.questions.values() if q.may_block]
        kept = [share_reaching(min(q.fail_line + 0.01, q.pass_line or 2), 2.0) for q in acting]
        blocked.append(1 - np.prod(kept))
    return blocked


def capped_gate(pool):
    for rule in RULES:
        free, capped = np.array(
            list(pool.map(one_gate, [(n, rule) for n in range(SUITES)], chunksize=20))
        ).T
        print(
            f"      {rule}, 8 questions: {free.mean():.1%} of good changes blocked, "
            f"{capped.mean():.1%} with the cap"
        )
        report_wrong(f"{rule}, the capped gate", (capped > 0.10).mean())


def one_useless(job):
    seed, kind = job
    random = np.random.default_rng((9, seed))
    members = np.arange(300)
    grades, good = draw(random, members, -2.0 if kind == "inverted" else 0.0)
    if kind == "constant":
        grades[:] = round(random.random(), 2)
    found = [calibrated(grades, good, members, rule).questions["0"] for rule in RULES]
    return any(q.verdict == "proven" for q in found), any(q.may_block for q in found)


def useless_graders(pool):
    for kind in ("constant", "random", "inverted"):
        proven, blocks = np.mean(
            list(pool.map(one_useless, [(n, kind) for n in range(SUITES)], chunksize=20)), axis=0
        )
        found = f"proven {proven:.1%}, may block {blocks:.1%}"
        report(
            f"the {kind} grader: never proven, may block in 5% or less",
            found,
            not proven and blocks <= 0.05,
        )


if __name__ == "__main__":
    with pool_of_workers() as workers:
        power(workers)
        hard_settings(workers)
        at_the_tolerance()
        capped_gate(workers)
        useless_graders(workers)
    finish()
