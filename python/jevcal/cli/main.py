"""The `jevcal` command, and the exit codes of its errors."""

import io
import sys
from collections.abc import Sequence

import click

from jevcal.base.errors import ServiceError, ShapeError
from jevcal.base.process import start_quickly
from jevcal.cli import gates, labelling, measure, production, questions, suite
from jevcal.cli.corrected import corrected
from jevcal.cli.flags import valued_flags
from jevcal.cli.output import BAD_INPUT, SERVICE_FAILED, complain, in_one_line

_TASKS = {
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


class _ByTask(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, commands in _TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(f"{each.name}", f"{each.help}") for each in commands])


@click.group(
    cls=_ByTask,
    commands=[command for commands in _TASKS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(
    package_name="jevcal-toolkit", message="jevcal %(version)s", help="Print the version."
)
def app() -> None:
    """May this grade block a merge, and at which lines? Start with `jevcal demo`."""


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        start_quickly()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    typed = sys.argv[1:] if arguments is None else arguments
    try:
        app(arguments, prog_name="jevcal")
    except (SystemExit, KeyboardInterrupt):
        raise
    except ShapeError as error:
        flags = {name: set(valued_flags(command)) for name, command in app.commands.items()}
        complain(error.with_command(corrected(typed, error.options or "", flags)))
        sys.exit(BAD_INPUT)
    # A panic in Rust is no `Exception`. Left alone, any of these would exit 1 like a failed gate.
    except BaseException as error:
        complain(in_one_line(error))
        sys.exit(SERVICE_FAILED if isinstance(error, ServiceError) else BAD_INPUT)
