"""`calibrate`, `diagnose` and `plan` in words."""

from collections.abc import Iterator

from jevcal.errors import at_most, counted, listed, number, percent
from jevcal.lines import Lines
from jevcal.report import phrases
from jevcal.report.blocks import Block, Facts, Grid, Heading, notes
from jevcal.result import SIMULATED
from jevcal.results.calibration import PUBLISHED_VARIANCES, Calibration, QuestionCalibration
from jevcal.results.exploring import Diagnosis
from jevcal.results.origin import Sourced
from jevcal.results.plan import Plan
from jevcal.stats.distribution import CaseSpread, Distribution

Fact = tuple[str, str]

VARIANCE_CONTEXT = (
    f"For context, Jev's mean variance between repeats was {number(PUBLISHED_VARIANCES[0])} in "
    f"LangChain's test, and about {number(PUBLISHED_VARIANCES[1])} in jev-lint's."
)


def title(result: Sourced) -> Iterator[Block]:
    yield Heading(f"{result.source} ({phrases.grades_from(result.model, result.run)})")
    if result.simulated:
        yield SIMULATED


def headline(result: Calibration) -> str:
    verdicts = [question.verdict for question in result.questions.values()]
    counts = ", ".join(
        f"{verdicts.count(v)} {v}" for v in ("proven", "unproven", "failed") if v in verdicts
    )
    return (
        f"{verdicts.count('proven')} of {counted(len(verdicts), 'question')} may block a merge "
        f"({counts})."
    )


def legend(result: Calibration) -> str:
    side = (
        "Tuning cases only"
        if result.tuning_only
        else "Counts are of validation cases, which had no part in choosing the lines"
    )
    return (
        f"{side}. Bounds hold with {percent(result.confidence)} confidence, for changes like these."
    )


def distribution_facts(found: Distribution, threshold: float | None) -> Iterator[Fact]:
    def cases(unusual: tuple[CaseSpread, ...]) -> str:
        return ", ".join(
            f"{c.case_id} "
            f"({number(c.minimum)}{'' if c.minimum == c.maximum else f' to {number(c.maximum)}'})"
            for c in unusual
        )

    yield (
        "Grades",
        f"{found.grades:,} on {counted(found.cases, 'case')}; median {number(found.median)}, "
        f"maximum {number(found.maximum)}",
    )
    if threshold is not None:
        yield (
            "Fire rate",
            f"{percent(found.fire_rate)} of grades are {phrases.line(threshold)} or more",
        )
    if found.mean_variance is not None:
        yield (
            "Spread",
            f"mean variance {number(found.mean_variance, 2)}; widest range "
            f"{number(found.widest_range)}",
        )
    if found.furthest_from_median:
        yield "Most unusual", cases(found.furthest_from_median)
    if found.least_repeatable:
        yield "Least steady", cases(found.least_repeatable)
    if found.missing:
        yield "Missing", f"{counted(found.missing, 'case')}: {listed(found.missing_cases)}"


def _rate_facts(q: QuestionCalibration) -> Iterator[Fact]:
    shown = q.shown
    start = " (tuning can't justify looser ones)" * q.kept_start
    yield "Lines", phrases.both_lines(q.lines) + start
    observed = Lines(q.lines.yes_means, q.observed_pass_line, q.observed_fail_line)
    if q.kept_start and observed != q.lines:
        yield "", f"by observed rates alone (unproven): {phrases.both_lines(observed)}"
    side = "Tuning" if shown is q.tuning else "Validation"
    yield (
        side,
        f"{counted(shown.cases, 'case')} in {counted(shown.groups, 'group')}; agreement "
        f"{phrases.interval(shown.agreement)}",
    )
    yield "False passes", f"{phrases.errors(shown, 'pass')} (tolerance {percent(q.max_false_pass)})"
    yield "False fails", f"{phrases.errors(shown, 'fail')} (tolerance {percent(q.max_false_fail)})"
    rate = shown.escalation_rate
    names = f": {listed(shown.escalated_cases, 3)}" * bool(shown.escalated_cases)
    if rate.of:
        yield (
            "Undecided",
            f"{rate.count:,} of {counted(rate.of, 'case')} ({percent(shown.band_rate.value)} of "
            "runs "
            f"in the band){names}",
        )
    variance = "" if q.mean_variance is None else f"; mean variance {number(q.mean_variance, 2)}"
    yield (
        "Scores",
        f"Brier {number(shown.brier, 2)} (baseline {number(shown.baseline_brier, 2)}); AUC "
        f"{number(shown.auc)}{variance}",
    )
    if again := q.recalibration:
        found = (
            again.reason
            or f"Brier {number(again.brier, 2)} against {number(again.raw_brier, 2)} raw; the "
            "lines stay on the raw scale"
        )
        yield "Recalibrated", f"{again.method}: {found}"
    if band := q.band:
        found = (
            f"{phrases.brief_errors(band, 'pass').partition(',')[0]} bad passed, "
            f"{phrases.brief_errors(band, 'fail').partition(',')[0]} good failed"
        )
        yield (
            "From the band",
            f"{counted(band.cases, 'case')}, never evidence: {found}, "
            f"{band.escalation_rate.count:,} undecided",
        )
    if q.known_bad.cases:
        caught = q.known_bad.cases - len({*q.known_bad.not_failed, *q.known_bad.missing})
        ungraded = f"; {len(q.known_bad.missing)} not graded yet" * bool(q.known_bad.missing)
        yield "Known-bad", f"{caught} of {q.known_bad.cases} failed in every run{ungraded}"


