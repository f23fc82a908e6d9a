"""Is the new grader worse than the old, on the same cases and at the lines in use?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from jevcal.analysis.compared_lines import GivenLines, lines_in_use
from jevcal.analysis.comparison import MIN_CHANGE, Pair, Paired, compare_pairs
from jevcal.analysis.comparison_advice import advice_for, broken_tolerances, notes_for, reasons_for
from jevcal.base.errors import InputError, counted, listed
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.base.validation import one_of, share
from jevcal.certify.saved_lines import with_saved
from jevcal.data.dataset import BAND, Dataset, QuestionData
from jevcal.data.pairing import Matched, differing_states, joint_groups, match, places_in
from jevcal.data.read_options import PathLike, ReadOptions, ShapeOptions
from jevcal.gate.lines import Lines
from jevcal.gate.thresholds import SavedQuestion, Thresholds
from jevcal.report.presenter import PRESENTER
from jevcal.results.comparison import Comparison, Grader, QuestionComparison
from jevcal.sources import load, load_tables, suite_folder
from jevcal.stats.arrays import Resampling
from jevcal.stats.split import TUNING, VALIDATION


def _usable(old: QuestionData, new: QuestionData | None, given: GivenLines) -> QuestionData | None:
    """Answers without probabilities do for accuracy, but not where lines are in use."""
    needs_grades = (
        old.has_grades
        and old.question.yes_means
        and (given.lines(old) or not (old.sample.labelled_options >= 0).any())
    )
    return None if new and needs_grades and not new.has_grades else new


def _pair(matched: Matched, lines: tuple[Lines, Lines] | None, *parts: int) -> Pair:
    rows = matched.old.within(*parts) & matched.old.labelled
    return Pair(matched.old.sample.take(rows), matched.new.sample.take(rows), lines)


@dataclass(frozen=True, kw_only=True)
class _Compared:
    """`lines` are as saved or given, and the pairs' are as they act in `saved`'s mode."""

    matched: Matched
    saved: SavedQuestion | None
    lines: tuple[Lines, Lines] | None
    pair: Pair
    band: Pair | None

    @classmethod
    def of(
        cls, matched: Matched, given: Sequence[GivenLines], sides: Sequence[int], confidence: float
    ) -> "_Compared":
        file = given[0].file
        saved = file.questions.get(matched.old.question.id) if file else None
        lines = acting = lines_in_use(matched, given, confidence)
        if lines and saved and saved.mode == "veto":
            acting = lines[0].as_veto(), lines[1].as_veto()
        band = _pair(matched, acting, BAND)
        return cls(
            matched=matched,
            saved=saved,
            lines=lines,
            pair=_pair(matched, acting, *sides),
            band=band if len(band.old) else None,
        )


def _question(
    compared: _Compared,
    main: Paired,
    band: Paired | None,
    *,
    margin: float,
    confidence: float,
    unpaired: Sequence[Reason],
) -> QuestionComparison:
    matched = compared.matched
    worse = {
        name for paired in (main, band) if paired for name, c in paired.measures.items() if c.worse
    }
    advice, suggested = advice_for(
        matched, replace(compared.pair, lines=compared.lines), worse, confidence
    )
    broken = list(broken_tolerances(compared.pair, compared.saved, margin))
    doubted = bool(matched.missing or broken)
    verdict = "worse" if worse else "cannot_tell" if doubted or unpaired else main.verdict
    reasons = [
        reason
        for reason in reasons_for(main, band, matched.missing, margin)
        if verdict == main.verdict or reason.code not in ("within_margin", "too_little_evidence")
    ]
    mode = compared.saved.mode if compared.saved else None
    slipped = mode in ("block", "veto") and any(
        item.code == "known_bad_not_failed" for item in advice
    )
    old_lines, new_lines = compared.lines or (None, None)
    return QuestionComparison(
        **vars(
            replace(
                main, verdict=verdict, better=main.better and not (worse or doubted or unpaired)
            )
        ),
        reasons=(*broken, *unpaired, *reasons),
        advice=tuple(advice),
        mode=mode,
        old_lines=old_lines,
        new_lines=new_lines,
        suggested_lines=suggested,
        band=band,
        missing_cases=matched.missing,
        passed=not (worse or doubted or slipped),
        _matched=matched,
    )


def _load_both(
    old: Any, new: Any, readings: Sequence[ReadOptions], saved: Thresholds | None
) -> tuple[Dataset, Dataset]:
    if not (suite_folder(old) or suite_folder(new)):
        before, after = load_tables([old, new], readings)
        return before, after
    # An unfinished NEW must fail for its missing cases, not give way to an older run.
    after, suite = load(
        new, replace(readings[1], even_incomplete=True, any_wording=readings[1].run is not None)
    )
    folder = suite_folder(old)
    first = replace(readings[0], any_wording=True)
    if not (suite and folder and folder.samefile(suite.folder)):
        return load(old, first)[0], after
    from jevcal.suites.grades import read_suite_grades
    from jevcal.suites.runs.choice import baseline_log

    if (first.run, first.model) == (None, None):
        first = replace(first, run=baseline_log(suite, after.run or "", saved))
    before = read_suite_grades(suite, first)
    if (before.run, before.model) == (after.run, after.model):
        raise InputError(
            f"OLD and NEW are both run {after.run} of {after.model}. Pick others with --old-run "
            "and --new-run."
        )
    return before, after


def compare(
    old: Any,
    new: Any,
    *,
    yes_means: str | Mapping[str, str] | None = None,
    thresholds: PathLike | None = None,
    pass_line: float | None = None,
    fail_line: float | None = None,
    new_thresholds: PathLike | None = None,
    new_pass_line: float | None = None,
    new_fail_line: float | None = None,
    old_run: str | None = None,
    new_run: str | None = None,
    old_model: str | None = None,
    new_model: str | None = None,
    margin: float = 0.02,
    min_change: Mapping[str, float] | None = None,
    strict: bool = False,
    same_changes: bool = False,
    tuning_only: bool = False,
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    rule: str | None = None,
    seed: int = 0,
    confidence: float = 0.95,
    resamples: int = 2000,
    passing: Mapping[str, Sequence[object]] | None = None,
    config: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    label_words: Mapping[str, str] | None = None,
    labels: Any = None,
    encoding: str | None = None,
    sheet: str | None = None,
    **shape: Unpack[ShapeOptions],
) -> Comparison:
    """Pairs two graders' answers to the same cases: `worse`, `no_worse` or `cannot_tell`.

    Each of `old` and `new` is a suite's folder, a grade table's path or a frame. The lines are
    those given, else those in OLD's `thresholds.toml` if it is a suite, else chosen on OLD's
    tuning side. The options are those of `jevcal compare`.
    """
    plan = Resampling(resamples, confidence, seed)
    margin = share(margin, "margin")
    for name in min_change or ():
        one_of(name, "a measure in min_change", list(MIN_CHANGE))
    least = MIN_CHANGE | {name: share(size, name) for name, size in (min_change or {}).items()}
    folder = suite_folder(old)
    if (
        (thresholds, pass_line, fail_line) == (None, None, None)
        and folder
        and (folder / "thresholds.toml").exists()
    ):
        thresholds = folder / "thresholds.toml"
    given = (
        GivenLines.of(thresholds, pass_line, fail_line),
        GivenLines.of(new_thresholds, new_pass_line, new_fail_line),
    )
    policy = {"max_false_pass": max_false_pass, "max_false_fail": max_false_fail, "rule": rule}
    if len(graders := shape.get("graders") or ()) == 2 and not (old_model or new_model):
        old_model, new_model = graders
    readings = []
    for model, run, saved in (
        (old_model, old_run, given[0].file),
        (new_model, new_run, given[1].file or given[0].file),
    ):
        reading = ReadOptions(
            yes_means=yes_means,
            passing=passing,
            config=config,
            model=model,
            run=run,
            columns=columns,
            label_words=label_words,
            labels=labels,
            encoding=encoding,
            sheet=sheet,
            seed=seed,
            policy=policy,
            **shape,
        )
        readings.append(with_saved(reading, saved) if saved else reading)
    before, after = _load_both(old, new, readings, given[0].file)
    unpaired = []
    if differing := differing_states(before, after):
        message = (
            f"OLD and NEW were sent different states for {counted(len(differing), 'case')}: "
            f"{listed(differing)}."
        )
        advice = " If those are the same changes in another form, give --same-changes."
        unpaired.append(Reason("states_differ", message + advice * (not same_changes)))
    places = places_in(after, before)
    groups = joint_groups(before, after, places)
    matches = {
        name: match(asked, _usable(asked, after.asked.get(name), given[0]), places, groups)
        for name, asked in before.asked.items()
    }
    sides = (TUNING,) if tuning_only else (TUNING, VALIDATION)
    each = {name: _Compared.of(m, given, sides, confidence) for name, m in matches.items()}
    bands = {name: compared.band for name, compared in each.items() if compared.band}
    results = compare_pairs(
        [*(c.pair for c in each.values()), *bands.values()], plan, margin, least
    )
    band_results = dict(zip(bands, results[len(each) :], strict=True))
    questions = {
        name: _question(
            compared,
            main,
            band_results.get(name),
            margin=margin,
            confidence=confidence,
            unpaired=() if same_changes else unpaired,
        )
        for (name, compared), main in zip(each.items(), results, strict=False)
    }
    if not any(q.cases or q.band or q.missing_cases for q in questions.values()):
        raise InputError(
            "OLD and NEW share no graded, labelled case, so there is nothing to compare. Check "
            "the labels and the ids."
        )
    verdicts = {question.verdict for question in questions.values()}
    verdict = next(v for v in ("worse", "cannot_tell", "no_worse") if v in verdicts)
    return Comparison(
        schema=JSON_SCHEMA,
        verdict=verdict,
        better=verdict != "worse"
        and all(q.passed for q in questions.values())
        and any(q.better for q in questions.values()),
        passed=all(q.passed for q in questions.values())
        and not (strict and verdict == "cannot_tell"),
        old=Grader(source=before.source, model=before.model, run=before.run),
        new=Grader(source=after.source, model=after.model, run=after.run),
        simulated=before.simulated or after.simulated,
        lines_from=str(thresholds)
        if thresholds
        else "the options"
        if pass_line is not None
        else "OLD's tuning side",
        strict=strict,
        tuning_only=tuning_only,
        confidence=confidence,
        margin=margin,
        min_change=least,
        questions=questions,
        notes=(*notes_for(before, after, matches, given[0], tuning_only), *unpaired),
        _dataset=before,
        _presenter=PRESENTER,
    )
