"""Warns of what makes a question's rates, or its evidence, suspect."""

from collections.abc import Callable, Iterator

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.calibration.certification import Certified
from jevcal.calibration.rules.measures import Measures
from jevcal.model.dataset import QuestionData
from jevcal.model.labels import LabelTable
from jevcal.stats.split import TUNING

# The mean variance between Jev's repeats in LangChain's test, and in the jev-lint recordings.
PUBLISHED_VARIANCES = (0.0000149, 0.0001)
_FAR_HIGHER_VARIANCE = 10 * max(PUBLISHED_VARIANCES)
_INVERTED_AUC = 0.4


def rate_warnings(
    data: QuestionData, measured: Measures, variance: float | None
) -> Iterator[Reason]:
    """Warns of anything that makes the measured rates suspect."""
    if measured.auc is not None and measured.auc < _INVERTED_AUC:
        setting = "the passing options" if data.question.passing else "yes_means"
        message = f"The grades run against the labels (AUC {measured.auc:.2f}). Check {setting}."
        yield Reason("inverted", message)
    runs = data.sample.run_counts[~data.sample.incomplete & ~data.sample.refused]
    if len(runs) and runs.min() < runs.max():
        yield Reason.note(
            f"Cases have from {runs.min()} to {runs.max()} runs. A case with more runs weighs "
            "more in the rates, and escalates more often.",
        )
    if variance is not None and variance > _FAR_HIGHER_VARIANCE:
        yield Reason.note(
            f"Repeats vary far more than Jev's usually do (mean variance {variance:.2g}). Fix the "
            "wording or the state before you adjust the lines.",
        )
    if refused := measured.refused_cases:
        yield Reason(
            "refused",
            f"The service refused {counted(len(refused), 'case')}, "
            f"left to a person: {listed(refused)}.",
        )


def history_warnings(
    certified: Certified, labels: LabelTable, sizes: Callable[[], tuple[int | None, int]] | None
) -> Iterator[Reason]:
    """Warns where earlier looks or wordings have weakened a question's evidence.

    In a suite, `sizes` gives how many cases were evidence at the first look, and how many are now.
    """
    data = certified.data
    rule = certified.rule
    unused = int((data.within(TUNING) & data.labelled & ~data.fresh).sum())
    if spent := labels.spent.get(data.question.id):
        cases = counted(len(spent), "case")
        yield Reason.note(
            f"It was reworded after a look at {cases}, which now count as tuning. A proof needs "
            "cases that no look has read.",
        )
    elif unused and "state_hash" in labels.cases.columns:
        cases = counted(unused, "tuning case")
        yield Reason.note(f"{cases} helped to word the question, so can't be evidence.")
    if sizes and not rule.allows_growth:
        first, now = sizes()
        if first and now > first:
            yield Reason(
                "set_grown",
                f"The set has grown from {first:,} to {now:,} cases since an earlier look. The "
                f"rule {certified.options.policy.rule} needs a size that was fixed beforehand. "
                "Take `rule` out of jevcal.toml, since the default allows for a growing set.",
            )
