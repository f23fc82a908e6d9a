"""A suite's files, its groups and its ledger."""

import subprocess

import pytest

import jevcal
from jevcal.suite.suite import Suite
from support import (
    case,
    cli,
    codes,
    edit,
    frame_of,
    ledger_files,
    make_suite,
    messages,
    noul,
    read_jsonl,
    refusal,
    rows_of,
    write_csv,
    write_jsonl,
)


def sides(folder):
    return {member.id: side for side, members in Suite(folder).members() for member in members}


def test_the_starter_is_a_valid_suite_and_is_never_overwritten(tmp_path):
    cli("init", tmp_path)
    assert cli("run", tmp_path, "--dry-run", "--json").json["plan"]["composition"]["known_bad"] == 3
    assert "already exists" in refusal("init", tmp_path)


def test_a_folder_of_diffs_and_a_sheet_become_a_suite(tmp_path):
    (tmp_path / "diffs").mkdir()
    for name in ("007", "7", "x"):
        (tmp_path / "diffs" / f"{name}.diff").write_bytes(f"-{name}\r\n+new {name}\r\n".encode())
    opinions = [
        ("007", "PASS", "first"),
        ("7.diff", "fail", "first"),
        ("7", "pass", "second"),
        ("ghost", "fail", ""),
    ]
    sheet = write_csv(
        tmp_path / "l.csv",
        [{"File": f, "Label": v, "Reviewer": r, "Reason": "why"} for f, v, r in opinions],
    )
    assert (
        "ghost"
        in cli("init", tmp_path / "s", "--from-dir", tmp_path / "diffs", "--labels", sheet).out
    )
    suite = Suite(tmp_path / "s")
    first, second = suite.cases[:2]
    assert (first.id, first.state, first.labels["safe"].verdict, first.reason("safe")) == (
        "007",
        "-007\n+new 007\n",
        "pass",
        "why (first)",
    )
    assert (second.labels, codes(suite.notes)) == ({}, ["disputed_labels"])
    write_csv(sheet, [{"file": "7", "label": "1"}])
    assert "--yes-means" in refusal(
        "init", tmp_path / "t", "--from-dir", tmp_path / "diffs", "--labels", sheet
    )


def test_the_files_that_a_sheet_leaves_unlabelled_are_named(tmp_path):
    (tmp_path / "diffs").mkdir()
    for name in ("judged", "forgotten"):
        (tmp_path / "diffs" / f"{name}.diff").write_text(f"-{name}\n+new {name}\n")
    sheet = write_csv(tmp_path / "labels.csv", [{"file": "judged", "label": "pass"}])
    with_sheet = jevcal.init(tmp_path / "a", from_dir=tmp_path / "diffs", labels=sheet)
    assert [(note.code, note.message) for note in with_sheet.notes] == [
        ("note", "These files have no label: forgotten.")
    ]
    assert jevcal.init(tmp_path / "b", from_dir=tmp_path / "diffs").notes == ()


def test_commits_become_unlabelled_cases(tmp_path):
    git = [
        "git",
        "-C",
        tmp_path,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    subprocess.run([*git, "init", "-q"], check=True)
    for number in range(3):
        (tmp_path / "a.txt").write_text(f"version {number}\n")
        for command in (["add", "a.txt"], ["commit", "-qm", "Change"]):
            subprocess.run([*git, *command], check=True)
    made = cli(
        "init", tmp_path / "s", "--from-git", "HEAD~2..HEAD", "--repo", tmp_path, "--json"
    ).json
    assert (made["cases"], made["labelled"]) == (2, 0)
    assert any("+version 2" in str(member.state) for member in Suite(tmp_path / "s").cases)
    assert "git says" in refusal(
        "init", tmp_path / "t", "--from-git", "nowhere..HEAD", "--repo", tmp_path
    )


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (case(0, state="another"), "also at"),
        ({"id": "x"}, "state or a state_file"),
        ({"id": "x", "state": 5}, "Give text"),
        ({"id": "x", "state_file": "../elsewhere.diff"}, "outside the suite"),
        ({"id": "x", "state_file": "absent.diff"}, "No such file"),
        ({"id": "x", "state": "s", "labels": {"q": "LGTM"}}, "'LGTM' is not a label"),
        ({"id": "x", "state": "s", "label": "fail"}, "is not read"),
        ({"id": "x", "state": "s", "split": "test"}, "split is 'test'"),
        ({"state": "s"}, "id is missing"),
    ],
)
def test_a_bad_case_is_refused_with_its_line(tmp_path, line, said):
    message = refusal("run", make_suite(tmp_path, [case(0), line]), "--dry-run")
    assert "cases.jsonl, line 2" in message
    assert said in message


