"""Says why a question has its verdict, and what to do next."""

from collections.abc import Sequence
from typing import NamedTuple

from jevcal.base.errors import counted, listed, percent, quoted
from jevcal.base.reasons import Reason
from jevcal.calibration.certification import Certified
from jevcal.calibration.rules.measures import Measures
from jevcal.stats.rates import Estimate


class Advice(NamedTuple):
    explanation: str
    next_step: str


_NEAR_A_COIN = 0.65
# A grader whose AUC may be this high is not called weak while its labels are few.
_MAY_BE_GOOD = 0.9
_REWORD = (
    "Reword the question, or try another grader: more labels are unlikely to help. Your limits "
    "are set by --max-false-pass, --max-false-fail and --max-escalation."
)
# Causes that neither more labels nor a better grader would remove, the most basic first.
_CURES = {
    "ledger_incomplete": "Restore the ledger, then calibrate again.",
    "biased_labels": "Calibrate under the rule budget, or label every case.",
    "inverted": "Check what yes means for this question, then calibrate again.",
    "no_labels": "Label some cases, then calibrate again.",
    "no_probabilities": "To get lines, use a grader that gives probabilities.",
    "no_passing_options": "For pass and fail lines, say which options pass with --passing.",
    "missing_grades": "Get the missing grades, then calibrate again.",
    "known_bad_out_of_reach": "Reword the question until it fails every known-bad case.",
    "known_escapes": (
        "Use a wording or a model that stops those cases. If a label is wrong or no longer "
        "applies, correct, prune or withdraw it with `jevcal labels`."
    ),
    "slices_required": "Reword it for the slice that it gets wrong, or send those to a person.",
    "gate_cap_unproven": "Label more good cases, or raise --max-gate-false-fail.",
}


def _labels_on_hand(measured: Measures, label: str) -> str:
    """Says, for example, "40 bad cases", or "158 good cases in 24 groups"."""
    if label == "fail":
        cases, groups = measured.graded_fail_cases, measured.false_pass_rate.groups
    else:
        cases, groups = measured.graded_pass_cases, measured.false_fail_rate.groups
    said = counted(cases, "bad case" if label == "fail" else "good case")
    return (
        f"{said} in {counted(groups, 'group')}"
        if measured.groups < measured.cases and cases
        else said
    )


def _labelling_step(needed: dict[str, int], measured: Measures) -> str:
    wanted = " and ".join(
        counted(count, f"more {'bad' if label == 'fail' else 'good'} case")
        for label, count in needed.items()
    )
    apart = ", each from a new group" if measured.groups < measured.cases else ""
    return f"Label {wanted}{apart}."


def _too_few_labels(certified: Certified, measured: Measures, needed: dict[str, int]) -> Advice:
    certificate = certified.certificate
    on_hand = " and ".join(_labels_on_hand(measured, label) for label in needed)
    step = _labelling_step(needed, measured)
    if not certificate.labels_would_prove:
        return Advice(f"The labels are too few to tell how good the grader is: {on_hand}.", step)
    if certificate.grants("block") and certificate.grants("approve"):
        escalated = percent(measured.escalation_rate.value)
        so_far = f"The lines hold, but send {escalated} of cases to a person, and"
        goal = "looser ones"
    else:
        is_clean = not (measured.false_pass_rate.count or measured.false_fail_rate.count)
        record = "made no error" if is_clean else "may be good enough"
        so_far = f"The grader {record}, but"
        goal = "it"
    return Advice(
        f"{so_far} the labels are too few to prove {goal}: {on_hand}.",
        f"{step} That is enough if its error rates stay as they are.",
    )


def _too_weak(certified: Certified, auc: Estimate | None) -> Advice:
    certificate = certified.certificate
    is_certain = certificate.verdict == "failed"
    verb = "is" if is_certain else "seems"
    said = f"The grader {verb} too weak."
    if auc and auc.value is not None and auc.value < _NEAR_A_COIN:
        said = f"The grader {verb} little better than a coin (AUC {auc.value:.2f})."
    cause = next(r for r in certificate.reasons if r.code != "not_in_gate")
    escalated = next((r for r in certificate.reasons if r.code == "too_few_decided"), cause)
    return Advice(f"{said} {escalated.message}", _REWORD)


def advise(
    certified: Certified, measured: Measures, auc: Estimate | None, warnings: Sequence[Reason]
) -> Advice:
    """Says whether the grader is too weak or the labels too few, unless something else is wrong.

    `measured` holds the rates on the cases that the verdict rests on.
    """
    certificate = certified.certificate
    if certificate.verdict == "proven":
        broken = [quoted(name) for name, each in certified.slices.items() if each.over_tolerance]
        but = f" overall, but not in the slice {listed(broken)}" if broken else ""
        return Advice(f"Both kinds of error are within your limits{but}.", "Use these lines.")
    messages = {reason.code: reason.message for reason in (*warnings, *certificate.reasons)}
    if code := next((code for code in _CURES if code in messages), None):
        return Advice(messages[code], _CURES[code])
    if certificate.verdict == "failed":
        return _too_weak(certified, auc)
    if "tuning_only" in messages:
        step = "When the wording is settled, calibrate without --tuning-only."
        return Advice(messages["tuning_only"], step)
    if [each.reason.code for each in certificate.obstacles] == ["not_in_gate"]:
        return Advice(messages["not_in_gate"], "To use it, take out `in_gate = false`.")
    if None in certificate.labels_needed.values():
        return Advice("No number of labels proves a limit of 0.", "Allow a share above 0.")
    needed = {label: count for label, count in certificate.labels_needed.items() if count}
    may_be_good = auc is None or auc.high is None or auc.high >= _MAY_BE_GOOD
    if needed and (certificate.labels_would_prove or may_be_good):
        return _too_few_labels(certified, measured, needed)
    return _too_weak(certified, auc)
