"""The two promises: the public surface stays, and stored files keep opening."""

import inspect
import os
import re
import shutil

import pytest

import jevcal
import peer_files
from support import ROOT, Server, cli, frame_of, noisy_rows, options, read_jsonl, write_csv

FIXTURES = ROOT / "tests" / "fixtures"
# Under these keys, the next level holds users' own names.
NAMED_BY_USERS = {
    "questions",
    "tags",
    "confusion",
    "models",
    "refused",
    "skipped",
    "errors",
    "slices",
    "retries",
    "graders",
    "scales",
}


def key_paths(value, path):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, path)
    elif isinstance(value, dict):
        theirs = path.rpartition(".")[2] in NAMED_BY_USERS or path.endswith(
            ("confusion.*", "composition.labels")
        )
        for key, item in value.items():
            yield from key_paths(item, f"{path}.{'*' if theirs else key}")
    else:
        yield path


def python_surface():
    for name in jevcal.__all__:
        yield f"python {name}"
        if inspect.isfunction(member := getattr(jevcal, name)):
            for at, p in enumerate(inspect.signature(member).parameters.values()):
                place = "keyword" if p.kind is p.KEYWORD_ONLY else at
                yield (
                    f"python {name}({place}: "
                    f"{p.name}{'' if p.default is p.empty else f'={p.default!r}'})"
                )
    arrays, table = ([0.9, 0.1], [1, 0]), frame_of(noisy_rows(20))
    results = (
        jevcal.evaluate(*arrays, threshold=0.5),
        jevcal.sweep(*arrays, yes_means="pass"),
        found := jevcal.bootstrap(*arrays, yes_means="pass"),
        found.agreement,
        jevcal.spread(arrays[0]),
        jevcal.calibrate(table, yes_means="pass"),
        jevcal.compare(table, table, yes_means="pass"),
        gate := jevcal.Gate.load(FIXTURES / "format-1" / "thresholds.toml"),
        decision := gate.decide({}),
        decision.questions["kind"],
    )
    for result in results:
        yield from (
            f"python {type(result).__name__}.{name}" for name in dir(result) if name[0] != "_"
        )


def json_surface(suite, folder):
    table = write_csv(folder / "g.csv", noisy_rows(20))
    scores = {"a": 1, "b": 3, "team": "web", "r1": "pass", "r2": "pass"}
    rows = [{"case_id": n, "label": "pass", **scores} for n in range(3)]
    wide = write_csv(folder / "wide.csv", rows)
    on_a_scale = ("--scale", "0:4", "--yes-means", "pass")
    merging = shutil.copytree(FIXTURES / "format-2", folder / "merging")
    sealed = shutil.copytree(FIXTURES / "format-3", folder / "sealed")
    with Server() as server:
        commands = [
            ("init", folder / "new"),
            ("import", *peer_files.abide(folder), "--out", folder / "imported.csv"),
            ("plan", "--fails", 10, "--passes", 10),
            ("calibrate", suite, "--recalibrate", "sigmoid"),
            *(
                (name, suite)
                for name in ("groups", "sweep", "diagnose", "check", "shadow", "review", "labels")
            ),
            ("calibrate", merging, "--changes-per-month", 100, "--bad-share", 0.1),
            *((name, merging) for name in ("check", "review", "labels")),
            ("run", suite, "--new", "--base-url", server.url),
            ("pack", merging),
            ("compare", table, table, "--yes-means", "pass"),
            ("rank", wide, "--grader", "a", "--grader", "b", "--by", "team", *on_a_scale),
            ("calibrate", wide, "--grader", "a", "--wide", "reviewer=r*", *on_a_scale),
            ("calibrate", suite, "--max-error", 0.5),
            ("grade", suite, table, "--base-url", server.url),
            *((name, sealed) for name in ("check", "calibrate", "review", "shadow")),
            ("plan", "--rule", "budget"),
            ("questions", suite),
        ]
        for command in commands:
            yield from key_paths(cli(*command, "--json", code=None).json, f"json {command[0]} ")


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURES / "format-1", tmp_path / "stored")


