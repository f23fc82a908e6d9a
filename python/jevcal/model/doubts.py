"""The kinds of reason that bear on a decision. Any reason withholds approval, unless `Harmless`."""

from collections.abc import Iterable

from jevcal.base.reasons import Reason


class Harmless(Reason):
    """A remark that is known to have no bearing on whether a change may be approved."""


class Escalation(Reason):
    """A doubt so deep that no grade can be trusted, so the change goes to a person."""


def withholds_approval(doubts: Iterable[Reason]) -> bool:
    return not all(isinstance(doubt, Harmless) for doubt in doubts)


def version_doubt(model: str | None) -> Reason:
    if model is None:
        return Reason("version_unknown", "The lines name no model, so they approve nothing.")
    return Reason(
        "version_unknown",
        f"The name {model} shows no fixed version, so its lines approve nothing. Pin a version or, "
        "if you know that this model never changes, name it in `vouch_for` under [gate].",
    )
