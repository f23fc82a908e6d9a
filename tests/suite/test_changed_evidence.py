"""Evidence that is changed after a look, and a ledger that is lost."""

import shutil

import pytest

import jevcal
from support import (
    ANYTIME,
    bad_changes,
    case,
    causes,
    cli,
    codes,
    edit,
    grading,
    ledger_files,
    make_suite,
    noul,
    read_jsonl,
    refusal,
    write_jsonl,
)

MISSED = (1, 3, 5, 7, 9, 11)


@pytest.fixture(scope="module", params=["anytime", "observed"])
def looked_at_original(request, tmp_path_factory):
    cases = [
        case(
            n,
            split="validation" if n < 160 else "tuning",
            labels={"q": {"verdict": "fail" if n % 2 else "pass", "reviewer": "first"}},
        )
        for n in range(180)
    ]
    rule = f'rule = "{request.param}"\n'
    suite = make_suite(
        tmp_path_factory.mktemp("looked"), cases, questions=noul("q") + rule, repeats=1
    )
    with grading(bad_changes(MISSED)) as server:
        server.run(suite)
    assert jevcal.calibrate(suite).questions["q"].verdict == "unproven"
    return suite


@pytest.fixture
def looked_at(looked_at_original, tmp_path):
    """The grader passes six bad changes, and would be proven without them."""
    return shutil.copytree(looked_at_original, tmp_path / "suite")


def change_missed(suite, change):
    cases = (
        change(c) if int(c["id"][1:]) in MISSED else c for c in read_jsonl(suite / "cases.jsonl")
    )
    write_jsonl(suite / "cases.jsonl", filter(None, cases))


def wrong(changed):
    return "pass" if changed["state"].startswith("bad") else "fail"


CHANGES = {
    "deleted": lambda c: None,
    "relabelled": lambda c: c | {"labels": {"q": {"verdict": wrong(c), "reviewer": "first"}}},
    "unlabelled": lambda c: c | {"labels": {}},
    "disputed": lambda c: c | {"labels": {"q": ["fail", "pass"]}},
    "edited": lambda c: c | {"state": c["state"] + " made plain"},
    "renamed and relabelled": lambda c: c | {"id": f"x{c['id']}", "labels": {"q": wrong(c)}},
    "put in the band": lambda c: c | {"origin": "band"},
    "put in one group": lambda c: c | {"group": "all"},
}


@pytest.mark.parametrize("how", CHANGES)
def test_a_missed_case_keeps_counting_however_it_is_changed(looked_at, server, how):
    change_missed(looked_at, CHANGES[how])
    server.run(looked_at)
    found = jevcal.calibrate(looked_at).questions["q"]
    assert (found.verdict, len(found.amendments.held)) == ("unproven", 6)
    assert (found.shown.graded_fail_cases, found.shown.false_pass_rate.groups) in (
        (80, 80),
        (90, 90),
    )
    assert "errors_held" in codes(found.warnings)


def test_moving_it_to_tuning_or_renaming_the_question_changes_nothing(looked_at, server):
    change_missed(looked_at, lambda c: c | {"split": "tuning"})
    assert jevcal.calibrate(looked_at).questions["q"].verdict == "unproven"
    change_missed(looked_at, CHANGES["deleted"])
    edit(looked_at / "jevcal.toml", "questions.q", "questions.new")
    edit(looked_at / "cases.jsonl", '"q":', '"new":')
    server.run(looked_at)
    assert len(jevcal.calibrate(looked_at).questions["new"].amendments.held) == 6


def test_renaming_a_case_is_no_change(looked_at):
    change_missed(looked_at, lambda c: c | {"id": f"x{c['id']}"})
    result = jevcal.calibrate(looked_at)
    assert (result.questions["q"].amendments.held, result.notes) == ((), ())


def test_a_withdrawal_needs_a_reason_and_shows_in_every_verdict(looked_at):
    change_missed(looked_at, lambda c: None if c["id"] < "c005" else c)
    names = [f"c{number:03}" for number in MISSED]
    assert "needs --reason" in refusal("labels", looked_at, "--withdraw", names[0])
    assert "no case 'c9999'" in refusal("labels", looked_at, "--withdraw", "c9999", "--reason", "x")
    jevcal.labels(looked_at, withdraw=names, reason="The diffs were cut off.")
    out = cli("calibrate", looked_at, "--write").out
    assert (
        "0 were amended and 6 withdrawn. The verdict does NOT hold without"
        in out.partition("q: proven")[2].partition("Pass at")[0]
    )
    checked = jevcal.check(looked_at)
    assert (checked.passed, checked.questions["q"].amendments.holds_without) == (True, False)
    assert "6 withdrawn" in cli("check", looked_at).out


