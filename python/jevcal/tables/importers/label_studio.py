"""Imports Label Studio's JSON export. Annotations are labels, and predictions are grades."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.csv import cell_text
from jevcal.base.files.models import Name, Record, checked
from jevcal.model.answers import is_probability
from jevcal.model.questions import plain_word
from jevcal.tables.importers.rows import Given, Rows, as_number, at_path
from jevcal.tables.sources import json_values

_SWAYED = (
    "Some annotations began as the judge's prediction. That sways people, and flatters the judge."
)
_COPYING_ACTIONS = ("prediction", "propagated_annotation")
_ACTIONS_BY_HAND = ("submitted", "updated", "accepted", "fixed_and_accepted")


class _RegionValue(Record):
    choices: list[Name] | None = None
    rating: float | None = None
    number: float | None = None
    # Only an answer about a part of a text or of an image has one of these.
    start: Any = None
    x: Any = None


class _Region(Record):
    from_name: Name | None = None
    value: _RegionValue = _RegionValue()


class _Prediction(Record):
    id: int | None = None
    model_version: str | None = None
    score: Any = None
    result: list[_Region] | None = None


class _Annotation(Record):
    id: int = 0
    completed_by: Any = None
    was_cancelled: bool = False
    last_action: str | None = None
    # The seconds that a person spent on it.
    lead_time: float | None = None
    parent_prediction: int | None = None
    parent_annotation: int | None = None
    prediction: _Prediction | None = None
    result: list[_Region] | None = None

    @property
    def why_no_label(self) -> str | None:
        """Names the kind of annotation, if this is not one that a person made and stands by."""
        if self.was_cancelled:
            return "cancelled annotations"
        if self.last_action == "rejected":
            return "annotations that a reviewer rejected"
        has_parent = (self.parent_prediction, self.parent_annotation) != (None, None)
        is_copy = has_parent or self.last_action in _COPYING_ACTIONS
        if is_copy and not self.lead_time and self.last_action not in _ACTIONS_BY_HAND:
            return "annotations that were copied in bulk, and that nobody made"
        return None

    @property
    def reviewer(self) -> str:
        who = self.completed_by
        named = (who.get("email") or who.get("id")) if isinstance(who, dict) else who
        return cell_text(named) or str(self.id)


class _Task(Record):
    id: Name
    data: dict[str, Any]
    annotations: list[_Annotation] = Field(default_factory=list)
    # The usual export has only ids here. Each annotation has the prediction that it was shown.
    predictions: list[_Prediction | int] = Field(default_factory=list)


def _answers(regions: list[_Region] | None, rows: Rows) -> Iterator[tuple[str, object]]:
    """Yields each control's name with its one choice, its rating or its number."""
    for region in regions or ():
        value = region.value
        amount = value.number if value.rating is None else value.rating
        answer = value.choices[0] if value.choices and len(value.choices) == 1 else amount
        if region.from_name and answer is not None and (value.start, value.x) == (None, None):
            yield region.from_name, answer
        else:
            rows.skipped["results that are not one choice, rating or number"] += 1


def _add_task(task: _Task, name: str, given: Given, rows: Rows) -> None:
    opinions = defaultdict(list)
    for said in task.annotations:
        if kind := said.why_no_label:
            rows.skipped[kind] += 1
            continue
        if said.parent_prediction is not None and _SWAYED not in rows.cautions:
            rows.cautions.append(_SWAYED)
        for question, answer in _answers(said.result, rows):
            opinions[question].append({"label": given.label(answer), "reviewer": said.reviewer})
    graded = set()
    shown = {each.prediction.id: each.prediction for each in task.annotations if each.prediction}
    for each in task.predictions:
        prediction = shown.get(each, each) if isinstance(each, int) else each
        if isinstance(prediction, int):
            rows.skipped["predictions that the export gives only by id"] += 1
            continue
        model = given.model or prediction.model_version or None
        for question, answer in _answers(prediction.result, rows):
            graded.add(question)
            if isinstance(answer, str):
                # The score is a confidence of the model's own making, and no probability.
                score = as_number(prediction.score)
                sure = {"confidence": score} if is_probability(score) else {}
                choice = plain_word(given.label(answer) or answer)
                rows.add(name, question, {"type": "choice", "choice": choice, **sure}, model=model)
            else:
                rows.add_score(name, question, answer, model=model)
            rows.add_opinions(opinions.get(question, ()))
    for question in (question for question in opinions if question not in graded):
        rows.add(name, question, None, error="no prediction")
        rows.add_opinions(opinions[question])


def read(given: Given) -> Rows:
    rows = Rows()
    for number, raw in enumerate(json_values(given.path), 1):
        if not (isinstance(raw, dict) and "data" in raw):
            raise InputError(
                f"{given.path}, task {number}: has no data. Export as JSON, not JSON-MIN."
            )
        task = checked(_Task, raw, f"{given.path}, task {number}")
        if (name := at_path(task.data, given.id_field) if given.id_field else task.id) is None:
            raise InputError(
                f"{given.path}, task {task.id}: its data has no {quoted(given.id_field)}. "
                "Check --id-field."
            )
        _add_task(task, cell_text(name) or task.id, given, rows)
    return rows
