"""What the author of a failed change is told: the question, the advice, the place and the odds."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jevcal.base.errors import JevcalError
from jevcal.data.config import Service
from jevcal.data.questions import Question
from jevcal.gate.thresholds import Thresholds
from jevcal.grader.client import Client
from jevcal.grader.endpoint import Endpoint
from jevcal.production.locating import Location, Locator, Search

Found = dict[str, tuple[Search, tuple[Location, ...]]]


@dataclass(frozen=True, kw_only=True)
class Objection:
    """One failed question. `places` are pointers, and `search` says how looking for them ended.

    The question blocks `blocks_labelled` of the suite's labelled changes, of which `blocks_right`
    are bad.
    """

    question: str
    text: str
    advice: str | None
    search: Search
    places: tuple[Location, ...]
    blocks_right: int
    blocks_labelled: int


async def locate(
    endpoint: Endpoint,
    service: Service,
    *,
    state: Any,
    model: str,
    failed: Mapping[str, Question],
    saved: Thresholds,
) -> Found:
    # A retry would be one more request, and someone is waiting.
    async with Client(endpoint, service.model_copy(update={"retries": 0})) as client:
        each = len(failed) if endpoint.route.asks_one_by_one else 1
        locator = Locator(client, state, model, failed, requests_each=each)
        return {name: await locator.find(name, saved.questions[name].lines) for name in failed}


def _past_blocks(folder: Path, saved: Thresholds) -> dict[str, tuple[int, int]]:
    """Counts by each case's first run, as the gate would decide."""
    from jevcal.data.read_options import ReadOptions
    from jevcal.sources import open_source

    found = {}
    with suppress(JevcalError):
        dataset = open_source(folder, ReadOptions(model=saved.model, run=saved.run)).dataset()
        for name in saved.questions.keys() & dataset.by_question.keys():
            data, lines = dataset.by_question[name], saved.questions[name].lines
            sample = data.sample.take(data.labelled & dataset.labels.ordinary[data.rows])
            is_bad = sample.is_bad(lines.yes_means).tolist()
            grades = sample.grades[:, :1].ravel().tolist()
            blocked = [
                bad
                for bad, grade in zip(is_bad, grades, strict=False)
                if lines.decide(grade) == "fail"
            ]
            found[name] = sum(blocked), len(blocked)
    return found


def objections(
    folder: Path, saved: Thresholds, failed: Mapping[str, Question], found: Found
) -> Iterator[Objection]:
    past = _past_blocks(folder, saved)
    for name, question in failed.items():
        search, places = found.get(name, ("not_searched", ()))
        right, labelled = past.get(name, (0, 0))
        yield Objection(
            question=name,
            text=question.text,
            advice=question.advice,
            search=search,
            places=places,
            blocks_right=right,
            blocks_labelled=labelled,
        )
