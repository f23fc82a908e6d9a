"""Seeded simulation of the rule `budget`: what it grants, how often wrongly, and its audits."""

from bisect import bisect_left
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import expit, logit, stdtr
from scipy.stats import fisher_exact, t

from jevcal.calibration.budget import choose_lines
from jevcal.calibration.rules.budget import Budgets, ScoredRows, round_rows, rows_used_up
from jevcal.gate.audits import watch
from jevcal.stats import rank_test
from simulating import QUICK, SUITES, most_by_chance, pool_of_workers, report_wrong
from targets import finish, report

ROWS = 1000
BUDGETS = Budgets(0.02, 0.05, 0.95)
COLUMNS = ("labels", "may approve", "approved", "missed", "may block", "caught", "right")
# By AUC, bad share and eligible share, in percent. The labels and the three figures on blocking are
# a plain implementation's. The three on approval are jevcal's own, and only guard against change.
EXPECTED = {
    (0.90, 0.05, 1): (186, 99, 60, 11, 10, 25, 34),
    (0.97, 0.02, 1): (186, 99, 87, 4, 30, 55, 45),
    (0.97, 0.05, 1): (186, 99, 83, 5, 95, 67, 67),
    (0.97, 0.05, 0.6): (120, 99, 51, 6, 94, 62, 68),
    (0.97, 0.15, 1): (186, 94, 62, 4, 100, 68, 86),
    (0.995, 0.05, 1): (186, 99, 90, 1, 100, 90, 91),
    (0.5, 0.05, 1): (186, 1, None, None, 0, None, None),
}
# By AUC, for each of these bad shares: the percentage of lists that may approve after one round, by
# a plain implementation. A list has 800 changes, of which 73% are eligible.
BAD_SHARES = (0.005, 0.013, 0.02, 0.05)
MAY_APPROVE = {
    0.50: (0, 0, 1, 1),
    0.65: (1, 3, 6, 15),
    0.90: (17, 60, 78, 97),
    0.97: (47, 92, 98, 99),
    0.999: (72, 97, 99, 99),
}
# One cell depends on the number of permutations. In 22% of its lists, the only labelled bad row is
# the lowest of about 133, so p is 1/133. That passes at 0.01 if at most 9 of 999 permutations are
# as low, which has a chance of 78%, or at most 99 of 9,999, which has 99.7%. The expected figures
# fit 999. jevcal draws 9,999, and so loses almost none of those lists to the permutations' noise.
CLOSE_CELL = (0.999, 0.005)
FEW_PERMUTATIONS = 999
AUDITS_A_WEEK = 10


@cache
def gap_for(auc):
    def auc_of(gap):
        return quad(lambda x: t.pdf(x, 3) * stdtr(3, x + 2 * gap), -np.inf, np.inf)[0]

    return brentq(lambda gap: auc_of(gap) - auc, -1, 20)


def reaching(step, mean):
    """The true share of scores at or above a step."""
    return stdtr(3, mean - logit(np.clip((step - 0.5) / 100, 0, 1)))


def draw(random, gap, bad_share, eligible=1, size=ROWS):
    bad = random.random(size) < bad_share
    steps = (100 * expit(np.where(bad, -gap, gap) + random.standard_t(3, size))).round()
    allowed = random.random(size) < eligible
    rows = ScoredRows.unlabelled(steps.astype(np.int16), allowed, BUDGETS)
    return rows, bad


def labelled(rows, bad, places):
    known = ~rows.is_open
    known[places] = True
    return replace(rows, bad=known & bad, good=known & ~bad)


def one_round(setting):
    """Gives each column's value in each list, or NaN where its claim was not granted."""
    auc, share, eligible = setting
    gap, random = gap_for(auc), np.random.default_rng(1)
    found = np.full((SUITES, len(COLUMNS)), np.nan)
    for each in found:
        rows, bad = draw(random, gap, share, eligible)
        places = round_rows(rows, 0, rows.is_open)
        lines = choose_lines(labelled(rows, bad, places), ())
        each[[0, 1, 4]] = len(places) / 100, lines.approve is not None, lines.block is not None
        if lines.approve is not None:
            good, missed = (reaching(lines.approve, mean) for mean in (gap, -gap))
            each[2:4] = eligible * (share * missed + (1 - share) * good), missed
        if lines.block is not None:
            wrong, caught = (1 - reaching(lines.block + 1, mean) for mean in (gap, -gap))
            each[5:] = caught, share * caught / (share * caught + (1 - share) * wrong)
    return 100 * found


