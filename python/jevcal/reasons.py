"""Every reason code. `docs/reason-codes.md` is written from this table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reason:
    """A cause or a note: `code` is for programs and `message` for people."""

    code: str
    message: str


CODES: dict[str, dict[str, str]] = {
    "Why a question has its verdict": {
        "within_tolerance": "Both error rates are proven to be within tolerance.",
        "false_pass_above_tolerance": "The false-pass rate is certainly above its tolerance.",
        "false_fail_above_tolerance": "The false-fail rate is certainly above its tolerance.",
        "false_pass_unproven": "The false-pass rate may be above its tolerance.",
        "false_fail_unproven": "The false-fail rate may be above its tolerance.",
        "no_fail_labels": "No graded case of the evidence is labelled fail.",
        "no_pass_labels": "No graded case of the evidence is labelled pass.",
        "no_pass_line": "No pass line keeps false passes within tolerance.",
        "no_fail_line": "No fail line keeps false fails within tolerance.",
        "escalation_over_budget": "More cases go to a person than `max_escalation` allows.",
        "too_few_decided": "Over half of the cases go to a person.",
        "known_bad_not_failed": "A known-bad case is not failed in every run.",
        "missing_grades": "Labelled cases lack grades.",
        "no_labels": "No sampled case has a label.",
        "no_passing_options": "A choice or a score names no options that pass.",
        "no_probabilities": "The answers have no probabilities.",
        "tuning_only": "Validation was not read.",
    },
    "Warnings about a question": {
        "inverted": "The grades run against the labels.",
        "tuning_has_no_<label>": "Tuning has no case with this label.",
        "validation_has_no_<label>": "Validation has no case with this label.",
        "uneven_runs": "Some cases have more runs than others.",
        "high_variance": "Repeats vary far more than Jev's usually do.",
        "refused": "The service refused cases, which count as escalated.",
        "large_groups": "A few large groups halve the effective size.",
        "validation_spent": "Cases were seen before a rewording, and are no evidence.",
        "lines_tried": "Several pairs of lines were tried, and the bounds allow for it.",
    },
    "`check`": {
        "not_proven": "The saved lines are not proven at the saved tolerances.",
        "model_changed": "The grades, or the pinned version, are not of one calibrated model.",
        "wording_changed": "A question's text or meaning is not the calibrated one.",
        "known_bad_changed": "The known-bad set is not the calibrated one.",
        "too_old": "The grades are too old, or undated.",
        "grades_missing": "A labelled case or a question lacks grades.",
        "nothing_to_check": "No question can stop a change.",
        "not_calibrated": "A question is not in the thresholds.",
        "tolerances_differ": "`jevcal.toml` has other tolerances than the thresholds.",
        "alias": "The model's name is an alias, which can move.",
        "shadow": "In JUnit: the question is in shadow mode.",
    },
    "`compare`": {
        "<measure>_worse": "The measure is worse, beyond chance and by more than its least size.",
        "<measure>_slightly_worse": "The measure is worse beyond chance, but by little.",
        "band_<measure>_worse": "The measure is worse on cases from the band.",
        "band_<measure>_slightly_worse": "The measure is a little worse on cases from the band.",
        "within_margin": "Any loss is within the margin.",
        "too_little_evidence": "The cases neither show a loss nor rule one out.",
        "missing_cases": "NEW lacks grades that OLD has.",
        "move_lines": "Advice: NEW ranks as well as OLD, and needs other lines.",
        "label_more": "Advice: more labels are needed to move the lines.",
        "reword": "Advice: no lines would mend it.",
        "check_state": "Advice: repeats vary more, so look at the state.",
        "only_in_new": "Cases with no grades in OLD were left out.",
        "new_questions": "Questions that only NEW has were left out.",
        "no_saved_lines": "The thresholds lack a question, so its lines were chosen on OLD.",
        "wordings_differ": "OLD and NEW were asked in other words.",
        "old_not_calibrated": "The lines are for another model than OLD.",
        "states_differ": "OLD and NEW were sent different states under one id.",
    },
    "Reading a table or a suite": {
        "duplicate_rows": "Equal rows were counted once.",
        "group_looks_blank": "A word such as NA was read as a group's name.",
        "ungraded_questions": "The settings name a question that the table lacks.",
        "unmatched_labels": "Labels match no case.",
        "looks_not_tracked": "A table has no ledger, so looks at it are not counted.",
        "distribution_only": "`diagnose` says nothing of whether grades are right.",
        "no_grade": "A choice or a score has no grade without passing options.",
        "torn_line": "A log's last line was cut off, and is ignored.",
        "older_run": "The latest run is incomplete, so an older one was read.",
        "old_wording": "The grades are for an older wording.",
        "nonce": "Each request carried a nonce.",
        "disputed_labels": "Reviewers disagree on cases, which stay out.",
        "stale_labels": "Labels were given against another wording, and stay out.",
        "unknown_questions": "Labels are for a question that is not asked.",
        "unknown_cases": "`keep_apart` names no such case.",
        "idle_known_bad": "A known-bad case labels no question that is asked.",
        "maybe_renamed": "A question that was looked at is gone, and a new one has come.",
        "moved_to_tuning": "Validation cases were linked to a tuning case.",
    },
    "Writing thresholds": {
        "mode_changed": "A question's mode follows its new verdict.",
        "mode_kept": "A mode that was set by hand stays.",
        "question_removed": "A question was not calibrated, and is commented out.",
    },
    "`init`, `import`, `review` and `labels`": {
        "write_questions": "`jevcal.toml` has questions to fill in.",
        "no_known_bad": "There are no known-bad cases.",
        "unlabelled": "Files have no label.",
        "empty_commits": "Commits with no changes were skipped.",
        "caution": "The imported format has a limit that you should know.",
        "needs_yes_means": "The imported format doesn't record what yes means.",
        "blank_rows": "Rows of the sheet had no verdict.",
        "kept": "Stale labels were kept for the new wording.",
        "relabelled": "Stale labels were replaced.",
        "pruned": "Stale labels were archived.",
    },
    "`run`, `grade` and `shadow`": {
        "too_few_fails": "There are too few bad changes to prove the tolerance.",
        "only_passes": "Every label is a pass.",
        "no_hard_cases": "No case is tagged as a production failure or an escalation.",
        "joined": "Near-duplicates were joined into groups.",
        "new_log": "The latest run asked something else, so a new one starts.",
        "more_repeats": "The run's repeats differ from those asked for.",
        "errors": "Some requests got no usable answer.",
        "budget": "The run stopped at `--max-cost`.",
        "interrupted": "The run was stopped with Ctrl-C.",
        "cannot_write": "The log can't be written.",
        "unreachable": "The server can't be reached.",
        "failing": "Many requests in a row failed.",
        "all_blocked": "Every request was blocked.",
        "starting_lines": "There are no thresholds yet, so the starting lines were used.",
        "nothing_blocks": "No question can stop a change.",
        "other_graders": "Changes graded by another model or wording were left out.",
        "biased_labels": "Some labels are on changes that were not sampled uniformly.",
    },
    "A request's failure": {
        "too_long": "The state is over the model's limit.",
        "blocked": "A firewall or a moderation filter refused the state.",
        "rate_limited": "The service asked for a slower pace.",
        "unavailable": "The service is down or overloaded.",
        "timeout": "No reply came in time.",
        "connection": "The connection failed.",
        "rejected": "The service found the request invalid.",
        "bad_reply": "The reply is not what the route promises.",
        "bad_key": "The key was refused.",
        "no_credit": "The account has no credit.",
        "refused_client": "The service's firewall refuses this client.",
        "wrong_url": "The base URL leads to no such service.",
        "unknown_model": "The service has no such model.",
    },
}


def codes_page() -> str:
    parts = [
        "# Reason codes\n",
        "A reason, warning, cause or note is a `code` for programs and a `message` for people. "
        "Codes stay;\nmessages may be reworded. `make docs` writes this page from `reasons.py`.\n",
    ]
    for title, codes in CODES.items():
        rows = "".join(f"| `{code}` | {meaning} |\n" for code, meaning in codes.items())
        parts.append(f"## {title}\n\n| Code | Meaning |\n|---|---|\n{rows}")
    return "\n".join(parts)
