"""Explains a comparison's verdict, and advises what to do about it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from jevcal.analysis.compared_lines import GivenLines
from jevcal.analysis.comparison import Pair, Paired
from jevcal.base.errors import counted, listed, number, percent
from jevcal.base.reasons import Reason
from jevcal.certify.drift import held_to
from jevcal.certify.evidence import tuned_lines
from jevcal.certify.saved_lines import saved_policy
from jevcal.data.dataset import Dataset
from jevcal.data.labels import KNOWN_BAD
from jevcal.data.pairing import Matched
from jevcal.data.shown_lines import both_lines
from jevcal.gate.lines import Lines
from jevcal.gate.thresholds import SavedQuestion
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.measures import ERROR_RATES, MEASURES
from jevcal.stats.split import TUNING

# If the AUC falls by more than this, moving the lines can't make up for it.
_RANKS_WORSE = 0.02


def reasons_for(
    main: Paired, band: Paired | None, missing: Sequence[str], margin: float
) -> Iterator[Reason]:
    for paired, code, where in ((main, "", ""), (band, "band_", " on cases from the band")):
        for name, change in paired.measures.items() if paired else ():
            show = percent if MEASURES[name].is_share else partial(number, digits=2)
            moved = (
                f"{MEASURES[name].title}{where} went from {show(change.old)} to {show(change.new)}"
            )
            if name == "agreement" and paired:
                undecided = paired.measures["escalation_rate"]
                moved += f", with {percent(undecided.old)} and {percent(undecided.new)} undecided"
            if change.better:
                yield Reason(f"{code}{name}_better", f"{moved}, which is better.")
            elif change.worse:
                yield Reason(f"{code}{name}_worse", f"{moved}.")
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
    if main.verdict == "no_worse":
        yield Reason("within_margin", f"Any loss is within the margin of {percent(margin)}.")
    elif main.verdict == "cannot_tell":
        yield Reason(
            "too_little_evidence",
            f"{counted(main.groups, 'labelled group')} neither show a loss nor rule out "
            f"one of {percent(margin)}.",
        )


def _move_lines_or_reword(
    matched: Matched, in_use: Lines, confidence: float
) -> tuple[Reason, Lines]:
    tuning = matched.new.part(TUNING)
    lines = tuned_lines(matched.new, confidence)
    fall = (matched.old.part(TUNING).histogram.auc() or 0) - (tuning.histogram.auc() or 0)
    where = f"the tuning cases alone give {both_lines(lines, matched.new.question.scale)}"
    if fall > _RANKS_WORSE or None in (lines.yes, lines.no):
        return Reason(
            "reword", f"Moving the lines won't be enough ({where}). Reword the question."
        ), lines
    if lines == in_use:
        return Reason(
            "label_more",
            "NEW ranks the cases as well as OLD, but tuning can't justify other lines. Label "
            "more cases, or reword the question.",
        ), lines
    return Reason(
        "move_lines",
        f"NEW ranks the cases as well as OLD, so move the lines: {where}. "
        "Prove them with `jevcal calibrate`.",
    ), lines


def advice_for(
    matched: Matched, pair: Pair, worse: set[str], confidence: float
) -> tuple[list[Reason], Lines | None]:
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
        worse = worse - {"escalation_rate"}
    if pair.lines and worse - {"variance", "accuracy"}:
        step, suggested = _move_lines_or_reword(matched, pair.lines[1], confidence)
        advice.append(step)
    elif "accuracy" in worse:
        advice.append(Reason("reword", "Reword the question or its options."))
    if "variance" in worse:
        advice.append(
            Reason(
                "check_state",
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
        yield Reason(
            "only_in_new",
            f"The comparison leaves out {counted(extra, 'case')} that OLD did not grade.",
        )
    if added := [name for name in new.questions if name not in old.questions]:
        yield Reason(
            "new_questions",
            f"The comparison leaves out the questions that only NEW has: {listed(added)}.",
        )
    with_lines = [name for name, question in old.questions.items() if question.yes_means]
    if given.file and (tuned := [name for name in with_lines if name not in given.file.questions]):
        yield Reason(
            "no_saved_lines",
            f"The thresholds lack {listed(tuned)}, "
            "so those lines were chosen on OLD's tuning side.",
        )
    reworded = [name for name, m in matches.items() if m.old.question.hash != m.new.question.hash]
    if reworded and not tuning_only:
        yield Reason(
            "wordings_differ",
            f"The wording of {listed(reworded)} differs. While you are choosing a wording, use "
            "--tuning-only to keep validation unread.",
        )
    if given.file and given.file.model not in (None, old.model):
        yield Reason(
            "old_not_calibrated",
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
        title = MEASURES[name].title
        old, new = (each.sums.rate for each in pair.ratios[name])
        # A line that passes nothing can't show a rise, so count the bad changes not failed.
        if name == ERROR_RATES.passed and passes_nothing and new <= tolerance:
            title = "Bad changes that aren't failed"
            as_veto = replace(pair, lines=(pair.lines[0].as_veto(), pair.lines[1].as_veto()))
            old, new = (each.sums.rate for each in as_veto.ratios[name])
            if old > tolerance:
                continue
        if new > max(tolerance, old + least_rise):
            yield Reason(
                "over_tolerance",
                f"{title} rose from {percent(old)} to {percent(new)}, which breaks the tolerance "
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
