"""Every command takes its counts from the one label table."""

import shutil

import pytest

import jevcal
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from jevcal.suite.acts import remember_picks
from jevcal.suite.suite import Suite
from support import ANYTIME, bad_changes, codes, grading, make_suite, read_jsonl, write_jsonl

GRADES = bad_changes([1, 3, 5, 7], 0.7)


def change_case(suite, name, **changes):
    cases = read_jsonl(suite / "cases.jsonl")
    write_jsonl(suite / "cases.jsonl", [c | changes if c["id"] == name else c for c in cases])


@pytest.fixture
def every_status(tmp_path):
    """Of 20 bad and 20 good changes, a look saw four bad ones missed. Then much was changed."""
    suite = make_suite(tmp_path, 40, questions=ANYTIME, repeats=1)
    with grading(GRADES) as server:
        server.run(suite)
        for each in read_jsonl(suite / "cases.jsonl"):
            jevcal.grade(suite, each["state"], shadow=True, old_verdict="pass", base_url=server.url)
    jevcal.calibrate(suite)
    second = {"verdict": "pass", "reviewer": "bo", "blind": True}
    change_case(suite, "c001", labels={"q": "pass"})  # Held: it still counts as bad.
    change_case(suite, "c003", labels={"q": second})  # Amended: it counts as good.
    change_case(suite, "c002", labels={"q": [second, {"verdict": "fail", "reviewer": "al"}]})
    change_case(suite, "c009", labels={"q": {"verdict": "pass", "question_hash": "older"}})
    change_case(suite, "c006", labels={})
    jevcal.labels(suite, withdraw=["c004", "c005"], reason="Vendored")
    return suite


def test_calibrate_labels_shadow_and_review_agree_on_every_status(every_status):
    # Bad: less the amended, the withdrawn and the stale one. Good: the amended one, less three.
    bad, good = 17, 18
    labels = jevcal.labels(every_status).questions["q"]
    assert (labels.stale, labels.disputed, labels.held) == (("c009",), ("c002",), ("c001",))
    assert (labels.withdrawn, labels.unlabelled) == (("c004", "c005"), 1)
    assert (labels.bad, labels.good, labels.current) == (bad, good, bad + good)
    progress = jevcal.review(every_status).questions["q"]
    assert (progress.bad, progress.good) == (bad, good)
    shadow = jevcal.shadow(every_status)
    assert (shadow.old.false_passes, shadow.old.right, shadow.labelled) == (bad, good, bad + good)
    found = jevcal.calibrate(every_status).questions["q"]
    assert (found.evidence.fail_cases, found.evidence.pass_cases) == (bad, good)
    assert (found.disputed, found.unlabelled) == (1, 1)
    assert (found.amendments.held, found.amendments.amended) == (("c001",), ("c003",))


def test_progress_follows_a_held_label_that_is_amended_in_the_session(every_status):
    session = Session(every_status, QueueOptions(reviewer="cy"))
    held = next(item for item in session.pending() if item.case.id == "c001")
    session.answer(Verdicts(held, {"q": "pass"}))
    progress = session.result().questions["q"]
    assert (progress.bad, progress.good) == (16, 19)


def test_a_withdrawn_label_leaves_the_outlook(tmp_path, server):
    suite = make_suite(tmp_path, 10, questions=ANYTIME, repeats=1)
    picked = Suite(suite)
    remember_picks(picked, {case.state_hash: "sampled" for case in picked.cases})
    server.run(suite)
    jevcal.labels(suite, withdraw=["c001", "c003"], reason="Vendored")
    assert jevcal.calibrate(suite, changes_per_month=10).outlook.bad_share.value == 3 / 8


def test_rank_compare_and_sweep_say_that_the_evidence_changed(certified, server):
    server.run(certified, "--new")
    other = shutil.copytree(certified, certified.with_name("other"))

    def notes():
        results = (
            jevcal.rank(certified, other),
            jevcal.compare(certified, certified),
            jevcal.sweep(certified),
        )
        return ["evidence_changed" in codes(result.notes) for result in results]

    assert notes() == [False] * 3
    write_jsonl(certified / "cases.jsonl", read_jsonl(certified / "cases.jsonl")[1:])
    assert notes() == [True] * 3
