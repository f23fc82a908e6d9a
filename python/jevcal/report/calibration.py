"""Puts the results of `calibrate` and `diagnose` into words."""

from collections import Counter
from collections.abc import Iterator, Mapping

from jevcal.analysis.annotators import Annotators
from jevcal.analysis.automation import Automation
from jevcal.base.errors import at_most, counted, listed, number, percent
from jevcal.base.result import SIMULATED
from jevcal.certify.advice import PUBLISHED_VARIANCES
from jevcal.data.scales import Scale, as_score
from jevcal.data.shown_lines import both_lines, shown_line
from jevcal.report import budget, phrases
from jevcal.report.answers import BESIDE_THE_VERDICT, answers
from jevcal.report.blocks import Block, Fact, Facts, Grid, Heading, notes
from jevcal.report.plain_judges import picks_facts, yes_or_no_facts
from jevcal.results.calibration import Calibration
from jevcal.results.exploring import Diagnosis
from jevcal.results.origin import Sourced
from jevcal.results.question_calibration import QuestionCalibration
from jevcal.stats.distribution import CaseSpread, Distribution
from jevcal.stats.rates import Rate

_SLICES_SHOWN = 30
_WIDEST_MATRIX = 90
VARIANCE_CONTEXT = (
    f"For context, Jev's mean variance between repeats was {number(PUBLISHED_VARIANCES[0])} in "
    f"LangChain's test, and about {number(PUBLISHED_VARIANCES[1])} in jev-lint's."
)


def title(result: Sourced) -> Iterator[Block]:
    yield Heading(f"{result.source} ({phrases.grades_from(result.model, result.run)})")
    if result.simulated:
        yield SIMULATED


def headline(result: Calibration) -> str:
    if result.budget:
        return budget.headline(result.budget)
    each = result.questions.values()
    counts = phrases.tally([q.verdict for q in each], ("proven", "unproven", "failed"))
    blocking = sum(q.may_block for q in each)
    return f"{blocking} of {counted(len(each), 'question')} may block a merge ({counts})."


def legend(result: Calibration) -> str:
    if result.budget:
        return budget.LEGEND.format(percent(result.confidence))
    sure = f"Bounds hold with {percent(result.confidence)} confidence, for changes like these."
    if result.tuning_only:
        return f"Tuning cases only. {sure}"
    spends = (
        " To try other wordings without using up this evidence, use --tuning-only."
        if result.looks_tracked
        else ""
    )
    return f"Counts are of the cases that had no part in wording the questions. {sure}{spends}"


def distribution_facts(
    found: Distribution, threshold: float | None, scale: Scale | None
) -> Iterator[Fact]:
    def grade(value: float | None) -> str:
        return number(as_score(value, scale) if scale else value)

    def cases(unusual: tuple[CaseSpread, ...]) -> str:
        return ", ".join(
            f"{c.case_id} "
            f"({grade(c.minimum)}{'' if c.minimum == c.maximum else f' to {grade(c.maximum)}'})"
            for c in unusual
        )

    ends = f"median {grade(found.median)}, maximum {grade(found.maximum)}"
    yield "Grades", f"{found.grades:,} on {counted(found.cases, 'case')}; {ends}"
    if threshold is not None:
        line = shown_line(threshold, scale)
        yield "Fire rate", f"{percent(found.fire_rate)} of grades are {line} or more"
    if found.mean_variance is not None:
        variance = number(found.mean_variance, 2)
        yield "Spread", f"mean variance {variance}; widest range {number(found.widest_range)}"
    if found.furthest_from_median:
        yield "Most unusual", cases(found.furthest_from_median)
    if found.least_repeatable:
        yield "Least steady", cases(found.least_repeatable)
    if found.missing:
        yield "Missing", f"{counted(found.missing, 'case')}: {listed(found.missing_cases)}"


def _lines_facts(q: QuestionCalibration) -> Iterator[Fact]:
    lines = both_lines(q.lines, q.scale)
    unsure = " and ".join(f"the {kind} line" for kind in q._provisional)
    yield "Lines", f"{lines} (provisional: {unsure})" if unsure else lines


def _to_a_veto(q: QuestionCalibration) -> str:
    if q.may_block or q.rule == "budget" or q.validation is None:
        return ""
    needs = []
    if good := q.labels_needed["pass"]:
        needs.append(f"{counted(good, 'more good change')} labelled, with none failed")
    if q.catches_needed:
        needs.append(f"{counted(q.catches_needed, 'more bad change')} caught")
    return f"It takes at least {', and '.join(needs)}." if needs else ""


