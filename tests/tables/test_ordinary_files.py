"""Files and clones are read as they are, whatever their cells, names and local settings hold."""

import json

import pytest

import jevcal
from jevcal.report.change import sections_of
from jevcal.tables.columns import Columns
from jevcal.tables.sources import open_table
from support import MODEL, Git, causes, cli, codes, edit, frame_of, noisy_rows, refusal, write_csv

YES = ("--yes-means", "pass")
LOOKALIKE = "notes\ncase_id|question|run|probability|label|group\na;b;c;d;e;f;g\nend"


def table(path, header, separator=",", note="x"):
    import csv

    with path.open("w", newline="") as file:
        rows = ([f"c{n}", (0.9, 0.1)[n % 2], ("pass", "fail")[n % 2], note] for n in range(8))
        csv.writer(file, delimiter=separator).writerows([header, *rows])
    return path


def cases_in(path, *options):
    found = cli("calibrate", path, *YES, "--rule", "exact", "--json", *options).json
    return found["questions"]["grade"]["evidence"]["cases"]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("note", ["x", LOOKALIKE, "a;b;c;d;e;f,g,h,i,j,k"])
def test_any_column_can_be_named_whatever_the_cells_hold(tmp_path, separator, note):
    path = table(tmp_path / "t.csv", ["", "p(a=b)", "Truth", "truth"], separator, note)
    assert "#1 (no name), 'p(a=b)', 'Truth'" in refusal("calibrate", path, *YES)
    names = ("case_id=#1", "probability=p(a=b)", "label=Truth")
    assert cases_in(path, *(part for name in names for part in ("--column", name))) == 8


def test_a_flag_for_bookkeeping_is_never_suggested_as_the_label(tmp_path):
    rows = [{"id": n, "score": n / 10, "was_cancelled": n < 3} for n in range(9)]
    assert "label=" not in refusal("calibrate", write_csv(tmp_path / "t.csv", rows), *YES)


def test_rank_warns_of_a_grader_that_runs_against_the_labels():
    rows = noisy_rows(60, model="sound") + [
        row | {"probability": round(1 - row["probability"], 2)}
        for row in noisy_rows(60, model="upside")
    ]
    (note,) = jevcal.rank(frame_of(rows), yes_means="pass", resamples=100).notes
    assert (note.code, "upside" in note.message) == ("inverted", True)


def test_a_clones_own_settings_change_no_state(tmp_path):
    git = Git(tmp_path / "r")
    body = "def f():\n" + "    a\n" * 9
    first = git.commit("Add", {"r\u00e9sum\u00e9.py": body + "    b\n"})
    git.commit("Fix it", {"r\u00e9sum\u00e9.py": body + "    c\n"})

    def built(name):
        jevcal.init(tmp_path / name, from_git="main", repo=git.path)
        return [path.read_text() for path in sorted(tmp_path.glob(f"{name}/states/*"))]

    plain = built("plain")
    git("config", "diff.default.xfuncname", "^    a")
    (git.path / ".git/info").mkdir(exist_ok=True)
    (git.path / ".git/info/attributes").write_text("*.py -diff\n")
    (git.path / ".git/info/grafts").write_text(git("rev-parse", "HEAD") + "\n")
    assert built("other") == plain
    state = (tmp_path / "plain" / "states" / f"{first}.diff").read_text()
    assert ("\\303" in state, sections_of(state)[0].title) == (True, "r\u00e9sum\u00e9.py")


def test_cases_from_git_keep_the_settings_that_built_them(tmp_path, simulator):
    git = Git(tmp_path / "r")
    git.commit("Add", {"a.py": "1\n", "a.lock": "1\n"})
    jevcal.init(
        suite := tmp_path / "suite",
        from_git="main",
        repo=git.path,
        include=["*.lock"],
        rule="anytime",
    )
    edit(suite / "jevcal.toml", "jev-1.14.0", MODEL)
    simulator.run(suite, "--repeats", 1)
    edit(suite / "jevcal.toml", "*.lock", "*.py")
    assert "git_settings_changed" in codes(
        cli("calibrate", suite, "--write", "--json").json["notes"]
    )
    assert "git_settings_changed" in causes(suite)


@pytest.mark.parametrize("name", ["g.jsonl", "g.json"])
def test_a_json_record_that_lacks_the_named_key_borrows_no_other(tmp_path, name):
    rows = [
        {"case_id": "a", "probability": 0.9, "label": "pass", "human": {"says": "fail"}},
        {"Case ID": "b", "probability": 0.8, "label": "pass"},
    ]
    path = tmp_path / name
    path.write_text(json.dumps(rows) if name == "g.json" else "\n".join(map(json.dumps, rows)))
    columns = Columns([("case_id",)], ["label"], {"label": "human.says"})
    assert open_table(path, columns).frame.rows() == [("fail", "a"), (None, "b")]
    edit(path, '"Case ID": "b"', '"Case ID": "b", "case_id": "c"')
    assert " 2: 'case_id' and 'Case ID' are both" in refusal("calibrate", path, *YES)


@pytest.mark.parametrize("column", ["question", "model", "reviewer"])
def test_a_name_is_the_same_however_its_accents_are_encoded(tmp_path, column):
    rows = [{column: name} for name in ("s\u00fbr", "su\u0302r")]
    found = open_table(write_csv(tmp_path / "t.csv", rows), Columns([(column,)]))
    assert found.names(column).values == ["s\u00fbr"]


def test_a_question_typed_once_in_wide_letters_is_a_misspelling(tmp_path):
    rows = [
        {"case_id": n, "question": "ok" if n else "\uff4f\uff4b", "probability": 1}
        for n in range(12)
    ]
    assert "is in 1 row" in refusal("calibrate", write_csv(tmp_path / "t.csv", rows), *YES)


@pytest.mark.parametrize(
    ("header", "is_noted"),
    [("old", False), ("gold", False), ("Fold", True), ("annotator_id", True), ("splt", True)],
)
def test_only_a_header_that_is_like_a_known_one_gets_a_note(header, is_noted):
    columns = Columns([("case_id",)], ["split", "reviewer"])
    columns.locate(["case_id", header], "t.csv")
    assert any(columns.near_misses("t.csv")) == is_noted