def question_facts(q: QuestionCalibration) -> Iterator[Fact]:
    if q.passing:
        yield "Passing", listed(q.passing, 10)
    if q.has_rates:
        yield from _rate_facts(q)
    if q.distribution:
        yield from distribution_facts(q.distribution, None)
    if q.accuracy and q.accuracy.of:
        yield (
            "Accuracy",
            f"{q.accuracy.count:,} of {q.accuracy.of:,} answers, {phrases.interval(q.accuracy)}",
        )
    if q.unlabelled and q.has_rates:
        yield "Unlabelled", f"{counted(q.unlabelled, 'case')}, left out"
    yield from (("Warning", warning.message) for warning in q.warnings)
    yield "Why", " ".join(reason.message for reason in q.reasons)
    yield "Next", q.next_step


def option_tables(q: QuestionCalibration) -> Iterator[Grid]:
    if q.confusion and q.accuracy and q.accuracy.of:
        used = [
            o
            for o, row in q.confusion.items()
            if any(row.values()) or any(r[o] for r in q.confusion.values())
        ]
        yield Grid(
            ["Label \\ answer", *used],
            [[o, *(f"{q.confusion[o][a]:,}" for a in used)] for o in used],
        )
    if q.coverage:
        rows = [
            ["Answers kept", *(percent(c.coverage) for c in q.coverage)],
            ["Accuracy", *(percent(c.accuracy) for c in q.coverage)],
        ]
        yield Grid(["Confidence >=", *(f"{c.min_confidence:g}" for c in q.coverage)], rows)


def _summary_row(name: str, q: QuestionCalibration) -> list[str]:
    if not q.has_rates:
        return [name, q.verdict, "n/a", "n/a", "n/a"]
    errors = (phrases.brief_errors(q.shown, kind) for kind in ("pass", "fail"))
    return [
        name + " (tuning)" * (q.shown is q.tuning),
        q.verdict,
        *errors,
        percent(q.shown.escalation_rate.value),
    ]


def calibration_blocks(result: Calibration) -> Iterator[Block]:
    yield from title(result)
    yield headline(result)
    if len(result.questions) > 1:
        header = ["Question", "Verdict", "Bad passed", "Good failed", "To a person"]
        yield Grid(header, [_summary_row(*pair) for pair in result.questions.items()])
    for name, question in result.questions.items():
        yield Heading(name, question.verdict)
        yield Facts(list(question_facts(question)))
        yield from option_tables(question)
    yield from notes(result.notes)
    if any(question.has_rates for question in result.questions.values()):
        repeated = any(question.mean_variance is not None for question in result.questions.values())
        yield legend(result) + f" {VARIANCE_CONTEXT}" * repeated


def diagnosis_blocks(result: Diagnosis) -> Iterator[Block]:
    yield from title(result)
    for name, found in result.questions.items():
        yield Heading(name)
        yield Facts(list(distribution_facts(found, result.threshold)))
    yield from notes(result.notes)
    if any(found.mean_variance is not None for found in result.questions.values()):
        yield VARIANCE_CONTEXT


def plan_blocks(result: Plan) -> Iterator[Block]:
    for (label, plan), kind in zip(result.labels.items(), ("pass", "fail"), strict=True):
        yield Heading(
            f"Cases labelled {label}, to prove a false-{kind} rate of {percent(plan.tolerance)}"
        )
        header = ["Errors seen", "In validation", "In all"]
        rows = [
            [
                str(n.errors),
                *("never" if c is None else f"{c:,}" for c in (n.in_validation, n.in_all)),
            ]
            for n in plan.needs
        ]
        if plan.available is not None:
            header.append(
                f"Your {plan.available:,} ({plan.available_in_validation:,} in validation) prove"
            )
            rows = [
                [*row, at_most(need.proven_by_available)]
                for row, need in zip(rows, plan.needs, strict=True)
            ]
        yield Grid(header, rows)
    yield (
        f"With {percent(result.confidence)} confidence, and {percent(result.validation_share)} of "
        "cases in validation. "
        "Cases must be independent: repeats and near-duplicates count once."
    )
