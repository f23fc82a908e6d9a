"""Reads a source with the settings that a `thresholds.toml` saved for it."""

from dataclasses import replace

from jevcal.model.policy import Policy
from jevcal.model.questions import Question
from jevcal.model.read_options import ReadOptions
from jevcal.model.rule_names import RETIRED_RULE
from jevcal.model.thresholds import TOLERANCES, SavedQuestion, Thresholds


def saved_policy(saved: SavedQuestion) -> Policy:
    """Returns the tolerances and the rule by which saved lines are judged."""
    given = {name: getattr(saved, name) for name in TOLERANCES}
    # Lines that name no rule, or the retired one, were proven on validation as `observed` does.
    rule = "observed" if saved.rule in (None, RETIRED_RULE) else saved.rule
    return Policy(rule=str(rule), **{k: value for k, value in given.items() if value is not None})


def with_saved(reading: ReadOptions, thresholds: Thresholds | None) -> ReadOptions:
    if thresholds is None:
        return reading
    fallback = {
        name: Question(
            name, yes_means=saved.lines.yes_means, passing=saved.passing, policy=saved_policy(saved)
        )
        for name, saved in thresholds.questions.items()
    }
    return replace(
        reading,
        fallback=fallback,
        policy={**reading.policy, "rule": "budget"} if thresholds.budget else reading.policy,
        seed=thresholds.seed,
        validation_share=thresholds.validation_share,
    )
