"""Lets typer's commands share groups of options, and pass them on to Python as keywords."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, get_annotations, signature
from typing import Annotated, Any, ClassVar, get_args, get_origin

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


def _annotations_of(group: type[OptionGroup]) -> Iterator[tuple[str, Any, str | None]]:
    """Give each option's keyword, annotation and panel, those of base classes first."""
    for each in reversed(group.__mro__):
        if each not in OptionGroup.__mro__:
            for keyword, annotation in get_annotations(each).items():
                yield keyword, annotation, vars(each)["_title"]


def _parameter(keyword: str, annotation: Any, title: str | None, default: Any) -> Parameter:
    kind, shared, *_ = get_args(annotation)
    option = copy(shared)
    option.rich_help_panel = title
    in_panel = Annotated[kind, option]  # type: ignore[valid-type]
    return Parameter(keyword, Parameter.KEYWORD_ONLY, default=default, annotation=in_panel)


def _value(keyword: str, annotation: Any, typed: Any) -> Any:
    """Turn what typer read into the value of the Python keyword."""
    kind, option, *parsers = get_args(annotation)
    if typed is None and any(get_origin(each) is list for each in get_args(kind)):
        typed = ()
    if not parsers:
        return typed
    # Inside `Annotated`, typer holds a flag's own spelling as `default`.
    flag = f"--{keyword.replace('_', '-')}" if option.default is ... else option.default
    return parsers[0].parse(typed, flag)


def with_options(group: type[OptionGroup]) -> Callable[[Command], Command]:
    """Show typer the options of `group` in place of a command's `**options`."""
    options = list(_annotations_of(group))

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            values = {name: _value(name, kind, given[name]) for name, kind, _ in options}
            command(**given | values)

        *parameters, _ = signature(command).parameters.values()
        parameters += [_parameter(*each, default=getattr(group, each[0])) for each in options]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
