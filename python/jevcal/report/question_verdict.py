"""Puts one calibrated question into words: which lines to use, and how good the grader is."""

import math
from collections.abc import Iterable, Iterator

from jevcal.analysis.annotators import Annotators
from jevcal.analysis.results.question_calibration import QuestionCalibration
from jevcal.base.errors import at_most, counted, listed, number, percent
from jevcal.base.reasons import Reason
from jevcal.calibration.rules.measures import Measures
from jevcal.model.scales import Scale, as_score
from jevcal.model.shown_lines import shown_line
from jevcal.report import phrases
from jevcal.report.blocks import Bar, Block, Fact, Facts, Grid, Heading, Lead
from jevcal.report.diagnosis import distribution_facts
from jevcal.report.digits import printed
from jevcal.report.options import errors_by_option
from jevcal.report.plain_judges import picks_facts, yes_or_no_facts
from jevcal.stats.lines import Lines
from jevcal.stats.rates import Estimate, Rate

_SLICES_SHOWN = 30
_OPTIONS_SHOWN = 12
_CASES_NAMED = 3
# The obstacles that neither the explanation nor the table of errors shows.
_UNSEEN_OBSTACLES = ("known_bad_not_failed", "no_better_than_chance", "passes_nothing")


def _line(lines: Lines, scale: Scale | None, kind: str) -> str:
    """Says, for example, "pass at 0.83 or more"."""
    value = shown_line(lines.pass_line if kind == "pass" else lines.fail_line, scale)
    if kind == lines.yes_means:
        return f"{kind} at {value} or more"
    is_cutoff = lines.pass_line == lines.fail_line
    return f"{kind} below {value}" if is_cutoff else f"{kind} at {value} or less"


def lines_in_words(lines: Lines, scale: Scale | None, *kinds: str) -> str:
    """Says what the lines of these `kinds`, pass or fail, do with a case."""
    said = {kind: _line(lines, scale, kind) for kind in kinds}
    if len(said) == 1:
        return f"{said[kinds[0]]}, and ask a person about the rest"
    if lines.pass_line == lines.fail_line:
        return ", and ".join(said.values())
    if lines.no is not None and lines.yes == math.nextafter(lines.no, 1):
        (lower,) = (text for kind, text in said.items() if kind != lines.yes_means)
        return f"{lower}, and {lines.yes_means} the rest"
    return f"{', '.join(said.values())}, and ask a person in between"


def _trusted_kinds(q: QuestionCalibration) -> list[str]:
    each = (("pass", q.may_approve), ("fail", q.may_block))
    return [kind for kind, is_trusted in each if is_trusted]


def lines_to_use(q: QuestionCalibration) -> str:
    return ", ".join(_line(q.lines, q.scale, kind) for kind in _trusted_kinds(q)) or "none"


def bar_of(shown: Measures) -> Bar:
    counts = shown.passed, shown.escalation_rate.count, shown.failed
    shares = [count / max(sum(counts), 1) for count in counts]
    caption = "{} pass, {} go to a person, {} fail".format(*map(percent, shares))
    return Bar(shares[0], shares[1], shares[2], caption)


def lead(q: QuestionCalibration) -> Lead:
    """Says which lines can be trusted and, where they are others, at which ones it was measured."""
    trusted = _trusted_kinds(q)
    each = (("pass", q.pass_line), ("fail", q.fail_line))
    measured = [kind for kind, line in each if line is not None]
    if len(trusted) == 2:
        said = [f"P{lines_in_words(q.lines, q.scale, *trusted)[1:]}."]
    elif trusted:
        use = lines_in_words(q.lines, q.scale, *trusted)
        said = [f"Only the {trusted[0]} line can be trusted: {use}."]
    else:
        yet = "" if q.verdict == "failed" else " yet"
        said = [f"No line can be trusted{yet}: ask a person about every case."]
    if measured != trusted:
        tried = ", and ".join(_line(q.lines, q.scale, kind) for kind in measured)
        said.append(f"If you were to {tried}, you would get:")
    # The first line to be named says what the numbers are.
    first = next((at for at, text in enumerate(said) if " at " in text), 0)
    said[first] = said[first].replace(" at ", f" at a {'score' if q.scale else 'grade'} of ", 1)
    return Lead(said, bar_of(q.shown))


def errors_found(measured: Measures, kind: str) -> str:
    """Counts the cases that a line got wrong in any run, of those that it could get wrong."""
    _, wrong, cases = phrases.error_counts(measured, kind)
    return f"{wrong:,} of {cases:,}"


def error_header(confidence: float) -> list[str]:
    return ["At these lines", "Found", f"At most ({percent(confidence)} sure)", "You allow", ""]


