"""Is the new grader worse than the old, on the same cases and at the lines in use?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jevcal.data.dataset import BAND, KNOWN_BAD, Asked, Dataset
from jevcal.data.reading import PathLike, Reading
from jevcal.data.source import load, suite_folder
from jevcal.errors import InputError, counted, listed, number, percent, quoted
from jevcal.gate import Lines, Thresholds, read_thresholds
from jevcal.stats.arrays import Resampling, one_of, share
from jevcal.stats.paired import MEASURE_NAMES, MIN_CHANGE, NO_SHARES, Pair, Paired, compare_pairs
from jevcal.stats.result import JSON_SCHEMA, Reason
from jevcal.stats.split import TUNING, VALIDATION
from jevcal.stats.verdict import KnownBad
from jevcal.workflows.calibrate import tune
from jevcal.workflows.comparison import Comparison, Grader, QuestionComparison
from jevcal.workflows.pairing import Matched, joint_groups, match, places_in
from jevcal.workflows.saved_lines import means_the_same, with_saved

# Past this fall in AUC, no line can bring back what was lost.
_RANKS_WORSE = 0.02


@dataclass(frozen=True)
class _GivenLines:
    file: Thresholds | None
    pair: tuple[float | None, float | None]

    @classmethod
    def of(cls, path: PathLike | None, *pair: float | None) -> "_GivenLines":
        given = [share(line, "a line") for line in pair if line is not None]
        if len(given) == 1 or (given and path is not None):
            raise InputError("give both a pass line and a fail line, or else a thresholds file.")
        return cls(
            None if path is None else read_thresholds(Path(path)),
            (given[0], given[1]) if given else (None, None),
        )

    def lines(self, asked: Asked) -> Lines | None:
        question = asked.question
        if self.file and (saved := self.file.questions.get(question.id)):
            if not means_the_same(saved, question):
                raise InputError(
                    f"the thresholds for {quoted(question.id)} are for another yes_means or other passing options. Calibrate again."
                )
            return saved.lines
        return None if self.pair[0] is None else Lines(question.yes_means or "pass", *self.pair)


def _lines(
    matched: Matched, given: Sequence[_GivenLines], confidence: float
) -> tuple[Lines, Lines] | None:
    old, new = matched.old, matched.new
    if not all(side.has_grades and side.question.yes_means for side in (old, new)):
        return None
    old_lines = given[0].lines(old) or tune(old, old.part(TUNING), confidence).lines
    new_lines = given[1].lines(new) or old_lines
    if new_lines.yes_means != new.question.yes_means:
        raise InputError(
            f"yes means the opposite in NEW for {quoted(new.question.id)}. Give NEW its own lines, with --new-thresholds."
        )
    return old_lines, new_lines


def _pair(matched: Matched, lines: tuple[Lines, Lines] | None, *parts: int) -> Pair:
    rows = matched.old.within(*parts) & matched.old.labelled
    return Pair(matched.old.sample.take(rows), matched.new.sample.take(rows), lines)


def _reasons(
    main: Paired, band: Paired | None, missing: Sequence[str], margin: float
) -> Iterator[Reason]:
    for paired, code, where in ((main, "", ""), (band, "band_", " on cases from the band")):
        for name, change in paired.measures.items() if paired else ():
            show = number if name in NO_SHARES else percent
            moved = (
                f"{MEASURE_NAMES[name]}{where} went from {show(change.old)} to {show(change.new)}"
            )
            if change.worse:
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
            f"{counted(main.groups, 'labelled group')} neither show a loss nor rule out one of {percent(margin)}.",
        )


def _advice(
    matched: Matched, pair: Pair, worse: set[str], confidence: float
) -> tuple[list[Reason], Lines | None]:
    advice, suggested = [], None
    if pair.lines and worse - {"variance", "accuracy"}:
        tuning = matched.new.part(TUNING)
        suggested = tune(matched.new, tuning, confidence).lines
        fall = (matched.old.part(TUNING).histogram.auc() or 0) - (tuning.histogram.auc() or 0)
        where = f"pass line {suggested.pass_line} and fail line {suggested.fail_line}"
        if (
            fall > _RANKS_WORSE
            or suggested == pair.lines[1]
            or None in (suggested.yes, suggested.no)
        ):
            advice.append(
                Reason(
                    "reword",
                    f"Moving the lines is unlikely to be enough (tuning alone gives {where}). Reword the question.",
                )
            )
        else:
            advice.append(
                Reason(
                    "move_lines",
                    f"NEW ranks the cases as well as OLD, so move the lines: tuning alone gives {where}. Prove them with `jevcal calibrate`.",
                )
            )
    elif "accuracy" in worse:
        advice.append(Reason("reword", "Reword the question or its options."))
    if "variance" in worse:
        advice.append(
            Reason(
                "check_state",
                "Repeats vary more. Look at the state: is it long, ambiguous, or changing between requests?",
            )
        )
    if pair.lines:
        sides = zip((matched.old, matched.new), pair.lines, strict=True)
        before, after = (KnownBad.of(side.part(KNOWN_BAD), lines) for side, lines in sides)
        if slipped := sorted(set(after.not_failed) - set(before.not_failed)):
            advice.append(
                Reason(
                    "known_bad_not_failed",
                    f"NEW no longer always fails the known-bad {listed(slipped)}, so `jevcal check` will refuse it.",
                )
            )
    return advice, suggested


def _question(
    matched: Matched,
    pair: Pair,
    main: Paired,
    band: Paired | None,
    margin: float,
    confidence: float,
) -> QuestionComparison:
    worse = {
        name for paired in (main, band) if paired for name, c in paired.measures.items() if c.worse
    }
    advice, suggested = _advice(matched, pair, worse, confidence)
    verdict = "worse" if worse else "cannot_tell" if matched.missing else main.verdict
    reasons = [
        r
        for r in _reasons(main, band, matched.missing, margin)
        if verdict == main.verdict or r.code not in ("within_margin", "too_little_evidence")
    ]
    old_lines, new_lines = pair.lines or (None, None)
    return QuestionComparison(
        **vars(replace(main, verdict=verdict)), reasons=tuple(reasons), advice=tuple(advice), old_lines=old_lines,
        new_lines=new_lines, suggested_lines=suggested, band=band, missing_cases=matched.missing, _matched=matched,
    )  # fmt: skip


def _notes(
    old: Dataset,
    new: Dataset,
    matches: Mapping[str, Matched],
    given: _GivenLines,
    tuning_only: bool,
) -> Iterator[Reason]:
    yield from dict.fromkeys((*old.notes, *new.notes))
    if extra := max(matched.only_in_new for matched in matches.values()):
        yield Reason("only_in_new", f"Left out, having no grades in OLD: {counted(extra, 'case')}.")
    if added := [name for name in new.questions if name not in old.questions]:
        yield Reason("new_questions", f"Left out, being only in NEW: {listed(added)}.")
    if given.file and (
        tuned := [
            name
            for name, q in old.questions.items()
            if q.yes_means and name not in given.file.questions
        ]
    ):
        yield Reason(
            "no_saved_lines",
            f"The thresholds lack {listed(tuned)}, so those lines were chosen on OLD's tuning side.",
        )
    reworded = [name for name, m in matches.items() if m.old.question.hash != m.new.question.hash]
    if reworded and not tuning_only:
        yield Reason(
            "wordings_differ",
            f"The wording of {listed(reworded)} differs. While choosing one, use --tuning-only to keep validation unread.",
        )


def _load_both(old: Any, new: Any, readings: Sequence[Reading]) -> tuple[Dataset, Dataset]:
    after, suite = load(new, readings[1])
    folder, first = suite_folder(old), readings[0]
    if suite and folder and folder.samefile(suite.folder) and first.run is None:
        from jevcal.data.run_log import log_paths

        earlier = [path.stem for path in log_paths(folder) if path.stem < (after.run or "")]
        if not earlier and not first.model:
            raise InputError(
                f"{folder}: has no run before {after.run} to compare with. Make one with `jevcal run --new`."
            )
        first = replace(first, run=earlier[-1] if earlier else after.run)
    before, _ = load(old, first)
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
) -> Comparison:
    """Pairs two graders' answers to the same cases: `worse`, `no_worse` or `cannot_tell`.

    Each of `old` and `new` is a suite's folder, a grade table's path or a frame. The lines are
    those given, else those in OLD's `thresholds.toml` if it is a suite, else chosen on OLD's
    tuning side. The options are those of `jevcal compare`.
    """
    plan, margin = Resampling(resamples, confidence, seed), share(margin, "margin")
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
        _GivenLines.of(thresholds, pass_line, fail_line),
        _GivenLines.of(new_thresholds, new_pass_line, new_fail_line),
    )
    policy = {"max_false_pass": max_false_pass, "max_false_fail": max_false_fail, "rule": rule}
    readings = []
    for model, run, saved in (
        (old_model, old_run, given[0].file),
        (new_model, new_run, given[1].file or given[0].file),
    ):
        reading = Reading(
            yes_means,
            passing,
            config,
            model,
            run,
            columns,
            label_words,
            labels,
            encoding,
            sheet,
            seed,
            policy=policy,
            any_wording=True,
        )
        readings.append(with_saved(reading, saved) if saved else reading)
    before, after = _load_both(old, new, readings)
    places = places_in(after, before)
    groups = joint_groups(before, after, places)
    matches = {
        name: match(asked, after.asked.get(name), places, groups)
        for name, asked in before.asked.items()
    }
    sides = (TUNING,) if tuning_only else (TUNING, VALIDATION)
    pairs = {name: _pair(m, _lines(m, given, confidence), *sides) for name, m in matches.items()}
    bands = {
        name: band
        for name, m in matches.items()
        if len((band := _pair(m, pairs[name].lines, BAND)).old)
    }
    results = compare_pairs([*pairs.values(), *bands.values()], plan, margin, least)
    band_results = dict(zip(bands, results[len(pairs) :], strict=True))
    questions = {
        name: _question(
            matches[name], pairs[name], main, band_results.get(name), margin, confidence
        )
        for name, main in zip(pairs, results, strict=False)
    }
    if not any(q.cases or q.band or q.missing_cases for q in questions.values()):
        raise InputError(
            "OLD and NEW share no graded, labelled case, so there is nothing to compare. Check the labels and the ids."
        )
    verdicts = {question.verdict for question in questions.values()}
    verdict = next(v for v in ("worse", "cannot_tell", "no_worse") if v in verdicts)
    return Comparison(
        schema=JSON_SCHEMA,
        verdict=verdict,
        passed=all(q.passed for q in questions.values())
        and not (strict and verdict == "cannot_tell"),
        old=Grader(before.source, before.model, before.run),
        new=Grader(after.source, after.model, after.run),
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
        notes=tuple(_notes(before, after, matches, given[0], tuning_only)),
        _dataset=before,
    )
