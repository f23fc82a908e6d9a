"""Checks a whole `thresholds.toml` against a source. Nothing is written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from jevcal.base.errors import listed, percent
from jevcal.base.reasons import Reason
from jevcal.certify import freshness
from jevcal.certify.budget_check import budget_causes
from jevcal.certify.freshness import CLOCK_SKEW
from jevcal.certify.recheck import Rechecked, recheck_question
from jevcal.certify.saved_lines import saved_policy
from jevcal.certify.whole_gate import Joint, Member, certify_cap
from jevcal.data.dataset import Dataset, NoGradesError, Provenance
from jevcal.data.labels import LabelTable
from jevcal.data.read_options import ModelChoiceError
from jevcal.gate.thresholds import Thresholds
from jevcal.rules.rule import CertifyOptions
from jevcal.sources import Source
from jevcal.stats.arrays import ratio


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What stands against the file as a whole, and against each of its questions."""

    causes: Sequence[Reason]
    graded_at: datetime | None
    newest: Dataset | None = None
    calibrated_run: str | None = None
    notes: Sequence[Reason] = ()
    questions: Mapping[str, Rechecked] = field(default_factory=dict)


def _over_the_cap(
    saved: Thresholds, labels: LabelTable, found: Mapping[str, Rechecked]
) -> Iterator[Reason]:
    members = {
        name: Member(data, saved.questions[name].lines, saved.questions[name].mode)
        for name in dict.fromkeys((*(saved.gate_questions or ()), *saved.acting))
        if name in found and (data := found[name].data)
    }
    # A question whose cases could not be found has a cause of its own.
    if saved.max_gate_false_fail is None or not saved.acting or set(saved.acting) - set(members):
        return
    # The cap is judged in the certificate's own groups, where it recorded them.
    first = next(iter(members.values())).data
    groups = labels.groups + np.uint32(first.sample.groups.max(initial=0) + 1)
    groups[first.rows] = first.sample.groups
    cap = certify_cap(labels, members, saved.max_gate_false_fail, saved.confidence, groups=groups)
    if loose := [name for name in saved.acting if not cap.allows(saved.questions[name].lines)]:
        yield Reason(
            "not_proven",
            f"At the fail lines of {listed(loose)}, the whole gate is not proven to block at most "
            f"{percent(cap.tolerance)} of good changes.",
        )


def _cap_broken_in(run: Dataset, saved: Thresholds) -> Iterator[Reason]:
    """Each question may stay within its own tolerance while their errors add up past the cap."""
    members = [
        Member(run.by_question[name], saved.questions[name].lines, saved.questions[name].mode)
        for name in saved.acting
        if name in run.questions
    ]
    if (cap := saved.max_gate_false_fail) is None or not members:
        return
    joint = Joint(run.labels, members)
    planned = joint.calls[joint.good].sum()
    if (rate := ratio(joint.outcomes().failed[joint.good].sum(), planned)) > cap:
        yield Reason(
            "drifted",
            f"In run {run.run_in_words}, the whole gate blocks {percent(rate)} of good changes, "
            f"over its cap of {percent(cap)}.",
        )


def _picked_cap(saved: Thresholds, dataset: Dataset) -> Iterator[Reason]:
    left_out = [
        name
        for name, each in saved.questions.items()
        if each.lines.fail_line is not None
        and name not in (saved.gate_questions or saved.questions)
        and name in dataset.questions
        and dataset.questions[name].in_gate
    ]
    if left_out:
        yield Reason(
            "cap_picked",
            f"The gate's cap leaves out {listed(left_out)}, "
            "for how they did on these same labels, so it may be too hopeful. "
            "Calibrate again, with in_gate = false for any that you drop.",
        )


def _graded_at(saved: Thresholds, grades: Provenance, *, has_newer_run: bool) -> datetime | None:
    """The grades' own date. The file's can only make it older, unless a newer run renewed it."""
    if grades.has_unreadable_dates:
        return None
    own = grades.graded_at
    if has_newer_run:
        return own
    if own is None or saved.graded_at is None or saved.graded_at > datetime.now(UTC) + CLOCK_SKEW:
        return saved.graded_at
    return min(own, saved.graded_at)


def verify(source: Source, saved: Thresholds, *, accept_observed: bool) -> Verification:
    suite = source.suite
    try:
        newest = source.dataset(needs_yes_means=False, even_incomplete=True)
    except NoGradesError as error:
        causes = [Reason("grades_missing", str(error))]
        return Verification(causes=causes, graded_at=saved.graded_at)
    except ModelChoiceError as error:
        if source.options.model is not None or suite is None:
            raise
        return Verification(causes=[Reason("model_changed", str(error))], graded_at=saved.graded_at)
    notes = list(newest.notes)
    causes = list(freshness.changed_grader(saved, newest, suite))
    history = None
    if suite is not None:
        from jevcal.certify.history import RunHistory

        history = RunHistory(source, suite, saved, newest)
        causes += (*history.thinner_run(), *history.lost_runs())
        if suite.gap:
            notes.remove(suite.gap.reason)
            causes.append(suite.gap.reason)
        notes += freshness.unsaved_settings(saved, suite)
    found = {}
    for name, question in saved.questions.items():
        options = CertifyOptions(
            policy=saved_policy(question),
            confidence=saved.confidence,
            accept_observed=accept_observed,
        )
        found[name] = recheck_question(name, question, newest, history, options)
    if not saved.budget and any(each.rule == "budget" for each in saved.questions.values()):
        causes.append(Reason("not_proven", "The file has lost its [budget] table. Restore it."))
    if saved.budget and not any(each.causes for each in found.values()):
        causes += budget_causes(saved, newest, history)
    elif not accept_observed:
        causes += _over_the_cap(saved, newest.labels, found)
    for run in history.watched if history and not saved.budget else ():
        causes += _cap_broken_in(run, saved)
    notes += () if saved.budget else _picked_cap(saved, newest)
    graded_at = _graded_at(saved, newest.provenance, has_newer_run=bool(history and history.since))
    return Verification(
        causes=[*causes, *freshness.unrecorded_wordings(saved, newest)],
        graded_at=graded_at,
        newest=newest,
        calibrated_run=history.calibrated_run if history else None,
        notes=notes,
        questions=found,
    )
