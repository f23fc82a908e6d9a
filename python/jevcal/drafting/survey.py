"""Reads from a repository's file names what to ask of its changes, and what never to approve."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from jevcal.base.errors import listed
from jevcal.base.reasons import Reason
from jevcal.drafting.planters.change import is_test_path
from jevcal.model.diffs.path_patterns import matches

_MIGRATIONS = "migrations"
# A small change to any of these can do great harm, which its diff doesn't show.
_SENSITIVE = {
    "manifests": (
        "package.json package-lock.json pnpm-lock.yaml bun.lockb deno.json jsr.json .npmrc *.lock "
        "pyproject.toml setup.py setup.cfg requirements*.txt Pipfile Cargo.toml go.mod go.sum "
        "Gemfile *.gemspec pom.xml build.gradle* *.csproj composer.json mix.exs Package.swift "
        "pubspec.yaml .gitmodules"
    ),
    _MIGRATIONS: "migrations/ migration/ migrate/ alembic/",
    "CI and deployment": (
        "/.github/workflows/ /.github/actions/ CODEOWNERS .gitlab-ci.yml .circleci/ Jenkinsfile "
        "Dockerfile* *.tf"
    ),
}
_AUTHENTICATION = re.compile(
    r"o?auth[nz2]?|authenticat\w+|authori[sz]\w+|login|passwords?|permissions?|credentials?"
    r"|jw[tks]s?|csrf|saml|oidc|sso|rbac|crypto|security",
    re.IGNORECASE,
)
# The words of `basic-auth`, `JWTParser` and `oauth2_client`. `authors` is a word of its own.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CODE = re.compile(
    r"\.(py|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kts?|scala|cs|php|swift|dart|exs?|c|cc|cpp|sh)$"
)
# Past this many files and folders with one word in their names, one wildcard stands for them.
_MOST_NAMES = 3


def _is_product_code(path: str) -> bool:
    return bool(_CODE.search(path)) and not is_test_path(path)


def _for_authentication(paths: Iterable[str]) -> list[str]:
    """Names the outermost folder or file of each path of code that speaks of authentication."""
    names: dict[str, set[str]] = defaultdict(set)
    for path in filter(_is_product_code, paths):
        *folders, file = PurePosixPath(path).parts
        for name in (*(f"{folder}/" for folder in folders), file):
            if word := next(filter(_AUTHENTICATION.fullmatch, _WORD.findall(name)), None):
                names[word].add(name)
                break
    found: set[str] = set()
    for word, own in names.items():
        # Any other character may mean something in a pattern.
        is_plain = all(re.fullmatch(r"[\w.-]+/?", name) for name in own)
        found |= own if is_plain and len(own) <= _MOST_NAMES else {f"*{word}*"}
    return sorted(found)


def sensitive_patterns(paths: Collection[str]) -> dict[str, list[str]]:
    """Gives, by kind, the patterns for `never` that match any of these files.

    >>> sensitive_patterns(["go.mod", "api/auth/token.go", "api/authors.go"])
    {'manifests': ['go.mod'], 'authentication': ['auth/']}
    """

    def is_found(pattern: str) -> bool:
        # Most paths are ruled out by a search for text, which is far quicker than a pattern.
        text = pattern.strip("/*").partition("*")[0]
        return any(matches(pattern, path) for path in paths if text in path)

    found = {kind: list(filter(is_found, own.split())) for kind, own in _SENSITIVE.items()}
    found["authentication"] = _for_authentication(paths)
    return {kind: own for kind, own in found.items() if own}


def never_note(patterns: dict[str, list[str]]) -> Reason:
    if not patterns:
        return Reason.note(
            "Found no manifests, migrations or code for authentication. List any paths that a "
            "person must always review as `never`, under [gate.approve] in jevcal.toml."
        )
    kinds = "; ".join(f"{kind} ({listed(own, 6)})" for kind, own in patterns.items())
    return Reason.note(
        f"The gate never approves a change to these: {kinds}. They were found by their names, so "
        "check `never` under [gate.approve] in jevcal.toml."
    )


def suitable_questions(paths: Collection[str], *, has_titles: bool) -> list[str]:
    """Names the gallery's questions about faults that a repository with these files can have."""
    has_code = any(map(_is_product_code, paths))
    suits = {
        "drops_safeguard": has_code,
        "swallows_errors": has_code,
        "exposes_secret": True,
        "weakens_tests": any(map(is_test_path, paths)),
        "destructive_migration": _MIGRATIONS in sensitive_patterns(paths),
        "title_mismatch": has_titles,
    }
    return [name for name, does in suits.items() if does]
