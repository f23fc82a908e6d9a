"""Declares a command's flags, under the keywords of its Python function, and reads their values."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from jevcal.base.errors import InputError, quoted
from jevcal.cli.output import INTERRUPTED

PATH = click.Path(path_type=Path)


class Flag(click.Option):
    """One option. It is spelt like its `keyword`, unless it has a `name` of its own.

    A `kind` that is a list may be given several times. `parse` turns what was typed into the
    keyword's value, and is given the flag's name too, for errors.
    """

    def __init__(
        self,
        keyword: str,
        kind: Any,
        help: str,
        *,
        default: Any = None,
        metavar: str | None = None,
        name: str | None = None,
        parse: Callable[[Any, str], Any] = lambda given, _: given,
    ) -> None:
        (item,) = get_args(kind) or (kind,)
        super().__init__(
            [name or f"--{keyword.replace('_', '-')}", keyword],
            help=help,
            metavar=metavar,
            type=PATH if item is Path else item,
            multiple=item is not kind,
            is_flag=kind is bool,
            default=False if kind is bool else default,
            show_default=bool(default),
            callback=lambda _context, _flag, given: parse(given, self.opts[0]),
        )


def path_argument(name: str, help: str, **more: Any) -> click.Argument:
    return click.Argument([name], type=PATH, help=help, **more)


class _Command(click.Command):
    """Refuses two values for a flag that takes one, where the last would silently win."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        valued = valued_flags(self)
        given: dict[str, str] = {}
        words = iter(args)
        for word in words:
            flag, joined, value = word.partition("=")
            if flag in valued:
                value = value if joined else next(words, "")
                if not valued[flag].multiple and given.setdefault(flag, value) != value:
                    raise InputError(f"{flag} is given twice, with different values. Keep one.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            # click would exit with 1, the code of a failed gate.
            sys.exit(INTERRUPTED)


def valued_flags(of: click.Command) -> dict[str, Flag]:
    return {each.opts[0]: each for each in of.params if isinstance(each, Flag) and not each.is_flag}


def command(*parameters: click.Parameter, name: str | None = None) -> Callable[..., click.Command]:
    return click.command(name, cls=_Command, params=list(parameters))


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


def word_or_none(text: str | None, _: str) -> str | None:
    """A CI variable that isn't set arrives empty."""
    return (text or "").strip().lower() or None
