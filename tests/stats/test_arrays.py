"""The array functions, as Python users call them."""

import dataclasses
import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jevcal
from support import frame_of, noisy_rows

GRADES, LABELS = [0.9, 0.8, 0.7, 0.1], [1, 0, 1, 0]


def test_evaluate_gives_the_worked_example():
    found = jevcal.evaluate([0.9, 0.8, 0.6, 0.1], LABELS, threshold=0.7, baseline_rate=0.5)
    assert (found.precision, found.recall, found.brier, found.baseline_brier) == pytest.approx(
        (0.5, 0.5, 0.205, 0.25)
    )


def test_without_labels_only_the_distribution_is_set():
    found = jevcal.evaluate([0.9, 0.8], threshold=0.7)
    assert (found.fire_rate, found.median, found.maximum) == pytest.approx((1, 0.85, 0.9))
    assert {
        found.precision,
        found.recall,
        found.false_positive_rate,
        found.brier,
        found.baseline_brier,
    } == {None}


def test_one_class_gives_none_with_a_reason_and_is_not_inferred():
    found = jevcal.evaluate([0.9, 0.8], [1, 1], threshold=0.7)
    assert (found.precision, found.recall, found.false_positive_rate) == (1, 1, None)
    assert "labelled no" in found.reasons["false_positive_rate"]
    assert jevcal.evaluate([0.9, 0.6], [1, 1], threshold=0.7).brier == pytest.approx(0.085)


@pytest.mark.parametrize(
    "grades",
    [
        tuple(GRADES),
        *(
            np.array(GRADES, dtype)
            for dtype in (np.float16, np.float32, ">f8", np.longdouble, object)
        ),
        np.repeat(GRADES, 2)[::2],
        np.array(GRADES[::-1])[::-1],
        np.asfortranarray(np.array([GRADES, GRADES]).T),
        pd.Series(GRADES, dtype="Float64"),
        pd.DataFrame({"first": GRADES, "second": GRADES}),
        pl.Series(GRADES, dtype=pl.Float32),
        pl.DataFrame({"first": GRADES}),
    ],
)
@pytest.mark.parametrize(
    "labels", [LABELS, np.array(LABELS, bool), pd.Series(LABELS, dtype="Int8"), pl.Series(LABELS)]
)
def test_any_container_gives_the_same_sweep(grades, labels):
    assert jevcal.sweep(grades, labels, yes_means="pass", cutoffs=[0.7]).agreement.tolist() == [
        0.75
    ]


@pytest.mark.parametrize("bad", [-0.01, 1.01, 85, True, "0.5", float("inf")])
def test_what_is_no_probability_is_refused(bad):
    for call in (
        lambda: jevcal.spread([0.5, bad]),
        lambda: jevcal.sweep([0.5, bad], [1, None], yes_means="pass"),
        lambda: jevcal.bootstrap([0.5, bad], [1, 0], yes_means="pass", cutoffs=[0.5]),
        lambda: jevcal.evaluate([0.5, bad], threshold=0.5),
    ):
        with pytest.raises(jevcal.InputError):
            call()


@pytest.mark.parametrize(
    "wrong",
    [
        {"labels": [1, 0]},
        {"labels": [2, 0, 1, 0]},
        {"yes_means": "good"},
        {"resamples": 10**9},
        {"groups": [1]},
        {"confidence": 95},
        {"cutoffs": [2]},
        {"method": "bca"},
    ],
)
def test_bad_arguments_get_our_own_error(wrong):
    with pytest.raises(jevcal.InputError, match=next(iter(wrong))[:5]):
        jevcal.bootstrap(GRADES, **{"labels": LABELS, "yes_means": "pass"} | wrong)


