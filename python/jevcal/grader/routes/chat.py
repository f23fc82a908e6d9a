"""The chat completions route, which sends a request per question.

The grade comes from the probabilities of the answer's first token.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from jevcal.base.errors import InputError
from jevcal.data.questions import Question
from jevcal.gate.answers import BadAnswerError
from jevcal.grader.failures import NO_LOGPROBS, Response, parsed
from jevcal.grader.routes.openai_style import (
    MEANINGS,
    OpenAiStyle,
    as_text,
    described_options,
    instructions_of,
    summed_usage,
)
from jevcal.grader.routes.route import Answered, Request

_FRAME = "<state>\n{state}\n</state>\n\n{question}\n\n{demand}"
_YES_OR_NO = "Answer with one word: yes or no."
_OPTION = "{letter}. {text}"
_ONE_LETTER = "Answer with one letter: {letters}."
# Some of OpenAI's models list at most 5 candidate tokens, and no server lists more than 20.
_FEWEST_LISTED = 5
_MOST_LISTED = 20
# Some models refuse a limit of one token.
_MOST_TOKENS = 16
_LEAST_MASS = 0.5
_USAGE = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens", "cost": "cost"}


class _Candidate(BaseModel):
    token: str
    logprob: float | None = Field(le=0.001)


class _Token(_Candidate):
    top_logprobs: list[_Candidate]


class _Logprobs(BaseModel):
    content: list[_Token]


def _answer_words(question: Question) -> dict[str, str]:
    """Map each word that the model may answer to the option that it stands for."""
    if question.type == "noul":
        return {"yes": "yes", "no": "no"}
    if len(question.options) > _MOST_LISTED:
        raise InputError(f"{question.id}: the chat route takes at most {_MOST_LISTED} options.")
    return dict(zip(ascii_uppercase, question.options, strict=False))


def _prompt(state: Any, question: Question) -> str:
    lines = [instructions_of(question)]
    demand = _YES_OR_NO
    if question.type != "noul":
        described = described_options(question)
        for letter, option in _answer_words(question).items():
            parts = [option if question.type == "choice" else None, described[option]]
            lines.append(_OPTION.format(letter=letter, text=": ".join(filter(None, parts))))
        demand = _ONE_LETTER.format(letters=", ".join(_answer_words(question)))
    return _FRAME.format(state=as_text(state), question="\n".join(lines).strip(), demand=demand)


def _first_word_odds(choices: Sequence[Any]) -> Mapping[str, float]:
    choice = choices[0] if choices and isinstance(choices[0], dict) else {}
    if isinstance(message := choice.get("message"), dict) and message.get("refusal"):
        raise BadAnswerError("the model refused to answer")
    if choice.get("logprobs") is None:
        raise BadAnswerError(NO_LOGPROBS)
    try:
        tokens = _Logprobs.model_validate(choice["logprobs"]).content
    except ValidationError:
        raise BadAnswerError("the reply's logprobs are not a list of tokens") from None
    odds: dict[str, float] = defaultdict(float)
    first = next((token for token in tokens if token.token.strip()), None)
    # The sampled token is among the listed ones, and must not count twice.
    for listed in first.top_logprobs if first else ():
        if listed.logprob is not None:
            odds[listed.token.strip().casefold()] += math.exp(listed.logprob)
    return odds


def _answer(question: Question, odds: Mapping[str, float]) -> dict[str, Any]:
    found = {
        option: odds.get(word.casefold(), 0) for word, option in _answer_words(question).items()
    }
    if (mass := sum(found.values())) < _LEAST_MASS:
        raise BadAnswerError(f"the allowed answers have only {mass:.0%} of the probability")
    chances = {option: round(each / mass, 6) for option, each in found.items()}
    answer = {
        "type": question.type,
        "label_mass": round(mass, 6),
        "truncated": not all(found.values()),
    }
    if question.type == "noul":
        return answer | {"noul": chances["yes"]}
    likeliest = max(chances, key=chances.__getitem__)
    answer |= {"probabilities": chances, "confidence": chances[likeliest]}
    if question.type == "choice":
        return answer | {"choice": likeliest}
    mean = sum(int(level) * chance for level, chance in chances.items())
    return answer | {"score": min(mean, len(chances) - 1)}


class Chat(OpenAiStyle):
    name = "chat"
    prompt = (_FRAME, _YES_OR_NO, _OPTION, _ONE_LETTER, MEANINGS, _FEWEST_LISTED, _LEAST_MASS)
    asks_one_by_one = True
    answers_key = "choices"

    def requests(
        self, base_url: str, state: Any, model: str, questions: Sequence[Question]
    ) -> list[Request]:
        # OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
        is_newer = base_url == self.default_url or "max_completion_tokens" in self._extra
        bodies = (
            {
                "model": model,
                "messages": [{"role": "user", "content": _prompt(state, question)}],
                "logprobs": True,
                "top_logprobs": max(_FEWEST_LISTED, len(question.options)),
                "max_completion_tokens" if is_newer else "max_tokens": _MOST_TOKENS,
            }
            for question in questions
        )
        return [self._request(self._url(base_url, "/chat/completions"), body) for body in bodies]

    def read(self, responses: Sequence[Response], questions: Sequence[Question]) -> Answered:
        bodies = [parsed(response.text) for response in responses]
        model = bodies[0]["model"]
        answers = {}
        errors = {}
        for question, body in zip(questions, bodies, strict=True):
            try:
                if body["model"] != model:
                    raise BadAnswerError("another model answered than for the first question")
                answers[question.id] = _answer(question, _first_word_odds(body["choices"]))
            except BadAnswerError as error:
                errors[question.id] = str(error)
        usage = summed_usage(bodies, _USAGE)
        return Answered(model=model, answers=answers, usage=usage, errors=errors)
