"""The distribution of a source's grades, with no use of labels."""

from dataclasses import replace
from typing import Any

from jevcal.checks import share
from jevcal.commands.source import load
from jevcal.data.dataset import KNOWN_BAD
from jevcal.data.reading import Reading
from jevcal.errors import listed
from jevcal.reasons import Reason
from jevcal.results.exploring import Diagnosis
from jevcal.results.origin import sourced
from jevcal.stats.distribution import describe

_LIMIT = Reason(
    "distribution_only",
    "This shows only a distribution. Without labels, nothing here says whether the grades are "
    "right.",
)


def diagnose(source: Any, reading: Reading, threshold: float) -> Diagnosis:
    threshold = share(threshold, "threshold")
    dataset, _ = load(source, replace(reading, with_labels=False, needs_yes_means=False))
    questions = {
        name: describe(asked.sample.take(~asked.within(KNOWN_BAD)), threshold)
        for name, asked in dataset.asked.items()
        if asked.has_grades
    }
    notes = [_LIMIT]
    if skipped := [name for name in dataset.asked if name not in questions]:
        message = (
            f"{listed(skipped)}: a choice or score needs probabilities and --passing to have a "
            "grade."
        )
        notes.append(Reason("no_grade", message))
    return Diagnosis(**sourced(dataset, *notes), threshold=threshold, questions=questions)
