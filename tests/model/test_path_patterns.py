"""Patterns of paths match what git's own .gitignore matches, or are refused."""

import subprocess

import pytest

import jevcal
from jevcal.model.diffs.path_patterns import matches
from jevcal.model.eligibility import Eligibility
from support import Git

PATHS = [
    *("a.lock", "web/a.lock", "web/a.lock/inner.txt", "line\nbreak/a.lock", "lock"),
    *("app/[id]/page.ts", "app/i/page.ts", "src/app/[id]/page.ts", "db/V12.sql", "db/Vx.sql"),
    *("auth", "src/auth/keys.py", "src/deep/auth/keys.py", "src/oauth.py", "a+b (1).txt", "#x"),
]


@pytest.mark.parametrize(
    "pattern",
    [
        *("*.lock", "/a.lock", "web/*", "auth", "auth/", "src/auth", "src/**/auth/", "**/auth/**"),
        *(r"app/\[id\]/", r"**/\[id\]/*.ts", "db/V[0-9]*.sql", "db/V[!0-9].sql", "db/V?.sql"),
        *("a+b (1).txt", r"\#x", "src/*", "*auth*", "**.lock", "**"),
    ],
)
def test_a_pattern_matches_what_git_ignores(pattern, tmp_path):
    Git(tmp_path)
    (tmp_path / ".gitignore").write_text(pattern + "\n")
    asked = subprocess.run(
        ["git", "check-ignore", "--no-index", "-z", "--stdin"],
        cwd=tmp_path,
        input="\0".join(PATHS),
        capture_output=True,
        text=True,
    )
    assert asked.stderr == ""
    assert [path for path in PATHS if matches(pattern, path)] == asked.stdout.split("\0")[:-1]


@pytest.mark.parametrize("pattern", [r"app/\[id\]/", "app/[id]/"])
def test_never_protects_a_folder_with_brackets_however_it_is_typed(pattern):
    def edit_of(path):
        return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-a\n+b\n"

    rules = Eligibility(never=(pattern,))
    assert rules.allows(edit_of("app/home/page.ts"))
    assert not rules.allows(edit_of("app/[id]/page.ts"))


@pytest.mark.parametrize(
    "pattern",
    [
        "!keep",
        "V[[:digit:]].sql",
        r"[a\]]",
        "a/***/b",
        "a**/b",
        "./auth/",
        r"src\auth",
        "a//b",
        " ",
        "/",
    ],
)
def test_a_pattern_that_would_match_something_else_is_refused(pattern):
    with pytest.raises(jevcal.InputError, match="pattern"):
        Eligibility(never=(pattern,))


def test_include_and_exclude_read_patterns_as_never_does(tmp_path):
    git = Git(tmp_path)
    for folder in ("app/[id]", "app/home"):
        (tmp_path / folder).mkdir(parents=True)
    git.commit("Start", {"README": "1"})
    git.commit("Add", {"app/[id]/a.ts": "1", "app/[id]/b.snap": "2", "app/home/c.ts": "3"})
    filters = {"include": [r"app/\[id\]/"], "exclude": ["*.snap"]}
    jevcal.init(suite := tmp_path / "grader", repo=tmp_path, from_git="HEAD~..HEAD", **filters)
    (state,) = (path.read_text() for path in (suite / "states").iterdir())
    assert [name in state for name in ("a.ts", "b.snap", "c.ts")] == [True, False, False]
