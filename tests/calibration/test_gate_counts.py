"""The whole gate's counts, against a plain loop over changes, runs and questions."""

import numpy as np
import polars as pl
import pytest

from jevcal.calibration.whole_gate import Joint, Member
from jevcal.model.dataset import QuestionData
from jevcal.model.labels import LABEL_COLUMNS, STATUS_COLUMNS, LabelTable
from jevcal.model.policy import Policy
from jevcal.model.questions import Question
from jevcal.stats.arrays import NO, UNLABELLED, YES
from jevcal.stats.lines import Lines
from jevcal.stats.sample import Sample

CHANGES = 40
RUNS = 3


def member(random, mode):
    rows = np.flatnonzero(random.random(CHANGES) < 0.85)
    grades = random.choice([0.1, 0.3, 0.5, 0.7, 0.9], (len(rows), RUNS))
    grades[np.arange(RUNS) >= random.integers(0, RUNS + 1, (len(rows), 1))] = np.nan
    labels = random.choice([NO, YES, YES, UNLABELLED], len(rows)).astype(np.uint8)
    yes_means = ("pass", "fail")[random.integers(2)]
    lines = [0.7, 0.3] if yes_means == "pass" else [0.3, 0.7]
    data = QuestionData(
        question=Question(mode, yes_means=yes_means, policy=Policy(rule="exact")),
        sample=Sample.of_grades(grades, labels, rows.astype(np.uint32)),
        rows=rows,
        parts=np.zeros(len(rows), np.int8),
        has_grades=True,
        ungraded=(),
        fresh=random.random(len(rows)) < 0.8,
    )
    return Member(
        data, Lines(yes_means, *(None if random.random() < 0.3 else x for x in lines)), mode
    )


def table_of(members, partial):
    """A `partial` change is a restored one, whose labels are held."""
    rows = [
        (
            at,
            case,
            "fail" if bad else "pass",
            -1,
            "",
            *(("held", "c") if partial[case] else ("current", None)),
        )
        for at, (data, lines, _) in enumerate(members)
        for case, bad, labelled in zip(
            data.rows, data.sample.is_bad(lines.yes_means), data.labelled, strict=True
        )
        if labelled
    ]
    return LabelTable(
        questions=tuple(member.mode for member in members),
        cases=pl.DataFrame({"origin": np.where(partial, "restored", "sampled")}),
        rows=pl.DataFrame(rows, LABEL_COLUMNS | STATUS_COLUMNS, orient="row"),
        opinions=pl.DataFrame(),
    )


@pytest.mark.parametrize("seed", range(12))
def test_each_change_is_counted_as_the_gate_would_decide_it(seed):
    random = np.random.default_rng(seed)
    members = [member(random, mode) for mode in ("shadow", "block", "veto")]
    partial = random.random(CHANGES) < 0.4
    joint = Joint(table_of(members, partial), members)
    outcomes = joint.outcomes()
    for change in range(CHANGES):
        asked = [(m, list(m.data.rows).index(change)) for m in members if change in m.data.rows]
        labels = [
            "bad" if m.data.sample.is_bad(m.lines.yes_means)[at] else "good"
            for m, at in asked
            if m.data.sample.labelled[at]
        ]
        enough = 1 if partial[change] else len(members)
        assert joint.bad[change] == ("bad" in labels)
        assert joint.good[change] == ("bad" not in labels and len(labels) >= enough)
        is_shown = bool(labels) or not partial[change]
        assert joint.is_evidence[change] == (is_shown and all(m.data.fresh[at] for m, at in asked))
        graded = [(m, at) for m, at in asked if m.data.sample.run_counts[at]]
        calls = min((m.data.sample.run_counts[at] for m, at in graded), default=0)
        said = [
            {(m.mode, m.lines.decide(m.data.sample.grades[at, run])) for m, at in graded}
            for run in range(calls)
        ]
        passed = [call for call in said if not call & {("block", "fail"), ("veto", "fail")}]
        assert outcomes.calls[change] == calls
        assert outcomes.failed[change] == calls - len(passed)
        assert outcomes.escalated[change] == sum(("block", "escalate") in call for call in passed)
