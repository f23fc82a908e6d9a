"""The route to OpenAI's `/v1/decisions`, which takes all questions in one request."""

from collections.abc import Mapping, Sequence
from typing import Any

from jevcal.grader.failures import Response, parsed
from jevcal.grader.routes.openai_style import (
    MEANINGS,
    OpenAiStyle,
    as_text,
    described_options,
    instructions_of,
    summed_usage,
)
from jevcal.grader.routes.route import Answered, Request
from jevcal.model.questions import Question

# This API requires instructions, while `/v1/systemone` accepts described options alone.
_NO_INSTRUCTIONS = "Which of these fits best?"


def _question_body(question: Question) -> dict[str, Any]:
    common = {"name": question.id, "instructions": instructions_of(question) or _NO_INSTRUCTIONS}
    if question.type == "noul":
        return {"type": "predicate", **common}
    listing, key = ("choices", "value") if question.type == "choice" else ("levels", "label")
    options = [
        {key: option, **({"description": text} if text else {})}
        for option, text in described_options(question).items()
    ]
    return {"type": question.type, **common, listing: options}


def _answer(given: Mapping[str, Any]) -> dict[str, Any]:
    if given.get("type") == "predicate":
        return {"type": "noul", "noul": given.get("probability")}
    answer = {key: value for key, value in given.items() if key != "name"}
    chances = given.get("probabilities")
    if isinstance(chances, list) and all(isinstance(each, dict) for each in chances):
        answer["probabilities"] = {str(c.get("value")): c.get("probability") for c in chances}
    return answer


class Decisions(OpenAiStyle):
    name = "decisions"
    prompt = (MEANINGS, _NO_INSTRUCTIONS)

    def requests(
        self, base_url: str, state: Any, model: str, questions: Sequence[Question]
    ) -> list[Request]:
        asked = list(map(_question_body, questions))
        body = {"model": model, "input": as_text(state), "questions": asked}
        return [self._request(self._url(base_url, "/decisions"), body)]

    def read(self, responses: Sequence[Response], questions: Sequence[Question]) -> Answered:
        body = parsed(responses[0].text)
        named = {str(each.get("name")): each for each in body["answers"] if isinstance(each, dict)}
        kept = ("input_tokens", "output_tokens", "cost")
        return Answered(
            model=body["model"],
            answers={q.id: _answer(named[q.id]) for q in questions if q.id in named},
            usage=summed_usage([body], {name: name for name in kept}),
        )
