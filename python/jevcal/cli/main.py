"""The `jevcal` command, and the exit codes of its errors."""

import io
import sys
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

import typer

import jevcal
from jevcal.base.errors import InputError, ServiceError, ShapeError
from jevcal.base.process import start_quickly
from jevcal.cli import estimate, gates, labelling, measure, production, questions, suite
from jevcal.cli.corrected import corrected
from jevcal.cli.option_groups import Command
from jevcal.cli.output import BAD_INPUT, SERVICE_FAILED, in_one_line, report_error

_TASKS: dict[str, dict[str, Command]] = {
    "Measure a grader": {
        "calibrate": measure.calibrate,
        "estimate": estimate.estimate,
        "sweep": measure.sweep,
        "diagnose": measure.diagnose,
        "plan": measure.plan,
        "import": suite.import_grades,
    },
    "Compare and check": {"compare": gates.compare, "rank": measure.rank, "check": gates.check},
    "Build a suite": {
        "init": suite.init,
        "questions": questions.questions,
        "run": suite.run,
        "review": labelling.review,
        "labels": labelling.labels,
        "groups": suite.groups,
        "pack": suite.pack,
    },
    "Gate changes": {"grade": production.grade, "shadow": production.shadow},
    "Try it with no key": {"demo": suite.demo, "simulate": suite.simulate},
}


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"jevcal {jevcal.__version__}")
        raise typer.Exit


def _jevcal(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Measure a grader against your labels. Start with `jevcal demo`."""
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit(BAD_INPUT)


@cache
def command_line(only: str | None = None) -> Any:
    """Build typer's parser for `jevcal`. Its `commands` holds each command by name.

    Building `only` the command that was typed makes for a quicker start.
    """
    app = typer.Typer(context_settings={"help_option_names": ["-h", "--help"]})
    app.callback(invoke_without_command=True)(_jevcal)
    for task, commands in _TASKS.items():
        for name in (each for each in commands if only in (None, each)):
            app.command(name, rich_help_panel=task)(commands[name])
    return typer.main.get_command(app)


def _parser_for(command: str) -> Any:
    is_known = any(command in commands for commands in _TASKS.values())
    return command_line(command) if is_known else command_line()


def _valued_flags(command: str) -> dict[str, bool]:
    """List a command's flags that take a value, and whether each may be given several times."""
    found = _parser_for(command).commands.get(command)
    options = (each for each in found.params if each.param_type_name == "option") if found else ()
    return {each.opts[0]: each.multiple for each in options if not each.is_flag}


def _refuse_two_values(typed: Sequence[str]) -> None:
    """Refuse two values for a flag that takes one, since the last would silently win."""
    words = iter(typed)
    repeatable = _valued_flags(next(words, ""))
    given: dict[str, str] = {}
    for word in words:
        flag, joined, value = word.partition("=")
        if flag in repeatable:
            value = value if joined else next(words, "")
            if not repeatable[flag] and given.setdefault(flag, value) != value:
                raise InputError(f"{flag} is given twice, with different values. Keep one.")


def _message(error: BaseException, typed: Sequence[str]) -> str:
    if isinstance(error, ShapeError):
        flags = {name: set(_valued_flags(name)) for name in command_line().commands}
        return error.with_command(corrected(typed, error, flags))
    if isinstance(error, typer.TyperException):
        command = [word for word in typed[:1] if word in command_line().commands]
        said = error.format_message().rstrip(".")
        return f"{said}. See `{' '.join(['jevcal', *command])} --help`."
    return in_one_line(error)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        start_quickly()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    typed = sys.argv[1:] if arguments is None else arguments
    try:
        _refuse_two_values(typed)
        # Standing alone, typer would print errors itself, and exit with 1 for some of them.
        parser = _parser_for(next(iter(typed), ""))
        sys.exit(parser.main(typed, prog_name="jevcal", standalone_mode=False))
    except (SystemExit, KeyboardInterrupt):
        raise
    # A panic in Rust is no `Exception`. Left alone, any of these would exit 1 like a failed gate.
    except BaseException as error:
        report_error(error, _message(error, typed), as_json="--json" in typed)
        sys.exit(SERVICE_FAILED if isinstance(error, ServiceError) else BAD_INPUT)
