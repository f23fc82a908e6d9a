"""The `jevcal` command, and the exit codes of its errors."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from jevcal.base.errors import ServiceError, ShapeError
from jevcal.cli import gates, labelling, measure, production, ranking, suite
from jevcal.cli.corrected import corrected
from jevcal.cli.output import BAD_INPUT, SERVICE_FAILED, complain, in_one_line
from jevcal.cli.process import start_quickly

app = typer.Typer(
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


for _command in (
    *(suite.demo, suite.init, suite.groups, suite.run, suite.pack),
    *(measure.calibrate, measure.sweep, measure.diagnose, measure.plan, ranking.rank),
    *(gates.compare, gates.check, production.grade, production.shadow),
    *(labelling.review, labelling.labels, suite.simulate),
):
    app.command()(_command)
app.command("import")(suite.import_grades)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        start_quickly()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="jevcal")
    except (SystemExit, KeyboardInterrupt):
        raise
    except ShapeError as error:
        typed = sys.argv[1:] if arguments is None else arguments
        complain(error.with_command(corrected(typed, error.options or "")))
        sys.exit(BAD_INPUT)
    # A panic in Rust is no `Exception`. Left alone, any of these would exit 1 like a failed gate.
    except BaseException as error:
        complain(in_one_line(error))
        sys.exit(SERVICE_FAILED if isinstance(error, ServiceError) else BAD_INPUT)