def error_row(measured: Measures, kind: str, tolerance: float, remark: str) -> list[str]:
    """Sets the errors of the pass line or the fail line beside their bound and their limit."""
    rate, _, cases = phrases.error_counts(measured, kind)
    name = "Bad cases that pass" if kind == "pass" else "Good cases that fail"
    share = percent(rate.value) + ("" if rate.of == cases else " of runs")
    found = errors_found(measured, kind) + (f" ({share})" if rate.count else "")
    return [name, found, at_most(rate.upper_bound), percent(tolerance), remark]


def error_table(q: QuestionCalibration, confidence: float) -> Grid:
    rows = []
    for _, kind, tolerance in phrases.tolerances(q):
        remark = "met" if kind in _trusted_kinds(q) else "met, but not usable"
        remark = "not proven" if kind in q._provisional else remark
        row = error_row(q.shown, kind, tolerance, remark)
        if (q.pass_line if kind == "pass" else q.fail_line) is None:
            row = [row[0], f"no {kind} line", "", percent(tolerance), "no line can meet it"]
        rows.append(row)
    return Grid(error_header(confidence), rows)


def _measure_row(name: str, found: Estimate | Rate, remark: str) -> list[str]:
    is_share = isinstance(found, Rate)
    return [name, *printed(found.value, found.low, found.high, is_share=is_share), remark]


def threshold_text(q: QuestionCalibration) -> str:
    return f"{as_score(q.threshold, q.scale) if q.scale else q.threshold:g}"


def summary_table(q: QuestionCalibration, confidence: float, *, in_full: bool) -> Iterator[Grid]:
    if (summary := q.summary) is None:
        return
    at = f"at {threshold_text(q)}"
    kappa = printed(summary.kappa.value, summary.kappa.low, summary.kappa.high, is_share=False)
    agreement = f"kappa {kappa.value}, where chance gets 0"
    measures: list[tuple[str, Estimate | Rate, str]] = [
        ("AUC", summary.auc, "1 is best; a coin gets 0.5"),
        (f"Agreement {at}", summary.agreement, agreement),
        (f"Fail precision {at}", summary.precision, "how often its fails are right"),
        (f"Fail recall {at}", summary.recall, "share of bad cases it catches"),
    ]
    brier = phrases.brier(q.scale) if q.scale else "Brier score"
    if in_full:
        measures += [
            (f"False passes {at}", summary.false_pass_rate, "share of bad cases that pass"),
            (f"False fails {at}", summary.false_fail_rate, "share of good cases that fail"),
            (f"Kappa {at}", summary.kappa, "1 is best; chance gets 0"),
            ("Calibration error", summary.calibration_error, "0 if the grades are true chances"),
        ]
    held = q.validation
    has_baseline = held is not None and held.baseline_brier is not None
    if in_full or not has_baseline:
        measures.append((brier, summary.brier, "0 is best"))
    if held and has_baseline:
        found = Estimate(value=held.brier, low=held.brier_low, high=held.brier_high)
        baseline = f"0 is best; a constant guess gets {number(held.baseline_brier, 2)}"
        measures.append((f"{brier}, held out", found, baseline))
    rows = [_measure_row(*each) for each in measures]
    if q.mean_variance is not None:
        unsteady = phrases.unsteady(q.unsteady_cases, q.scale)
        rows.append(["Variance between runs", number(q.mean_variance, 2), "", unsteady])
    yield Grid(
        [
            f"With {threshold_text(q)} and up a {q.lines.yes_means}",
            "Value",
            f"{percent(confidence)} interval",
            "",
        ],
        rows,
    )


def slice_tables(q: QuestionCalibration, *, with_tags: bool) -> Iterator[Grid]:
    def errors(rate: Rate) -> str:
        if rate.value is None:
            return "n/a"
        return f"{percent(rate.value)}, at most {at_most(rate.upper_bound)}"

    slices = [pair for pair in q.slices.items() if with_tags or pair[1].by != "tags"]
    slices.sort(key=lambda pair: (not pair[1].over_tolerance, -pair[1].cases))
    rows = [
        [
            name,
            f"{s.cases:,}",
            phrases.estimate(s.summary.auc) if s.summary else "n/a",
            phrases.interval(s.summary.agreement) if s.summary else "n/a",
            errors(s.false_pass_rate),
            errors(s.false_fail_rate),
            percent(s.escalation_rate.value),
            "over your limit" if s.over_tolerance else "",
        ]
        for name, s in slices[:_SLICES_SHOWN]
    ]
    if rows:
        title = f"Slice ({len(rows)} of {len(slices):,})" if len(slices) > len(rows) else "Slice"
        measures = ["AUC", f"Agreement at {threshold_text(q)}"]
        at_lines = ["Bad that pass", "Good that fail", "To a person"]
        yield Grid([title, "Cases", *measures, *at_lines, ""], rows)


