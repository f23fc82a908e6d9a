"""Writing `thresholds.toml`, and reading it back."""

import tomllib

import pytest

import jevcal
from support import (
    add_cases,
    both_sides,
    case,
    cli,
    edit,
    frame_of,
    rows_of,
    write_csv,
)

GOOD = both_sides([0.1] * 70, [0.95] * 70, model="m")


def write(path, rows=GOOD):
    return jevcal.calibrate(frame_of(rows), yes_means="pass", resamples=20).write_thresholds(path)


@pytest.fixture
def path(tmp_path):
    write(tmp_path / "thresholds.toml", GOOD + rows_of([0.1], [0.95], question="weak", model="m"))
    return tmp_path / "thresholds.toml"


def test_out_writes_the_result_and_commented_thresholds(tmp_path):
    found = cli(
        "calibrate",
        write_csv(tmp_path / "g.csv", GOOD),
        "--yes-means",
        "pass",
        "--out",
        tmp_path / "out",
        "--json",
    )
    assert (tmp_path / "out/calibration.json").read_text() == found.out
    lines = (tmp_path / "out/thresholds.toml").read_text().splitlines()
    assert lines[lines.index("[questions.q]") - 1].endswith(
        ", m, 280 labelled cases, AUC 1, 0% to a person"
    )
    assert {"blocks_right = 140", "blocks_labelled = 140"} <= set(lines)


def test_only_proven_questions_start_as_block(path):
    questions = tomllib.loads(path.read_text())["questions"]
    assert (questions["q"]["mode"], questions["weak"]["mode"]) == ("block", "shadow")


def test_rewriting_keeps_the_users_comments_and_is_stable(path):
    edit(path, "schema = 4", "# Owned by the platform team.\nschema = 4")
    edit(path, "[questions.q]", "# Agreed in review.\n[questions.q] # the main one\n# Inside.")
    edit(path, 'mode = "block"', 'mode = "block" # since May')
    texts = []
    for _ in range(2):
        write(
            path,
            GOOD
            + rows_of([0.1], [0.95], question="weak", model="m")
            + rows_of([0.1], question="new", model="m"),
        )
        texts.append([line for line in path.read_text().splitlines() if "graded_at" not in line])
    assert texts[0] == texts[1]
    for comment in ("Owned by", "Agreed in review", "the main one", "Inside", "since May"):
        assert path.read_text().count(comment) == 1
    assert path.read_text().count("# jevcal:") == 3


def test_a_dropped_question_is_commented_out(path):
    edit(path, 'mode = "shadow"', 'mode = "shadow" # keep me')
    (note,) = write(path)
    assert "so it is commented out" in note.message
    assert list(tomllib.loads(path.read_text())["questions"]) == ["q"]
    assert "keep me" in path.read_text()


def test_a_reviewers_mode_is_kept_but_a_lost_proof_stops_blocking(path):
    edit(path, 'mode = "shadow"', 'mode = "block"')
    notes = write(
        path,
        [row for name in ("q", "weak") for row in rows_of([0.1], [0.95], question=name, model="m")],
    )
    changed, kept = notes
    assert ("goes from" in changed.message, "stays in" in kept.message) == (True, True)


def test_a_file_that_cannot_be_read_is_not_overwritten(path):
    path.write_text("my notes = [")
    with pytest.raises(jevcal.InputError, match="not valid TOML"):
        write(path)
    assert path.read_text() == "my notes = ["


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("schema = 4", "schema = 5"),
        ("seed = 0", "seed = true"),
        ("graded_at = ", "graded_at = 2026 #"),
        ("may_approve = true", 'may_approve = "no"'),
        ("pass_line", "pas_line"),
        ("model =", "modle ="),
        ('"block"', '"blocks"'),
        ("pass_line = ", "pass_line = 9"),
        ('yes_means = "pass"', ""),
    ],
)
def test_a_slip_in_the_file_is_refused(path, old, new):
    edit(path, old, new.replace("= 9", "= 9 #"))
    with pytest.raises(jevcal.InputError, match=r"thresholds\.toml"):
        jevcal.Gate.load(path)


def test_comments_stay_in_place_when_a_question_goes(path):
    for name in ("q", "weak"):
        edit(path, f"[questions.{name}]", f"# About {name}.\n[questions.{name}]")
    notes = write(path, [row | {"question": "weak"} for row in GOOD])
    lines = [
        line for line in path.read_text().splitlines() if "About" in line or "[questions" in line
    ]
    assert lines == ["# About q.", "# [questions.q]", "# About weak.", "[questions.weak]"]
    assert "from shadow to block" in notes[-1].message


def test_a_reviewers_block_does_not_outlive_a_failure(path):
    edit(path, 'mode = "shadow"', 'mode = "block"')
    write(path, GOOD + both_sides([1.0] * 60, [0.95] * 60, question="weak", model="m"))
    weak = tomllib.loads(path.read_text())["questions"]["weak"]
    assert (weak["verdict"], weak["mode"]) == ("failed", "shadow")


def test_every_saved_tolerance_is_read_back(tmp_path):
    terms = {"max_false_pass": 0.07, "max_false_fail": 0.2, "max_escalation": 0.3}
    result = jevcal.calibrate(frame_of(GOOD), yes_means="pass", resamples=20, **terms)
    result.write_thresholds(tmp_path / "t.toml")
    checked = jevcal.check(frame_of(GOOD), thresholds=tmp_path / "t.toml").questions["q"]
    assert {name: getattr(checked, name) for name in terms} == terms


def test_a_mode_set_by_hand_outlasts_a_verdict_that_gives_the_same(proven, server):
    edit(proven / "thresholds.toml", 'mode = "block"', 'mode = "shadow" # until May')
    add_cases(proven, [case(400)])
    for _ in range(2):
        cli("calibrate", proven, "--write")
        server.run(proven)
    text = (proven / "thresholds.toml").read_text()
    assert 'mode = "shadow" # until May\n' in text
    assert 'mode_set_by_hand = "shadow"' in text
    edit(proven / "thresholds.toml", 'mode = "shadow"', 'mode = "block"')
    cli("calibrate", proven, "--write")
    assert 'mode = "block" # until May\n' in (proven / "thresholds.toml").read_text()
    assert "by_hand" not in (proven / "thresholds.toml").read_text()


def test_a_mode_that_a_comment_marks_as_set_by_hand_is_kept(path):
    edit(path, 'mode = "shadow"', 'mode = "shadow" # (set by hand to shadow)')
    write(path, GOOD + [row | {"question": "weak"} for row in GOOD])
    weak = tomllib.loads(path.read_text())["questions"]["weak"]
    assert (weak["verdict"], weak["mode"], weak["mode_set_by_hand"]) == ("proven", *["shadow"] * 2)
    assert "(set by hand" not in path.read_text()
