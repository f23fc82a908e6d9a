"""The arguments and the groups of options that several commands share. Each is declared once."""

from functools import partial
from pathlib import Path

from jevcal.cli.flags import Flag, column_names, listed_options, pairs, path_argument, yes_means_of
from jevcal.rules import RULES

SOURCE = path_argument("source", "A grade table, a folder of them, or a suite's folder.")
SUITE = path_argument("suite", "A suite's folder. [default: .]", default=".")
JSON = Flag("json", bool, "Print only JSON on standard output.")
OUT = Flag("out", Path, "Write the result's files to this folder.", metavar="DIR")
NO_STATES = Flag("no_states", bool, "Leave the changes' text out of the report.")
FOR_CI = (
    Flag("junit", Path, "Write the result as JUnit XML.", metavar="FILE"),
    Flag("markdown", Path, "Write the result as Markdown.", metavar="FILE"),
)

pairs_flag = partial(Flag, kind=list[str], metavar="NAME=VALUE", parse=pairs)

MODEL = Flag("model", str, "Which model's grades to read, if there are several.")
RUN = Flag("run", str, "Which run to read: an id, latest or previous. [default: the latest whole]")
CONFIDENCE = Flag("confidence", float, "Confidence level of intervals and bounds.", default=0.95)
RESAMPLING = (
    Flag("seed", int, "Seeds the split into tuning and validation, and the resampling.", default=0),
    CONFIDENCE,
    Flag("resamples", int, "How many resamples each interval is made from.", default=2000),
)
VALIDATION_SHARE = Flag("validation_share", float, "The share of groups held out.", default=0.5)
TUNING_ONLY = Flag("tuning_only", bool, "Read only the tuning cases, and leave validation unread.")
TOLERANCES = (
    Flag("max_false_pass", float, "The share of bad changes that may pass. [default: 0.05]"),
    Flag("max_false_fail", float, "The share of good changes that may fail. [default: 0.10]"),
)
BUDGETS = (
    Flag(
        "max_escapes",
        float,
        "Under budget: the share of all changes that may be bad and approved. [default: 0.02]",
    ),
    Flag(
        "max_wrong_blocks",
        float,
        "Under budget: the share of all changes that may be good and blocked. [default: 0.05]",
    ),
)
RULE = Flag(
    "rule",
    str,
    "How lines are chosen and proven. [default: jevcal.toml's, or bounded]",
    metavar="|".join(RULES),
)
BY = Flag(
    "by", str, "Also give results for each tag, or each value of a column.", metavar="tags|COLUMN"
)
BAD_SHARE = Flag("bad_share", float, "The share of your changes that are bad.")
THRESHOLDS = Flag("thresholds", Path, "The saved lines. [default: the suite's thresholds.toml]")
JOURNAL = Flag("journal", Path, "The journal or, to read, a folder of them. [default: the suite's]")
REPO = Flag("repo", Path, "The clone that changes are read from.", default=Path())
REVIEWER = Flag("reviewer", str, "Your name, kept with each label. [default: git's]", default="")
COST_AND_PACE = (
    Flag("dry_run", bool, "Check the suite and estimate the cost, but send nothing."),
    Flag("max_cost", float, "Stop before this command spends more dollars."),
    Flag("requests_per_second", float, "The most requests to send in a second. [default: 20]"),
    Flag("tokens_per_second", float, "The most tokens to send in a second. [default: 100000]"),
    Flag("concurrency", int, "The most requests in flight. [default: a second's worth, 4 to 64]"),
)
SERVICE = (
    Flag("model", str, "The model to ask. [default: jevcal.toml's]"),
    Flag("base_url", str, "The grader's server. [default: TYPESAFE_BASE_URL, or the vendor's]"),
    Flag("timeout", float, "How many seconds to wait for each reply. [default: 30]"),
    Flag("retries", int, "How often to send a failed request again."),
)

YES_MEANS = Flag(
    "yes_means",
    list[str],
    "Whether a high grade is a pass or a fail. QUESTION=fail says it for one question.",
    metavar="pass|fail",
    parse=yes_means_of,
)
LABEL_WORD = pairs_flag(
    "label_words", help="Another word for a label, as in LGTM=pass.", name="--label-word"
)
ENCODING = Flag("encoding", str, "The table's text encoding. [default: utf-8]")
LABEL_TABLE = (
    YES_MEANS,
    Flag("labels", Path, "A table of labels, with the columns case_id, question and label."),
    pairs_flag(
        "columns",
        help=(
            "Your name for one of jevcal's columns, as in label=truth. #1 is the first, a+b joins "
            "two, and a dotted path leads into JSON."
        ),
        name="--column",
        parse=column_names,
    ),
    LABEL_WORD,
    ENCODING,
    Flag("sheet", str, "Which sheet of a workbook to read."),
)
READING = (
    *LABEL_TABLE,
    Flag(
        "passing",
        list[str],
        "The options of a choice, or the levels of a score, that pass.",
        metavar="[QUESTION=]A,B",
        parse=listed_options,
    ),
    Flag("config", Path, "A jevcal.toml with settings for a table and its questions."),
    Flag("question", str, "Name a table's one question, or pick one of several."),
    Flag("graders", list[str], "A column that holds one grader's grades.", name="--grader"),
    pairs_flag(
        "wide",
        help=(
            "The columns of a table that has one for each question, run, option, label or "
            "reviewer, as in run=r1,r2 or run=run_* or option=p_{}."
        ),
    ),
    Flag(
        "scale",
        list[str],
        "The scale of grades that are scores. NAME=0:4 sets a grader's or a question's.",
        metavar="LOW:HIGH",
        parse=partial(pairs, bare="*"),
    ),
    pairs_flag(
        "label_columns",
        help="Like --column, for --labels alone.",
        name="--label-column",
        parse=column_names,
    ),
    pairs_flag(
        "grade_words",
        help="Respell a grade or a pick, as in Tie=0. With =none, it is missing.",
        name="--grade-word",
    ),
    Flag(
        "swapped", str, "The column of picks that were made in the other order.", metavar="COLUMN"
    ),
    Flag("records", str, "The key of the list of cases inside a JSON file.", metavar="KEY"),
    Flag("label_scale", str, "The scale of labels that are ratings.", metavar="LOW:HIGH"),
    Flag("pass_if", str, "The ratings that count as a pass, as in '>=3'."),
    Flag("consensus", str, "Whether a label needs `unanimous` reviewers or a `majority`."),
)