def _annotator_facts(found: Annotators) -> Iterator[Fact]:
    ordinal = found.ordinal_alpha
    yield (
        "Reviewers",
        f"{counted(found.reviewers, 'reviewer')}, on {counted(found.cases, 'shared case')}: alpha "
        f"{phrases.estimate(found.alpha)}"
        + (f", or {phrases.estimate(ordinal)} on their ratings" if ordinal else ""),
    )
    yield "", f"a reviewer disagrees with the others on {phrases.interval(found.disagreement_rate)}"
    yield "Grader's kappa", f"{phrases.estimate(found.kappa)}, against the reviewers' consensus"


def _case_facts(q: QuestionCalibration) -> Iterator[Fact]:
    shown = q.shown
    each = (("Wrongly passed", shown.false_pass_cases), ("Wrongly failed", shown.false_fail_cases))
    yield from ((name, listed(cases, _CASES_NAMED)) for name, cases in each if cases)
    if q.evidence and (tuning := q.labelled_cases - q.evidence.cases):
        yield "Tuning", f"{counted(tuning, 'case')}, which can't prove a line"
    if again := q.recalibration:
        found = again.reason or (
            f"Brier {number(again.brier, 2)} against {number(again.raw_brier, 2)} raw; "
            "the lines stay on the raw scale"
        )
        yield "Recalibrated", f"{again.method}: {found}"
    if band := q.band:
        found = (
            f"{len(band.false_pass_cases):,} bad passed, {len(band.false_fail_cases):,} good "
            f"failed, {band.escalation_rate.count:,} to a person"
        )
        yield "From the band", f"{counted(band.cases, 'case')}, never evidence: {found}"
    if q.unlabelled:
        yield "Unlabelled", f"{counted(q.unlabelled, 'case')}, left out"


def _not_yet_said(q: QuestionCalibration, reasons: Iterable[Reason]) -> list[str]:
    return [each.message for each in reasons if each.message not in q.explanation]


def warnings(q: QuestionCalibration) -> list[Fact]:
    return [("Watch out", message) for message in _not_yet_said(q, q.warnings)]


def unseen_obstacles(q: QuestionCalibration) -> list[Fact]:
    unseen = (each for each in q.reasons if each.code in _UNSEEN_OBSTACLES)
    return [("Not usable", message) for message in _not_yet_said(q, unseen)]


def question_facts(q: QuestionCalibration) -> Iterator[Fact]:
    if q.automation and q.automation.in_words != q.explanation:
        yield "Automation", q.automation.in_words
    if q.passing:
        yield "Passing", listed(q.passing, 10)
    if q.yes_or_no:
        yield from yes_or_no_facts(q.yes_or_no)
    if q.has_rates:
        yield from _case_facts(q)
    if q.distribution:
        yield from distribution_facts(q.distribution, None, q.scale)
    if (rate := q.accuracy) and rate.of:
        yield "Accuracy", f"{rate.count:,} of {rate.of:,} answers, {phrases.interval(rate)}"
    if q.picks:
        yield from picks_facts(q.picks)
    if q.annotators:
        yield from _annotator_facts(q.annotators)
    if q.disputed:
        yield "Disputed", f"{counted(q.disputed, 'case')}, left out until settled"
    yield from unseen_obstacles(q)


def further_facts(q: QuestionCalibration) -> Iterator[Fact]:
    """Yields the facts that the HTML report shows and the terminal leaves out."""
    if q.known_bad.cases:
        caught = q.known_bad.cases - len({*q.known_bad.not_failed, *q.known_bad.missing})
        ungraded = f"; {len(q.known_bad.missing)} not graded yet" if q.known_bad.missing else ""
        yield "Known-bad", f"{caught} of {q.known_bad.cases} failed in every run{ungraded}"


def question_blocks(
    name: str, q: QuestionCalibration, confidence: float, *, with_tags: bool
) -> Iterator[Block]:
    yield Heading(f"Question {name}", q.verdict, q.explanation)
    if doubts := warnings(q):
        yield Facts(doubts)
    if q.has_rates:
        yield lead(q)
        yield error_table(q, confidence)
        yield from summary_table(q, confidence, in_full=False)
    if facts := list(question_facts(q)):
        yield Facts(facts)
    yield from errors_by_option(q, _OPTIONS_SHOWN)
    yield from slice_tables(q, with_tags=with_tags)
