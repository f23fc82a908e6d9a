"""Builds an object of options from the arguments of the public function that describes them."""

import inspect
from collections.abc import Mapping
from typing import Any, TypeVar

Options = TypeVar("Options")


def from_arguments(kind: type[Options], arguments: Mapping[str, Any], **more: Any) -> Options:
    """Fills each field of the dataclass `kind` that has an argument of the same name."""
    names = inspect.signature(kind).parameters
    return kind(**{name: value for name, value in arguments.items() if name in names} | more)