def _rate_facts(q: QuestionCalibration) -> Iterator[Fact]:
    shown = q.shown
    yield from _lines_facts(q)
    yield (
        q.shown_part.capitalize(),
        f"{counted(shown.cases, 'case')} in {counted(shown.groups, 'group')}; agreement "
        f"{percent(shown.agreement.value)} with {percent(shown.escalation_rate.value)} undecided"
        + (f" ({listed(shown.escalated_cases, 2)})" if shown.escalated_cases else ""),
    )
    for title, kind, tolerance in phrases.tolerances(q):
        limit = "" if q.rule == "budget" else f" (tolerance {percent(tolerance)})"
        yield title, phrases.errors(shown, kind) + limit
    if shown.recall.of:
        yield "Bad caught", phrases.caught(shown)
    if missing := _to_a_veto(q):
        yield "To a veto", missing
    if again := q.recalibration:
        found = again.reason or (
            f"Brier {number(again.brier, 2)} against {number(again.raw_brier, 2)} raw; "
            "the lines stay on the raw scale"
        )
        yield "Recalibrated", f"{again.method}: {found}"
    if band := q.band:
        passed, failed = (phrases.brief_errors(band, k).partition(",")[0] for k in ("pass", "fail"))
        found = (
            f"{passed} bad passed, {failed} good failed, {band.escalation_rate.count:,} undecided"
        )
        yield "From the band", f"{counted(band.cases, 'case')}, never evidence: {found}"


def further_facts(q: QuestionCalibration) -> Iterator[Fact]:
    """Yields the facts that the HTML report shows and the terminal leaves out."""
    if not q.has_rates:
        return
    shown = q.shown
    rate = shown.escalation_rate
    in_band = f"{percent(shown.band_rate.value)} of runs in the band"
    yield "Undecided", f"{rate.count:,} of {counted(rate.of, 'case')} ({in_band})"
    variance = "" if q.mean_variance is None else f"; mean variance {number(q.mean_variance, 2)}"
    held_out = q.validation or shown
    brier = f"{number(held_out.brier, 2)} (baseline {number(held_out.baseline_brier, 2)})"
    yield "Scores", f"{phrases.brier(q.scale)} {brier}; AUC {number(shown.auc)}{variance}"
    if q.known_bad.cases:
        caught = q.known_bad.cases - len({*q.known_bad.not_failed, *q.known_bad.missing})
        ungraded = f"; {len(q.known_bad.missing)} not graded yet" if q.known_bad.missing else ""
        yield "Known-bad", f"{caught} of {q.known_bad.cases} failed in every run{ungraded}"


def slice_tables(q: QuestionCalibration, *, with_tags: bool) -> Iterator[Grid]:
    def errors(rate: Rate) -> str:
        if rate.value is None:
            return "n/a"
        return f"{percent(rate.value)}, max {at_most(rate.upper_bound)}"

    slices = [pair for pair in q.slices.items() if with_tags or pair[1].by != "tags"]
    slices.sort(key=lambda pair: (not pair[1].over_tolerance, -pair[1].cases))
    rows = [
        [
            name,
            f"{s.cases:,}",
            errors(s.false_pass_rate),
            errors(s.false_fail_rate),
            percent(s.escalation_rate.value),
            "over tolerance" if s.over_tolerance else "",
        ]
        for name, s in slices[:_SLICES_SHOWN]
    ]
    if rows:
        title = f"Slice ({len(rows)} of {len(slices):,})" if len(slices) > len(rows) else "Slice"
        yield Grid([title, "Cases", "Bad passed", "Good failed", "Undecided", ""], rows)


def _annotator_facts(found: Annotators) -> Iterator[Fact]:
    ordinal = found.ordinal_alpha
    yield (
        "People",
        f"{counted(found.reviewers, 'reviewer')}, on {counted(found.cases, 'shared case')}: alpha "
        f"{phrases.estimate(found.alpha)}"
        + (f", or {phrases.estimate(ordinal)} on their ratings" if ordinal else ""),
    )
    yield "", f"a reviewer disagrees with the others on {phrases.interval(found.disagreement_rate)}"
    yield "Grader's kappa", f"{phrases.estimate(found.kappa)}, against the reviewers' consensus"


def _automation(found: Automation) -> str:
    if found.reason:
        rate = percent(found.max_error)
        return f"no cutoff certifies an error rate of {rate}. {found.reason.message}"
    return (
        f"accept a top probability >= {shown_line(found.cutoff)}: that is "
        f"{phrases.interval(found.accepted_rate)} of answers, with at most "
        f"{percent(found.max_error)} of them wrong ({percent(found.error_rate.value)} here)"
    )


