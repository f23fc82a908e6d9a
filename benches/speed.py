"""jevcal beside the fastest peers, on the same simulated data in the same run.

Each least ratio is a guard against slowing down, at three quarters of what was measured.
"""

from statistics import median

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import work
from measuring import added_mb, ratio, take_turns
from targets import at_least, run_parts


def race(title, ours, peers):
    """`peers` maps a name to its call, a check that it agrees with us, and the ratio to reach."""
    ours()
    result, memory = added_mb(ours)
    memories = []
    for call, agrees, _ in peers.values():
        theirs, used = added_mb(call)
        agrees(result, theirs)
        memories.append(used)
    own, *times = take_turns(ours, *(call for call, _, _ in peers.values()), patience=8)
    print(f"{title}: {median(own) * 1000:.3g} ms, +{memory:.0f} MB")
    for (name, (_, _, target)), time, used in zip(peers.items(), times, memories, strict=True):
        what = f"  {name} ({median(time) * 1000:,.1f} ms, +{used:.0f} MB)"
        at_least(what, ratio(time, own), target)


def close_ends(ours, theirs):
    """Two resamplings agree only up to their own noise."""
    assert_allclose(ours, theirs, atol=0.3 * np.max(np.subtract(ours[1], ours[0])))


def sweeps():
    import rapidstats
    from sklearn.metrics import confusion_matrix_at_thresholds

    def like_sklearn(ours, theirs):
        assert_array_equal(
            [ours.false_passes, ours.false_fails], [theirs[1][::-1], theirs[2][::-1]]
        )

    def like_rapidstats(ours, theirs):
        assert_array_equal(ours.false_passes, theirs.filter(metric="fp").sort("threshold")["value"])

    def bincount():
        counts = np.bincount(
            np.rint(grades * 100).astype(np.intp) * 2 + labels, minlength=202
        ).reshape(101, 2)
        return counts[::-1].cumsum(axis=0)[::-1]

    grades, labels = (ours := work.sweep()).args
    race(
        "Sweep, 1M grades on the grid",
        ours,
        {
            "scikit-learn": (
                lambda: confusion_matrix_at_thresholds(labels, grades),
                like_sklearn,
                60,
            ),
            "rapidstats": (
                lambda: rapidstats.metrics.confusion_matrix_at_thresholds(labels, grades),
                like_rapidstats,
                44,
            ),
            "NumPy bincount": (
                bincount,
                lambda a, b: assert_array_equal(
                    a.false_passes, b[np.isin(work.GRID, a.cutoffs), 0]
                ),
                3.4,
            ),
        },
    )
    grades, labels = (ours := work.sweep(grid=False)).args
    race(
        "Sweep, 1M floats",
        ours,
        {
            "scikit-learn": (
                lambda: confusion_matrix_at_thresholds(labels, grades),
                like_sklearn,
                10.7,
            )
        },
    )


def spread():
    (grades,) = (ours := work.spread()).args

    def numpy():
        return (
            grades.mean(axis=1),
            grades.var(axis=1, ddof=1),
            grades.min(axis=1),
            grades.max(axis=1),
        )

    def agrees(a, b):
        assert_allclose([a.mean, a.variance, a.minimum, a.maximum], b, atol=1e-12)

    race("Spread, 100k cases x 10 runs", ours, {"NumPy": (numpy, agrees, 7.2)})


def one_cutoff():
    import foostrap
    from scipy import stats

    grades, labels = (ours := work.one_cutoff()).args
    right = ((grades >= 0.5) == labels).astype(float)

    def agrees(a, ends):
        close_ends([a.agreement.low[0], a.agreement.high[0]], tuple(ends))

    race(
        "Interval at one cutoff, 100k cases, 1,000 resamples",
        ours,
        {
            "SciPy": (
                lambda: (
                    stats.bootstrap(
                        (right,), np.mean, n_resamples=1000, method="percentile", batch=50
                    ).confidence_interval
                ),
                agrees,
                1750,
            ),
            "foostrap, one rate from ready 0/1 values": (
                lambda: foostrap.foostrap(right, boot_samples=1000, ci_method="percentile").ci,
                agrees,
                1.2,
            ),
        },
    )


def grid_cutoffs():
    import rapidstats

    grades, labels = (ours := work.grid_cutoffs()).args

    def peer():
        resampler = rapidstats.Bootstrap(
            200, method="percentile", sampling_method="poisson", seed=0
        )
        return resampler.confusion_matrix_at_thresholds(
            labels, grades, work.GRID.tolist(), metrics=["acc", "fpr", "fnr"]
        )

    def agrees(a, b):
        ends = b.filter(metric="acc").sort("threshold")
        close_ends([a.agreement.low, a.agreement.high], [ends["lower"], ends["upper"]])

    race(
        "Intervals at 101 cutoffs, 100k cases, 200 resamples",
        ours,
        {"rapidstats, Poisson": (peer, agrees, 1730)},
    )


def every_cutoff():
    from scipy import sparse

    ours = work.every_cutoff()
    (grades, labels), groups = ours.args, ours.keywords["groups"]

    def peer():
        count, random = groups.max() + 1, np.random.default_rng(0)
        cells = (np.arange(12)[:, None, None] * 2 + labels[:, :, None]) * 101 + np.rint(
            grades * 100
        ).astype(np.intp)
        rows = np.broadcast_to(groups[:, None], grades.shape).ravel()
        histograms = sparse.csr_array(
            (np.ones(cells.size, np.float32), (cells.ravel(), rows)), shape=(12 * 202, count)
        )
        draws = np.array(
            [np.bincount(random.integers(0, count, count), minlength=count) for _ in range(2000)],
            np.float32,
        )
        reaching = (
            (histograms @ draws.T).reshape(12, 2, 101, -1)[:, :, ::-1].cumsum(axis=2)[:, :, ::-1]
        )
        (passed, kept), (fails, passes) = reaching.swapaxes(0, 1), reaching[:, :, :1].swapaxes(0, 1)
        rates = (fails - passed + kept) / (fails + passes), passed / fails, 1 - kept / passes
        return [np.quantile(rate, [0.025, 0.975], axis=-1) for rate in rates]

    def agrees(a, b):
        close_ends([a.agreement.low, a.agreement.high], b[0][:, :, np.isin(work.GRID, a.cutoffs)])

    race(
        "Intervals at every cutoff, 20k x 12 x 10, 2,000 resamples",
        ours,
        {"NumPy and SciPy, sparse": (peer, agrees, 6.1)},
    )


if __name__ == "__main__":
    run_parts(sweeps, spread, one_cutoff, grid_cutoffs, every_cutoff)
