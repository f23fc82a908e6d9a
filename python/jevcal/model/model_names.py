"""What a model's name says about its version."""

import re

_MOVING = re.compile(r"(?:^|[-:/_@])(?:latest|preview)$|(?:^|/)jev$", re.IGNORECASE)


# Three numbers, a date, a digest, or two numbers that end the name. OpenAI's gpt-4.1 is an alias.
_FIXED_VERSION = re.compile(
    r"\d+\.\d+\.\d+|20\d\d-?\d\d-?\d\d|sha256[:-][0-9a-f]{12}|(?<!gpt)[-@]v?\d+\.\d+$"
)
# Joins a model's name to the route that it was asked by.
VIA = " via "
# Starts the name of the simulator where `--simulate` puts it in the place of a real model.
STAND_IN = "simulated/"


def is_moving(model: str | None) -> bool:
    """Whether the name is sure to be an alias."""
    return _MOVING.search((model or "").partition(VIA)[0]) is not None


def is_alias(model: str) -> bool:
    """Whether the name may be one, since it shows no version."""
    return is_moving(model) or re.search(r"\d+\.\d+|\d{8}|\d{4}-\d\d-\d\d", model) is None


def is_simulated(model: str | None) -> bool:
    return "simulated" in (model or "")


def is_stand_in(model: str | None) -> bool:
    return (model or "").startswith(STAND_IN)


def is_pinned(model: str) -> bool:
    """Whether the name is known to stand for one version. `gpt-4.1` and `qwen2.5:7b` can move."""
    return not is_moving(model) and _FIXED_VERSION.search(model.partition(VIA)[0]) is not None
