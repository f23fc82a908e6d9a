"""Whether saved lines are still proven and current."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.base.validation import one_of
from jevcal.certify.freshness import too_old
from jevcal.certify.saved_lines import with_saved
from jevcal.certify.verification import verify
from jevcal.data.amendments import Amendments
from jevcal.data.read_options import PathLike, ReadOptions, TableOptions, describes_read_options
from jevcal.files.thresholds import read_thresholds
from jevcal.gate.model_names import is_simulated
from jevcal.results.check import Check, question_check
from jevcal.sources import open_source, suite_folder
from jevcal.stats.arrays import Resampling


def _thresholds_path(source: Any, given: PathLike | None) -> Path:
    if given is not None:
        return Path(given)
    if (folder := suite_folder(source)) is None:
        raise InputError("say which lines to check with --thresholds FILE.")
    if not (path := folder / "thresholds.toml").exists():
        raise InputError(f"{path}: not there yet. Write it with `jevcal calibrate --write`.")
    return path


@describes_read_options
def check(
    source: Any,
    *,
    thresholds: PathLike | None = None,
    require: str = "proven",
    max_age_days: float = 31,
    **options: Unpack[TableOptions],
) -> Check:
    """Says whether the lines in a `thresholds.toml` are proven, current and uncontradicted.

    It needs no key, and writes nothing.

    Parameters
    ----------
    source : path or frame
        The suite or the grade table that the lines came from.
    thresholds : path
        The file to check. A suite's own is the default.
    require : "proven" or "observed"
        With `observed`, rates that are within tolerance pass even where they are not proven.
    max_age_days : float
        How old the grades may be.
    {read_options}

    Returns
    -------
    Check

    Examples
    --------
    >>> check("grader").passed  # doctest: +SKIP
    True
    """
    reading = ReadOptions.of("check", options, {})
    one_of(require, "require", ("proven", "observed"))
    if not max_age_days >= 0:
        raise InputError(f"--max-age-days is {max_age_days}. Give 0 or more.")
    saved = read_thresholds(path := _thresholds_path(source, thresholds))
    plan = Resampling(confidence=saved.confidence)
    scales = {name: each.scale for name, each in saved.questions.items() if each.scale}
    if scales and not (reading.scale or reading.config or suite_folder(source)):
        reading = replace(reading, scale=scales)
    opened = open_source(source, with_saved(reading, saved))
    found = verify(opened, saved, accept_observed=require == "observed")
    causes = list(too_old(found.graded_at, max_age_days))
    if not saved.acting:
        message = "No question is in block or veto mode, so there is nothing to check."
        causes.append(Reason("nothing_to_check", message))
    audits = None
    if saved.budget and opened.suite:
        from jevcal.production.audits import read_audits
        from jevcal.suites.sealing import sealed_list

        if (sealed := sealed_list(opened.suite)) and sealed.id == saved.budget.seal:
            audits = read_audits(sealed)
            causes += audits.doubts if saved.may_approve else ()
    newest = found.newest
    asked = newest.questions if newest else {}
    notes = [*found.notes, *(audits.notes if audits else ())]
    questions = {}
    for name, each in found.questions.items():
        amendments = newest.labels.amendments(name) if newest and name in asked else Amendments()
        questions[name] = question_check(saved.questions[name], each, amendments, plan)
        amended = questions[name].amendments.reasons()
        notes += (*each.notes, *(Reason(r.code, f"{name}: {r.message}") for r in amended))
    if unsaved := [name for name in asked if name not in saved.questions]:
        message = f"Not in the thresholds, so not checked: {listed(unsaved)}."
        notes.append(Reason("not_calibrated", message))
    model = newest.model if newest else None
    return Check(
        passed=not (causes or found.causes) and all(each.passed for each in questions.values()),
        source=str(source),
        thresholds=str(path),
        model=model,
        simulated=is_simulated(model),
        run=newest.run if newest else None,
        calibrated_run=found.calibrated_run,
        graded_at=found.graded_at,
        require=require,
        confidence=saved.confidence,
        max_age_days=max_age_days,
        max_gate_false_fail=saved.max_gate_false_fail,
        causes=(*causes, *found.causes),
        budget=saved.budget,
        audits=audits,
        questions=questions,
        notes=tuple(notes),
    )
