"""What reviewers said about one case and question, and which of it stands."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator

from jevcal.base.files.csv import cell_text
from jevcal.base.files.models import Name, Record


class Opinion(Record):
    """What one person said about a case. `review` writes the keys after `reviewer`."""

    verdict: Annotated[str | None, BeforeValidator(cell_text)]
    reason: str | None = None
    reviewer: Name | None = None
    # Given with no grade or other label on show.
    blind: bool = False
    # It replaces every earlier opinion.
    settles: bool = False
    # Only in stored labels: the case was picked because it was suspected to be bad.
    sought: bool = False
    question_hash: str | None = None
    # Under `labels/`: its own id, and those of the earlier opinions that its suite then had.
    id: str | None = None
    replaces: list[str] | None = None

    @property
    def word(self) -> str:
        return (self.verdict or "").strip()

    def is_by(self, reviewer: str) -> bool:
        return bool(self.reviewer) and (self.reviewer or "").casefold() == reviewer.casefold()

    def takes_place_of(self, earlier: "Opinion") -> bool:
        is_own = earlier.is_by(self.reviewer or "")
        was_seen = self.replaces is None or earlier.id is None or earlier.id in self.replaces
        return (self.settles or is_own) if was_seen else (is_own and earlier.word == self.word)


def standing(history: Sequence[Opinion]) -> list[Opinion]:
    """A named reviewer's later opinion replaces their earlier one, and one that settles, all.

    An opinion from another branch was never seen, and so still stands beside a different one.
    """
    if len(history) == 1:
        return [history[0]] if history[0].word else []
    found: list[Opinion] = []
    for said in history:
        found = [*(earlier for earlier in found if not said.takes_place_of(earlier)), said]
    return [said for said in found if said.word]


def independent(history: Sequence[Opinion]) -> list[Opinion]:
    """Each named reviewer's last blind opinion, or else their first."""
    found: dict[str, Opinion] = {}
    for said in history:
        name = (said.reviewer or "").casefold()
        if name and said.word and (said.blind or (not said.settles and name not in found)):
            found[name] = said
    return list(found.values())
