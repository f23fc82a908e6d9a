"""What `init` chooses with no flags."""

import numpy as np
import pytest

import jevcal
from jevcal.calibration.rounds import forecast_costs, round_costs
from jevcal.calibration.rules.budget import Budgets, ScoredRows
from jevcal.drafting.survey import sensitive_patterns, suitable_questions
from jevcal.model.config import read_config
from support import Git, cli, refusal

FILES = ["package.json", "db/migrations/1.sql", "src/BasicAuth.ts", "src/authors.ts", "a.test.ts"]


@pytest.fixture
def git(tmp_path):
    git = Git(tmp_path / "repo")
    git.commit("Start", dict.fromkeys(FILES, "1\n"))
    git.commit("Change", {"src/authors.ts": "2\n"})
    return git


def test_a_history_starts_under_budget_with_what_suits_it(git, tmp_path):
    said = cli("init", tmp_path / "s", "--repo", git.path, "--from-git", "main~1..main").out
    config = read_config(tmp_path / "s" / "jevcal.toml").config
    assert (config.gate.rule, config.gate.approve.max_lines) == ("budget", 100)
    # No change of the range touches these.
    assert config.gate.approve.never == ["package.json", "migrations/", "BasicAuth.ts"]
    assert "authentication (BasicAuth.ts)" in " ".join(said.split())
    assert {"drops_safeguard", "weakens_tests", "destructive_migration"} <= set(config.questions)
    assert "title_mismatch" not in config.questions


def test_anytime_starts_with_one_question_and_no_limits(git, tmp_path):
    made = jevcal.init(tmp_path / "s", repo=git.path, from_git="main", rule="anytime")
    gate = read_config(tmp_path / "s" / "jevcal.toml").gate_policy
    assert (made.rule, made.questions, bool(gate.eligibility)) == (None, ("safe",), False)
    assert "budget or anytime" in refusal("init", tmp_path / "t", "--rule", "exact")


def test_only_questions_that_can_apply_are_asked():
    assert suitable_questions(["README.md"], has_titles=True) == [
        "exposes_secret",
        "title_mismatch",
    ]


@pytest.mark.parametrize(
    ("paths", "patterns"),
    [
        (["api/oauth2/token.go", "lib/JWTParser.java"], ["JWTParser.java", "oauth2/"]),
        (["app/[auth]/page.tsx"], ["*auth*"]),
        ([f"{name}_login.py" for name in "abcd"], ["*login*"]),
        (["docs/auth.md", "tests/test_auth.py", "src/author.py"], None),
    ],
)
def test_code_for_authentication_is_found_by_whole_words(paths, patterns):
    assert sensitive_patterns(paths).get("authentication") == patterns


def test_the_starter_passes_the_lint(tmp_path):
    jevcal.init(tmp_path)
    assert jevcal.questions(tmp_path).questions["safe"].warnings == ()


@pytest.mark.parametrize("weight_of_length", [0, 0.3, 1, 100])
def test_the_forecast_runs_from_graders_that_ignore_length_to_those_it_sways(weight_of_length):
    random = np.random.default_rng(1)
    lines = random.lognormal(3, 1.6, 800).astype(np.intp) + 1
    allowed, budgets = np.ones(800, np.bool_), Budgets(0.02, 0.05, 0.95)

    def rows(steps):
        return ScoredRows.unlabelled(steps.astype(np.int16), allowed, budgets)

    (forecast,) = forecast_costs(rows(np.zeros(800)), lines, allowed, [100])
    # Which 20 changes score lowest is a lottery if length has no say, so take the median.
    graders = 1 if weight_of_length else 51
    doubts = weight_of_length * np.log(lines) + random.gumbel(size=(graders, 800))
    costs = [
        next(round_costs(rows((-doubt).argsort().argsort() // 8), lines, allowed, [100]))
        for doubt in doubts
    ]
    actual = sorted(costs, key=lambda cost: cost.lines)[len(costs) // 2]
    if weight_of_length == 0.3:
        assert forecast.least_lines < actual.lines < forecast.lines
    else:
        end = forecast.lines if weight_of_length else forecast.least_lines
        assert end == pytest.approx(actual.lines, rel=0.2)
    assert forecast.changes == actual.changes
