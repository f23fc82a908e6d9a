"""Is the new grader worse than the old, on the same cases?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from jevcal.analysis.compared_lines import GivenLines
from jevcal.analysis.compared_questions import CompareOptions, compare_questions
from jevcal.analysis.comparison import MIN_CHANGE, VERDICTS_WORST_FIRST
from jevcal.analysis.comparison_advice import notes_for
from jevcal.analysis.decisions import compare_decisions
from jevcal.analysis.results.comparison import Comparison, Grader
from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError, counted, listed
from jevcal.base.reasons import Reason
from jevcal.base.validation import one_of, share
from jevcal.calibration.saved_lines import with_saved
from jevcal.model.budget_options import refuse_without_tuning
from jevcal.model.dataset import Dataset
from jevcal.model.model_names import is_simulated
from jevcal.model.pairing import differing_states
from jevcal.model.read_options import PathLike, ReadOptions, ShapeOptions, describes_read_options
from jevcal.model.thresholds import Thresholds
from jevcal.report.presenter import PRESENTER
from jevcal.source import open_source, suite_folder, together
from jevcal.stats.arrays import Resampling


def _datasets(
    old: Any, new: Any, options: Sequence[ReadOptions], saved: Thresholds | None
) -> list[Dataset]:
    if not (suite_folder(old) or suite_folder(new)):
        tables = together([open_source(old, options[0]), open_source(new, options[1])])
        return [table.only_dataset() for table in tables]
    # An unfinished NEW must fail for its missing cases, not give way to an older run.
    source = open_source(new, options[1])
    after = source.dataset(even_incomplete=True, any_wording=options[1].run is not None)
    suite, folder = source.suite, suite_folder(old)
    if not (suite and folder and folder.samefile(suite.folder)):
        return [open_source(old, options[0]).dataset(any_wording=True), after]
    source = replace(source, options=options[0])
    if (options[0].run, options[0].model) == (None, None):
        source = source.picking(run=suite.baseline_run(after.run or "", saved))
    before = source.dataset(any_wording=True)
    if (before.run, before.model) == (after.run, after.model):
        raise InputError(
            f"OLD and NEW are both run {after.run} of {after.model}. "
            "Pick others with --old-run and --new-run."
        )
    return [before, after]


@describes_read_options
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
    """Pairs two graders' answers to the same cases, and says whether the new one is worse.

    Both are judged at the lines given, or else at those in the old suite's `thresholds.toml`. With
    neither, they are judged by AUC and Brier score, and the verdict is `mixed` if those disagree.

    Parameters
    ----------
    old, new : path or frame
        Each is a suite's folder, a grade table's path or a frame. Both may be one suite.
    thresholds, pass_line, fail_line : path or float
        The lines in use: a file, or one pair for every question.
    new_thresholds, new_pass_line, new_fail_line : path or float
        The new grader's own lines, if it has others.
    old_run, new_run, old_model, new_model : str
        Which run and which model to read from each source.
    margin : float
        The loss that `no_worse` must rule out.
    min_change : mapping
        For each measure, the least change that counts as worse.
    strict : bool
        Fails on `cannot_tell` and `mixed` too.
    same_changes : bool
        Pairs cases by id although their states differ.
    tuning_only : bool
        Leaves validation unread.
    rule : str
        The rule that chooses any lines that are advised for NEW.
    max_false_pass, max_false_fail : float
        The share of bad cases that may pass (0.05), and of good ones that may fail (0.10).
    seed : int
        Seeds the split into tuning and validation, and the resampling.
    confidence : float
        The confidence level of intervals and bounds.
    resamples : int
        How many resamples each interval is made from.
    {read_options}

    Returns
    -------
    Comparison

    Examples
    --------
    >>> compare("grader", "grader").verdict  # doctest: +SKIP
    'no_worse'
    """
    arguments = dict(locals())
    for name in sorted(shape.keys() & {"model", "run"}):
        raise TypeError(f"compare() takes old_{name} and new_{name}, and not {name!r}")
    reading = ReadOptions.of("compare", shape, arguments)
    for name in min_change or ():
        one_of(name, "a measure in min_change", list(MIN_CHANGE))
    least = MIN_CHANGE | {name: share(size, name) for name, size in (min_change or {}).items()}
    is_given = (thresholds, pass_line, fail_line) != (None, None, None)
    if not is_given and (folder := suite_folder(old)) and (folder / "thresholds.toml").exists():
        thresholds = folder / "thresholds.toml"
    options = CompareOptions(
        plan=from_arguments(Resampling, arguments),
        given=(
            GivenLines.of(thresholds, pass_line, fail_line),
            GivenLines.of(new_thresholds, new_pass_line, new_fail_line),
        ),
        margin=share(margin, "margin"),
        min_change=least,
        tuning_only=tuning_only,
    )
    if len(graders := reading.graders or ()) == 2 and not (old_model or new_model):
        old_model, new_model = graders
    saved, new_saved = (given.file for given in options.given)
    readings = [
        with_saved(replace(reading, model=old_model, run=old_run), saved),
        with_saved(replace(reading, model=new_model, run=new_run), new_saved or saved),
    ]
    before, after = (each.counting("today") for each in _datasets(old, new, readings, saved))
    if tuning_only:
        refuse_without_tuning(before, "tuning_only")
    unpaired = []
    if differing := differing_states(before, after):
        message = (
            f"OLD and NEW were sent different states for {counted(len(differing), 'case')}: "
            f"{listed(differing)}."
        )
        advice = " If those are the same changes in another form, give --same-changes."
        unpaired.append(Reason("states_differ", message if same_changes else message + advice))
    questions = compare_questions(before, after, options, () if same_changes else unpaired)
    at_lines = {
        name: (q._matched, (q.old_lines, q.new_lines))
        for name, q in questions.items()
        if q.old_lines and q.new_lines
    }
    decisions = compare_decisions(before, at_lines, saved, tuning_only=tuning_only)
    over_budget = decisions.over_budget if decisions else ()
    for name in at_lines if decisions and not decisions.differ else ():
        if not questions[name].changed_band_cases:
            questions[name] = questions[name].without_rewording()
    each = questions.values()
    verdict = min((q.verdict for q in each), key=VERDICTS_WORST_FIRST.index)
    all_pass = all(question.passed for question in each) and not over_budget
    matches = {name: question._matched for name, question in questions.items()}
    notes = notes_for(before, after, matches, options.given[0], tuning_only)
    return Comparison(
        verdict=verdict,
        better=all_pass and verdict != "mixed" and any(question.better for question in each),
        passed=all_pass and not (strict and verdict != "no_worse"),
        old=Grader(source=before.provenance.source, model=before.model, run=before.run),
        new=Grader(source=after.provenance.source, model=after.model, run=after.run),
        simulated=is_simulated(before.model) or is_simulated(after.model),
        lines_from=str(thresholds or "the options") if at_lines else None,
        strict=strict,
        tuning_only=tuning_only,
        confidence=confidence,
        margin=options.margin,
        min_change=least,
        decisions=decisions,
        questions=questions,
        notes=(*notes, *unpaired, *over_budget),
        _dataset=before,
        _presenter=PRESENTER,
    )
