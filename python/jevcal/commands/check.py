"""Whether saved lines are still proven and current."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from jevcal.base.errors import InputError, listed, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.base.validation import one_of
from jevcal.certify import freshness
from jevcal.certify.evidence import changes_of, member_of
from jevcal.certify.freshness import CLOCK_SKEW
from jevcal.certify.recheck import Examined
from jevcal.certify.saved_lines import saved_policy, with_saved
from jevcal.certify.whole_gate import certify_cap
from jevcal.data.dataset import Dataset, NoGradesError
from jevcal.data.read_options import ModelChoiceError, PathLike, ReadOptions, TableOptions
from jevcal.gate.model_names import is_simulated
from jevcal.gate.thresholds import Thresholds, read_thresholds
from jevcal.results.check import Check
from jevcal.rules.rule import CertifyOptions, rule_named
from jevcal.sources import load, suite_folder
from jevcal.stats.arrays import Resampling

if TYPE_CHECKING:
    from jevcal.certify.history import History


@dataclass(kw_only=True)
class _Findings:
    newest: Dataset | None = None
    history: "History | None" = None
    causes: list[Reason] = field(default_factory=list)
    notes: list[Reason] = field(default_factory=list)
    examined: dict[str, Examined] = field(default_factory=dict)


def _thresholds_path(source: Any, given: PathLike | None) -> Path:
    if given is not None:
        return Path(given)
    if (folder := suite_folder(source)) is None:
        raise InputError("say which lines to check with --thresholds FILE.")
    if not (path := folder / "thresholds.toml").exists():
        raise InputError(f"{path}: not there yet. Write it with `jevcal calibrate --write`.")
    return path


def _over_the_cap(
    saved: Thresholds, dataset: Dataset, examined: Mapping[str, Examined]
) -> Iterator[Reason]:
    if saved.max_gate_false_fail is None or not saved.acting:
        return
    members = {}
    for name in dict.fromkeys((*(saved.gate_questions or ()), *saved.acting)):
        if name in examined and (asked := examined[name].certified):
            members[name] = member_of(
                asked, saved.questions[name].lines, saved.questions[name].mode
            )
    # A question whose cases could not be found has a cause of its own.
    if not set(saved.acting) <= set(members):
        return
    # The certificate's own groups, where it recorded them.
    first = next(iter(members.values()))
    groups = dataset.groups + np.uint32(first.sample.groups.max(initial=0) + 1)
    groups[first.rows] = first.sample.groups
    changes = replace(changes_of(dataset), groups=groups)
    cap = certify_cap(changes, members, saved.max_gate_false_fail, saved.confidence)
    if loose := [name for name in saved.acting if not cap.allows(saved.questions[name].lines)]:
        yield Reason(
            "not_proven",
            f"At the fail lines of {listed(loose)}, the whole gate is not proven to block at most "
            f"{percent(cap.tolerance)} of good changes.",
        )


def _unlisted(saved: Thresholds, dataset: Dataset, found: _Findings) -> None:
    if unsaved := [name for name in dataset.questions if name not in saved.questions]:
        found.notes.append(
            Reason("not_calibrated", f"Not in the thresholds, so not checked: {listed(unsaved)}.")
        )
    if unknown := [
        name
        for name, question in dataset.questions.items()
        if question.hash is None and name in saved.questions and saved.questions[name].question_hash
    ]:
        message = (
            f"The table doesn't record the wording of {listed(unknown)}. Give it with --config."
        )
        found.causes.append(Reason("wording_changed", message))


def _examine(
    source: Any, saved: Thresholds, reading: ReadOptions, *, accept_observed: bool
) -> _Findings:
    try:
        newest, suite = load(source, reading)
    except NoGradesError as error:
        return _Findings(causes=[Reason("grades_missing", str(error))])
    except ModelChoiceError as error:
        if reading.model is not None or suite_folder(source) is None:
            raise
        return _Findings(causes=[Reason("model_changed", str(error))])
    found = _Findings(newest=newest, notes=list(newest.notes))
    found.causes += freshness.changed_grader(saved, newest, suite)
    if suite is not None:
        from jevcal.certify.history import History

        found.history = History(suite, saved, reading, newest)
        found.causes += found.history.thinner()
        if suite.gap:
            found.notes.remove(suite.gap.reason)
            found.causes.append(suite.gap.reason)
        found.notes += freshness.unsaved_settings(saved, suite)
    for name, question in saved.questions.items():
        terms = CertifyOptions(
            policy=saved_policy(question),
            confidence=saved.confidence,
            accept_observed=accept_observed,
        )
        found.examined[name] = Examined(name, question, newest, found.history, terms)
        found.notes += found.examined[name].notes
    if not accept_observed:
        found.causes += _over_the_cap(saved, newest, found.examined)
    _unlisted(saved, newest, found)
    return found


def _graded_at(saved: Thresholds, found: _Findings) -> datetime | None:
    """The grades' own date. The file's can only make it older, unless a newer run renewed it."""
    own = found.newest.graded_at if found.newest else None
    rules = (rule_named(saved_policy(question).rule) for question in saved.questions.values())
    has_newer_run = bool(found.history and found.history.since)
    if has_newer_run and not any(rule.holds_out for rule in rules):
        return own
    if own is None or saved.graded_at is None or saved.graded_at > datetime.now(UTC) + CLOCK_SKEW:
        return saved.graded_at
    return min(own, saved.graded_at)


def check(
    source: Any,
    *,
    thresholds: PathLike | None = None,
    require: str = "proven",
    max_age_days: float = 31,
    **options: Unpack[TableOptions],
) -> Check:
    """Whether the lines in a `thresholds.toml` are proven, current and uncontradicted.

    The options are those of `jevcal check`. It needs no key, and writes nothing.
    """
    one_of(require, "require", ("proven", "observed"))
    if not max_age_days >= 0:
        raise InputError(f"--max-age-days is {max_age_days}. Give 0 or more.")
    path = _thresholds_path(source, thresholds)
    saved = read_thresholds(path)
    plan = Resampling(confidence=saved.confidence)
    reading = ReadOptions(**options, needs_yes_means=False, even_incomplete=True, with_history=True)
    found = _examine(
        source, saved, with_saved(reading, saved), accept_observed=require == "observed"
    )
    graded_at = _graded_at(saved, found)
    causes = list(freshness.too_old(graded_at, max_age_days))
    if not saved.acting:
        causes.append(
            Reason(
                "nothing_to_check",
                "No question is in block or veto mode, so there is nothing to check.",
            )
        )
    causes += found.causes
    questions = {name: each.result(plan) for name, each in found.examined.items()}
    model = found.newest.model if found.newest else None
    return Check(
        schema=JSON_SCHEMA,
        passed=not causes and all(question.passed for question in questions.values()),
        source=str(source),
        thresholds=str(path),
        model=model,
        simulated=is_simulated(model),
        run=found.newest.run if found.newest else None,
        calibrated_run=found.history.calibrated_run if found.history else None,
        graded_at=graded_at,
        require=require,
        confidence=saved.confidence,
        max_age_days=max_age_days,
        max_gate_false_fail=saved.max_gate_false_fail,
        causes=tuple(causes),
        questions=questions,
        notes=tuple(found.notes),
    )
