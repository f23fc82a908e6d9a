"""The options for reading a table, which every command that reads one has."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from jevcal.cli.options import (
    Column,
    Encoding,
    Labels,
    LabelWord,
    Sheet,
    YesMeans,
    pairs,
    yes_means_of,
)


def _table_options(
    yes_means: YesMeans = None,
    passing: Annotated[
        list[str] | None,
        Option(
            metavar="[QUESTION=]A,B", help="A choice's options, or a score's levels, that pass."
        ),
    ] = None,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="A jevcal.toml with settings for a table's questions."),
    ] = None,
    column: Column = None,
    question: Annotated[
        str | None, Option(metavar="NAME", help="Names a table's one question, or picks one.")
    ] = None,
    grader: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column that holds one grader's grades.")
    ] = None,
    wide: Annotated[
        list[str] | None,
        Option(
            metavar="KIND=COLUMNS",
            help="A column for each question, run, option, label or reviewer: A,B or run_* or "
            "p_{}, where {} is the name.",
        ),
    ] = None,
    scale: Annotated[
        list[str] | None,
        Option(
            metavar="LOW:HIGH", help="The scores' scale; NAME=0:4 for a grader's or a question's."
        ),
    ] = None,
    label_word: LabelWord = None,
    labels: Labels = None,
    label_column: Annotated[
        list[str] | None, Option(metavar="OURS=YOURS", help="As --column, for --labels alone.")
    ] = None,
    label_scale: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="The scale of labels that are ratings.")
    ] = None,
    pass_if: Annotated[
        str | None, Option(metavar="RULE", help="The ratings that pass, as in '>=3'.")
    ] = None,
    consensus: Annotated[
        str | None,
        Option(metavar="unanimous|majority", help="Of several reviewers. [default: unanimous]"),
    ] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> dict[str, Any]:
    return {
        "yes_means": yes_means_of(yes_means),
        "passing": {
            name: [part.strip() for part in text.split(",")]
            for name, text in pairs(passing, "--passing", bare="*").items()
        },
        "config": config,
        "columns": pairs(column, "--column"),
        "label_words": pairs(label_word, "--label-word"),
        "labels": labels,
        "encoding": encoding,
        "sheet": sheet,
        "question": question,
        "graders": grader,
        "wide": pairs(wide, "--wide"),
        "scale": pairs(scale, "--scale", bare="*"),
        "label_columns": pairs(label_column, "--label-column"),
        "label_scale": label_scale,
        "pass_if": pass_if,
        "consensus": consensus,
    }


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options for reading a source, and hands them over as `reading`."""
    shared = inspect.signature(_table_options).parameters
    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    required = [parameter for parameter in own if parameter.default is parameter.empty]

    @wraps(command)
    def with_reading(**given: Any) -> None:
        reading = _table_options(**{name: given.pop(name) for name in shared})
        command(reading=reading, **given)

    parameters = [*required, *shared.values(), *own[len(required) :]]
    vars(with_reading)["__signature__"] = signature.replace(parameters=parameters)
    with_reading.__annotations__ = {
        parameter.name: parameter.annotation for parameter in parameters
    }
    return with_reading