@pytest.mark.parametrize(
    ("questions", "said"),
    [
        ('[questions.q]\ninstructions = "x"', "needs yes_means"),
        ('[questions.q]\nyes_means = "pass"', "needs instructions"),
        (noul("q") + "max_false_passes = 0.1", "Did you mean max_false_pass?"),
        (noul("q") + "max_false_pass = 5", "max_false_pass is 5"),
        (noul("q") + "start_pass_line = 0.2", "cross"),
        ('[questions.q]\ntype = "score"\ncriteria = ' + str(list("abcdefghijk")), "1 to 10 levels"),
        ('[questions.q]\ntype = "choice"\ncriteria = {a = "x"}\npassing = ["b"]', "no option 'b'"),
        ("# none", "has no questions"),
    ],
)
def test_a_bad_question_is_refused(tmp_path, questions, said):
    assert said in refusal("run", make_suite(tmp_path, 0, questions=questions), "--dry-run")


def test_windows_files_give_the_same_suite(tmp_path):
    before = Suite(make_suite(tmp_path, [case(0, state="a\u2028b"), case(1, id=7)]))
    for name in ("cases.jsonl", "jevcal.toml"):
        (tmp_path / name).write_bytes(
            b"\xef\xbb\xbf" + (tmp_path / name).read_bytes().replace(b"\n", b"\r\n\r\n")
        )
    after = Suite(tmp_path)
    assert (after.cases, after.questions) == (before.cases, before.questions)


def diff(index, line, body):
    return f"index {index}..{index} 100644\n@@ -{line},3 +{line},4 @@\n{body}"


def test_near_duplicates_join_the_users_groups_and_can_be_overruled(tmp_path):
    states = [
        diff("1a2b3c4", 10, "-retry(3)\n+retry(0)"),
        diff("9f8e7d6", 77, "-retry(3)\n+retry(0)"),
        diff("1a2b3c4", 10, "+import os"),
        "other",
    ]
    cases = [
        case(n, state=state, group="mine" if n in (1, 3) else None)
        for n, state in enumerate(states)
    ]
    suite = make_suite(tmp_path, cases, near_duplicates=True)
    assert [(g["cases"], g["joined"]) for g in cli("groups", suite, "--json").json["groups"]] == [
        (["c000", "c001", "c003"], True)
    ]
    edit(suite / "jevcal.toml", "[grouping]", '[grouping]\nkeep_apart = ["c000"]')
    assert [(g["cases"], g["joined"]) for g in cli("groups", suite, "--json").json["groups"]] == [
        (["c001", "c003"], False)
    ]


def test_a_case_never_goes_from_tuning_to_validation(tmp_path, server):
    server.run(make_suite(tmp_path, 20, repeats=1))
    before = sides(tmp_path)
    tuning = [n for n in range(20) if before[f"c{n:03}"] == "tuning"]
    cases = [case(n) for n in range(60)]
    cases[tuning[0]]["split"] = "validation"
    cases[tuning[1]] |= {"id": "renamed", "split": "validation"}
    write_jsonl(tmp_path / "cases.jsonl", cases[::-1])
    server.run(tmp_path, "--seed", 5)
    after = sides(tmp_path)
    assert after["renamed"] == "tuning"
    assert all(after.get(name, side) == side for name, side in before.items())


def test_a_case_that_links_both_sides_takes_them_to_tuning(tmp_path, server):
    cases = [case(n, group=f"g{n}") for n in range(4)]
    server.run(make_suite(tmp_path, cases, repeats=1))
    tuning, held = (
        next(c for c in cases if sides(tmp_path)[c["id"]] == side)
        for side in ("tuning", "validation")
    )
    write_jsonl(
        tmp_path / "cases.jsonl", [*cases, case(9, state=tuning["state"], group=held["group"])]
    )
    assert f"linked to a tuning case: {held['id']}" in server.run(tmp_path).out
    write_jsonl(tmp_path / "cases.jsonl", cases)
    assert sides(tmp_path)[held["id"]] == "tuning"


