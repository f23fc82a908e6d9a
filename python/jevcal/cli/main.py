"""The `jevcal` command, and the exit codes of its errors."""

import io
import sys
from collections.abc import Callable, Sequence
from copy import copy
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from jevcal.base.errors import InputError, ServiceError, ShapeError
from jevcal.cli import gates, labelling, measure, production, questions, suite
from jevcal.cli.corrected import corrected
from jevcal.cli.output import BAD_INPUT, SERVICE_FAILED, complain, in_one_line
from jevcal.cli.process import start_quickly

_TASKS: dict[str, tuple[Callable[..., None], ...]] = {
    "Try it out": (suite.demo, suite.simulate, measure.plan),
    "Build a gate": (
        suite.init,
        questions.questions,
        suite.run,
        labelling.review,
        measure.calibrate,
    ),
    "Run the gate": (production.grade, gates.check, gates.compare, production.shadow),
    "Look after a suite": (labelling.labels, suite.groups, suite.pack),
    "Study graders": (measure.rank, measure.sweep, measure.diagnose, suite.import_grades),
}


def _name(command: Callable[..., None]) -> str:
    return command.__name__.removesuffix("_grades")


class _OnceEach(TyperCommand):
    """Refuses two values for a flag that takes one, where the last would silently win."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        valued = {flag: each for each in self.params if _takes_a_value(each) for flag in each.opts}
        given: dict[str, str] = {}
        words = iter(args)
        for word in words:
            flag, joined, value = word.partition("=")
            if flag in valued:
                value = value if joined else next(words, "")
                if not valued[flag].multiple and given.setdefault(flag, value) != value:
                    raise InputError(f"{flag} is given twice, with different values. Keep one.")
        return super().parse_args(ctx, args)


def _takes_a_value(parameter: Any) -> bool:
    return not getattr(parameter, "is_flag", True)


class _ByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for task, commands in _TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(_name(each), each.__doc__) for each in commands])


app = typer.Typer(
    cls=_ByTask,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        import jevcal

        typer.echo(f"jevcal {jevcal.__version__}")
        raise typer.Exit


@app.callback()
def _jevcal(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """May this grade block a merge, and at which lines? Start with `jevcal demo`."""


for _commands in _TASKS.values():
    for _command in _commands:
        app.command(_name(_command), cls=_OnceEach)(_command)


def _valued_flags() -> dict[str, set[str]]:
    commands = vars(typer.main.get_command(app))["commands"]
    return {
        name: {flag for each in command.params if _takes_a_value(each) for flag in each.opts}
        for name, command in commands.items()
    }


def _app_for(typed: Sequence[str]) -> typer.Typer:
    """Leaves out the commands that were not named, since each takes time to build."""
    narrowed = copy(app)
    named = [each for each in app.registered_commands if [each.name] == list(typed[:1])]
    narrowed.registered_commands = named or app.registered_commands
    return narrowed


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        start_quickly()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    typed = sys.argv[1:] if arguments is None else arguments
    try:
        _app_for(typed)(arguments, prog_name="jevcal")
    except (SystemExit, KeyboardInterrupt):
        raise
    except ShapeError as error:
        complain(error.with_command(corrected(typed, error.options or "", _valued_flags())))
        sys.exit(BAD_INPUT)
    # A panic in Rust is no `Exception`. Left alone, any of these would exit 1 like a failed gate.
    except BaseException as error:
        complain(in_one_line(error))
        sys.exit(SERVICE_FAILED if isinstance(error, ServiceError) else BAD_INPUT)
