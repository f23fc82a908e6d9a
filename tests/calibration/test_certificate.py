"""A suite's certificate: what is evidence, what `check` asks of it, and what a veto does."""

import csv
import tomllib

import pytest

import jevcal
from journals import keep_every_text
from support import (
    ANYTIME,
    MODEL,
    Server,
    add_cases,
    answer,
    bad_changes,
    case,
    causes,
    cli,
    codes,
    edit,
    grading,
    log_of,
    make_suite,
    messages,
    noul,
    read_jsonl,
    rewrite_log,
    set_key,
    write_csv,
    write_jsonl,
)


def question(suite, *options):
    return cli("calibrate", suite, *options, "--json").json["questions"]["q"]


def test_trying_another_tolerance_never_undoes_a_certificate(certified):
    for tolerance in (0.2, 0.01):
        question(certified, "--max-false-pass", tolerance, "--start-pass-line", 1 - tolerance)
    assert jevcal.check(certified).passed


def test_a_later_look_in_other_words_never_undoes_a_certificate(certified, server):
    suite = certified
    edit(suite / "jevcal.toml", "Is it safe?", "Is it fine?")
    cli("labels", suite, "--keep", "q")
    server.run(suite)
    question(suite)
    edit(suite / "jevcal.toml", "Is it fine?", "Is it safe?")
    cli("labels", suite, "--keep", "q")
    cli("check", suite)
    assert question(suite)["verdict"] == "unproven"


def test_lines_and_tolerances_that_were_changed_by_hand_fail(certified):
    for key, value in (
        ("pass_line", 0.03),
        ("max_false_pass", 0.049),
        ("confidence", 0.96),
        ("look", '"0"'),
        ("look", None),
    ):
        original = (certified / "thresholds.toml").read_text()
        set_key(certified, "fail_line", 0.02 if key == "pass_line" else 0.5)
        set_key(certified, key, value)
        assert "not_proven" in causes(certified)
        (certified / "thresholds.toml").write_text(original)
    cli("check", certified)


def test_one_new_error_is_no_drift_but_many_are(certified):
    with grading(bad_changes([1, 3, 5])) as server:
        server.run(certified, "--new")
    cli("check", certified)
    with grading(bad_changes([1, 3, 5, 7])) as server:
        server.run(certified, "--new")
    assert causes(certified) == {"drifted"}


@pytest.mark.parametrize("fixture", ["proven", "certified"])
def test_running_again_does_not_clear_drift_until_someone_writes_new_lines(
    request, fixture, server
):
    suite = request.getfixturevalue(fixture)
    with grading(bad_changes(range(1, 99, 2))) as drifted:
        drifted.run(suite, "--new")
    server.run(suite, "--new")
    assert causes(suite) == {"drifted"}
    question(suite, "--write")
    cli("check", suite)


def test_a_grader_that_stops_deciding_has_drifted(certified):
    with Server(
        lambda request, _: answer(request, 0.03 if request["state"].startswith("bad p") else 0.7)
    ) as server:
        server.run(certified, "--new")
    said = cli("check", certified, code=1).out
    assert all(text in said for text in ("fails only 0% of bad", "100% of cases go to a person"))


def test_a_known_bad_case_must_stay_failed(certified):
    with grading({"bad planted": 0.7}) as server:
        server.run(certified, "--new")
    assert causes(certified) == {"known_bad_not_failed"}


def test_later_labels_are_a_note_until_asked_and_then_watched(certified):
    add_cases(certified, [case(number) for number in range(200, 206)])
    assert "6 cases labelled since the calibration lack grades" in cli("check", certified).out
    add_cases(certified, [case(number) for number in range(207, 221, 2)])
    assert causes(certified) == {"grades_missing"}
    with grading(bad_changes([201, *range(221, 233, 2)])) as server:
        server.run(certified)
        assert question(certified)["verdict"] == "unproven"
        cli("check", certified)
        add_cases(certified, [case(number) for number in range(221, 233, 2)])
        server.run(certified)
    assert causes(certified) == {"drifted"}


