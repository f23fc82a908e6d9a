"""Lists pull requests, each with the commit and the title that its first reviewer saw.

Whether one was merged, approved or rejected is never kept.
"""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.models import Record, checked
from jevcal.base.files.storage import appending, read_log
from jevcal.git.github.client import GitHubClient
from jevcal.stats.progress import tell

QUERY = """
query($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(first: 50, after: $after, orderBy: {field: CREATED_AT, direction: DESC}) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number title url closed baseRefOid headRefOid
        author { login __typename }
        mergeCommit { oid }
        reviews(first: 50) { nodes { submittedAt author { login __typename } commit { oid } } }
        timelineItems(first: 100, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT, RENAMED_TITLE_EVENT]) {
          nodes {
            __typename
            ... on HeadRefForcePushedEvent { createdAt beforeCommit { oid } }
            ... on RenamedTitleEvent { createdAt previousTitle }
          }
        }
      }
    }
  }
}
"""
CommitId = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]


class FirstReview(Record):
    """`head` is None where GitHub has lost that commit."""

    number: int
    title: str
    url: str
    author: str
    head: CommitId | None
    base: CommitId
    merge: CommitId | None


class _Page(Record):
    repository: str
    pulls: list[FirstReview]
    following: str | None
    # The pull requests in whose place GitHub gave an error.
    unread: int = 0


def _name(author: Any) -> str:
    """Spells a bot as git and the REST API do."""
    if not author:
        return ""
    return str(author["login"]) + ("[bot]" if author.get("__typename") == "Bot" else "")


def _nodes(connection: Any) -> list[Any]:
    return [node for node in (connection or {}).get("nodes") or () if node]


def _first_review(node: Any) -> dict[str, Any] | None:
    """With no review, it takes the earliest head that is known, unless one may still come."""
    author = _name(node["author"])
    submitted = (review for review in _nodes(node["reviews"]) if review["submittedAt"])
    reviews = (review for review in submitted if _name(review["author"]) != (author or None))
    review = min(reviews, key=lambda each: each["submittedAt"], default=None)
    # Where GitHub failed to give a list, the commit that was first reviewed is unknown.
    is_whole = node["reviews"] is not None and node["timelineItems"] is not None
    if review is None and is_whole and not node["closed"]:
        return None
    since = review["submittedAt"] if review else ""
    events = (event for event in _nodes(node["timelineItems"]) if event["createdAt"] > since)
    later = sorted(events, key=lambda event: event["createdAt"])
    pushed_over = [event["beforeCommit"] for event in later if "beforeCommit" in event]
    if review:
        head = review["commit"] or next(iter(pushed_over), None)
    else:
        head = next(iter(pushed_over), {"oid": node["headRefOid"]})
    return {
        "number": node["number"],
        "title": next((e["previousTitle"] for e in later if "previousTitle" in e), node["title"]),
        "url": node["url"],
        "author": author,
        "head": head["oid"] if head and is_whole else None,
        "base": node["baseRefOid"],
        "merge": (node["mergeCommit"] or {}).get("oid"),
    }


def list_pulls(
    name: str, url: str | None, limit: int, progress_file: Path
) -> tuple[list[FirstReview], int]:
    """Gives the newest ones, and counts those that GitHub withheld.

    Each page goes to the `progress_file`, from which it resumes.
    """
    if not (found := re.fullmatch(r"([\w.-]+)/([\w.-]+)", name.strip())):
        raise InputError(f"--from-github is {quoted(name)}. Give OWNER/REPO.")
    client = GitHubClient.from_environment(url)
    saved = read_log(progress_file, []) if progress_file.exists() else ()
    recorded = (checked(_Page, raw, where) for where, raw in saved)
    pages = [page for page in recorded if page.repository == name]
    while not pages or pages[-1].following:
        if (count := sum(len(page.pulls) for page in pages)) >= limit:
            break
        tell(f"{count:,} pull requests listed")
        after = pages[-1].following if pages else None
        variables = {"owner": found[1], "name": found[2], "after": after}
        listing = client.query_repository(QUERY, variables)["pullRequests"]
        info = listing["pageInfo"]
        page_found = {
            "repository": name,
            "pulls": list(filter(None, map(_first_review, _nodes(listing)))),
            "unread": listing["nodes"].count(None),
            "following": info["endCursor"] if info["hasNextPage"] else None,
        }
        pages.append(checked(_Page, page_found, "GitHub's reply"))
        with appending(progress_file) as log:
            log.add(pages[-1].as_json())
    pulls = {pull.number: pull for page in pages for pull in page.pulls}
    return list(pulls.values())[:limit], sum(page.unread for page in pages)
