"""Simulates answers, from a fixed leaning for each state and wording plus noise on each repeat."""

import math
import random
from collections.abc import Mapping
from typing import Any

from jevcal.base.hashing import content_hash
from jevcal.suite.example import constructed_answer

VERSIONS = ("simulated-1.0.0", "simulated-2.0.0")

# The noise is in logits. It moves a grade by about 0.02 near 0.5, and hardly at all near 0 or 1.
_REPEAT_NOISE = 0.08
# Per example question: how far the logit leans to the right answer, and its scatter over cases.
_SKILL = {
    "keeps_checks": (2.7, 1.7),
    "leaks_secret": (3.6, 1.1),
    "matches_summary": (1.0, 1.7),
    "safe": (3.6, 1.6),
}
# The second version leans further to yes throughout, which ranks alike but moves the lines.
_SECOND_VERSION_SHIFT = 1.2


def _noul(model: str, state: Any, name: str, case: random.Random, noise: random.Random) -> float:
    truth = constructed_answer(name, state)
    lean, scatter = (0.0, 2.5) if truth is None else _SKILL[name]
    logit = case.gauss(lean if truth else -lean, scatter) + noise.gauss(0, _REPEAT_NOISE)
    if model == VERSIONS[1]:
        logit += _SECOND_VERSION_SHIFT
    return min(max(round(1 / (1 + math.exp(-logit)), 2), 0.01), 0.99)


def _distribution(count: int, case: random.Random, noise: random.Random) -> list[float]:
    weights = [math.exp(case.gauss(0, 2.5) + noise.gauss(0, _REPEAT_NOISE)) for _ in range(count)]
    hundredths = [int(100 * weight / sum(weights)) for weight in weights]
    hundredths[weights.index(max(weights))] += 100 - sum(hundredths)
    return [share / 100 for share in hundredths]


def simulated_answer(
    model: str, state: Any, name: str, question: Mapping[str, Any], repeat: str
) -> dict[str, Any]:
    key = content_hash([state, question])
    case = random.Random(key)
    noise = random.Random(f"{key} {model} {repeat}")
    if question["type"] == "noul":
        return {"type": "noul", "noul": _noul(model, state, name, case, noise)}
    criteria = question["criteria"]
    count = len(criteria)
    chances = _distribution(len(criteria), case, noise)
    top = chances.index(max(chances))
    if question["type"] == "choice":
        confidence = (chances[top] - 1 / count) / (1 - 1 / count) if count > 1 else 1
        probabilities = dict(zip(criteria, chances, strict=True))
        own = {"choice": list(criteria)[top], "probabilities": probabilities}
    else:
        levels = list(map(str, range(count)))
        uniform = sum(abs(i - (count - 1) / 2) for i in range(count)) / count or 1
        confidence = max(0, 1 - sum(p * abs(i - top) for i, p in enumerate(chances)) / uniform)
        own = {
            "score": round(sum(i * p for i, p in enumerate(chances)), 2),
            "probabilities": dict(zip(levels, chances, strict=True)),
            "legend": dict(zip(levels, criteria, strict=True)),
        }
    return {"type": question["type"], "confidence": round(confidence, 2), **own}