def test_band_cases_are_a_slice_of_their_own(proven, server):
    before = jevcal.calibrate(proven).questions["q"]
    cases = read_jsonl(proven / "cases.jsonl")
    write_jsonl(
        proven / "cases.jsonl",
        [*cases, case(901, state="good looking", origin="band", split="validation")],
    )
    server.run(proven)
    after = jevcal.calibrate(proven).questions["q"]
    assert (after.validation, after.tuning) == (before.validation, before.tuning)
    assert after.band.false_pass_cases == ("c901",)


def reword(suite, server):
    edit(suite / "jevcal.toml", "Is it safe?", "Is it really safe?")
    server.run(suite)


def test_rewording_after_a_look_spends_validation(proven, server):
    reword(proven, server)
    assert jevcal.calibrate(proven).questions["q"].reasons[0].code == "no_labels"
    cli("labels", proven, "--keep", "q")
    found = jevcal.calibrate(proven).questions["q"]
    assert (found.verdict, found.tuning.cases, found.validation.cases) == ("unproven", 260, 0)
    assert "reworded after a look" in messages(found.warnings)


def test_working_on_tuning_spends_nothing(tmp_path, server):
    server.run(suite := make_suite(tmp_path, 260, repeats=1))
    assert cli("sweep", suite, "--json").json["questions"]["q"]["cases"] == 130
    cli("calibrate", suite, "--tuning-only")
    reword(suite, server)
    assert jevcal.labels(suite, keep="q").questions["q"].spent == 0
    assert jevcal.calibrate(suite).questions["q"].evidence.cases == 130


def test_pruning_and_relabelling_keep_the_old_labels(proven, server):
    reword(proven, server)
    cli("labels", proven, "--relabel", "q", stdin="pass\nstill fine\nskip\nfail\n\nquit\n")
    status = cli("labels", proven, "--json").json["questions"]["q"]
    assert (status["current"], len(status["stale"])) == (2, 258)
    pruned = cli("labels", proven, "--prune", "q", "--reason", "Another question now", "--json")
    assert pruned.json["questions"]["q"]["stale"] == []
    assert read_jsonl(proven / "cases.jsonl") == list(map(case, range(260)))
    assert [bool(c.labels) for c in Suite(proven).ordinary] == [True, False, True] + [False] * 257


def test_a_label_that_the_ledger_holds_in_another_spelling_still_goes_stale(tmp_path, server):
    server.run(make_suite(tmp_path, [case(0, labels={"q": "1"})]))
    edit(ledger_files(tmp_path)[1], '"c000": "1"', '"c000": "\\uff11"')
    edit(tmp_path / "jevcal.toml", "safe?", "sound?")
    assert jevcal.labels(tmp_path).questions["q"].stale == ("c000",)


def test_stale_labels_stay_stale_under_a_new_meaning_or_id(tmp_path, server):
    server.run(make_suite(tmp_path, [case(n, labels={"q": n == 0}) for n in range(2)]))
    edit(tmp_path / "jevcal.toml", 'safe?"\nyes_means = "pass"', 'unsafe?"\nyes_means = "fail"')
    edit(tmp_path / "cases.jsonl", "c000", "renamed")
    for _ in range(2):
        assert jevcal.labels(tmp_path).questions["q"].stale == ("c001", "renamed")
        server.run(tmp_path)


def test_renaming_a_question_is_pointed_out(proven):
    edit(proven / "jevcal.toml", "questions.q", "questions.r")
    assert "If you only renamed" in messages(Suite(proven).notes)
    assert "so they test nothing" in messages(Suite(proven).notes)


def test_tags_and_slices_that_differ_only_in_capitals_are_named(tmp_path):
    suite = make_suite(tmp_path, [case(0, tags=["API"]), case(1, tags=["api", "web"])])
    assert "'API', 'api'" in messages(Suite(suite).notes)
    rows = rows_of([0.1], prefix="a", tags="API") + rows_of([0.2], prefix="b", tags="api, web")
    rows = [row | {"team": row["tags"][:3]} for row in rows]
    notes = messages(jevcal.calibrate(frame_of(rows), yes_means="pass", by="team").notes)
    assert all(f"These {kind} count apart" in notes for kind in ("tags", "slices"))