def question_facts(q: QuestionCalibration) -> Iterator[Fact]:
    if q.passing:
        yield "Passing", listed(q.passing, 10)
    if q.yes_or_no:
        yield from yes_or_no_facts(q.yes_or_no)
    if q.has_rates:
        yield from _rate_facts(q)
    if q.distribution:
        yield from distribution_facts(q.distribution, None, q.scale)
    if (rate := q.accuracy) and rate.of:
        yield "Accuracy", f"{rate.count:,} of {rate.of:,} answers, {phrases.interval(rate)}"
    if q.picks:
        yield from picks_facts(q.picks)
    if q.automation:
        yield "Automation", _automation(q.automation)
    if q.annotators:
        yield from _annotator_facts(q.annotators)
    if q.unlabelled and q.has_rates:
        yield "Unlabelled", f"{counted(q.unlabelled, 'case')}, left out"
    if q.disputed:
        yield "Disputed", f"{counted(q.disputed, 'case')}, left out until settled"
    yield from (("Warning", w.message) for w in q.warnings if w.code not in BESIDE_THE_VERDICT)
    if q.verdict != "proven":
        yield "Why", " ".join(reason.message for reason in q.reasons)


def _confusion_table(confusion: Mapping[str, Mapping[str, int]]) -> Grid:
    """Tabulates labels against answers, or lists the commonest mistakes if that is too wide."""
    cells = {(label, a): n for label, row in confusion.items() for a, n in row.items() if n}
    seen = {option for pair in cells for option in pair}
    used = [option for option in confusion if option in seen]
    if sum(len(option) + 2 for option in used) + max(map(len, used)) <= _WIDEST_MATRIX:
        rows = [[label, *(f"{confusion[label][answer]:,}" for answer in used)] for label in used]
        return Grid(["Label \\ answer", *used], rows)
    mistakes = Counter({pair: count for pair, count in cells.items() if pair[0] != pair[1]})
    rows = [[label, answer, f"{count:,}"] for (label, answer), count in mistakes.most_common(10)]
    return Grid(["Label", "Most often taken for", "Answers"], rows or [["No mistakes", "", ""]])


def option_tables(q: QuestionCalibration) -> Iterator[Grid]:
    if q.confusion and q.accuracy and q.accuracy.of:
        yield _confusion_table(q.confusion)
    if q.coverage:
        rows = [
            ["Answers kept", *(percent(c.coverage) for c in q.coverage)],
            ["Accuracy", *(percent(c.accuracy) for c in q.coverage)],
        ]
        yield Grid(["Confidence >=", *(f"{c.min_confidence:g}" for c in q.coverage)], rows)


def _summary_row(name: str, q: QuestionCalibration) -> list[str]:
    if not q.has_rates:
        return [name, q.verdict, q.mode, "n/a", "n/a", "n/a", "n/a"]
    errors = (phrases.brief_errors(q.shown, kind) for kind in ("pass", "fail"))
    title = f"{name} (tuning)" if q.shown is q.tuning else name
    caught = percent(q.shown.recall.value)
    return [title, q.verdict, q.mode, caught, *errors, percent(q.shown.escalation_rate.value)]


def calibration_blocks(result: Calibration) -> Iterator[Block]:
    yield from title(result)
    yield headline(result)
    if result.budget:
        yield budget.four_sentences(result.budget)
    yield Facts(answers(result))
    if result.budget and result.budget.round and result.budget.next_cases:
        yield from budget.round_blocks(result.budget.round)
    if result.budget.labelled if result.budget else len(result.questions) > 1:
        rates = ["Bad caught", "Bad passed", "Good failed", "Undecided"]
        rows = [_summary_row(*pair) for pair in result.questions.items()]
        yield Grid(["Question", "Verdict", "Mode", *rates], rows)
    for name, question in result.questions.items():
        if result.budget and not result.by:
            continue
        yield Heading(name, question.verdict)
        yield Facts(list(question_facts(question)))
        yield from option_tables(question)
        yield from slice_tables(question, with_tags=result.by == "tags")
    yield from notes(result.notes)
    if any(question.has_rates for question in result.questions.values()):
        yield legend(result)


def diagnosis_blocks(result: Diagnosis) -> Iterator[Block]:
    yield from title(result)
    for name, found in result.questions.items():
        yield Heading(name)
        yield Facts(list(distribution_facts(found, result.threshold, result.scale_of(name))))
    for name, picks in result.picks.items():
        yield Heading(name)
        yield Facts(list(picks_facts(picks)))
    yield from notes(result.notes)
    if any(found.mean_variance is not None for found in result.questions.values()):
        yield VARIANCE_CONTEXT
