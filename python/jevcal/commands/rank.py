"""Any number of graders side by side, on the cases that they share."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from jevcal.analysis.ranking import Contest, Entrant, rank_together
from jevcal.base.errors import InputError, counted, listed
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.base.validation import one_of
from jevcal.certify.evidence import cases_of, why_no_lines
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.data.pairing import differing_states, shared_by_all
from jevcal.data.read_options import ONLY_FOR_TABLES, ReadOptions, TableOptions
from jevcal.data.slicing import slice_rows
from jevcal.gate.lines import Lines
from jevcal.readers.tables.grade_table import GradeTable
from jevcal.report.presenter import PRESENTER
from jevcal.results.ranking import QuestionRanking, RankedGrader, Ranking
from jevcal.rules import anytime, exact
from jevcal.rules.rule import CertifyOptions
from jevcal.sources import open_suite, suite_folder, with_suggestions
from jevcal.stats.arrays import Flags, Resampling
from jevcal.stats.split import TUNING, VALIDATION

_RULES = {"exact": exact.RULE, "anytime": anytime.RULE}


def _of_suite(folder: Path, reading: ReadOptions) -> list[Dataset]:
    from jevcal.suites.grades import read_suite_grades
    from jevcal.suites.runs.choice import logged_models

    suite = open_suite(folder, reading)
    models = [] if reading.model or reading.run else logged_models(suite)
    readings = [replace(reading, model=model) for model in models] or [reading]
    return [read_suite_grades(suite, each) for each in readings]


def _load(sources: Sequence[Any], reading: ReadOptions) -> list[Dataset]:
    """Every model of every source. With a suite among them, a table's options are not for it."""
    tables = {}
    for at, source in enumerate(sources):
        if suite_folder(source) is None:
            with with_suggestions(source, reading):
                tables[at] = GradeTable(source, reading, unnamed=_stem(source, at))
    graders = [model for table in tables.values() for model in table.models]
    unset: dict[str, Any] = dict.fromkeys(ONLY_FOR_TABLES if tables else ())
    for_suites = replace(reading, **unset)
    datasets = []
    for at, source in enumerate(sources):
        if folder := suite_folder(source):
            datasets += _of_suite(folder, for_suites)
            continue
        with with_suggestions(source, reading):
            models = [reading.model] if reading.model else tables[at].models
            datasets += (tables[at].dataset(model, graders) for model in models)
    return datasets


def _stem(source: Any, position: int) -> str:
    return Path(source).stem if isinstance(source, str | os.PathLike) else f"table {position + 1}"


def _named(datasets: Sequence[Dataset]) -> dict[str, Dataset]:
    """By model. Where several sources have the same one, by source too."""
    counts = Counter(dataset.model for dataset in datasets)
    named = {
        str(d.model) if counts[d.model] == 1 else f"{d.model} ({d.source})": d for d in datasets
    }
    if len(named) < len(datasets):
        raise InputError("two graders have the same model and source. Give each its own model.")
    if len(named) < 2:
        raise InputError(
            f"there is only one grader, {listed(named)}. Give more sources, or --grader COLUMN "
            "for each."
        )
    return named


class _Question:
    def __init__(self, shared: Mapping[str, QuestionData], rule: str, plan: Resampling) -> None:
        self._shared = shared
        self._plan = plan
        self.first = next(iter(shared.values()))
        # The same tolerances for all, whatever each source's settings say.
        self.policy = replace(self.first.question.policy, rule=rule)
        self._rule = _RULES[rule]

    def _lines(self, asked: QuestionData, read: Flags) -> Lines:
        question = asked.question
        if why_no_lines(asked):
            return Lines(question.polarity, None, None)
        starts = {k: getattr(question.policy, k) for k in ("start_pass_line", "start_fail_line")}
        policy = replace(self.policy, **starts)
        own = replace(asked, question=replace(question, policy=policy), fresh=asked.fresh & read)
        terms = CertifyOptions(policy=policy, confidence=self._plan.confidence)
        return self._rule.certified_lines(cases_of(own), terms)

    def entrants(self, read: Flags) -> dict[str, Entrant]:
        return {
            name: Entrant(sample=asked.sample.take(read), lines=self._lines(asked, read))
            for name, asked in self._shared.items()
        }


