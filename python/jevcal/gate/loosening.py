"""Whether a change to a suite loosens its gate. It does, unless it is known not to."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any

from jevcal.calibration.saved_lines import saved_policy
from jevcal.gate.status import CheckedStatus
from jevcal.model.config import Setup, builds_alike
from jevcal.model.thresholds import MODES, TOLERANCES, Mode, Thresholds
from jevcal.stats.lines import Lines

# A setting's place: the file, then its keys. A `*` stands for a question's id.
Key = tuple[str, ...]
_ABSENT: Any = object()


def _any(old: Any, new: Any) -> bool:
    return True


def _lower(old: float | None, new: float | None) -> bool:
    """For a limit, where None is no limit."""
    return new is not None and (old is None or new <= old)


def _higher(old: float | None, new: float | None) -> bool:
    return new is not None and (old is None or new >= old)


def _dropped(old: object, new: object) -> bool:
    return not new


def _stronger_mode(old: Mode, new: Mode) -> bool:
    return MODES.index(new) >= MODES.index(old)


def _stricter_lines(old: Lines, new: Lines) -> bool:
    """Whether no grade gets a milder verdict. Verdicts change only at the lines."""
    severity = ["pass", "escalate", "fail"].index
    ends = [line for lines in (old, new) for line in (lines.yes, lines.no) if line is not None]
    grades = {0.0, 1.0, *(math.nextafter(end, side) for end in ends for side in (0, end, 1))}
    return all(severity(new.decide(grade)) >= severity(old.decide(grade)) for grade in grades)


_PACE = ("requests_per_second", "tokens_per_second", "concurrency", "timeout", "retries")
# For each setting, or group of settings, the changes that can't let more through.
SAFE_CHANGES: dict[str, Callable[[Any, Any], bool]] = {
    # `check` holds these to the suite's records.
    "thresholds.graded_at": _any,
    "thresholds.run": _any,
    "thresholds.questions.*.look": _any,
    "thresholds.questions.*.blocks_right": _any,
    "thresholds.questions.*.blocks_labelled": _any,
    "thresholds.confidence": _higher,
    "thresholds.git_settings": lambda old, new: old is not None and builds_alike(old, new),
    "thresholds.max_gate_false_fail": _lower,
    "thresholds.model_is_vouched": _dropped,
    "thresholds.questions.*.lines": _stricter_lines,
    "thresholds.questions.*.mode": _stronger_mode,
    **{
        f"{file}.questions.*.{name}": _lower
        for file in ("thresholds", "config")
        for name in TOLERANCES
    },
    **{
        f"config.questions.*.{name}": _any
        for name in ("advice", "source", "wordings", "planter", "examples")
    },
    "config.repeats": _higher,
    "config.git.skip_authors": lambda old, new: set(old) <= set(new),
    "config.gate.max_false_fail": _lower,
    "config.gate.vouch_for": _dropped,
    "config.review.overlap": _any,
    "config.review.reviewers": _any,
    "config.review.audit_rate": _higher,
    "thresholds.approve": lambda old, new: new.is_within(old),
    "config.gate.approve.max_lines": _lower,
    "config.gate.approve.never": lambda old, new: set(old) <= set(new),
    "thresholds.budget.certificate": _any,
    **{f"config.service.{name}": _any for name in _PACE},
    "config.service.price_per_million_tokens": _any,
}


def _flat(value: Any, place: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, dict) and value:
        for name, part in value.items():
            yield from _flat(part, (*place, name))
    else:
        yield place, value


def _effective(saved: Thresholds, setup: Setup, names: Collection[str]) -> dict[Key, Any]:
    """Every setting that bears on these questions, with its default where none is written."""
    config = setup.config.model_dump()
    thresholds = vars(saved) | {
        "budget": saved.budget and vars(saved.budget),
        "questions": {
            name: vars(each) | vars(saved_policy(each))
            for name, each in saved.questions.items()
            if name in names
        },
    }
    config["questions"] = {
        name: settings | vars(setup.questions[name].policy)
        for name, settings in config["questions"].items()
        if name in names
    }
    return dict(_flat({"thresholds": thresholds, "config": config}, ()))


def _is_safe(key: Key, old: Any, new: Any) -> bool:
    general = (*key[:2], "*", *key[3:]) if key[1] == "questions" else key
    tests = (SAFE_CHANGES.get(".".join(general[:end])) for end in range(len(key), 1, -1))
    test = next(filter(None, tests), None)
    return test is not None and _ABSENT not in (old, new) and test(old, new)


def loosenings(old: tuple[Thresholds, Setup], new: tuple[Thresholds, Setup]) -> list[str]:
    """Names each change to the gate's effective settings that is not provably tighter."""
    # A question that newly acts only adds objections, unless it is what lets the gate approve.
    acting = old[0].acting
    before, after = _effective(*old, acting), _effective(*new, acting)
    found = [
        ".".join(key)
        for key in {**before, **after}
        if (was := before.get(key, _ABSENT)) != (now := after.get(key, _ABSENT))
        and not _is_safe(key, was, now)
    ]
    return [*found, "approval"] if new[0].may_approve and not old[0].may_approve else found


def lifted(base: CheckedStatus | None, head: CheckedStatus | None) -> Iterator[str]:
    """Names what stood against the base branch's gate, and a change takes away.

    A status is None where its suite can't be checked. New runs and labels may cure a stale or an
    unaudited gate by themselves. To lift any other objection takes a person.
    """
    if base is None:
        yield "a suite that could not be checked"
        return
    if head is None:
        return
    gone = {each.kind for each in base.objections} - {each.kind for each in head.objections}
    for kind in sorted(gone - {"stale", "unaudited"}):
        yield f"files that `check` objects to ({kind})"
    if base.listed_files - head.listed_files:
        yield "files that the ledger rests on"
    if any(map(head.has_stopped_blocking, base.blocking)):
        yield "which questions may block"
    if (before := base.audits) and not (
        head.audits
        and head.audits.audits >= before.audits
        and set(head.audits.escapes) >= set(before.escapes)
        and set(head.audits.reported) >= set(before.reported)
    ):
        yield "what its audits have found"