def test_the_public_surface_is_the_pinned_one(stored, tmp_path):
    current = {
        *python_surface(),
        *(f"cli {name} {flag}" for name, flag in options()),
        *json_surface(stored, tmp_path),
    }
    pinned = set((FIXTURES / "surface.txt").read_text().splitlines())
    # A parameter that was required may gain a default.
    still_callable = {re.sub(r"=.*\)$", ")", line) for line in current}
    assert pinned - current - still_callable == set(), "released names must stay"
    if os.environ.get("UPDATE_SURFACE"):
        lines = sorted(current | pinned)
        (FIXTURES / "surface.txt").write_text("".join(f"{line}\n" for line in lines))
    else:
        assert current - pinned == set(), "pin new names with UPDATE_SURFACE=1"


def test_format_1_opens_whole(stored):
    sides = [line for line in read_jsonl(stored / "ledger.jsonl") if line["event"] == "side"]
    result = jevcal.calibrate(stored)
    for question in result.questions.values():
        assert question.validation.cases == sum(
            len(line["cases"]) for line in sides if line["side"] == "validation"
        )
        assert (question.tuning.cases + question.validation.cases, question.lines_tried) == (7, 1)
        assert (question.tuning.missing, question.validation.missing) == (0, 0)
        assert (*question.tuning.refused_cases, *question.validation.refused_cases) == ("c5",)
    assert (result.notes, result.questions["tested"].fail_line) == ((), 0.37)
    assert cli("run", stored, "--dry-run", "--json").json["plan"]["requests"] == 0
    assert cli("shadow", stored, "--json").json["paired"] == 2
    assert cli("review", stored, "--import", stored / "sheet.csv", "--json").json["waiting"] == 1
    checked = cli("check", stored, "--max-age-days", 1e6, "--json", code=1).json
    assert (checked["causes"], list(checked["questions"])) == ([], ["tested", "kind", "risk"])
    assert "wording_changed" not in str(checked)
    reply = {"model": "simulated-1.0.0", "answers": {"tested": {"type": "noul", "noul": 0.37}}}
    assert jevcal.Gate.load(stored / "thresholds.toml").decide(reply).verdict == "fail"


def test_format_2_opens_whole(tmp_path):
    suite = shutil.copytree(FIXTURES / "format-2", tmp_path / "stored")
    labels = jevcal.labels(suite).questions["safe"]
    assert (labels.current, labels.unlabelled, len(labels.disputed)) == (16, 1, 1)
    assert labels.withdrawn == ("f6d3638baa6f",)
    assert (labels.agreement.cases, labels.agreement.agreed) == (3, 1)
    assert cli("run", suite, "--dry-run", "--json").json["plan"]["requests"] == 0
    assert cli("shadow", suite, "--json").json["changes"] == 1
    assert jevcal.check(suite, max_age_days=1e6).passed
    found = jevcal.calibrate(suite).questions["safe"]
    assert (found.mode, found.evidence.cases, found.unlabelled) == ("veto", 16, 1)
    assert (found.amendments.withdrawn, found.amendments.holds_without) == (("f6d3638baa6f",), True)
    reply = {"model": "simulated-1.0.0", "answers": {"safe": {"type": "noul", "noul": 0.5}}}
    assert jevcal.Gate.load(suite / "thresholds.toml").decide(reply).verdict == "fail"


def test_format_3_opens_whole(tmp_path):
    suite = shutil.copytree(FIXTURES / "format-3", tmp_path / "stored")
    checked = jevcal.check(suite, max_age_days=1e6)
    assert (checked.passed, checked.audits.audits, checked.audits.waiting) == (True, 1, 0)
    found = jevcal.calibrate(suite).budget
    assert (found.may_approve, found.rows, found.block_line) == (True, 71, 0.03)
    gate = jevcal.Gate.load(suite / "thresholds.toml")
    reply = {"model": "simulated-1.0.0", "answers": {"q": {"type": "noul", "noul": 0.97}}}
    assert [gate.decide(reply, state="+a\n" * count).approved for count in (10, 11)] == [
        True,
        False,
    ]


def test_a_packed_log_opens_whole(tmp_path):
    suite = shutil.copytree(FIXTURES / "format-2", tmp_path / "stored")
    expected = jevcal.check(suite, max_age_days=1e6).to_dict()
    shutil.rmtree(suite / "runs")
    shutil.copytree(FIXTURES / "packed-runs", suite / "runs")
    assert jevcal.check(suite, max_age_days=1e6).to_dict() == expected
    jevcal.pack(suite, unpack=True)
    for original in (FIXTURES / "format-2").glob("runs/**/*.jsonl"):
        restored = suite / original.relative_to(FIXTURES / "format-2")
        assert restored.read_bytes() == original.read_bytes()
