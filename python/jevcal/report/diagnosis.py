"""Puts the result of `diagnose` into words."""

from collections.abc import Iterator

from jevcal.analysis.results.exploring import Diagnosis
from jevcal.base.errors import counted, listed, number, percent
from jevcal.calibration.cautions import PUBLISHED_VARIANCES
from jevcal.model.scales import Scale, as_score
from jevcal.model.shown_lines import shown_line
from jevcal.report.blocks import Block, Fact, Facts, Heading, notes
from jevcal.report.plain_judges import picks_facts
from jevcal.report.titles import title
from jevcal.stats.distribution import CaseSpread, Distribution

VARIANCE_CONTEXT = (
    f"For context, Jev's mean variance between repeats was {number(PUBLISHED_VARIANCES[0])} in "
    f"LangChain's test, and about {number(PUBLISHED_VARIANCES[1])} in jev-lint's."
)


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
