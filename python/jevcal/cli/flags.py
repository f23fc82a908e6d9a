"""Flags that a command passes on to its Python function, under that function's keywords."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import wraps
from typing import Annotated, Any

from typer import Option

from jevcal.base.errors import InputError, quoted


@dataclass(frozen=True)
class Flag:
    """One option. It is spelt like its `keyword`, unless it has a `name` of its own."""

    keyword: str
    kind: Any
    help: str
    _: KW_ONLY
    default: Any = None
    metavar: str | None = None
    name: str | None = None
    # Turns what was typed into the keyword's value. It is given the flag's name too, for errors.
    parse: Callable[[Any, str], Any] | None = None

    @property
    def spelling(self) -> str:
        return self.name or f"--{self.keyword.replace('_', '-')}"

    @property
    def parameter(self) -> inspect.Parameter:
        shown = bool(self.default) and self.kind is not bool
        option = Option(self.spelling, help=self.help, metavar=self.metavar, show_default=shown)
        return inspect.Parameter(
            self.keyword,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if self.kind is bool else self.default,
            annotation=Annotated[self.kind | None, option],
        )


def passes_on(*flags: Flag) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds these flags to a command, which receives them in its `**options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_flags(**given: Any) -> None:
            for flag in flags:
                if flag.parse:
                    given[flag.keyword] = flag.parse(given[flag.keyword], flag.spelling)
            command(**given)

        *own, _ = inspect.signature(command).parameters.values()
        added = [flag.parameter for flag in flags]
        parameters = sorted([*added, *own], key=lambda each: each.kind)
        vars(with_flags)["__signature__"] = inspect.Signature(parameters)
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate


def pairs(
    given: list[str] | None, option: str, *, bare: str | None = None, ours_first: bool = False
) -> dict[str, str]:
    """Reads `NAME=VALUE` options. With `bare`, a value that has no name gets that one."""
    found: dict[str, str] = {}
    for text in given or ():
        name, equals, value = text.partition("=") if ours_first else text.rpartition("=")
        if not (value.strip() and (name.strip() or (bare and not equals))):
            raise InputError(f"{option} is {quoted(text)}. Write it as NAME=VALUE.")
        if found.setdefault(name.strip() or bare or "", value.strip()) != value.strip():
            raise InputError(f"{option} is given twice, with different values. Keep one.")
    return found


def column_names(given: list[str] | None, option: str) -> dict[str, str]:
    """A header may itself hold an equals sign."""
    return pairs(given, option, ours_first=True)


def yes_means_of(given: list[str] | None, option: str) -> dict[str, str]:
    return {name: word.lower() for name, word in pairs(given, option, bare="*").items()}


def listed_options(given: list[str] | None, option: str) -> dict[str, list[str]]:
    named = pairs(given, option, bare="*")
    return {name: [part.strip() for part in text.split(",")] for name, text in named.items()}


def numbers(text: str | None, option: str) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"{option} is {quoted(text)}. Give numbers with a decimal point, such as 0.5."
        ) from None


def named_numbers(given: list[str] | None, option: str) -> dict[str, float]:
    # A decimal comma must be refused, and not read as two numbers.
    texts = {name: text.replace(",", ";") for name, text in pairs(given, option).items()}
    return {name: (numbers(text, option) or [])[0] for name, text in texts.items()}


def several(given: list[Any] | None, _: str) -> list[Any]:
    return given or []


def word_or_none(text: str | None, _: str) -> str | None:
    """A CI variable that isn't set arrives empty."""
    return (text or "").strip().lower() or None
