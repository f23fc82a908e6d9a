"""The arguments and options that several commands share. Each is declared once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jevcal.cli.option_groups import OptionGroup, ParsedBy
from jevcal.cli.values import column_names, listed_options, pairs, scales, yes_means_of
from jevcal.model.rule_names import RULES

Source = Annotated[Path, Argument(help="A grade table, a folder of them, or a suite's folder.")]
Suite = Annotated[Path, Argument(help="A suite's folder.")]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Out = Annotated[Path | None, Option(help="Write the result's files to this folder.", metavar="DIR")]
NoStates = Annotated[bool, Option("--no-states", help="Leave the changes' text out of the report.")]
Model = Annotated[str | None, Option(help="Which model's grades to read, if there are several.")]
Run = Annotated[
    str | None,
    Option(help="Which run to read: an id, latest or previous.", show_default="the latest whole"),
]
Confidence = Annotated[float, Option(help="Confidence level of intervals and bounds.")]
ValidationShare = Annotated[float, Option(help="The share of groups held out.")]
TuningOnly = Annotated[
    bool, Option("--tuning-only", help="Read only the tuning cases, and leave validation unread.")
]
Rule = Annotated[
    str | None,
    Option(
        help="How lines are chosen and proven.",
        show_default="jevcal.toml's, or anytime",
        metavar="|".join(RULES),
    ),
]
By = Annotated[
    str | None,
    Option(
        help="Also give results for each tag, or each value of a column.", metavar="tags|COLUMN"
    ),
]
BadShare = Annotated[float | None, Option(help="The share of your changes that are bad.")]
Thresholds = Annotated[
    Path | None, Option(help="The saved lines.", show_default="the suite's thresholds.toml")
]
Journal = Annotated[
    Path | None,
    Option(help="The journal or, to read, a folder of them.", show_default="the suite's"),
]
Repo = Annotated[Path, Option(help="The clone that changes are read from.")]
Reviewer = Annotated[str, Option(help="Your name, kept with each label.", show_default="git's")]
YesMeans = Annotated[
    list[str] | None,
    Option(
        help="Whether a high grade is a pass or a fail. QUESTION=fail says it for one question.",
        metavar="pass|fail",
    ),
    ParsedBy(yes_means_of),
]
LabelWord = Annotated[
    list[str] | None,
    Option("--label-word", help="Another word for a label, as in LGTM=pass.", metavar="NAME=VALUE"),
    ParsedBy(pairs),
]
Encoding = Annotated[str | None, Option(help="The table's text encoding.", show_default="utf-8")]


class ForCi(OptionGroup):
    """Names the files that a CI job can show."""

    junit: Annotated[Path | None, Option(help="Write the result as JUnit XML.")] = None
    markdown: Annotated[Path | None, Option(help="Write the result as Markdown.")] = None


class Resampling(OptionGroup, title="Intervals"):
    """Says how intervals are made."""

    seed: Annotated[
        int, Option(help="Seeds the split into tuning and validation, and the resampling.")
    ] = 0
    confidence: Confidence = 0.95
    resamples: Annotated[int, Option(help="How many resamples each interval is made from.")] = 2000


class Tolerances(OptionGroup):
    """Limits the errors of each question."""

    max_false_pass: Annotated[
        float | None, Option(help="The share of bad cases that may pass.", show_default="0.05")
    ] = None
    max_false_fail: Annotated[
        float | None, Option(help="The share of good cases that may fail.", show_default="0.10")
    ] = None


class Budgets(OptionGroup):
    """Limits the errors of a whole gate."""

    max_escapes: Annotated[
        float | None,
        Option(
            help="Under budget: the share of all changes that may be bad and approved.",
            show_default="0.02",
        ),
    ] = None
    max_wrong_blocks: Annotated[
        float | None,
        Option(
            help="Under budget: the share of all changes that may be good and blocked.",
            show_default="0.05",
        ),
    ] = None


class CostAndPace(OptionGroup, title="Cost and pace"):
    """Limits what asking the grader may cost."""

    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the suite and estimate the cost, but send nothing.")
    ] = False
    max_cost: Annotated[
        float | None, Option(help="Stop before this command spends more dollars.")
    ] = None
    requests_per_second: Annotated[
        float | None, Option(help="The most requests to send in a second.", show_default="20")
    ] = None
    tokens_per_second: Annotated[
        float | None, Option(help="The most tokens to send in a second.", show_default="100000")
    ] = None
    concurrency: Annotated[
        int | None,
        Option(help="The most requests in flight.", show_default="a second's worth, 4 to 64"),
    ] = None


class Service(OptionGroup, title="The grader"):
    """Says which grader to ask."""

    model: Annotated[str | None, Option(help="The model to ask.", show_default="jevcal.toml's")] = (
        None
    )
    base_url: Annotated[
        str | None,
        Option(help="The grader's server.", show_default="TYPESAFE_BASE_URL, or the vendor's"),
    ] = None
    simulate: Annotated[
        bool,
        Option("--simulate", help="Ask a simulated grader, which needs no key and proves nothing."),
    ] = False
    timeout: Annotated[
        float | None, Option(help="How many seconds to wait for each reply.", show_default="30")
    ] = None
    retries: Annotated[int | None, Option(help="How often to send a failed request again.")] = None


class LabelTable(OptionGroup, title="Reading a table"):
    """Says how to read a table of labels."""

    yes_means: YesMeans = None
    labels: Annotated[
        Path | None, Option(help="A table of labels, with the columns case_id, question and label.")
    ] = None
    columns: Annotated[
        list[str] | None,
        Option(
            "--column",
            help="Your name for one of jevcal's columns, as in label=truth. #1 is the first, "
            "a+b joins two, and a dotted path leads into JSON.",
            metavar="NAME=VALUE",
        ),
        ParsedBy(column_names),
    ] = None
    label_words: LabelWord = None
    encoding: Encoding = None
    sheet: Annotated[str | None, Option(help="Which sheet of a workbook to read.")] = None


class Reading(LabelTable, title="Reading a table"):
    """Says how to read a table of grades."""

    passing: Annotated[
        list[str] | None,
        Option(
            help="The options of a choice, or the levels of a score, that pass.",
            metavar="[QUESTION=]A,B",
        ),
        ParsedBy(listed_options),
    ] = None
    config: Annotated[
        Path | None, Option(help="A jevcal.toml with settings for a table and its questions.")
    ] = None
    question: Annotated[
        str | None, Option(help="Name a table's one question, or pick one of several.")
    ] = None
    graders: Annotated[
        list[str] | None, Option("--grader", help="A column that holds one grader's grades.")
    ] = None
    wide: Annotated[
        list[str] | None,
        Option(
            help="The columns of a table that has one for each question, run, option, label or"
            " reviewer, as in run=r1,r2 or run=run_* or option=p_{}.",
            metavar="NAME=VALUE",
        ),
        ParsedBy(pairs),
    ] = None
    scale: Annotated[
        list[str] | None,
        Option(
            help="The scale of grades that are scores. NAME=0:4 sets a grader's or a question's.",
            metavar="LOW:HIGH",
        ),
        ParsedBy(scales),
    ] = None
    label_columns: Annotated[
        list[str] | None,
        Option("--label-column", help="Like --column, for --labels alone.", metavar="NAME=VALUE"),
        ParsedBy(column_names),
    ] = None
    grade_words: Annotated[
        list[str] | None,
        Option(
            "--grade-word",
            help="Respell a grade or a pick, as in Tie=0. With =none, it is missing.",
            metavar="NAME=VALUE",
        ),
        ParsedBy(pairs),
    ] = None
    swapped: Annotated[
        str | None,
        Option(help="The column of picks that were made in the other order.", metavar="COLUMN"),
    ] = None
    records: Annotated[
        str | None, Option(help="The key of the list of cases inside a JSON file.", metavar="KEY")
    ] = None
    label_scale: Annotated[
        str | None, Option(help="The scale of labels that are ratings.", metavar="LOW:HIGH")
    ] = None
    pass_if: Annotated[
        str | None, Option(help="The ratings that count as a pass, as in '>=3'.")
    ] = None
    consensus: Annotated[
        str | None, Option(help="Whether a label needs `unanimous` reviewers or a `majority`.")
    ] = None
