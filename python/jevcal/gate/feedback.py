"""What the author of a failed change is told: the question, the advice, the place and the odds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from jevcal.gate.locating import Location, Locator, Search
from jevcal.grader.client import Client
from jevcal.model.questions import Question
from jevcal.model.thresholds import Thresholds

Found = dict[str, tuple[Search, tuple[Location, ...]]]


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """One failed question. `places` are pointers, and `search` says how looking for them ended.

    When it was calibrated, the question blocked `blocks_labelled` labelled changes, of which
    `blocks_right` were bad.
    """

    question: str
    text: str
    advice: str | None
    search: Search
    places: tuple[Location, ...]
    blocks_right: int
    blocks_labelled: int


async def locate(
    client: Client, state: Any, model: str, failed: Mapping[str, Question], saved: Thresholds
) -> Found:
    async with client:
        locator = Locator(client, state, model, failed)
        return {name: await locator.find(name, saved.questions[name].lines) for name in failed}


def feedback_on(
    saved: Thresholds, failed: Mapping[str, Question], found: Found
) -> Iterator[Feedback]:
    for name, question in failed.items():
        search, places = found.get(name, ("not_searched", ()))
        yield Feedback(
            question=name,
            text=question.text,
            advice=question.advice,
            search=search,
            places=places,
            blocks_right=0 if saved.budget else saved.questions[name].blocks_right,
            # Under `budget`, the labelled changes favour low scores, which flatters this record.
            blocks_labelled=0 if saved.budget else saved.questions[name].blocks_labelled,
        )