def report_table(setting, found):
    for name, expected, values in zip(COLUMNS, EXPECTED[setting], found.T, strict=True):
        what = f"AUC {setting[0]}, {setting[1]:.0%} bad, {setting[2]:.0%} eligible: {name}"
        if len(values := values[~np.isnan(values)]) < 2:
            continue
        if expected is None:
            print(f"{what}: {values.mean():.1f}")
        else:
            spread = values.std()
            if name.startswith("may"):
                spread = max(spread, np.sqrt(expected * (100 - expected)))
            # Both figures are estimates, and the expected one is rounded.
            error = 3.3 * spread * np.sqrt((1 + SUITES / 1000) / len(values)) + 0.5
            mean = values.mean()
            report(f"{what} near {expected}", f"{mean:.1f}", abs(mean - expected) <= error)


def lists_that_may_approve(setting):
    """Gives a number of lists, and how many earn approval at once: as built, and with 999."""
    auc, share = setting
    gap, random = gap_for(auc), np.random.default_rng(7)
    lists, as_built, with_few = SUITES * (10 if setting == CLOSE_CELL else 1), 0, 0
    for _ in range(lists):
        rows, bad = draw(random, gap, share, eligible=0.73, size=800)
        rows = labelled(rows, bad, round_rows(rows, 0, rows.is_open))
        as_built += choose_lines(rows, ()).approve is not None
        with patch.object(rank_test, "_PERMUTATIONS", FEW_PERMUTATIONS):
            with_few += choose_lines(rows, ()).approve is not None
    return lists, as_built, with_few


def fits(granted, lists, percent, alternative="two-sided"):
    """Whether sampling error explains the gap to a rounded percentage of 1,000 lists, at 0.001."""
    theirs = int(np.clip(1000 * granted / lists, max(10 * percent - 5, 0), 10 * percent + 5))
    counts = [[granted, lists - granted], [theirs, 1000 - theirs]]
    return fisher_exact(counts, alternative).pvalue >= 0.001


def report_approval(pool):
    expected = {
        (auc, share): percent
        for auc, row in MAY_APPROVE.items()
        for share, percent in zip(BAD_SHARES, row, strict=True)
    }
    found = pool.map(lists_that_may_approve, expected)
    for (cell, percent), (lists, as_built, with_few) in zip(expected.items(), found, strict=True):
        what = "AUC {}, {:.1%} bad, 800 changes: may approve".format(*cell)
        report(
            f"{what} near {percent}% with {FEW_PERMUTATIONS} permutations",
            f"{with_few / lists:.1%}",
            fits(with_few, lists, percent),
        )
        target, side = ("at least", "less") if cell == CLOSE_CELL else ("near", "two-sided")
        is_met = fits(as_built, lists, percent, side)
        report(f"{what} {target} {percent}% as built", f"{as_built / lists:.1%}", is_met)


def at_the_boundary(claim):
    """The share of lists in which a line just over budget ever holds.

    The labels come in the order that helps the line most, with a look after each.
    """
    random = np.random.default_rng(2)
    rate = 1.001 * (BUDGETS.max_escapes if claim == "approve" else BUDGETS.max_wrong_blocks)
    wrong = 0
    for _ in range(SUITES):
        errs = random.random(ROWS) < rate
        rows, _ = draw(random, 0, 0)
        rows = replace(rows, steps=np.full(ROWS, 50, np.int16))
        points = rows.checkpoints
        bad = errs if claim == "approve" else ~errs
        for place in np.argsort(errs, kind="stable"):
            rows = labelled(rows, bad, place)
            vars(rows)["checkpoints"] = points
            if claim == "approve":
                holds = rows.approve_limits(points.passed).min() <= 50
            else:
                holds = rows.block_limit >= 50
            if holds:
                wrong += 1
                break
    return wrong / SUITES


def at_the_last_look(lists):
    """The same share for both lines, in many more lists. No earlier look counts fewer errors."""
    random = np.random.default_rng(5)
    rows = replace(draw(random, 0, 0)[0], steps=np.full(ROWS, 50, np.int16))
    wrong = np.zeros(2)
    for _ in range(lists):
        escapes, blocks = (random.random(ROWS) < 1.001 * budget for budget in BUDGETS[:2])
        approving, blocking = (labelled(rows, bad, slice(None)) for bad in (escapes, ~blocks))
        wrong += (
            approving.approve_limits(rows.checkpoints.passed).min() <= 50,
            blocking.block_limit >= 50,
        )
    return wrong / lists


