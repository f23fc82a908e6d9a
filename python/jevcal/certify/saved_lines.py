"""Reads a source with the settings that a `thresholds.toml` saved for it."""

from collections.abc import Iterator
from dataclasses import replace

from jevcal.base.reasons import Reason
from jevcal.data.questions import Question
from jevcal.data.read_options import ReadOptions
from jevcal.gate.thresholds import SavedQuestion, Thresholds
from jevcal.rules.policy import TOLERANCES, Policy


def saved_policy(saved: SavedQuestion) -> Policy:
    return Policy(
        **{
            name: value
            for name in (*TOLERANCES, "rule")
            if (value := getattr(saved, name)) is not None
        }
    )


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
        seed=thresholds.seed,
        validation_share=thresholds.validation_share,
    )


def changed_git_settings(saved: Thresholds, current: tuple[str, ...] | None) -> Iterator[Reason]:
    if None not in (saved.git_settings, current) and saved.git_settings != current:
        yield Reason(
            "git_settings_changed",
            "[git] in jevcal.toml is not what was calibrated, so the grader would see other parts "
            "of a change. Restore it, or calibrate again.",
        )
