"""Puts the result of `rank` into words and tables."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from jevcal.analysis.ranked_questions import QuestionRanking
from jevcal.analysis.ranking import TESTED, Standing, Standings
from jevcal.analysis.results.ranking import Ranking
from jevcal.base.errors import counted, listed, percent
from jevcal.base.files.csv import csv_of_records
from jevcal.base.result import SIMULATED
from jevcal.model.shown_lines import both_lines
from jevcal.report.blocks import Block, Fact, Facts, Grid, Heading, notes
from jevcal.report.digits import decimals_for
from jevcal.report.latex import latex
from jevcal.report.markdown import markdown
from jevcal.report.plain_judges import picks_facts, with_bound
from jevcal.stats.rates import Estimate

TITLES = {
    "auc": "AUC",
    "brier": "Brier",
    "variance": "Variance",
    "decided": "Decided",
    "accuracy": "Accuracy",
}
# With more pairs than this, the terminal shows only each grader against the next.
_MOST_PAIRS = 6
_ABOUT_THE_TABLES = ("cases_not_shared", "not_ranked", "states_differ")


def _estimate_text(measure: str, found: Estimate, sign: str = "") -> str:
    width = (found.high or 0) - (found.low or 0)

    def one(value: float) -> str:
        if measure in ("decided", "accuracy"):
            return f"{value:{sign}.{decimals_for(100 * width, 1)}%}"
        digits = ".2g" if measure == "variance" else f".{decimals_for(width, 3)}f"
        return f"{value:{sign}{digits}}"

    if found.value is None:
        return "n/a"
    if found.low is None or found.high is None:
        return one(found.value)
    return f"{one(found.value)} ({one(found.low)} to {one(found.high)})"


def _rank(standing: Standing) -> str:
    if standing.best_rank < standing.worst_rank:
        return f"{standing.rank} ({standing.best_rank} to {standing.worst_rank})"
    return str(standing.rank)


def measures_of(table: Standings) -> list[str]:
    each = table.graders.values()
    return [m for m in TITLES if any(getattr(standing, m).value is not None for standing in each)]


def standings_grid(result: Ranking, question: str, table: Standings) -> Grid:
    measures = measures_of(table)
    has_blanks = any(standing.answered < 1 for standing in table.graders.values())
    rows = [
        [
            name,
            _rank(standing),
            *([percent(standing.answered)] if has_blanks else []),
            *(
                _estimate_text(m, getattr(standing, m))
                + ("*" if m == "brier" and question in result.graders[name].scales else "")
                for m in measures
            ),
        ]
        for name, standing in table.graders.items()
    ]
    return Grid(
        ["Grader", "Rank", *(["Answered"] if has_blanks else []), *(TITLES[m] for m in measures)],
        rows,
    )


def differences_grid(table: Standings, *, every_pair: bool) -> Grid:
    measures = [m for m in measures_of(table) if m in TESTED]
    neighbours = set(pairwise(table.graders))
    rows = [
        [
            f"{each.first} minus {each.second}",
            *(_estimate_text(m, getattr(each, m), "+") for m in measures),
            ", ".join(TITLES[m] for m in measures if getattr(each, m).apart) or "can't tell",
        ]
        for each in table.differences
        if every_pair or (each.first, each.second) in neighbours
    ]
    return Grid(["Difference", *(TITLES[m] for m in measures), "Told apart by"], rows)


def verdict_facts(table: Standings) -> Iterator[Fact]:
    by = TITLES[table.ranked_by]
    names = list(table.graders)
    best = table.graders[names[0]]
    if len(names) == 1:
        return
    if getattr(best, table.ranked_by).value is None:
        yield "Best", f"unknown: {by} takes both good and bad cases"
        return
    if best.tied_with:
        yield "Best", f"no clear winner: {listed([names[0], *best.tied_with], 12)} lead by {by}"
    else:
        yield "Best", f"{names[0]}, ahead of all others by {by}"
    ties = [
        f"{name} and {listed(later, 12)}"
        for at, (name, standing) in enumerate(table.graders.items())
        if (later := [other for other in standing.tied_with if other in names[at:]])
    ]
    for at, tie in enumerate(ties):
        yield "" if at else f"Too close by {by}", tie


def caption(result: Ranking, question: str, part: str | None) -> str:
    whole = result.questions[question]
    table = whole if part is None else whole.slices[part]
    where = "" if part is None else f", {result.by} = {part}"
    groups = f" in {counted(table.groups, 'group')}" if table.groups < table.cases else ""
    return f"{question}{where} ({counted(table.cases, 'case')}{groups})"


def lines_facts(result: Ranking, question: str) -> Iterator[Fact]:
    for name, entrant in result.questions[question]._entrants.items():
        yield name, both_lines(entrant.lines, result.graders[name].scales.get(question))


def headline(result: Ranking) -> str:
    graders = counted(len(result.graders), "grader")
    return f"{graders} on {counted(len(result.questions), 'question')}"


def legend(result: Ranking) -> str:
    limits = dict.fromkeys(
        f"{percent(q.max_false_pass)} of bad cases and fail at most {percent(q.max_false_fail)} "
        "of good ones"
        for q in result.questions.values()
    )
    said = ["Tuning cases only."] if result.tuning_only else []
    said.append(f"Intervals have {percent(result.confidence)} confidence.")
    if len(result.graders) > 1:
        said.append("Those of differences are paired, and corrected for the number of tests.")
    if any("auc" in measures_of(table) for table in result.questions.values()):
        said.append("A higher AUC is better, and a coin scores 0.5. A lower Brier score is better.")
    if any("decided" in measures_of(table) for table in result.questions.values()):
        said.append(
            "Decided is the share of cases that need no person, at lines proven to pass at most "
            f"{', or '.join(limits)}."
        )
    if any(grader.scales for grader in result.graders.values()):
        said.append("* Brier of a rescaled score.")
    return " ".join(said)


def _plain_judges(table: QuestionRanking) -> Iterator[Block]:
    each = table.yes_or_no.items()
    if rows := [
        [name, with_bound(q.false_pass_rate), with_bound(q.false_fail_rate)] for name, q in each
    ]:
        yield Grid(["Says only yes or no", "Bad passed", "Good failed"], rows)
    for grader, picks in table.picks.items():
        yield Heading(f"{grader}, on all its cases")
        yield Facts(list(picks_facts(picks)))


def ranking_blocks(result: Ranking) -> Iterator[Block]:
    yield Heading(f"jevcal rank: {headline(result)}")
    if result.simulated:
        yield SIMULATED
    for name, whole in result.questions.items():
        for part, table in [(None, whole), *whole.slices.items()]:
            yield Heading(caption(result, name, part))
            if facts := list(verdict_facts(table)):
                yield Facts(facts)
            yield standings_grid(result, name, table)
            if part is None and table.differences:
                yield differences_grid(table, every_pair=len(table.differences) <= _MOST_PAIRS)
            if part is None:
                yield from _plain_judges(whole)
    yield from notes(result.notes)
    yield legend(result)


def _table_blocks(result: Ranking) -> Iterator[Block]:
    simulated = ", simulated grades" if result.simulated else ""
    for name, whole in result.questions.items():
        for part, table in [(None, whole), *whole.slices.items()]:
            yield Heading(caption(result, name, part) + simulated)
            yield standings_grid(result, name, table)
    yield from (note.message for note in result.notes if note.code in _ABOUT_THE_TABLES)
    yield legend(result)


TABLES: dict[str, Callable[[Ranking], str]] = {
    "csv": lambda result: csv_of_records(result.rows()),
    "markdown": lambda result: markdown(_table_blocks(result)),
    "latex": lambda result: latex(_table_blocks(result)),
}