def _left_out(name: str, graders: Mapping[str, Dataset], shared: QuestionData) -> Iterator[Reason]:
    each = {grader: dataset.asked[name] for grader, dataset in graders.items()}
    labelled = {
        c for own in each.values() for c in (*own.sample.names(own.labelled), *own.ungraded)
    }
    if lost := labelled.difference(shared.sample.ids):
        lacking = [
            grader
            for grader, own in each.items()
            if lost.difference(own.sample.names(own.sample.answered & ~own.sample.incomplete))
        ]
        yield Reason(
            "cases_not_shared",
            f"{name}: left out {counted(len(lost), 'labelled case')} that "
            f"{listed(lacking) or 'some grader'} did not answer in full: {listed(sorted(lost))}.",
        )


def _source_notes(graders: Mapping[str, Dataset]) -> Iterator[Reason]:
    first, *others = graders.values()
    yield from (note for dataset in graders.values() for note in dataset.notes)
    if differing := sorted({name for other in others for name in differing_states(first, other)}):
        message = f"The graders were sent different states for {listed(differing)}."
        yield Reason("states_differ", message)


def rank(
    *sources: Any,
    by: str | None = None,
    rule: str = "exact",
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    tuning_only: bool = False,
    seed: int = 0,
    confidence: float = 0.95,
    resamples: int = 2000,
    **options: Unpack[TableOptions],
) -> Ranking:
    """Sets graders side by side on the cases that they share, and says which really differ.

    Each source is a suite's folder, a table's path or a frame, and each of its models, or of the
    columns in `graders`, is a grader. The options are those of `jevcal rank`.
    """
    plan = Resampling(resamples, confidence, seed)
    one_of(rule, "rule", _RULES)
    policy = {"max_false_pass": max_false_pass, "max_false_fail": max_false_fail, "rule": rule}
    graders = _named(_load(sources, ReadOptions(**options, by=by, seed=seed, policy=policy)))
    datasets = list(graders.values())
    notes = list(_source_notes(graders))
    wholes = {}
    slices = {}
    policies = {}
    for name in dict.fromkeys(name for dataset in datasets for name in dataset.questions):
        if lacking := [grader for grader, d in graders.items() if name not in d.questions]:
            notes.append(Reason("not_ranked", f"{name} was not asked of {listed(lacking)}."))
            continue
        shared = dict(zip(graders, shared_by_all(datasets, name), strict=True))
        question = _Question(shared, rule, plan)
        first = question.first
        notes += _left_out(name, graders, first)
        read = first.within(*([TUNING] if tuning_only else [TUNING, VALIDATION])) & first.labelled
        if not read.any():
            notes.append(Reason("not_ranked", f"{name} has no labelled case that all answered."))
            continue
        policies[name] = question.policy
        wholes[name] = question.entrants(read)
        for part, (_, rows) in slice_rows(datasets[0], first, read, by).items() if by else ():
            slices[name, part] = question.entrants(np.isin(np.arange(len(read)), rows))
    if not wholes:
        raise InputError(
            "the graders share no graded, labelled case, so there is nothing to rank. Check the "
            "labels, the ids and the questions' names."
        )
    overall = rank_together([Contest(entrants, plan) for entrants in wholes.values()])
    sliced = dict(
        zip(slices, rank_together([Contest(e, plan) for e in slices.values()]), strict=True)
    )
    return Ranking(
        schema=JSON_SCHEMA,
        simulated=any(dataset.simulated for dataset in datasets),
        rule=rule,
        confidence=plan.confidence,
        resamples=plan.resamples,
        seed=int(plan.seed),
        tuning_only=tuning_only,
        by=by,
        graders={
            name: RankedGrader(
                source=dataset.source,
                model=dataset.model,
                run=dataset.run,
                scales={key: q.scale for key, q in dataset.questions.items() if q.scale},
            )
            for name, dataset in graders.items()
        },
        questions={
            name: QuestionRanking(
                **vars(standings),
                max_false_pass=policies[name].max_false_pass,
                max_false_fail=policies[name].max_false_fail,
                slices={part: found for (own, part), found in sliced.items() if own == name},
                _entrants=wholes[name],
            )
            for name, standings in zip(wholes, overall, strict=True)
        },
        notes=tuple(dict.fromkeys(notes)),
        _presenter=PRESENTER,
    )
