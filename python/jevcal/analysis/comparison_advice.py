"""Explains a comparison's verdict, and advises what to do about it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from jevcal.analysis.compared_lines import GivenLines
from jevcal.analysis.comparison import COMPARED, Change, Paired, held_to_margin
from jevcal.analysis.graded_pair import Pair
from jevcal.base.errors import counted, listed, number, percent
from jevcal.base.reasons import Reason
from jevcal.calibration.drift import held_to
from jevcal.calibration.evidence import select_evidence
from jevcal.calibration.rules.known_bad import KnownBad
from jevcal.calibration.rules.measures import ERROR_RATES
from jevcal.calibration.rules.rule import CertifyOptions, rule_named
from jevcal.calibration.saved_lines import saved_policy
from jevcal.model.dataset import Dataset
from jevcal.model.labels import KNOWN_BAD
from jevcal.model.pairing import Matched
from jevcal.model.shown_lines import both_lines
from jevcal.model.thresholds import SavedQuestion
from jevcal.stats.lines import Lines
from jevcal.stats.shifts import groups_of_rarer_label

# If the AUC falls by more than this, moving the lines can't make up for it.
_RANKS_WORSE = 0.02
# A grader has gone blind if it had this AUC, and kept less than this share of its lead over a coin.
_SIGHTED_AUC = 0.7
_LEAD_KEPT = 1 / 3
_FEWEST_GROUPS_TO_SEE_IT = 3
_KEEP_OLD = Reason(
    "reword",
    "NEW tells bad cases from good less well, and no lines can mend that. "
    "Keep OLD, or reword the question.",
)


def old_and_new(name: str, change: Change) -> tuple[str, str]:
    """Formats a measure's two values, as in `4.5%` and `9%`, or `0.962` and `0.930`."""

    def shown(value: float | None) -> str:
        if COMPARED[name].is_rate:
            return percent(value)
        return number(value, 2) if name == "variance" or value is None else f"{value:.3f}"

    return shown(change.old), shown(change.new)


def reasons_for(main: Paired, band: Paired | None, missing: Sequence[str]) -> Iterator[Reason]:
    for paired, code, where in ((main, "", ""), (band, "band_", " in the band")):
        for name, change in paired.measures.items() if paired else ():
            old, new = old_and_new(name, change)
            moved = f"{COMPARED[name].title}{where} went from {old} to {new}"
            if change.better:
                yield Reason(f"{code}{name}_better", f"{moved}, which is better.")
            elif paired and name in paired.over_tolerance:
                allowed = percent(paired.over_tolerance[name])
                yield Reason(f"{name}_worse", f"{moved}, and you allow {allowed}.")
            elif change.worse:
                yield Reason(f"{code}{name}_worse", f"{moved}, which is worse.")
            elif change.certain:
                yield Reason(
                    f"{code}{name}_slightly_worse",
                    f"{moved}: a real change, but too small to count.",
                )
    if missing:
        yield Reason(
            "missing_cases",
            f"NEW lacks grades for {counted(len(missing), 'case')}: {listed(missing)}.",
        )


def what_the_labels_show(main: Paired, pair: Pair, margin: float) -> Iterator[Reason]:
    """Says which loss the labels rule out or, if they can't, how many labels would."""
    held = held_to_margin(pair)
    loss = f"{100 * margin:g} {'point' if margin == 0.01 else 'points'}"
    if "auc" in held:
        loss = f"{margin:g} in AUC or Brier score"
    if main.verdict == "no_worse":
        yield Reason("within_margin", f"The labels rule out a loss of more than {loss}.")
    if main.verdict != "cannot_tell":
        return
    cases = counted(main.cases, "labelled case")
    if main.groups < main.cases:
        cases += f" in {counted(main.groups, 'group')}"
    message = f"Can't tell: {cases} {'is' if main.cases == 1 else 'are'} too few"
    message += f" to see a loss of {loss}."
    if main.labels_needed is not None:
        message += f" About {main.cases + main.labels_needed:,} would do."
    elif pair.lines and not groups_of_rarer_label(pair.answered_by_both[0]) >= 2:
        message += " It takes several good cases and several bad ones, in separate groups."
    yield Reason("too_little_evidence", message)


def gone_blind(pair: Pair) -> Iterator[Reason]:
    """Reports a NEW that is little better than a coin, which few labels may not prove worse."""
    if pair.lines is None:
        return
    old, new = pair.aucs
    if old is None or new is None or old < _SIGHTED_AUC or new - 0.5 >= _LEAD_KEPT * (old - 0.5):
        return
    if groups_of_rarer_label(pair.answered_by_both[1]) >= _FEWEST_GROUPS_TO_SEE_IT:
        yield Reason(
            "gone_blind",
            f"NEW no longer tells bad cases from good: its AUC is {new:.2f}, where OLD's is "
            f"{old:.2f} and a coin's is 0.5.",
        )


