"""Lets typer's commands share groups of options, and pass them on to Python as keywords."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, get_annotations, signature
from typing import Annotated, Any, ClassVar, get_args

Command = Callable[..., None]


class OptionGroup:
    """Declares options as typer declares parameters, each under the name of its Python keyword.

    A group has the options of its base classes too. With a `title`, `--help` shows its own
    options in a panel of that name:

        class Resampling(OptionGroup, title="Intervals"):
            seed: Annotated[int, Option(help="Seeds the resampling.")] = 0
    """

    _title: ClassVar[str | None]

    def __init_subclass__(cls, title: str | None = None) -> None:
        cls._title = title


@dataclass(frozen=True)
class ParsedBy:
    """Marks an option whose keyword takes something other than what was typed, such as a dict.

    `parse` is given the typed value, and the flag's name for its errors.
    """

    parse: Callable[[Any, str], Any]


def _options_of(group: type[OptionGroup]) -> Iterator[tuple[Parameter, Callable[[Any], Any]]]:
    """Give each option as a parameter for typer, with the function that reads its value."""
    for each in (base for base in reversed(group.__mro__) if OptionGroup in base.__mro__[1:]):
        for name, annotation in get_annotations(each).items():
            kind, shared, *parsers = get_args(annotation)
            option = copy(shared)
            option.rich_help_panel = vars(each)["_title"]
            # Inside `Annotated`, typer holds a flag's own spelling as `default`.
            flag = f"--{name.replace('_', '-')}" if option.default is ... else option.default

            def read(typed: Any, parsers: Any = parsers, flag: str = flag) -> Any:
                return parsers[0].parse(typed, flag) if parsers else typed

            typed = Annotated[kind, option]  # type: ignore[valid-type]
            default = getattr(each, name)
            yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=typed), read


def with_options(group: type[OptionGroup]) -> Callable[[Command], Command]:
    """Show typer the options of `group` in place of a command's `**options`."""

    def decorate(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        options = list(_options_of(group))

        @wraps(command)
        def run(**given: Any) -> None:
            command(**given | {each.name: read(given[each.name]) for each, read in options})

        parameters = [*own, *(each for each, _ in options)]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
