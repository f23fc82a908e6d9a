"""Estimates how many tokens a request will use."""

import re
from collections.abc import Iterable
from typing import Any

from jevcal.base.hashing import compact_json
from jevcal.grader.routes.route import Route
from jevcal.model.questions import Question

# No tokenizer is public. These are third parties' measurements, at their more cautious end.
_CHARACTERS_PER_TOKEN = 3.6
_TOKENS_PER_REQUEST = 300
# This pattern is not compiled here, since that is slow and `grade` seldom needs it.
_ONE_TOKEN_EACH = r"[0-9\u2e80-\ud7af]"
_CONTEXT_FOR_ALL = 64_000
_CONTEXT_FOR_ONE = 32_000


def tokens_in(content: Any) -> int:
    text = content if isinstance(content, str) else compact_json(content)
    ordinary = len(re.sub(_ONE_TOKEN_EACH, "", text))
    return round(len(text) - ordinary + ordinary / _CHARACTERS_PER_TOKEN)


class TokenEstimate:
    def __init__(self, questions: Iterable[Question], route: Route | None = None) -> None:
        self._repeats_state = route is not None and route.asks_one_by_one
        self._questions = {question.id: tokens_in(question.request) for question in questions}

    def of(self, state_tokens: int, questions: Iterable[str] | None = None) -> int:
        asked = [self._questions[name] for name in questions or self._questions]
        copies = len(asked) if self._repeats_state else 1
        return _TOKENS_PER_REQUEST + copies * state_tokens + sum(asked)

    def too_long(self, state_tokens: int) -> bool:
        longest = max(self._questions, key=self._questions.__getitem__)
        with_all, with_longest = self.of(state_tokens), self.of(state_tokens, [longest])
        return with_all > _CONTEXT_FOR_ALL or with_longest > _CONTEXT_FOR_ONE
