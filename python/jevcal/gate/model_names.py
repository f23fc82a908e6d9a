"""What a model's name says about its version."""

import re

_MOVING = re.compile(r"(?:^|[-:/_@])(?:latest|preview)$|(?:^|/)jev$", re.IGNORECASE)


# Joins a model's name to the route that it was asked by.
VIA = " via "


def is_moving(model: str | None) -> bool:
    """Whether the name is sure to be an alias."""
    return _MOVING.search((model or "").partition(VIA)[0]) is not None


def is_alias(model: str) -> bool:
    """Whether the name may be one, since it shows no version."""
    return is_moving(model) or re.search(r"\d+\.\d+|\d{8}|\d{4}-\d\d-\d\d", model) is None


def is_simulated(model: str | None) -> bool:
    return "simulated" in (model or "")
