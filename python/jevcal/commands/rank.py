"""Any number of graders side by side, on the cases that they share."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from jevcal.analysis.ranked_questions import RANKING_RULES, rank_questions
from jevcal.analysis.results.ranking import RankedGrader, Ranking
from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError
from jevcal.base.validation import one_of
from jevcal.model.dataset import Dataset
from jevcal.model.model_names import is_simulated
from jevcal.model.read_options import (
    ONLY_FOR_TABLES,
    ReadOptions,
    TableOptions,
    describes_read_options,
)
from jevcal.report.presenter import PRESENTER
from jevcal.source import Source, open_source, suite_folder, together
from jevcal.stats.arrays import Resampling


def _open(given: Any, position: int, options: ReadOptions, *, has_tables: bool) -> Source:
    """With tables among the sources, the options for tables are not meant for a suite."""
    if suite_folder(given):
        unset: dict[str, Any] = dict.fromkeys(ONLY_FOR_TABLES if has_tables else ())
        return open_source(given, replace(options, **unset))
    is_path = isinstance(given, str | os.PathLike)
    return open_source(given, options, Path(given).stem if is_path else f"table {position + 1}")


def _named(datasets: Sequence[Dataset]) -> dict[str, Dataset]:
    """By model. Where several sources have the same one, by source too."""
    counts = Counter(dataset.model for dataset in datasets)
    named = {
        str(d.model) if counts[d.model] == 1 else f"{d.model} ({d.provenance.source})": d
        for d in datasets
    }
    if len(named) < len(datasets):
        raise InputError("two graders have the same model and source. Give each its own model.")
    return named


@describes_read_options
def rank(
    *sources: Any,
    by: str | None = None,
    rule: str = "anytime",
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    tuning_only: bool = False,
    seed: int = 0,
    confidence: float = 0.95,
    resamples: int = 2000,
    **options: Unpack[TableOptions],
) -> Ranking:
    """Sets graders side by side on the cases that they share, and says which really differ.

    A case that a grader left blank counts against its rank, and is not one that it decided.

    Parameters
    ----------
    *sources : path or frame
        Suites, grade tables or frames. Each of their models is a grader.
    by : str
        Also ranks within each value of this column, or within each of the `"tags"`.
    rule : "anytime" or "exact"
        The rule that proves the lines at which the share decided is counted.
    max_false_pass, max_false_fail : float
        The share of bad cases that may pass (0.05), and of good ones that may fail (0.10).
    tuning_only : bool
        Leaves validation unread.
    seed : int
        Seeds the split into tuning and validation, and the resampling.
    confidence : float
        The confidence level of intervals and bounds.
    resamples : int
        How many resamples each interval is made from.
    {read_options}

    Returns
    -------
    Ranking

    Examples
    --------
    >>> rank("scores.csv", graders=["a", "b"], yes_means="pass").table("latex")  # doctest: +SKIP
    """
    arguments = dict(locals())
    plan = from_arguments(Resampling, arguments)
    one_of(rule, "rule", RANKING_RULES)
    reading = replace(ReadOptions.of("rank", options, arguments), needs_split=tuning_only)
    has_tables = not all(map(suite_folder, sources))
    opened = [_open(each, at, reading, has_tables=has_tables) for at, each in enumerate(sources)]
    datasets = [
        each.counting("today") for source in together(opened) for each in source.each_model()
    ]
    graders = _named(datasets)
    questions, notes = rank_questions(graders, rule=rule, plan=plan, by=by, tuning_only=tuning_only)
    return Ranking(
        simulated=any(is_simulated(dataset.model) for dataset in datasets),
        rule=rule,
        confidence=plan.confidence,
        resamples=plan.resamples,
        seed=int(plan.seed),
        tuning_only=tuning_only,
        by=by,
        graders={
            name: RankedGrader(
                source=dataset.provenance.source,
                model=dataset.model,
                run=dataset.run,
                scales={key: q.scale for key, q in dataset.questions.items() if q.scale},
            )
            for name, dataset in graders.items()
        },
        questions=questions,
        notes=tuple(notes),
        _presenter=PRESENTER,
    )