def after_a_reseal(claim, lists):
    """The share of lists in which a line just over budget is certified once they were resealed.

    Its errors have the lowest scores that it decides, so the rounds pick them out for labelling.
    One or two rounds are labelled before the reseal, and every row after it.
    """
    random = np.random.default_rng(6)
    rate = 1.001 * (BUDGETS.max_escapes if claim == "approve" else BUDGETS.max_wrong_blocks)
    wrong = 0
    for number in range(lists):
        errs = random.random(ROWS) < rate
        caught = ~errs & (random.random(ROWS) < 0.05) & (claim == "block")
        steps = np.select([errs, caught], [40, 50], 90).astype(np.int16)
        bad = errs if claim == "approve" else caught
        rows = ScoredRows.unlabelled(steps, np.ones(ROWS, bool), BUDGETS)
        points, in_order = rows.checkpoints.passed, np.zeros(ROWS, bool)
        for k in range(1 + number % 2):
            places = round_rows(rows, k, rows.is_open)
            rows = labelled(rows, bad, places)
            in_order[places[places < points[k]]] = True
        kept = slice(rows_used_up(points, in_order), None)
        new = labelled(rows.take(kept), bad[kept], slice(None))
        if claim == "approve":
            lowest = new.approve_limits(new.checkpoints.passed).min()
            wrong += max(lowest, new.loosest_unrefuted_approval) <= 40
        else:
            wrong += min(new.block_limit, new.loosest_unrefuted_block) >= 50
    return wrong / lists


def useless(kind):
    """The share of fully labelled lists in which such a grader may approve."""
    random = np.random.default_rng(3)
    granted = 0
    for _ in range(SUITES):
        rows, bad = draw(random, -2 if kind == "inverted" else 0, 0.015)
        if kind == "constant":
            rows = replace(rows, steps=np.full(ROWS, 90, np.int16))
        granted += choose_lines(labelled(rows, bad, slice(None)), ()).approve is not None
    return granted / SUITES


def weeks_to_revoke(rate):
    random = np.random.default_rng(4)

    def audits():
        escapes = (random.random(400) < rate).tolist()
        while not watch(escapes, BUDGETS.max_escapes)[1]:
            escapes += (random.random(len(escapes)) < rate).tolist()
        return bisect_left(
            range(len(escapes) + 1), True, key=lambda n: watch(escapes[:n], BUDGETS.max_escapes)[1]
        )

    return np.array([audits() for _ in range(SUITES // (4 if rate <= 0.01 else 1))]) / AUDITS_A_WEEK


def report_revocation(pool):
    weeks = {0.04: 26, 0.06: 11, 0.10: 5}
    alarms = {0.01: 0.02, 0.02: 0.25}
    rates = [*weeks, *alarms]
    for rate, found in zip(rates, pool.map(weeks_to_revoke, rates), strict=True):
        mean, error = found.mean(), 4.7 * found.std() / np.sqrt(len(found))
        if rate in weeks:
            what = f"Escapes of {rate:.0%}: revoked after about {weeks[rate]} weeks"
            report(what, f"{mean:.1f}", abs(mean - weeks[rate]) <= error + 0.5)
        else:
            what = f"Escapes of {rate:.0%}: about {alarms[rate]} false alarms a year"
            is_near = abs(52 / mean - alarms[rate]) <= 52 * error / mean**2 + 0.005
            report(what, f"{52 / mean:.3f}", is_near)


if __name__ == "__main__":
    with pool_of_workers() as pool:
        for setting, found in zip(EXPECTED, pool.map(one_round, EXPECTED), strict=True):
            report_table(setting, found)
        report_approval(pool)
        claims = ("approve", "block")
        for claim, wrong in zip(claims, pool.map(at_the_boundary, claims), strict=True):
            report_wrong(f"A line to {claim} just over budget, hostile order", wrong)
        lists = 40 * SUITES
        for claim, wrong in zip(claims, at_the_last_look(lists), strict=True):
            what = f"A line to {claim} just over budget, in {lists:,} lists: holds in 5% or less"
            report(what, f"{wrong:.2%}", wrong <= most_by_chance(lists))
        lists = 10 * SUITES
        for claim, wrong in zip(claims, pool.map(after_a_reseal, claims, [lists] * 2), strict=True):
            what = f"A line to {claim} just over budget, in {lists:,} resealed lists: 5% or less"
            report(what, f"{wrong:.2%}", wrong <= (most_by_chance(lists) if QUICK else 0.05))
        kinds = ("constant", "random", "inverted")
        for kind, share in zip(kinds, pool.map(useless, kinds), strict=True):
            report_wrong(f"A grader that is {kind}, with every row labelled", share)
        report_revocation(pool)
    finish()
