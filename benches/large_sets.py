"""A large labelled set, with one row for each case and ids that are text, beside reading it.

`million` takes about two minutes, and `ten_million` about three.
"""

import json
import signal
import subprocess
import sys
import time
from statistics import median

import jobs
from measuring import JEVCAL, Process, ratio, take_turns
from targets import at_most, memory_at_most, report, run_parts

MILLION = 1_000_000
SCIKIT_LEARN = """
import sys
import pandas
from sklearn import metrics
rows = pandas.read_csv(sys.argv[1])
good, grades = rows["label"] == "pass", rows["probability"]
metrics.roc_curve(good, grades)
print(metrics.roc_auc_score(good, grades), metrics.brier_score_loss(good, grades))
"""
# For each command: its words, the kinds of file that it reads, and its most time over the read's.
COMMANDS = {
    "sweep": (["sweep"], ["singles"], 3),
    "calibrate": (["calibrate"], ["singles"], 5),
    "exact, floats in groups": (["calibrate", "--rule", "exact"], ["grouped-floats"], 8),
    "estimate": (["estimate"], ["singles"], 5),
    "estimate, 1,000 labels": (["estimate"], ["few-labels"], 5),
    "compare": (["compare"], ["singles", "second-grader"], 10),
    "rank": (["rank"], ["singles", "second-grader"], 10),
}


def _command(name, cases):
    words, kinds, _ = COMMANDS[name]
    files = (jobs.large_set(kind, cases) for kind in kinds)
    return Process(JEVCAL, *words, *files, "--yes-means", "pass", "--json", exits=(0, 1))


def _only_question(process):
    (question,) = json.loads(process.output)["questions"].values()
    return question


def _require_agreement(ours, peer):
    auc, brier = map(float, peer.output.split())
    summary = _only_question(ours["calibrate"])["summary"]
    ranked = _only_question(ours["rank"])["graders"].values()
    assert abs(summary["auc"]["value"] - auc) + abs(summary["brier"]["value"] - brier) < 1e-9
    assert abs(_only_question(ours["compare"])["measures"]["auc"]["old"] - auc) < 1e-9
    assert any(abs(grader["auc"]["value"] - auc) < 1e-9 for grader in ranked)
    for name in ("estimate", "estimate, 1,000 labels"):
        assert abs(_only_question(ours[name])["fail_rate"]["value"] - 0.3) < 0.02
    assert _only_question(ours["sweep"])["cases"] == MILLION
    assert _only_question(ours["exact, floats in groups"])["evidence"]["cases"] == MILLION


def million():
    ours = {name: _command(name, MILLION) for name in COMMANDS}
    reads = {k: jobs.read(jobs.large_set(k, MILLION)) for _, (k, *_), _ in COMMANDS.values()}
    peer = Process(sys.executable, "-c", SCIKIT_LEARN, jobs.large_set("singles", MILLION))
    everyone = [*reads.values(), peer, *ours.values()]
    times = dict(zip(everyone, take_turns(*everyone, patience=90), strict=True))
    _require_agreement(ours, peer)

    def cost(process):
        return f"{median(times[process]):.2f} s, {process.peak_mb:,.0f} MB"

    for kind, read in reads.items():
        print(f"The read of 1M cases, {kind}: {cost(read)}")
    over_read = ratio(times[peer], times[reads["singles"]])
    print(f"pandas, with scikit-learn's ROC, AUC and Brier: {cost(peer)}, {over_read} the read")
    for name, (_, kinds, target) in COMMANDS.items():
        own, read = ours[name], reads[kinds[0]]
        print(f"{name}: {cost(own)}")
        at_most(f"  {name}, over the read", ratio(times[own], times[read]), target)
        per_file = own.peak_mb / len(kinds)
        memory_at_most(f"  {name}, memory over the read's, per file", per_file / read.peak_mb, 2)


def _seconds_to_stop(process, after):
    """Sends Ctrl-C to a command that has run for so many seconds."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(process.command, **quiet) as child:
        time.sleep(after)
        assert child.poll() is None
        child.send_signal(signal.SIGINT)
        sent = time.perf_counter()
        assert child.wait() != 0
    return time.perf_counter() - sent


def ten_million():
    for name in COMMANDS:
        small, large = _command(name, MILLION), _command(name, 10 * MILLION)
        few, many = take_turns(small, large, least=2, patience=0)
        print(f"{name}, 10M cases: {median(many):.1f} s, {large.peak_mb:,.0f} MB")
        at_most(f"  {name}, over 1M cases", ratio(many, few), 12)
        memory_at_most(f"  {name}, memory over 1M cases", large.peak_mb / small.peak_mb, 12)
        if name == "calibrate":
            slowest = max(_seconds_to_stop(large, min(many) * part) for part in (0.2, 0.4, 0.6))
            report("  calibrate, stops on Ctrl-C: within 2 s", f"{slowest:.2f} s", slowest <= 2)


if __name__ == "__main__":
    run_parts(million, ten_million)
