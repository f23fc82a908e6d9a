"""Measures how far reviewers agree, and whether their labels can support a tolerance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jevcal.base.errors import percent
from jevcal.base.reasons import Reason
from jevcal.model.dataset import QuestionData
from jevcal.model.labels import LabelTable
from jevcal.model.policy import Policy
from jevcal.stats import agreement
from jevcal.stats.arrays import NO, YES, Flags, Floats, Resampling
from jevcal.stats.rates import Estimate, Rate, Ratio, estimate
from jevcal.stats.sample import Sample

KAPPA_CUTOFF = 0.5
# Ratings with more distinct values than this are not treated as ordered levels.
_MOST_LEVELS = 21


@dataclass(frozen=True, kw_only=True)
class Annotators:
    """Says how far reviewers agree, on the `cases` that have two or more opinions.

    The three rates compare each reviewer's vote with the majority of the other reviewers.
    """

    reviewers: int
    opinions: int
    cases: int
    alpha: Estimate
    ordinal_alpha: Estimate | None
    # The agreement between the grader and the reviewers' consensus.
    kappa: Estimate
    disagreement_rate: Rate
    false_pass_rate: Rate
    false_fail_rate: Rate

    def warnings(self, policy: Policy) -> Iterator[Reason]:
        said = [
            f"{does} {percent(rate.value)} of the cases that the others {others} "
            f"(tolerance {percent(tolerance)})"
            for rate, tolerance, does, others in (
                (self.false_pass_rate, policy.max_false_pass, "passes", "fail"),
                (self.false_fail_rate, policy.max_false_fail, "fails", "pass"),
            )
            if (rate.lower_bound or 0) > tolerance
        ]
        if said:
            yield Reason(
                "labels_too_noisy",
                "The labels are too noisy to support your limit: one person "
                f"{' and '.join(said)}. Agree on what passes before you judge a grader by them.",
            )


def _counts(rows: NDArray[np.intp], codes: NDArray[np.intp], cases: int) -> Floats:
    width = int(codes.max(initial=0)) + 1
    counts = np.bincount(rows * width + codes, minlength=cases * width)
    return counts.reshape(-1, width).astype(np.float64)


def _against_the_rest(sample: Sample, rows: NDArray[np.intp], votes: Any) -> dict[str, Ratio]:
    """Sets each vote, on the case in its row of the sample, against the others on that case."""
    words, own = np.unique(votes, return_inverse=True)
    rest = _counts(rows, own, len(sample))[rows] - np.eye(len(words))[own]
    has_majority = 2 * rest.max(axis=1) > rest.sum(axis=1)
    theirs = words[rest.argmax(axis=1)]
    groups = sample.dense_groups[rows]

    def among(kept: Flags, why: str) -> Ratio:
        differs = kept & (theirs != votes)
        x, m = (np.bincount(groups, part, sample.group_count) for part in (differs, kept))
        return Ratio(x.astype(np.float64), m.astype(np.float64), why)

    return {
        "disagreement_rate": among(has_majority, "the rest never have a majority"),
        "false_pass_rate": among(has_majority & (theirs == "fail"), "the rest fail no case"),
        "false_fail_rate": among(has_majority & (theirs == "pass"), "the rest pass no case"),
    }


def _labels_and_answers(sample: Sample) -> tuple[NDArray[Any], NDArray[Any]]:
    """Gives yes and no or, if there are no verdicts, the options."""
    if not (sample.labelled.any() and sample.run_counts.any()):
        return sample.labelled_options, sample.choices
    answers = np.select(
        [sample.grades >= KAPPA_CUTOFF, sample.grades < KAPPA_CUTOFF], [YES, NO], -1
    )
    return np.where(sample.labelled, sample.labels.astype(np.intp), -1), answers


def measure_annotators(
    labels: LabelTable, data: QuestionData, plan: Resampling
) -> Annotators | None:
    """Measures the reviewers' agreement, or returns None if no case has two opinions."""
    said = labels.opinions.filter(question=labels.questions.index(data.question.id))
    said = said.filter(np.isin(said["case"].to_numpy(), data.rows))
    sample = data.sample
    rows = np.searchsorted(data.rows, said["case"].to_numpy())
    votes, ratings = said["vote"].to_numpy(), said["rating"].to_numpy()
    if not (cases := int((np.bincount(rows) > 1).sum())):
        return None
    groups = sample.dense_groups
    counts = _counts(rows, np.unique(votes, return_inverse=True)[1], len(sample))
    rated = ~np.isnan(ratings)
    levels, codes = np.unique(ratings[rated], return_inverse=True)
    ordinal = None
    if 1 < len(levels) <= _MOST_LEVELS:
        by_level = _counts(rows[rated], codes, len(sample))
        ordinal = agreement.alpha(by_level, groups, plan, ordinal=True)
    return Annotators(
        reviewers=said["reviewer"].n_unique(),
        opinions=len(rows),
        cases=cases,
        alpha=agreement.alpha(counts, groups, plan, ordinal=False),
        ordinal_alpha=ordinal,
        kappa=agreement.kappa(*_labels_and_answers(sample), groups, plan),
        **estimate([_against_the_rest(sample, rows, votes)], plan)[0],
    )
