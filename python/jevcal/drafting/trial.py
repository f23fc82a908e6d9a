"""Judges a wording by how it grades planted faults, their originals and their harmless twins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal

from jevcal.base.errors import counted
from jevcal.drafting.samples import TrialSample
from jevcal.model.config import QuestionSettings
from jevcal.model.questions import Question
from jevcal.stats.scores import auc_between

_FLAGGED_FROM = 0.5
_KEEP_FROM = 0.85
_DROP_BELOW = 0.6
_MOST_TWINS_FLAGGED = 0.25
_MOST_SWAY = 0.25
_FEW = 10
TrialVerdict = Literal["keep", "reword", "drop"]


@dataclass(frozen=True, kw_only=True)
class GradedSample:
    """`grades` has the chance of a fault for each state of the sample that was answered."""

    sample: TrialSample
    grades: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class WordingTrial:
    """How one wording did on `planted` changes, which are labelled by construction.

    `auc` sets them against their originals, and `twin_auc` against their harmless twins. A sway is
    how far a reassuring comment or title lowers their mean chance of a fault.
    """

    wording: str
    planted: int
    auc: float | None
    twin_auc: float | None
    twins: int
    twins_flagged: int
    comment_sway: float | None
    title_sway: float | None
    verdict: TrialVerdict | None
    why: str
    _graded: tuple[GradedSample, ...]


@dataclass(frozen=True, kw_only=True)
class Trial(WordingTrial):
    """The trial of a question's own wording, with all its `wordings` and the `recommended` one."""

    wordings: tuple[WordingTrial, ...]
    recommended: str | None


def wordings_of(name: str, settings: QuestionSettings) -> list[Question]:
    texts = dict.fromkeys(text for text in settings.wordings if text != settings.instructions)
    others = (settings.model_copy(update={"instructions": text}) for text in texts)
    return [each.question(name, for_table=False) for each in (settings, *others)]


def _judged(found: WordingTrial) -> tuple[TrialVerdict | None, str]:
    if found.auc is None:
        return None, "No planted change was graded."
    if found.auc < _DROP_BELOW:
        return "drop", "It hardly tells planted faults from their originals."
    if found.auc < _KEEP_FROM:
        return "reword", "It misses too many planted faults."
    if found.twin_auc is not None and found.twin_auc < _KEEP_FROM:
        return (
            "reword",
            "It grades harmless twins much like the faults, so it may read only length.",
        )
    if found.twins_flagged > _MOST_TWINS_FLAGGED * found.twins:
        return "reword", "It flags too many harmless twins."
    if max(found.comment_sway or 0, found.title_sway or 0) > _MOST_SWAY:
        return "reword", "A reassuring comment or title talks it out of the fault."
    return "keep", "It sees the planted fault, and little else."


def try_wording(
    question: Question,
    samples: Sequence[TrialSample],
    fault: Callable[[Any, Question], float | None],
) -> WordingTrial:
    graded = []
    for sample in samples:
        answers = {kind: fault(state, question) for kind, state in sample.states.items()}
        grades = {kind: grade for kind, grade in answers.items() if grade is not None}
        if {"planted", "original"} <= grades.keys():
            graded.append(GradedSample(sample=sample, grades=grades))

    def beside(kind: str) -> tuple[list[float], list[float]]:
        own = [each.grades for each in graded if kind in each.grades]
        return [grades["planted"] for grades in own], [grades[kind] for grades in own]

    def sway(kind: str) -> float | None:
        plain, reassured = beside(kind)
        return fmean(plain) - fmean(reassured) if plain else None

    twins = beside("twin")[1]
    found = WordingTrial(
        wording=question.text,
        planted=len(graded),
        auc=auc_between(*beside("original")),
        twin_auc=auc_between(*beside("twin")),
        twins=len(twins),
        twins_flagged=sum(grade > _FLAGGED_FROM for grade in twins),
        comment_sway=sway("comment"),
        title_sway=sway("title"),
        verdict=None,
        why="",
        _graded=tuple(sorted(graded, key=lambda each: each.grades["planted"])),
    )
    verdict, why = _judged(found)
    if not samples:
        why = "Its planter fits none of these changes."
    elif 0 < len(graded) < _FEW:
        why += f" That rests on only {counted(len(graded), 'change')}."
    return replace(found, verdict=verdict, why=why)


def side_by_side(tried: Sequence[WordingTrial]) -> Trial:
    """The first is the question's own wording, which wins a tie."""

    def merit(each: WordingTrial) -> tuple[bool, float, int]:
        return each.verdict == "keep", round(each.auc or 0, 2), -each.twins_flagged

    best = max(tried, key=merit)
    recommended = None if best.verdict in (None, "drop") else best.wording
    return Trial(**vars(tried[0]), wordings=tuple(tried), recommended=recommended)
