"""One judged question as its part of the result."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from jevcal.analysis import advice
from jevcal.analysis.annotators import Annotators, ReviewerVotes, measure_annotators
from jevcal.analysis.automation import Automation, certify_automation
from jevcal.base.errors import counted
from jevcal.base.reasons import Reason
from jevcal.base.result import optional
from jevcal.certify.certification import CalibrateOptions, Judged
from jevcal.data.dataset import BAND, KNOWN_BAD, Dataset
from jevcal.data.scales import as_score
from jevcal.data.slicing import tag_counts
from jevcal.gate.thresholds import MODES, mode_for
from jevcal.results.amendments import Amendments
from jevcal.results.calibration import QuestionCalibration
from jevcal.rules.measures import MeasureRequest, Measures
from jevcal.stats.accuracy import measure_options
from jevcal.stats.distribution import DEFAULT_THRESHOLD, describe
from jevcal.stats.recalibrate import recalibrate
from jevcal.stats.split import TUNING, VALIDATION


def requests_for(judged: Judged, options: CalibrateOptions) -> dict[str, MeasureRequest]:
    asked = judged.asked
    cases = judged.cases
    nothing = asked.part()
    request = partial(
        MeasureRequest, lines=judged.lines, baseline_rate=optional(cases.tuning.histogram.yes_share)
    )
    found = {
        "tuning": request(cases.tuning),
        "band": request(nothing if judged.obstacle else asked.part(BAND)),
    }
    if judged.rule.holds_out:
        return found | {"validation": request(cases.evidence, tries=judged.terms.tries)}
    if options.tuning_only:
        return found | {"validation": request(nothing)}
    return found | {
        "validation": request(nothing if judged.obstacle else asked.part(VALIDATION)),
        "evidence": request(cases.evidence, bound=judged.rule.upper_bound),
    }


def _history(dataset: Dataset, judged: Judged) -> Iterator[Reason]:
    name = judged.asked.question.id
    if spent := dataset.spent.get(name):
        cases = counted(len(spent), "validation case" if judged.rule.holds_out else "case")
        yield Reason(
            "validation_spent",
            f"It was reworded after a look at {cases}, which now count as tuning. Proof needs "
            "fresh ones.",
        )
    elif not judged.rule.holds_out and dataset.worded.get(name):
        unused = judged.asked.within(TUNING) & judged.asked.labelled & ~judged.asked.fresh
        if unused.any():
            yield Reason(
                "tuning_spent",
                f"{counted(int(unused.sum()), 'tuning case')} helped to word it, and are no "
                "evidence.",
            )
    if (tries := judged.terms.tries) > 1:
        yield Reason(
            "lines_tried",
            f"{tries} pairs of lines were tried on these validation grades, and the bounds allow "
            "for that.",
        )
    if judged.looks:
        yield from judged.looks.warnings()


def _annotators(dataset: Dataset, judged: Judged, options: CalibrateOptions) -> Annotators | None:
    if not len(dataset.opinions):
        return None
    asked = judged.asked
    said = dataset.opinions.filter(question=list(dataset.questions).index(asked.question.id))
    read = asked.rows[judged.read]
    if not len(said := said.filter(np.isin(said["case"].to_numpy(), read))):
        return None
    opinions = ReviewerVotes(
        rows=np.searchsorted(read, said["case"].to_numpy()),
        reviewers=said["reviewer"].to_numpy(),
        votes=said["vote"].to_numpy(),
        ratings=said["rating"].to_numpy(),
    )
    return measure_annotators(asked.sample.take(judged.read), opinions, options.plan)


def _automation(judged: Judged, options: CalibrateOptions) -> Automation | None:
    asked = judged.asked
    if options.max_error is None or not asked.question.options:
        return None
    evidence = asked.sample.take(asked.fresh & (asked.sample.labelled_options >= 0))
    return certify_automation(
        evidence, options.max_error, grows=judged.rule.allows_growth, plan=options.plan
    )


def question_result(
    dataset: Dataset,
    judged: Judged,
    measured: Mapping[str, Measures],
    options: CalibrateOptions,
    *,
    look: str | None,
    unamended: Judged,
) -> QuestionCalibration:
    asked = judged.asked
    question = asked.question
    certificate = judged.certificate
    sample = asked.sample.take(judged.read)
    validation = None if options.tuning_only else measured["validation"]
    evidence = measured.get("evidence")
    warnings = [reason for name, each in judged.slices.items() for reason in each.warnings(name)]
    if not judged.obstacle:
        sides = {"tuning": measured["tuning"], "validation": validation}
        warnings += advice.warnings(asked, sides, evidence, sample.mean_variance)
    disputed = set(dataset.disputed.get(question.id, ())).intersection(
        asked.sample.names(~asked.labelled)
    )
    amendments = Amendments(
        **dataset.changed.get(question.id, {}),
        holds_without=MODES.index(unamended.member.mode) >= MODES.index(judged.member.mode),
    )
    warnings += amendments.reasons()
    if annotators := _annotators(dataset, judged, options):
        warnings += annotators.warnings(question.policy)
    picked = measure_options(sample, question.options, options.plan) if question.options else None
    recalibration = None
    if options.recalibrate:
        held = requests_for(judged, options)["validation"].sample
        recalibration = recalibrate(
            options.recalibrate, judged.cases.tuning.histogram, held.histogram
        )
    return QuestionCalibration(
        verdict=certificate.verdict,
        reasons=certificate.reasons,
        next_step=advice.next_step(judged, warnings, evidence or measured["tuning"]),
        warnings=(*warnings, *judged.warnings, *_history(dataset, judged)),
        type=question.type,
        yes_means=question.yes_means,
        passing=question.passing,
        question_hash=question.hash,
        rule=question.policy.rule,
        may_block=certificate.may_block,
        may_approve=certificate.may_approve,
        mode=mode_for(certificate.verdict, certificate.may_block),
        max_false_pass=question.policy.max_false_pass,
        max_false_fail=question.policy.max_false_fail,
        max_escalation=question.policy.max_escalation,
        pass_line=judged.lines.pass_line,
        fail_line=judged.lines.fail_line,
        observed_pass_line=judged.choice.observed.pass_line,
        observed_fail_line=judged.choice.observed.fail_line,
        kept_start=judged.choice.kept_start,
        lines_tried=judged.terms.tries,
        baseline_rate=optional(judged.cases.tuning.histogram.yes_share),
        mean_variance=sample.mean_variance,
        labels_needed=certificate.labels_needed,
        proven_tolerances=certificate.proven_tolerances,
        unlabelled=int((~asked.labelled & ~asked.within(KNOWN_BAD)).sum())
        - len({*disputed, *dataset.withdrawn}),
        disputed=len(disputed),
        tuning=measured["tuning"],
        validation=validation,
        evidence=evidence,
        band=measured["band"] if measured["band"].cases else None,
        amendments=amendments,
        known_bad=certificate.known_bad,
        tags={} if judged.obstacle else tag_counts(dataset, asked, judged.read, judged.lines),
        slices=judged.slices,
        accuracy=picked.accuracy if picked else None,
        confusion=picked.confusion if picked else None,
        coverage=picked.coverage if picked else None,
        distribution=describe(sample, DEFAULT_THRESHOLD)
        if judged.obstacle and asked.has_grades
        else None,
        recalibration=recalibration,
        annotators=annotators,
        automation=_automation(judged, options),
        scale=question.scale,
        pass_score=as_score(judged.lines.pass_line, question.scale),
        fail_score=as_score(judged.lines.fail_line, question.scale),
        _holds_out=judged.rule.holds_out,
        _look=look,
    )