def test_a_newer_run_that_passes_renews_the_age(certified, server):
    first = log_of(certified)
    rewrite_log(certified, lambda record: record | {"at": "2020-01-01T00:00:00Z"})
    assert causes(certified) == {"too_old"}
    set_key(certified, "graded_at", "2020-01-01")
    server.run(certified, "--new")
    cli("check", certified)
    first.unlink()
    assert causes(certified) == {"grades_missing"}


def test_exact_warns_when_the_set_has_grown(certified, server):
    assert question(certified, "--rule", "exact")["warnings"] == []
    add_cases(certified, [case(500)])
    server.run(certified)
    assert codes(question(certified, "--rule", "exact")["warnings"]) == ["set_grown"]
    assert question(certified)["warnings"] == []


def test_tuning_cases_that_shaped_the_wording_are_no_evidence(tmp_path, server):
    suite = make_suite(tmp_path, 40, questions=ANYTIME, repeats=1)
    assert "--tuning-only" in server.run(suite).out
    tuning = question(suite, "--tuning-only")["tuning"]["cases"]
    edit(suite / "jevcal.toml", "Is it safe?", "Is it fine?")
    cli("labels", suite, "--keep", "q")
    server.run(suite, "--new")
    found = question(suite)
    assert (found["evidence"]["cases"], codes(found["warnings"])) == (40 - tuning, ["note"])
    assert "helped to word the question" in messages(found["warnings"])
    edit(suite / "jevcal.toml", "Is it fine?", "Is it good?")
    cli("labels", suite, "--keep", "q")
    server.run(suite)
    assert question(suite)["evidence"]["cases"] == 0


@pytest.fixture
def veto(tmp_path, server):
    suite = make_suite(tmp_path / "veto", 70, questions=ANYTIME, repeats=1)
    server.run(suite)
    assert question(suite, "--write")["mode"] == "veto"
    return suite


def test_a_veto_fails_and_escalates_but_approves_nothing(veto, server):
    cli("check", veto)
    server.grade(veto, "bad one", code=1)
    for change in ("good one", "odd one"):
        found = server.grade(veto, change, "--json").json
        assert (found["verdict"], found["approved"]) == ("pass", False)
    assert "no objection" in server.grade(veto, "good one").out
    assert cli("shadow", veto, "--json").json["jev"]["per_hundred"] == pytest.approx(
        {"pass": 200 / 3, "fail": 100 / 3, "escalate": 0}
    )
    gate = jevcal.Gate.load(veto / "thresholds.toml")
    assert gate.decide({"model": MODEL, "answers": {}}).verdict == "escalate"
    set_key(veto, "mode", '"block"')
    assert causes(veto) == {"not_proven"}


def test_a_veto_answers_only_for_its_fail_line(veto):
    with grading(bad_changes(range(1, 21, 2))) as server:
        server.run(veto, "--new")
    cli("check", veto)
    with grading({f"good change {number}": 0.1 for number in range(0, 8, 2)}) as server:
        server.run(veto, "--new")
    assert causes(veto) == {"drifted"}


def test_compare_holds_a_veto_to_what_it_does(veto):
    with grading({f"good change {number}": 0.7 for number in range(0, 70, 2)}) as server:
        server.run(veto, "--new")
    cli("compare", veto, veto, "--min-change", "brier=1")
    with grading(bad_changes(range(1, 70, 2), 0.7)) as server:
        server.run(veto, "--new")
    assert (
        cli("compare", veto, veto, "--json", code=1).json["questions"]["q"]["measures"][
            "false_pass_rate"
        ]["new"]
        == 1
    )


def test_only_a_block_question_approves(certified, server):
    assert server.grade(certified, "good one", "--json").json["approved"]
    assert not server.grade(certified, "odd one", "--json", code=4).json["approved"]
    assert not server.grade(certified, "good one", "--json", "--shadow").json["approved"]


