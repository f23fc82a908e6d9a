"""The Action's one comment on a pull request, and the grades that it keeps out of sight.

A job starts with nothing, and the journal learns of a change only at the next upkeep. So the
comment is what lets a later job decide on the first grades, and know which commits were blocked.
"""

import base64
import hmac
import json
import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress

from jevcal.action.github import HostedRepository
from jevcal.action.settings import ActionSettings
from jevcal.base.files.models import checked
from jevcal.git.github.client import GitHubError
from jevcal.grader.routes import ROUTES
from jevcal.grader.routes.route import variable
from jevcal.suite.journal import Entry

CUT = "\n\nThe rest was cut off."
_MOST_CHARACTERS = 65_536
_MOST_CHARACTERS_OF_GRADES = 30_000
_GRADES = re.compile(r"<!-- grades (\w+) ([\w+/=]+) -->\r?\n", re.ASCII)
_BLOCKED = re.compile(r"^<!-- blocked ([0-9a-f ]+) -->\r?\n", re.MULTILINE)
_MOST_BLOCKED_COMMITS = 200


def _blocked_in(bodies: Iterable[str]) -> list[str]:
    """This line is not signed: it can only stop a commit, and must outlast a change of key."""
    return [
        commit for line in filter(None, map(_BLOCKED.search, bodies)) for commit in line[1].split()
    ]


class GateComment:
    """The comment for one suite on one pull request. Its methods raise `GitHubError`."""

    def __init__(self, settings: ActionSettings, number: int) -> None:
        self._github = HostedRepository(settings)
        self._number = number
        self._marker = f"<!-- {settings.suite_tag} -->"
        self._place = f"{settings.repository} {number} {settings.suite}"

    def _signature(self, packed: str) -> str:
        """Signs with the grader's key, since anyone with write access can edit a comment."""
        key = " ".join(variable(route.key_variable) or "" for route in ROUTES.values())
        return hmac.digest(key.encode(), f"{self._place} {packed}".encode(), "sha256").hex()

    def _entries_in(self, bodies: Iterable[str]) -> list[Entry] | None:
        lines = filter(None, map(_GRADES.search, bodies))
        signed = [
            line[2] for line in lines if hmac.compare_digest(line[1], self._signature(line[2]))
        ]
        records = (json.loads(zlib.decompress(base64.b64decode(packed))) for packed in signed)
        entries = [checked(Entry, raw, "the comment's grades") for each in records for raw in each]
        return entries if signed else None

    def _line_of_grades(self, entries: Iterable[Entry]) -> str:
        """Packs the first entry of each grading. If they don't fit, the oldest are left out."""
        firsts: dict[object, Entry] = {}
        for entry in sorted(entries, key=lambda entry: entry.at):
            answered = tuple((name, entry.question_hashes[name]) for name in entry.settled)
            firsts.setdefault((entry.state_hash, entry.model, answered), entry)
        records = [entry.without_text().as_json() for entry in firsts.values()]
        while True:
            packed = base64.b64encode(zlib.compress(json.dumps(records).encode())).decode()
            if len(packed) <= _MOST_CHARACTERS_OF_GRADES:
                return f"<!-- grades {self._signature(packed)} {packed} -->\n"
            del records[0]

    def kept_entries(self) -> list[Entry] | None:
        """Reads what earlier jobs graded. None where the comment is gone, or was tampered with."""
        return self._entries_in(self._github.own_comments(self._number, self._marker).values())

    def blocked_commits(self) -> list[str]:
        """Reads which commits earlier jobs blocked."""
        return _blocked_in(self._github.own_comments(self._number, self._marker).values())

    def write(
        self, text: str, commit: str, graded: Sequence[Entry], *, is_blocked: bool = False
    ) -> None:
        """Keeps the `graded` entries and any block. Shows the text, unless the head has moved."""
        comments = self._github.own_comments(self._number, self._marker)
        head = self._github.pull_if_readable(self._number).get("head") or {}
        # A slow run for an older commit must not replace a newer verdict.
        if head.get("sha", commit) != commit:
            shown = next(iter(comments.values()), "").partition("\n")[2]
            shown = _BLOCKED.sub("", _GRADES.sub("", shown, count=1), count=1)
            text = shown or "jevcal has yet to grade the latest commit."
        grades = self._line_of_grades([*(self._entries_in(comments.values()) or ()), *graded])
        blocked = [*dict.fromkeys(_blocked_in(comments.values()) + [commit] * is_blocked)]
        blocks = (
            f"<!-- blocked {' '.join(blocked[-_MOST_BLOCKED_COMMITS:])} -->\n" if blocked else ""
        )
        body = f"{self._marker}\n{grades}{blocks}{text}"
        if len(body) > _MOST_CHARACTERS:
            body = body[: _MOST_CHARACTERS - len(CUT)] + CUT
        for comment in comments:
            # One App's token can't edit another's comment.
            with suppress(GitHubError):
                return self._github.edit_comment(comment, body)
        return self._github.add_comment(self._number, body)
