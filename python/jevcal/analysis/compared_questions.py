"""Compares two datasets question by question, at the lines in use or without any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from jevcal.analysis.compared_lines import GivenLines, lines_in_use, starting_lines
from jevcal.analysis.comparison import ComparisonVerdict, Paired, compare_pairs, verdict_on_a_loss
from jevcal.analysis.comparison_advice import (
    advice_for,
    broken_tolerances,
    gone_blind,
    reasons_for,
    slipped_known_bad,
    what_the_labels_show,
)
from jevcal.analysis.graded_pair import Pair
from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.calibration.rules.measures import ERROR_RATES
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.labels import BAND, sides_read
from jevcal.model.pairing import Matched, joint_groups, match, places_in
from jevcal.model.thresholds import SavedQuestion
from jevcal.stats.arrays import Resampling
from jevcal.stats.lines import Lines


@dataclass(frozen=True, kw_only=True)
class QuestionComparison(Paired):
    """Says how NEW differs from OLD on one question.

    The measures cover the sampled cases. The `verdict` also takes account of the cases that came
    from the `band`.
    """

    reasons: tuple[Reason, ...]
    advice: tuple[Reason, ...]
    mode: str | None
    old_lines: Lines | None
    new_lines: Lines | None
    suggested_lines: Lines | None
    band: Paired | None
    missing_cases: tuple[str, ...]
    passed: bool
    _matched: Matched
    _pair: Pair

    @property
    def changed_band_cases(self) -> Sequence[str]:
        return self.band.changed_cases if self.band else ()

    def without_rewording(self) -> Self:
        """Rewording spends labels, so it is never advised where no decision changed."""
        message = "No decision changes at these lines, so keep the wording."
        unchanged = Reason.note(message)
        advice = (
            unchanged if each.code in ("reword", "label_more") else each for each in self.advice
        )
        return replace(self, advice=tuple(advice))


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    plan: Resampling
    # The lines that were given for OLD, and for NEW.
    given: tuple[GivenLines, GivenLines]
    margin: float
    min_change: dict[str, float]
    tuning_only: bool


def _usable(old: QuestionData, new: QuestionData | None, given: GivenLines) -> QuestionData | None:
    """Returns NEW's data, or None if the comparison needs probabilities that NEW lacks."""
    has_lines = old.has_grades and old.question.yes_means
    needs_grades = has_lines and (given.lines(old) or not (old.sample.labelled_options >= 0).any())
    return None if new and needs_grades and not new.has_grades else new


@dataclass(frozen=True, kw_only=True)
class _Compared:
    """Holds one question's matched cases, ready to be compared.

    `lines` are the lines as given. `pair` and `band` hold them as they act in the gate, which
    differs for a veto.
    """

    matched: Matched
    saved: SavedQuestion | None
    lines: tuple[Lines, Lines] | None
    pair: Pair
    band: Pair | None


def _ready(matched: Matched, options: CompareOptions) -> _Compared:
    file = options.given[0].file
    saved = file.questions.get(matched.old.question.id) if file else None
    lines = lines_in_use(matched, options.given, options.plan.confidence)
    acting = lines or starting_lines(matched)
    if lines and saved and saved.mode == "veto":
        acting = lines[0].as_veto(), lines[1].as_veto()

    def pair_of(parts: Sequence[int], tolerances: dict[str, float]) -> Pair:
        rows = matched.old.within(*parts) & matched.old.labelled
        old, new = matched.old.sample.take(rows), matched.new.sample.take(rows)
        return Pair(old, new, acting, at_lines=lines is not None, tolerances=tolerances)

    tolerances = dict(zip(ERROR_RATES, matched.old.question.policy.tolerances, strict=True))
    pair = pair_of(sides_read(options.tuning_only), tolerances if acting else {})
    band = pair_of([BAND], {})
    return _Compared(
        matched=matched, saved=saved, lines=lines, pair=pair, band=band if band.old else None
    )


def _question_comparison(
    compared: _Compared,
    main: Paired,
    band: Paired | None,
    options: CompareOptions,
    unpaired: Sequence[Reason],
) -> QuestionComparison:
    matched, pair, margin = compared.matched, compared.pair, options.margin
    worse = {
        name for paired in (main, band) if paired for name, c in paired.measures.items() if c.worse
    }
    broken = [] if main.over_tolerance else list(broken_tolerances(pair, compared.saved, margin))
    broken += gone_blind(pair)
    is_faulty = bool(matched.missing or broken)
    is_doubted = is_faulty or bool(unpaired)
    changes = [*main.measures.values(), *(band.measures.values() if band else ())]
    loss = verdict_on_a_loss(changes, may_be_mixed=not (pair.at_lines or main.over_tolerance))
    verdict: ComparisonVerdict = loss or ("cannot_tell" if is_doubted else main.verdict)
    reasons = [*broken, *unpaired, *reasons_for(main, band, matched.missing)]
    if verdict == main.verdict and not is_faulty:
        reasons += what_the_labels_show(main, pair, margin)
    advice, suggested = advice_for(
        matched,
        replace(pair, lines=compared.lines or pair.lines),
        worse,
        confidence=options.plan.confidence,
        tuning_only=options.tuning_only,
    )
    mode = compared.saved.mode if compared.saved else None
    slipped = list(slipped_known_bad(matched, compared.lines))
    has_slipped = mode in ("block", "veto") and slipped
    old_lines, new_lines = compared.lines or (None, None)
    overall = replace(
        main,
        verdict=verdict,
        better=main.better and not (worse or is_doubted),
        labels_needed=main.labels_needed if verdict == "cannot_tell" else None,
    )
    return QuestionComparison(
        **vars(overall),
        reasons=tuple(reasons),
        advice=(*advice, *slipped),
        mode=mode,
        old_lines=old_lines,
        new_lines=new_lines,
        suggested_lines=suggested,
        band=band,
        missing_cases=matched.missing,
        passed=not (verdict == "worse" or is_faulty or has_slipped),
        _matched=matched,
        _pair=pair,
    )


def compare_questions(
    old: Dataset, new: Dataset, options: CompareOptions, unpaired: Sequence[Reason]
) -> dict[str, QuestionComparison]:
    """Compares NEW with OLD on each of OLD's questions.

    `unpaired` holds any reasons to doubt that the two were given the same changes.
    """
    places = places_in(new, old)
    groups = joint_groups(old.labels.groups, new.labels.groups, places)
    each = {}
    for name, data in old.by_question.items():
        other = _usable(data, new.by_question.get(name), options.given[0])
        each[name] = _ready(match(data, other, places, groups), options)
    bands = {name: compared.band for name, compared in each.items() if compared.band}
    pairs = [*(compared.pair for compared in each.values()), *bands.values()]
    results = compare_pairs(pairs, options.plan, options.margin, options.min_change)
    of_bands = dict(zip(bands, results[len(each) :], strict=True))
    found = {
        name: _question_comparison(compared, main, of_bands.get(name), options, unpaired)
        for (name, compared), main in zip(each.items(), results, strict=False)
    }
    if not any(q.cases or q.band or q.missing_cases for q in found.values()):
        raise InputError(
            "OLD and NEW share no graded, labelled case, so there is nothing to compare. Check "
            "the labels and the ids."
        )
    return found
