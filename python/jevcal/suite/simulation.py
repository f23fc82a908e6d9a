"""A suite holds the grades of `run --simulate` only until it gets its first real ones.

Those end the simulation: whatever rested on simulated grades goes, and the cases, their labels and
the sealed list stay. So no simulated grade counts against a real model, or uses up a label.
"""

from contextlib import suppress
from pathlib import Path

from jevcal.base.errors import InputError, listed
from jevcal.base.files.storage import writing
from jevcal.base.reasons import Reason
from jevcal.model.model_names import is_stand_in
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.suite.audit.events import CertificateEvent, LookEvent, RoundEvent, SimulationEndedEvent
from jevcal.suite.runs.files import files_of, packed
from jevcal.suite.suite import Suite


def require_no_real_grades(suite: Suite) -> None:
    """The newest run is the one that a gate is checked on, so a simulated one must not follow."""
    if real := [model for model in suite.models if not is_stand_in(model)]:
        raise InputError(
            f"{suite.folder}: already has grades from {listed(real)}, and simulated ones would "
            "take their place. Leave out --simulate, or try it on a new suite."
        )


def _saved_lines_if_simulated(folder: Path) -> list[Path]:
    with suppress(InputError):
        if is_stand_in(read_thresholds(path := folder / "thresholds.toml").model):
            return [path]
    return []


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with writing(path):
            path.unlink(missing_ok=True)


def end_simulation(suite: Suite) -> Reason | None:
    """Deletes the runs of `--simulate` with their looks and lines, and says so if there were any.

    The caller is `editing` the suite, and must then open it again.
    """
    ledger = suite.ledger
    looks = [look for look in ledger.looks if is_stand_in(look.model)]
    certificates = [each for each in ledger.budget_events if isinstance(each, CertificateEvent)]
    events: list[LookEvent | CertificateEvent] = [*looks, *certificates]
    runs = {each.run for each in events if each.run and is_stand_in(each.model)}
    if not (runs or suite.logs.end_in_simulation):
        return None
    logs = [path for path in suite.logs.paths if suite.logs.is_of_stand_in(path)]
    # After a merge, rounds may be those of another branch's real grades.
    is_all = all(map(is_stand_in, suite.models))
    rounds = [each.id for each in ledger.budget_events if is_all and isinstance(each, RoundEvent)]
    # The logs go last, so that the next run finishes this if it is cut short.
    _remove([suite.folder / "looks" / f"{look.saw}.json" for look in looks if look.saw])
    _remove(_saved_lines_if_simulated(suite.folder))
    runs |= {path.stem for path in logs}
    ledger.add([SimulationEndedEvent(runs=sorted(runs), rounds=rounds)])
    _remove([form for log in logs for f in reversed(files_of(log)) for form in (packed(f), f)])
    return Reason.note(
        "The simulated grades, and any lines that were saved from them, were deleted. "
        "Every label is kept."
    )
