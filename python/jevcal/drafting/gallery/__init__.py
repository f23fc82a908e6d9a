"""The gallery of ready questions. Each is a TOML file in this folder."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from jevcal.base.errors import InputError, did_you_mean, listed, quoted
from jevcal.base.reasons import Reason
from jevcal.model.config import GitSettings


@dataclass(frozen=True, kw_only=True)
class GalleryQuestion:
    """A ready question, to which yes means a fault. None has been measured on Jev."""

    name: str
    instructions: str
    criteria: dict[str, str]
    advice: str
    known_bad: list[dict[str, str]]
    needs_title: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        """The keys of its table in `jevcal.toml`."""
        return {
            "type": "noul",
            "instructions": self.instructions,
            "criteria": self.criteria,
            "yes_means": "fail",
            "advice": self.advice,
        }

    def known_bad_cases(self, *, with_titles: bool) -> list[dict[str, Any]]:
        is_titled = with_titles or self.needs_title
        return [
            {
                "id": f"known-bad-{self.name}-{number}",
                "state": f"{case['title']}\n\n{case['diff']}" if is_titled else case["diff"],
                "labels": {self.name: {"verdict": "fail", "reason": case["reason"]}},
            }
            for number, case in enumerate(self.known_bad, 1)
        ]


@cache
def gallery() -> dict[str, GalleryQuestion]:
    found = {
        name: GalleryQuestion(name=name, **tomllib.loads(file.read_text("utf-8")))
        for file in files(__name__).iterdir()
        if (name := file.name.removesuffix(".toml")) != file.name
    }
    return dict(sorted(found.items()))


def from_gallery(names: str | Sequence[str]) -> list[GalleryQuestion]:
    """Each of the `names` may be several, joined by commas."""
    joined = names if isinstance(names, str) else ",".join(names)
    wanted = dict.fromkeys(filter(None, map(str.strip, joined.split(","))))
    for name in wanted:
        if name not in gallery():
            advice = did_you_mean(name, gallery()) or "`jevcal questions` lists them."
            raise InputError(f"the gallery has no question {quoted(name)}. {advice}")
    return [gallery()[name] for name in wanted]


def title_notes(chosen: Iterable[GalleryQuestion], git: GitSettings) -> Iterator[Reason]:
    if not git.pull_requests and (names := [each.name for each in chosen if each.needs_title]):
        yield Reason.note(
            f"{listed(names)} can only work if each state starts with its title, as "
            "--pull-requests makes it.",
        )