def _move_lines_or_reword(
    matched: Matched, pair: Pair, confidence: float, *, tuning_only: bool
) -> tuple[Reason, Lines | None]:
    """Advises on a loss, and gives the lines that `calibrate` would choose for NEW, if known."""
    old, new = pair.aucs
    if pair.at_lines and (old or 0) - (new or 0) > _RANKS_WORSE:
        return _KEEP_OLD, None
    as_well = "NEW may tell bad cases from good as well as OLD"
    policy = matched.new.question.policy
    # These lines are chosen for all questions together, on the sealed list.
    if policy.rule == "budget":
        step = "`jevcal calibrate` chooses them, and keeps the labels."
        return Reason("move_lines", f"{as_well}, so move the lines: {step}"), None
    evidence = select_evidence(matched.new, tuning_only=tuning_only)
    options = CertifyOptions(policy=policy, confidence=confidence)
    lines = rule_named(policy.rule).choose(evidence, options)
    if None in (lines.yes, lines.no) or (pair.at_lines and pair.lines and lines == pair.lines[1]):
        message = (
            f"{as_well}, but these labels give it no better pair of lines. "
            "`jevcal calibrate` says whether more labels would."
        )
        return Reason("label_more", message), None
    step = f"{both_lines(lines, matched.new.question.scale)}. Prove them with `jevcal calibrate`."
    return Reason("move_lines", f"{as_well}, so move the lines: {step}"), lines


def advice_for(
    matched: Matched, pair: Pair, worse: set[str], *, confidence: float, tuning_only: bool
) -> tuple[list[Reason], Lines | None]:
    """Says what to do about the measures that got `worse`, and gives any lines to move to."""
    advice = []
    suggested = None
    if refused := pair.new.names(pair.new.refused & ~pair.old.refused):
        advice.append(
            Reason(
                "refused",
                f"NEW refused {counted(len(refused), 'case')} that OLD graded, as too long or "
                f"blocked: {listed(refused)}.",
            )
        )
        worse = worse - {"escalation_rate", "refusal_rate"}
    if "auc" in worse or (worse and any(gone_blind(pair))):
        advice.append(_KEEP_OLD)
    elif pair.lines and worse - {"variance", "accuracy"}:
        step, suggested = _move_lines_or_reword(matched, pair, confidence, tuning_only=tuning_only)
        advice.append(step)
    elif "accuracy" in worse:
        advice.append(Reason("reword", "Keep OLD, or reword the question or its options."))
    if "variance" in worse:
        advice.append(
            Reason.note(
                "NEW's repeats vary more than OLD's. Look at the state: is it long, ambiguous, "
                "or changing between requests?",
            )
        )
    return advice, suggested


def notes_for(
    old: Dataset,
    new: Dataset,
    matches: Mapping[str, Matched],
    given: GivenLines,
    tuning_only: bool,
) -> Iterator[Reason]:
    yield from dict.fromkeys((*old.notes, *new.notes))
    if extra := max(matched.only_in_new for matched in matches.values()):
        yield Reason.note(
            f"The comparison leaves out {counted(extra, 'case')} that OLD did not grade.",
        )
    if added := [name for name in new.questions if name not in old.questions]:
        yield Reason.note(
            f"The comparison leaves out the questions that only NEW has: {listed(added)}.",
        )
    with_lines = [name for name, question in old.questions.items() if question.yes_means]
    if given.file and (absent := [name for name in with_lines if name not in given.file.questions]):
        yield Reason.note(
            f"The thresholds have no lines for {listed(absent)}.",
        )
    reworded = [name for name, m in matches.items() if m.old.question.hash != m.new.question.hash]
    if reworded and not tuning_only:
        yield Reason.note(
            f"The wording of {listed(reworded)} differs. While you are choosing a wording, use "
            "--tuning-only to keep validation unread.",
        )
    if given.file and given.file.model not in (None, old.model):
        yield Reason.note(
            f"The lines are for {given.file.model}, but OLD is {old.model or 'unrecorded'}.",
        )
    before, after = old.provenance.repeats, new.provenance.repeats
    if before and after and after < before:
        yield Reason(
            "thinner_run",
            f"NEW has {counted(after, 'repeat')} and OLD has {before}, so the comparison sees "
            "less of how NEW's grades vary.",
        )


def broken_tolerances(pair: Pair, saved: SavedQuestion | None, margin: float) -> Iterator[Reason]:
    """Reports error rates that rose above their tolerance, which a paired test can miss."""
    if saved is None or saved.rule == "budget" or pair.lines is None:
        return
    # A provisional line sits at its tolerance, which repeat noise alone would break.
    least_rise = margin if saved.mode == "shadow" else 0
    passes_nothing = not pair.old.outcomes(pair.lines[0]).passed.any()
    for name, tolerance in held_to(saved_policy(saved), saved.mode).items():
        title = COMPARED[name].title
        old, new = (each.sums.rate for each in pair.ratios[name])
        # A line that passes nothing can't show a rise, so count the bad cases not failed.
        if name == ERROR_RATES.passed and passes_nothing and new <= tolerance:
            title = "Bad cases that don't fail"
            as_veto = replace(pair, lines=(pair.lines[0].as_veto(), pair.lines[1].as_veto()))
            old, new = (each.sums.rate for each in as_veto.ratios[name])
            if old > tolerance:
                continue
        if new > max(tolerance, old + least_rise):
            yield Reason(
                "over_tolerance",
                f"{title} rose from {percent(old)} to {percent(new)}, which breaks the limit "
                f"of {percent(tolerance)}.",
            )


def slipped_known_bad(matched: Matched, lines: tuple[Lines, Lines] | None) -> Iterator[Reason]:
    if lines:
        before = KnownBad.of(matched.old.part(KNOWN_BAD), lines[0])
        after = KnownBad.of(matched.new.part(KNOWN_BAD), lines[1])
        if slipped := sorted(set(after.not_failed) - set(before.not_failed)):
            message = (
                f"At these lines, NEW no longer fails every known-bad case: {listed(slipped)}."
            )
            yield Reason("known_bad_not_failed", message)
