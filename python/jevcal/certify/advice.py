"""Words the warnings and the next step that go with a question's verdict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.certify.certification import Certified
from jevcal.data.dataset import QuestionData
from jevcal.data.labels import LabelTable
from jevcal.rules.measures import Measures
from jevcal.stats.split import TUNING

if TYPE_CHECKING:
    from jevcal.suites.look_recorder import LookRecorder

# The mean variance between Jev's repeats in LangChain's test, and in the jev-lint recordings.
PUBLISHED_VARIANCES = (0.0000149, 0.0001)
_FAR_HIGHER_VARIANCE = 10 * max(PUBLISHED_VARIANCES)
_INVERTED_AUC = 0.4
_WEAK_AUC = 0.8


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
        yield Reason(
            "uneven_runs",
            f"Cases have from {runs.min()} to {runs.max()} runs. A case with more runs weighs "
            "more in the rates, and escalates more often.",
        )
    if variance is not None and variance > _FAR_HIGHER_VARIANCE:
        yield Reason(
            "high_variance",
            f"Repeats vary far more than Jev's usually do (mean variance {variance:.2g}). Fix the "
            "wording or the state before you adjust the lines.",
        )
    if refused := measured.refused_cases:
        yield Reason(
            "refused",
            f"The service refused {counted(len(refused), 'case')}, "
            f"counted as escalated: {listed(refused)}.",
        )


def _more_labels(needed: Mapping[str, int | None], labels: Sequence[str]) -> str:
    kinds = [
        f"{count:,} more {'bad' if label == 'fail' else 'good'}"
        for label in labels
        if (count := needed[label])
    ]
    only_one = sum(needed[label] or 0 for label in labels) == 1
    noun = "change, with no new error" if only_one else "changes, all distinct, with no new errors"
    return f"{' and '.join(kinds)} {noun}" if kinds else ""


def _labelling_step(certified: Certified) -> str:
    certificate = certified.certificate
    needed = certificate.labels_needed
    if None in needed.values():
        return "A tolerance of 0 can never be proven: set one above it."
    both = _more_labels(needed, ("fail", "pass"))
    if certificate.grants("block"):
        return f"Use it as a veto. To approve too, it needs {both or 'more labels of both kinds'}."
    if not both:
        return "Keep it in shadow, and label more cases of both kinds."
    if needed["pass"] and needed["fail"]:
        return (
            f"Keep it in shadow. To block, it needs {_more_labels(needed, ['pass'])}. To approve "
            f"too, it also needs {counted(needed['fail'], 'more bad change')}."
        )
    return f"Keep it in shadow. It needs {both}."


def next_step(certified: Certified, found: Sequence[Reason], ranked: Measures) -> str:
    """Says what the team should do next about a question.

    `found` holds its warnings, and `ranked` the measures of the cases whose AUC may be read.
    """
    certificate = certified.certificate
    codes = {reason.code for reason in (*certificate.reasons, *found)}
    if certificate.verdict == "proven":
        return "It may block merges at these lines."
    steps = {
        "ledger_incomplete": "Restore the ledger, then calibrate again.",
        "biased_labels": "Calibrate under the rule budget, or label every case.",
        "inverted": "Check what yes means for this question, then calibrate again.",
        "no_labels": "Label some cases, then calibrate again.",
        "no_passing_options": "Say which options pass (--passing) to get lines.",
        "no_probabilities": "Use a grader that gives probabilities to get lines.",
        "missing_grades": "Get the missing grades, then calibrate again.",
        "known_bad_not_failed": "Keep it out of the gate until it fails every known-bad case.",
        "slices_required": "Reword it for the slice that it gets wrong, or send those to a person.",
        "gate_cap_unproven": "Label more good changes for every question, or raise the gate's cap.",
    }
    if step := next((text for code, text in steps.items() if code in codes), None):
        return step
    if certificate.verdict == "failed":
        use = "Use it only as a veto" if certificate.grants("block") else "Keep it out of the gate"
        return f"{use}: reword the question, or improve the state."
    if "tuning_only" in codes:
        return "When the wording is settled, calibrate without --tuning-only."
    weak = ranked.auc is not None and ranked.auc < _WEAK_AUC
    if not certificate.grants("block") and (weak or "no_fail_line" in codes):
        return "Keep it in shadow, and reword it so that it separates good changes from bad."
    return _labelling_step(certified)


def history_warnings(
    certified: Certified, labels: LabelTable, recorder: "LookRecorder | None"
) -> Iterator[Reason]:
    """Warns where earlier looks or wordings have weakened a question's evidence."""
    data = certified.data
    rule = certified.rule
    unused = int((data.within(TUNING) & data.labelled & ~data.fresh).sum())
    if spent := labels.spent.get(data.question.id):
        cases = counted(len(spent), "case")
        yield Reason(
            "validation_spent",
            f"It was reworded after a look at {cases}, which now count as tuning. A proof needs "
            "cases that no look has read.",
        )
    elif unused and "state_hash" in labels.cases.columns:
        cases = counted(unused, "tuning case")
        yield Reason("tuning_spent", f"{cases} helped to word the question, so can't be evidence.")
    if recorder and not rule.allows_growth:
        first, now = recorder.sizes()
        if first and now > first:
            yield Reason(
                "set_grown",
                f"The set has grown from {first:,} to {now:,} cases since an earlier look. The "
                f"rule {certified.options.policy.rule} needs a size that was fixed beforehand. "
                "Take `rule` out of jevcal.toml, since the default allows for a growing set.",
            )
