"""Refuses the options that would do nothing under the rule `budget`."""

from collections.abc import Mapping

from jevcal.base.errors import InputError
from jevcal.model.dataset import Dataset
from jevcal.stats.split import TUNING

_WHOLE_GATE = "It bounds the whole gate, by max_escapes and max_wrong_blocks."
_NO_SPLIT = "It labels one list, with no tuning or validation side."
_FROM_LABELS = "Its lines come from the labels alone."
_BY_ROWS = "The labels that it needs depend only on max_escapes and max_wrong_blocks."
# Each option's default, and what to know instead.
_IDLE: dict[str, tuple[object, str]] = {
    "max_false_pass": (None, _WHOLE_GATE),
    "max_false_fail": (None, _WHOLE_GATE),
    "max_gate_false_fail": (None, _WHOLE_GATE),
    "max_escalation": (None, _WHOLE_GATE),
    "require_slices": (False, "It proves nothing about a slice."),
    "by": (None, "A round favours low scores, so a slice's rates would be biased."),
    "max_error": (None, _WHOLE_GATE),
    "require": ("proven", "It grants only what is proven."),
    "start_pass_line": (None, _FROM_LABELS),
    "start_fail_line": (None, _FROM_LABELS),
    "validation_share": (0.5, _NO_SPLIT),
    "tuning_only": (False, _NO_SPLIT),
    "recalibrate": (None, _NO_SPLIT),
    "second_look": (False, _NO_SPLIT),
    "fails": (None, _BY_ROWS),
    "passes": (None, _BY_ROWS),
    "bad_share": (None, "Its labels and its shares come from the list itself."),
    "sample_rate": (None, "Every audit needs its label. Set audit_rate under [review] instead."),
}


def refuse_under_budget(arguments: Mapping[str, object]) -> None:
    """Raises for the first of these arguments that `budget` ignores, unless it has its default."""
    for name, (default, why) in _IDLE.items():
        if arguments.get(name, default) != default:
            raise InputError(
                f"--{name.replace('_', '-')} does nothing under the rule budget. {why}"
            )


def refuse_without_tuning(dataset: Dataset, option: str) -> None:
    """Raises if an option would read the tuning cases of a `budget` gate that has none.

    Only a trial or a reseal gives it any.
    """
    if dataset.is_budget and not (dataset.labels.cases["side"] == TUNING).any():
        refuse_under_budget({option: True})