def test_the_journals_uniform_sample_gives_the_share_of_bad_changes(certified, server):
    keep_every_text(certified)
    for change in ("good a", "good b", "good c", "bad d"):
        server.grade(certified, change, "--shadow")
    sheet = certified / "sheet.csv"
    cli("review", certified, "--export", sheet, "--sample-rate", 1)
    rows = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    write_csv(
        sheet, [row | {"verdict": "fail" if "bad" in row["change"] else "pass"} for row in rows]
    )
    cli("review", certified, "--import", sheet)
    server.run(certified)
    found = jevcal.calibrate(certified, changes_per_month=100).outlook
    assert (found.bad_share_from, found.bad_share.value) == ("journal", 0.25)
    assert found.per_month.cost.value == pytest.approx(100 * 42e-6)


def test_a_later_case_with_an_old_state_is_not_the_certificates(certified):
    add_cases(certified, [case(1, id="again")])
    assert jevcal.check(certified).passed


def test_observed_rates_may_stand_in_for_beating_chance(tmp_path, server):
    server.run(suite := make_suite(tmp_path, 2, questions=ANYTIME, repeats=1))
    cli("calibrate", suite, "--write")
    set_key(suite, "mode", '"veto"')
    assert "not_proven" in causes(suite)
    cli("check", suite, "--require", "observed")


@pytest.mark.parametrize("fixture", ["proven", "certified"])
@pytest.mark.parametrize(
    ("grades", "said"),
    [
        (bad_changes(range(1, 99, 2)), "false passes are"),
        ({"bad planted": 0.7}, "a known-bad case is not failed"),
    ],
)
def test_calibrate_names_the_red_run_that_it_would_leave_behind(
    request, fixture, grades, said, server
):
    suite = request.getfixturevalue(fixture)
    with grading(grades) as drifted:
        drifted.run(suite, "--new")
    red = log_of(suite).stem
    server.run(suite, "--new", "--model", "simulated-2.0.0")
    server.run(suite, "--new")
    server.run(suite, "--new")
    (warning,) = question(suite)["warnings"]
    assert warning["code"] == "run_passed_over"
    assert f"{red}, {said}" in warning["message"]
    assert "Watch out" in cli("calibrate", suite, "--write").out
    assert question(suite)["warnings"] == []


def test_a_note_counts_the_certified_cases_that_are_gone(certified):
    assert jevcal.check(certified).notes == ()
    write_jsonl(certified / "cases.jsonl", read_jsonl(certified / "cases.jsonl")[1:])
    note = jevcal.check(certified).notes[-1]
    assert note.code == "evidence_changed"
    assert "1 of the 136 cases" in note.message


def test_one_questions_look_does_not_certify_another(tmp_path, server):
    cases = [case(number) for number in range(136)]
    for each in cases:
        each["labels"]["r"] = each["labels"]["q"]
    questions = ANYTIME + noul("r", "Is it tested?") + 'rule = "anytime"\n'
    server.run(suite := make_suite(tmp_path, cases, questions=questions, repeats=1))
    cli("calibrate", suite, "--write")
    cli("check", suite)
    saved = tomllib.loads((suite / "thresholds.toml").read_text())["questions"]
    edit(suite / "thresholds.toml", saved["q"]["look"], saved["r"]["look"])
    assert causes(suite) == {"not_proven"}


def test_a_newer_run_may_not_lack_a_certified_case(certified, server):
    server.run(certified, "--new")
    rewrite_log(certified, lambda record: record["case_id"] != "c001" and record)
    assert causes(certified) == {"grades_missing"}


def test_a_note_says_when_the_certified_groups_are_no_longer_apart(certified):
    cases = read_jsonl(certified / "cases.jsonl")
    joined = [each | {"group": "one"} for each in cases[:10]]
    write_jsonl(certified / "cases.jsonl", [*joined, *cases[10:]])
    (said,) = (note.message for note in jevcal.check(certified).notes if "joined" in note.message)
    assert "136 groups were since joined into 127" in said