def test_only_a_second_reviewers_blind_label_amends(looked_at):
    change_missed(looked_at, CHANGES["relabelled"])
    assert jevcal.review(looked_at, reviewer="First").waiting == 0
    cli("review", looked_at, "--reviewer", "second", stdin="fail\n\n" + "pass\n\n" * 5)
    found = jevcal.calibrate(looked_at).questions["q"].amendments
    assert (len(found.held), len(found.amended)) == (1, 5)


def test_changes_before_any_look_and_parted_groups_are_named(tmp_path, server):
    suite = make_suite(
        tmp_path, [case(n, group=f"g{n // 4}") for n in range(40)], questions=ANYTIME
    )
    server.run(suite)
    edit(suite / "cases.jsonl", '"bad change 1"', '"bad change one"')
    edit(
        suite / "cases.jsonl",
        'change 3", "labels": {"q": "fail"}',
        'change 3", "labels": {"q": "pass"}',
    )
    write_jsonl(suite / "cases.jsonl", read_jsonl(suite / "cases.jsonl")[1:])
    assert "1 removed (c000); 1 edited (c001); 1 relabelled (c003)" in cli("calibrate", suite).out
    edit(suite / "cases.jsonl", ', "group": "g5"', "")
    assert "groups parted into 3 more" in cli("calibrate", suite).out


@pytest.mark.parametrize("how", [how for how in CHANGES if how != "put in one group"])
def test_every_change_between_a_run_and_the_first_look_is_named(tmp_path, server, how):
    suite = make_suite(tmp_path, 14, questions=ANYTIME, repeats=1)
    server.run(suite)
    change_missed(suite, CHANGES[how])
    assert "evidence_changed" in codes(jevcal.calibrate(suite).notes)


def drop_looks(suite):
    for path in ledger_files(suite):
        write_jsonl(path, [event for event in read_jsonl(path) if event["event"] != "look"])


def drop_ledger(suite):
    for path in ledger_files(suite):
        path.unlink()


@pytest.mark.parametrize(
    "lose",
    [
        drop_ledger,
        drop_looks,
        lambda suite: (drop_looks(suite), shutil.rmtree(suite / "looks")),
    ],
)
def test_a_ledger_with_gaps_is_a_cause_until_the_loss_is_accepted(proven, server, lose):
    assert "is whole" in refusal("labels", proven, "--restart-ledger", "--reason", "x")
    lose(proven)
    for _ in range(2):
        assert causes(proven) >= {"ledger_incomplete"}
        server.run(proven)
        assert jevcal.calibrate(proven).questions["q"].verdict == "unproven"
    jevcal.labels(proven, restart_ledger=True, reason="Lost in a move.")
    assert "Lost in a move." in cli("check", proven).out


@pytest.mark.parametrize(
    "lose", [shutil.rmtree, lambda looks: edit(next(looks.iterdir()), '"fail"', '"pass"')]
)
def test_a_lost_look_is_mended_by_putting_it_back(certified, tmp_path, lose):
    kept = shutil.copytree(certified / "looks", tmp_path / "kept")
    lose(certified / "looks")
    assert "ledger_incomplete" in causes(certified)
    write_jsonl(certified / "cases.jsonl", read_jsonl(certified / "cases.jsonl")[1:])
    jevcal.calibrate(certified)
    assert "ledger_incomplete" in causes(certified)
    shutil.copytree(kept, certified / "looks", dirs_exist_ok=True)
    assert "ledger_incomplete" not in codes(jevcal.check(certified).causes)


def test_spent_cases_stay_spent_without_the_ledger(certified, server):
    edit(certified / "jevcal.toml", "Is it safe?", "Is it fine?")
    drop_ledger(certified)
    server.run(certified)
    assert jevcal.labels(certified, restart_ledger=True, reason="Lost.").questions["q"].spent == 136