def test_only_the_third_shape_has_a_question_axis():
    grades = np.array([GRADES, GRADES])[:, :, None]
    swept = jevcal.sweep(grades, [LABELS, [0, 1, 0, 1]], yes_means=["pass", "fail"], cutoffs=[0.7])
    assert swept.agreement.tolist() == [[0.75], [0.25]]
    assert jevcal.bootstrap(grades, LABELS, yes_means="pass").agreement.low.shape == (2, 4)
    assert jevcal.spread(grades).mean.shape == (2, 4)
    assert jevcal.spread(grades[0]).mean.shape == (4,)


@pytest.mark.parametrize("yes_means", ["pass", "fail"])
@pytest.mark.parametrize("grade", [0.57, 0.07, 0.8])
def test_a_grade_is_on_its_own_line(grade, yes_means):
    assert jevcal.sweep([grade], [1], yes_means=yes_means, cutoffs=[grade]).agreement[0] == 1


@pytest.mark.parametrize(("runs", "copies"), [(1, 1), (10, 1), (1, 4)])
def test_repeats_and_copies_do_not_narrow_an_interval(runs, copies):
    def interval(runs, copies):
        grades = np.tile(np.repeat([0.95] * 2 + [0.1] * 8, copies)[:, None], runs)
        rate = jevcal.bootstrap(
            grades,
            [0] * len(grades),
            yes_means="pass",
            groups=np.repeat(range(10), copies),
            cutoffs=[0.9],
        ).false_pass_rate
        return rate.low[0], rate.high[0]

    low, high = interval(runs, copies)
    assert (low, high) == pytest.approx(interval(1, 1))
    assert low <= 0.0253
    assert high >= 0.5560


def test_missing_group_ids_are_not_merged():
    found = jevcal.bootstrap(
        [0.1] * 4, [0] * 4, yes_means="pass", groups=[None, None, "a", "a"], cutoffs=[0.9]
    )
    assert found.false_pass_rate.effective_size[0] == pytest.approx(16 / 6)


def test_off_the_grid_the_default_cutoffs_are_thinned_and_say_so():
    random = np.random.default_rng(0)
    found = jevcal.bootstrap(
        random.random(5000), random.integers(0, 2, 5000), yes_means="pass", resamples=20
    )
    assert found.cutoffs_thinned
    assert {0.5, 0.9} <= set(found.cutoffs)
    assert len(found.cutoffs) <= 256


@pytest.mark.parametrize(
    "make",
    [
        lambda: jevcal.evaluate(GRADES, LABELS, threshold=0.7),
        lambda: jevcal.sweep(GRADES, LABELS, yes_means="pass"),
        lambda: jevcal.bootstrap(GRADES, [1] * 4, yes_means="pass"),
        lambda: jevcal.spread(GRADES),
        lambda: jevcal.calibrate(frame_of(noisy_rows(40, question="<b>")), yes_means="pass"),
        lambda: jevcal.compare(*[frame_of(noisy_rows(40, question="<b>"))] * 2, yes_means="pass"),
    ],
)
def test_results_are_frozen_and_show_themselves(make):
    result = make()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert len(result.to_frame()) >= 1
    assert len(repr(result)) < 200
    assert "<table>" in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(result, dataclasses.fields(result)[0].name, None)


LARGE = (
    "import numpy as np, jevcal; r = np.random.default_rng(0); g = r.random((100_000, "
    "4)).round(2); y = r.integers(0, 2, len(g))\n"
)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's units of memory")
def test_memory_does_not_grow_with_cases_times_resamples():
    script = LARGE + (
        "import resource\nfor n in (100, 10_000):\n"
        "    jevcal.bootstrap(g, y, yes_means='pass', cutoffs=[0.3, 0.5, 0.7], resamples=n)\n"
        "    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    few, many = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert many - few < 50_000


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_resampling_part_way():
    script = LARGE + (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from jevcal.stats.progress import listener; seen = []\n"
        "listener.set(lambda done: (seen.append(done), len(seen) == 1 and print(flush=True)))\n"
        "try: jevcal.bootstrap(g, y, yes_means='pass', resamples=200_000)\n"
        "except KeyboardInterrupt: print(seen[-1])"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert float(child.stdout.read()) < 0.5
