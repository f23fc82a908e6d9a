"""Ranks graders question by question, on the cases that all of them answered."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from jevcal.analysis.blanks import Blanks
from jevcal.analysis.plain_judges import Picks, YesOrNo, measure_picks, measure_yes_or_no
from jevcal.analysis.ranking import Answered, Contest, Entrant, Standings, rank_together
from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.calibration.evidence import select_evidence, why_no_lines
from jevcal.calibration.rules import anytime, exact
from jevcal.calibration.rules.rule import CertifyOptions
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.labels import sides_read
from jevcal.model.pairing import differing_states, shared_by_all
from jevcal.model.slicing import slice_rows
from jevcal.stats.arrays import Flags, Resampling
from jevcal.stats.lines import Lines

RANKING_RULES = {"exact": exact.RULE, "anytime": anytime.RULE}


@dataclass(frozen=True, kw_only=True)
class QuestionRanking(Standings):
    """The graders' standings on one question, in all and in each of its `slices`."""

    max_false_pass: float
    max_false_fail: float
    slices: dict[str, Standings]
    # By grader, for those that give no probabilities. Picks count all of a grader's own cases.
    picks: dict[str, Picks]
    yes_or_no: dict[str, YesOrNo]
    _entrants: dict[str, Entrant]


class _SharedQuestion:
    def __init__(self, shared: Mapping[str, QuestionData], rule: str, plan: Resampling) -> None:
        self._shared = shared
        self._plan = plan
        self.first = next(iter(shared.values()))
        # The same tolerances for all, whatever each source's settings say.
        self.policy = replace(self.first.question.policy, rule=rule)
        self._rule = RANKING_RULES[rule]

    def _lines(self, data: QuestionData, read: Flags) -> Lines:
        question = data.question
        if why_no_lines(data):
            return Lines(question.polarity, None, None)
        starts = {k: getattr(question.policy, k) for k in ("start_pass_line", "start_fail_line")}
        policy = replace(self.policy, **starts)
        own = replace(data, question=replace(question, policy=policy), fresh=data.fresh & read)
        terms = CertifyOptions(policy=policy, confidence=self._plan.confidence)
        return self._rule.certified_lines(select_evidence(own), terms)

    def entrants(self, read: Flags, answered: Mapping[str, Answered]) -> dict[str, Entrant]:
        return {
            name: Entrant(
                sample=data.sample.take(read),
                lines=self._lines(data, read),
                answered=answered[name],
            )
            for name, data in self._shared.items()
        }


def _source_notes(graders: Mapping[str, Dataset]) -> Iterator[Reason]:
    first, *others = graders.values()
    yield from (note for dataset in graders.values() for note in dataset.notes)
    if differing := sorted({name for other in others for name in differing_states(first, other)}):
        message = f"The graders were sent different states for {listed(differing)}."
        yield Reason("states_differ", message)


def _picks(
    graders: Mapping[str, Dataset], name: str, plan: Resampling, *, tuning_only: bool
) -> dict[str, Picks]:
    each = {
        grader: measure_picks(dataset, name, plan, data.within(*sides_read(tuning_only)))
        for grader, dataset in graders.items()
        if not (data := dataset.by_question[name]).has_grades
    }
    return {grader: found for grader, found in each.items() if found}


def rank_questions(
    graders: Mapping[str, Dataset],
    *,
    rule: str,
    plan: Resampling,
    by: str | None,
    tuning_only: bool,
) -> tuple[dict[str, QuestionRanking], list[Reason]]:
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
        question = _SharedQuestion(shared, rule, plan)
        first = question.first
        blanks = Blanks(graders, name, sides_read(tuning_only))
        notes += blanks.notes()
        if not (read := first.within(*sides_read(tuning_only)) & first.labelled).any():
            notes.append(Reason("not_ranked", f"{name} has no labelled case that all answered."))
            continue
        policies[name] = question.policy
        wholes[name] = question.entrants(read, blanks.answered())
        answered = blanks.answered_by_slice(by) if by else {}
        for part, (_, rows) in slice_rows(datasets[0], first, read, by).items() if by else ():
            in_slice = np.isin(np.arange(len(read)), rows)
            slices[name, part] = question.entrants(in_slice, answered.get(part, blanks.answered()))
    if not wholes:
        raise InputError(
            "the graders share no graded, labelled case, so there is nothing to rank. Check the "
            "labels, the ids and the questions' names."
        )
    overall = rank_together([Contest(entrants, plan) for entrants in wholes.values()])
    sliced = rank_together([Contest(entrants, plan) for entrants in slices.values()])
    found = {
        name: QuestionRanking(
            **vars(standings),
            max_false_pass=policies[name].max_false_pass,
            max_false_fail=policies[name].max_false_fail,
            slices={
                part: each for (own, part), each in zip(slices, sliced, strict=True) if own == name
            },
            picks=_picks(graders, name, plan, tuning_only=tuning_only),
            yes_or_no={
                grader: said
                for grader, entrant in wholes[name].items()
                if (
                    said := measure_yes_or_no(entrant.sample, graders[grader].questions[name], plan)
                )
            },
            _entrants=wholes[name],
        )
        for name, standings in zip(wholes, overall, strict=True)
    }
    notes += (
        Reason(
            "inverted",
            f"{name}: the grades of {grader} run against the labels (AUC "
            f"{standing.auc.value:.2f}). "
            f"Check what yes means for it, as in --yes-means {grader}=fail.",
        )
        for name, table in found.items()
        for grader, standing in table.graders.items()
        if standing.auc.high is not None
        and standing.auc.value is not None
        and (standing.auc.high < 0.5 or standing.auc.value < 0.4)
    )
    return found, list(dict.fromkeys(notes))
