"""The chat completions route, which sends a request per question.

The grade comes from the probabilities of the answer's first token.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from jevcal.base.errors import InputError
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
from jevcal.model.answers import BadAnswerError
from jevcal.model.questions import Question
from jevcal.suite.runs.records import Failure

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
# Listed probabilities are rounded, and may sum to a little more than 1.
_MOST_MASS = 1.02
# No tokenizer packs ordinary text as tightly as this, once runs of spaces count as one byte.
_MOST_BYTES_PER_TOKEN = 8
_USUAL_BYTES_PER_TOKEN = 4
_SHORTEST_WINDOW = 2048
_OPENAI_HOST = re.compile(r"^https://[\w.-]*\b(api\.openai|openai\.azure)\.com(/|$)")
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


class _RefusedError(BadAnswerError):
    """The model or its filter declined this question, and would do so again."""


def _first_token(choices: Sequence[Any]) -> _Token | None:
    choice = choices[0] if choices and isinstance(choices[0], dict) else {}
    message = choice["message"] if isinstance(choice.get("message"), dict) else {}
    if message.get("refusal") or choice.get("finish_reason") == "content_filter":
        raise _RefusedError("the model refused to answer")
    if choice.get("logprobs") is None:
        raise BadAnswerError(NO_LOGPROBS)
    try:
        tokens = _Logprobs.model_validate(choice["logprobs"]).content
    except ValidationError:
        raise BadAnswerError("the reply's logprobs are not a list of tokens") from None
    first = next((token for token in tokens if token.token.strip()), None)
    text = message.get("content")
    if first and isinstance(text, str) and not text.strip().casefold().startswith(_word(first)):
        raise BadAnswerError("the reply's logprobs are not those of its text")
    return first


def _word(candidate: _Candidate) -> str:
    return candidate.token.strip().casefold()


def _first_word_odds(choices: Sequence[Any]) -> Mapping[str, float]:
    if (first := _first_token(choices)) is None:
        return {}
    odds: dict[str, float] = defaultdict(float)
    for listed in first.top_logprobs:
        if listed.logprob is not None:
            odds[_word(listed)] += math.exp(listed.logprob)
    if odds and _word(first) not in map(_word, first.top_logprobs):
        raise BadAnswerError("the reply's first token is not among those that its logprobs list")
    if sum(odds.values()) > _MOST_MASS:
        raise BadAnswerError("the reply's logprobs sum to more than 1")
    return odds


def _answer(question: Question, odds: Mapping[str, float]) -> dict[str, Any]:
    words = _answer_words(question)
    found = {option: odds.get(word.casefold(), 0) for word, option in words.items()}
    if (mass := sum(found.values())) < _LEAST_MASS:
        raise BadAnswerError(f"the allowed answers have only {mass:.0%} of the probability")
    chances = {option: round(each / mass, 6) for option, each in found.items()}
    is_truncated = not all(found.values())
    answer = {"type": question.type, "label_mass": round(mass, 6), "truncated": is_truncated}
    # An answer that is not listed is no likelier than the least likely word that is.
    absent = sum(not chance for chance in found.values())
    if (unlisted := round(min(1 - sum(odds.values()), absent * min(odds.values())), 6)) > 0:
        answer["unlisted"] = round(unlisted / (mass + unlisted), 6)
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
        is_newer = _OPENAI_HOST.search(base_url) or "max_completion_tokens" in self._extra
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

    def cut_short(self, request: Request, response: Response) -> Failure | None:
        read = summed_usage([parsed(response.text)], _USAGE).get("input_tokens")
        if not read:
            return None
        prompt = json.loads(request.body)["messages"][0]["content"]
        size = len(" ".join(prompt.split()).encode())
        # Servers cut a prompt to their window, which is a power of two, give or take a few tokens.
        nearest_window = 2 ** round(math.log2(read))
        fills_a_window = read > _SHORTEST_WINDOW / 2 and abs(read - nearest_window) <= 4
        most = _USUAL_BYTES_PER_TOKEN if fills_a_window else _MOST_BYTES_PER_TOKEN
        if size <= max(read * most, _SHORTEST_WINDOW):
            return None
        message = f"the server read only {read:,} tokens of a prompt of {size:,} bytes"
        return Failure(kind="too_long", message=message, status=response.status)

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
                if isinstance(error, _RefusedError):
                    answers[question.id] = {"type": "refusal"}
                errors[question.id] = str(error)
        usage = summed_usage(bodies, _USAGE)
        return Answered(model=model, answers=answers, usage=usage, errors=errors)
