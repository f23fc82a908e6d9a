"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jevcal.base.errors import InputError, quoted
from jevcal.rules import RULES

Source = Annotated[Path, Argument(help="A grade table, or a suite's folder.", show_default=False)]
SuiteFolder = Annotated[Path, Argument(help="A suite's folder.")]
Repo = Annotated[Path, Option(metavar="DIR", help="The repository for --from-git.")]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Write the results' files here.")]
NoStates = Annotated[bool, Option("--no-states", help="Leave the states out of report.html.")]
Model = Annotated[str | None, Option(help="Which model's grades to read, if there are several.")]
Run = Annotated[
    str | None,
    Option(
        help="A suite's run log: its id, latest or previous. [default: the latest complete one]"
    ),
]
Seed = Annotated[int, Option(help="Seeds the split and the resampling.")]
Confidence = Annotated[float, Option(help="Of intervals and bounds.")]
Resamples = Annotated[int, Option(help="For the intervals.")]
ValidationShare = Annotated[float, Option(help="The share of groups that go to validation.")]
TuningOnly = Annotated[bool, Option("--tuning-only", help="Leave validation unread.")]
MaxFalsePass = Annotated[
    float | None, Option(help="The share of bad changes that may pass. [default: 0.05]")
]
MaxFalseFail = Annotated[
    float | None, Option(help="The share of good changes that may fail. [default: 0.10]")
]
Rule = Annotated[
    str | None,
    Option(
        metavar="|".join(RULES),
        help="How lines are chosen and proven. [default: jevcal.toml's, or bounded]",
    ),
]
Thresholds = Annotated[
    Path | None, Option(metavar="FILE", help="Saved lines. [default: a suite's thresholds.toml]")
]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")]
Markdown = Annotated[Path | None, Option(metavar="FILE", help="Write Markdown, for a job summary.")]
Journal = Annotated[
    Path | None,
    Option(metavar="PATH", help="A file or, to read, a folder. [default: journal.jsonl]"),
]
AskedModel = Annotated[str | None, Option(help="The model to ask. [default: jevcal.toml's]")]
BaseUrl = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="Any /v1/systemone server. [default: TYPESAFE_BASE_URL, or the vendor's]",
    ),
]
Timeout = Annotated[float | None, Option(help="Seconds to wait for each reply. [default: 30]")]
Retries = Annotated[int | None, Option(help="How often to send a request again.")]
YesMeans = Annotated[
    list[str] | None,
    Option(metavar="pass|fail", help="What yes means; QUESTION=fail sets one question's."),
]
Column = Annotated[
    list[str] | None,
    Option(metavar="OURS=YOURS", help="Your name for a column: a header, a+b, or a dotted path."),
]
LabelWord = Annotated[
    list[str] | None,
    Option(metavar="YOURS=OURS", help="Another word for a label, such as LGTM=pass."),
]
Labels = Annotated[
    Path | None, Option(metavar="FILE", help="A table of labels: case_id, question, label.")
]
Encoding = Annotated[str | None, Option(help="A table's text encoding. [default: utf-8]")]
Sheet = Annotated[str | None, Option(help="Which sheet of a workbook to read.")]


def pairs(given: list[str] | None, option: str, *, bare: str | None = None) -> dict[str, str]:
    """`NAME=VALUE` options. With `bare`, a value with no name gets that one."""
    found: dict[str, str] = {}
    for text in given or ():
        name, equals, value = text.rpartition("=")
        if not (value.strip() and (name.strip() or (bare and not equals))):
            raise InputError(f"{option} is {quoted(text)}. Write it as NAME=VALUE.")
        if found.setdefault(name.strip() or bare or "", value.strip()) != value.strip():
            raise InputError(f"{option} is given twice, with different values. Keep one.")
    return found


def yes_means_of(given: list[str] | None) -> dict[str, str]:
    return {name: word.lower() for name, word in pairs(given, "--yes-means", bare="*").items()}


def numbers(text: str, option: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"{option} is {quoted(text)}. Give numbers with a decimal point, such as 0.5."
        ) from None
