"""What `rank` does with very few groups, and with a grader that has no AUC."""

import pytest

import jevcal
from support import frame_of, rows_of


def ranked(rows, **options):
    return jevcal.rank(frame_of(rows), resamples=200, **options).questions["q"]


def always(pick, cases, per_group=1):
    """A grader that is named for its one answer, where `a` is right."""
    return [
        {
            "case_id": number,
            "group": f"g{number // per_group}",
            "question": "q",
            "model": pick,
            "label": "a",
            "answer": {"type": "choice", "choice": pick},
        }
        for number in range(cases)
    ]


@pytest.mark.parametrize(
    ("groups", "confidence", "apart"),
    [(5, 0.95, False), (6, 0.95, True), (5, 0.9375, True), (5, 0.938, False), (7, 0.99, False)],
)
@pytest.mark.parametrize("size", [1, 4])
def test_groups_that_all_agree_name_a_winner_only_if_luck_is_within_the_risk(
    groups, confidence, apart, size
):
    """Five groups all favour the same one of two equal graders with a chance of 0.0625."""
    rows = always("a", groups * size, size) + always("b", groups * size, size)
    table = ranked(rows, confidence=confidence)
    gap = table.differences[0].accuracy
    assert (gap.value, gap.apart) == (1, apart)
    assert (gap.low, gap.high) == ((1, 1) if apart else (None, None))
    assert table.graders["a"].tied_with == (() if apart else ("b",))


@pytest.mark.parametrize("uneven", ["right", "wrong"])
def test_the_grader_with_fewer_effective_groups_sets_the_limit(uneven):
    def gap(runs):
        rows = []
        for name, bad, good in (("right", 0.1, 0.9), ("wrong", 0.9, 0.1)):
            first = [bad] * (runs if name == uneven else 1)
            rows += rows_of([first] + [bad] * 11, [good] * 12, model=name)
        return ranked(rows, yes_means="pass").differences[0].auc

    assert (gap(1).value, gap(1).apart) == (1, True)
    assert (gap(12).value, gap(12).apart) == (1, False)


def choosing(name, chance, labels):
    """`chance` is what it gives the right option. With None it is right, but gives no numbers."""
    rows = []
    for number, (right, other) in enumerate(["ab", "ba"] * 10):
        answer = {"type": "choice", "choice": right if chance is None or chance > 0.5 else other}
        if chance is not None:
            answer["probabilities"] = {right: chance, other: 1 - chance}
        label = labels[number % 2]
        rows.append(
            {"case_id": number, "question": "q", "model": name, "label": label, "answer": answer}
        )
    return rows


def field(labels, **chances):
    rows = [row for name, chance in chances.items() for row in choosing(name, chance, labels)]
    return ranked(rows, passing={"q": ["a"]})


def test_a_grader_with_no_auc_comes_after_even_one_that_is_always_wrong():
    table = field(("pass", "fail"), bare=None, inverted=0.25, right=0.75)
    assert table.ranked_by == "auc"
    assert [(name, each.rank, each.auc.value) for name, each in table.graders.items()] == [
        ("right", 1, 1),
        ("inverted", 2, 0),
        ("bare", 3, None),
    ]
    bare = table.graders["bare"]
    assert (bare.best_rank, bare.worst_rank, bare.tied_with) == (1, 3, ("right", "inverted"))


def test_accuracy_gives_the_order_only_if_more_graders_have_it_than_have_an_auc():
    assert field("ab", inverted=0.25, right=0.75).ranked_by == "auc"
    table = field("ab", bare=None, inverted=0.25, right=0.75)
    assert table.ranked_by == "accuracy"
    ranks = {name: each.rank for name, each in table.graders.items()}
    assert ranks == {"bare": 1, "right": 1, "inverted": 3}


def test_a_differences_interval_stays_within_what_is_possible():
    rows = always("a", 12) + always("b", 12)
    rows[-1] |= {"answer": rows[0]["answer"]}
    gap = ranked(rows).differences[0].accuracy
    assert (gap.value, gap.high) == (pytest.approx(11 / 12), 1)


def skipping_its_errors(leave_out):
    """The skipper misgrades 30 of 100 bad cases and gives no grade for them. The other misses 5."""
    honest = rows_of([0.1] * 95 + [0.99] * 5, [0.9] * 100, model="honest", team="a")
    skipper = rows_of([None] * 30 + [0.1] * 70, [0.9] * 100, model="skipper", team="a")
    for rows in (honest, skipper):
        rows += rows_of([0.1] * 70, [0.9] * 70, model=rows[0]["model"], prefix="b", team="b")
    return honest + [row for row in skipper if row["probability"] or not leave_out]


@pytest.mark.parametrize("rows_left_out", [False, True])
def test_a_grader_gains_nothing_by_skipping_the_cases_that_it_gets_wrong(rows_left_out):
    table = ranked(skipping_its_errors(rows_left_out), yes_means="pass", by="team")
    skipper = table.graders["skipper"]
    assert skipper.auc.value > table.graders["honest"].auc.value
    assert (skipper.rank, skipper.tied_with) == (2, ("honest",))
    assert skipper.answered == pytest.approx(310 / 340) == skipper.decided.value
    in_slices = {name: each.graders["skipper"].answered for name, each in table.slices.items()}
    assert in_slices == {"a": 0.85, "b": 1}


def test_a_lead_that_outlasts_the_blanks_stands():
    better = rows_of([None] + [0.1] * 99, [0.9] * 100, model="better")
    worse = rows_of([0.1] * 50 + [0.95] * 50, [0.9] * 100, model="worse")
    best = ranked(better + worse, yes_means="pass").graders["better"]
    assert (best.rank, best.tied_with) == (1, ())
