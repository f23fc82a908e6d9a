"""`init --from-github`, against a mock of the API and a real git remote."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from jevcal.git.github.client import graphql_url
from jevcal.git.github.pulls import QUERY
from jevcal.suite.suite import Suite
from support import Git, cli, codes, messages, refusal

AT = "2027-01-0{}T00:00:00Z".format


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        api = self.server
        start = int(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))["variables"]["after"]
            or 0
        )
        api.asked.append(start)
        info = {"hasNextPage": start + 2 < len(api.pulls), "endCursor": str(start + 2)}
        page = {"pullRequests": {"pageInfo": info, "nodes": api.pulls[start : start + 2]}}
        status, body = api.faults.pop(len(api.asked), (200, {"data": {"repository": page}}))
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "token")
    origin = Git(tmp_path / "origin")
    origin("config", "uploadpack.allowAnySHA1InWant", "true")
    base = origin("rev-parse", origin.commit("Start", {"a.txt": "start\n"}))
    origin("clone", "-q", "--no-local", origin.path, tmp_path / "clone")

    def commit(text):
        origin("checkout", "-q", "--detach", base)
        return origin("rev-parse", origin.commit("Work", {"a.txt": f"{text}\n"}))

    def pull(number, reviews=(), events=(), author="author", **more):
        origin("update-ref", f"refs/pull/{number}/head", head := commit(f"final {number}"))
        return {
            "number": number,
            "title": f"Title {number}",
            "url": f"https://example.invalid/pull/{number}",
            "closed": True,
            "baseRefOid": base,
            "headRefOid": head,
            "mergeCommit": None,
            "author": author
            and {"login": author, "__typename": "Bot" if author == "renovate" else "User"},
            "reviews": {"nodes": list(reviews)},
            "timelineItems": {"nodes": list(events)},
        } | more

    def review(oid, login="reviewer", day=2):
        return {"submittedAt": AT(day), "author": {"login": login}, "commit": oid and {"oid": oid}}

    def push(oid, day):
        return {"createdAt": AT(day), "beforeCommit": {"oid": oid}}

    renamed = {"createdAt": AT(4), "previousTitle": "First title"}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pulls = [
            pull(7, closed=False),
            pull(6, author="renovate"),
            pull(5, [review("1" * 40)]),
            # Its fork and its author are deleted, so only its own ref is left.
            pull(4, author=None),
            pull(3, [review(None)], [push(commit("draft"), 1), push(commit("rewritten"), 3)]),
            pull(2, [review(commit("own"), "author", 1), review(commit("reviewed"))], [renamed]),
            pull(1),
        ]
        server.asked, server.faults = [], {}
        server.flags = ("--from-github", "o/r", "--repo", tmp_path / "clone")
        server.flags += ("--github-url", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


# With this rule, the notes are only about the pull requests.
ANYTIME = ("--rule", "anytime")


def test_pull_requests_start_under_budget_with_a_question_about_titles(api, tmp_path):
    found = cli("init", tmp_path / "s", *api.flags, "--json").json
    assert (found["rule"], "title_mismatch" in found["questions"]) == ("budget", True)


def test_pull_requests_become_cases_as_they_were_first_reviewed(api, tmp_path):
    api.faults = {
        2: (403, {"message": "secondary rate limit"}),
        4: (200, {"errors": [{"type": "RATE_LIMITED"}]}),
    }
    found = cli(
        "init", tmp_path / "s", *api.flags, *ANYTIME, "--skip-author", "[bot]", "--json"
    ).json
    assert (api.asked, codes(found["notes"])) == (
        [0, 2, 2, 4, 4, 6],
        ["note", "note"],
    )
    assert "Could not recover" in messages(found["notes"][:1])
    assert "by skipped authors" in messages(found["notes"][1:])
    cases = Suite(tmp_path / "s").ordinary
    assert {c.id: (c.state.splitlines()[0], c.state.splitlines()[-1]) for c in cases} == {
        "pr-1": ("Title 1", "+final 1"),
        "pr-2": ("First title", "+reviewed"),
        "pr-3": ("Title 3", "+rewritten"),
        "pr-4": ("Title 4", "+final 4"),
    }
    assert [(case.url[-6:], case.labels, case.tags) for case in cases[:1]] == [("pull/1", {}, ())]


def test_it_resumes_and_adds(api, tmp_path):
    api.faults = {3: (401, {"message": "Bad credentials"})}
    assert "Bad credentials" in refusal("init", tmp_path / "s", *api.flags)
    assert cli("init", tmp_path / "s", *api.flags, "--limit", 5, "--json").json["cases"] == 4
    assert api.asked == [0, 2, 4, 4]
    assert [
        cli("init", tmp_path / "s", *api.flags, "--add", "--json").json["cases"] for _ in "ab"
    ] == [1, 0]


def test_enterprises_address_leads_to_its_graphql():
    given = ("https://host/api/v3/", "https://host/api/graphql")
    assert set(map(graphql_url, given)) == {"https://host/api/graphql"}


def test_the_query_fits_githubs_published_schema():
    from graphql import build_schema, parse, validate

    if not (path := os.environ.get("GITHUB_SCHEMA")):
        pytest.skip("GITHUB_SCHEMA does not name a copy of GitHub's schema.graphql")
    schema = build_schema(Path(path).read_text("utf-8"), assume_valid=True)
    assert validate(schema, parse(QUERY)) == []
    assert validate(schema, parse(QUERY.replace("baseRefOid", "baseOid"))) != []


def test_what_github_fails_to_give_is_counted_or_asked_for_again(api, tmp_path):
    api.pulls = [api.pulls[-2] | {"reviews": None}, None, api.pulls[-1]]
    api.faults = {1: (200, {"data": None, "errors": [{"message": "It timed out"}]})}
    found = cli("init", tmp_path / "s", *api.flags, *ANYTIME, "--json").json
    assert (found["cases"], codes(found["notes"])) == (1, ["note"] * 2)
    assert "Could not recover" in messages(found["notes"])
    assert "GitHub gave an error" in messages(found["notes"])
    errors = [{"type": "FORBIDDEN", "message": "Not for this token"}]
    body = {"data": {"repository": {"pullRequests": None}}, "errors": errors}
    api.faults = {len(api.asked) + 1: (200, body)}
    assert "Not for this token" in refusal("init", tmp_path / "t", *api.flags)


def test_a_token_that_may_not_read_commits_is_refused_by_the_permissions_name(api, tmp_path):
    errors = [{"type": "FORBIDDEN", "message": "Resource not accessible"}]
    page = {"nodes": api.pulls[-1:], "pageInfo": {"hasNextPage": False, "endCursor": None}}
    api.faults = {1: (200, {"data": {"repository": {"pullRequests": page}}, "errors": errors})}
    assert '"Contents"' in refusal("init", tmp_path / "s", *api.flags)


def test_a_pull_request_that_came_from_git_is_not_added_again(api, tmp_path):
    clone = Git(tmp_path / "clone")
    merge = clone("rev-parse", clone.commit("Title 1", {"a.txt": "merged\n"}))
    cli("init", tmp_path / "s", "--repo", clone.path, "--from-git", "HEAD", "--pull-requests")
    api.pulls = [api.pulls[-1] | {"mergeCommit": {"oid": merge}}]
    assert cli("init", tmp_path / "s", *api.flags, "--add", "--json").json["cases"] == 0
