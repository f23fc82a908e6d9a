"""Defines the results of `diagnose` and `sweep`."""

from dataclasses import field
from typing import Any

from jevcal.analysis.plain_judges import Picks
from jevcal.analysis.results.origin import Sourced
from jevcal.analysis.results.presented import Charted, Presented
from jevcal.base.result import ENDS, columns_of, plain, question_columns, result_type
from jevcal.model.scales import as_score
from jevcal.stats.arrays import POSITIVE_CLASS
from jevcal.stats.curve import Curve
from jevcal.stats.distribution import Distribution

RATES = ("agreement", "false_pass_rate", "false_fail_rate")
_PARTS = ENDS | {"_count": "count"}


@result_type
class Diagnosis(Sourced, Presented):
    """Holds the result of `diagnose`: how each question's grades are distributed."""

    threshold: float
    questions: dict[str, Distribution]
    # For choices and scores that have no grade: how often each option was picked.
    picks: dict[str, Picks] = field(default_factory=dict)

    def _columns(self) -> dict[str, Any]:
        names = ("cases", "grades", "missing", "fire_rate", "median", "maximum", "mean_variance")
        return question_columns(self.questions, *names)


@result_type
class SweepTables(Sourced, Charted):
    """Holds the result of `sweep` on a source: each question's rates at each cutoff.

    `pooled` covers all the questions together, if they share their `yes_means` and their scale.
    """

    tuning_only: bool
    confidence: float
    resamples: int
    # The class whose precision and recall are given.
    positive_class: str = POSITIVE_CLASS
    questions: dict[str, Curve]
    pooled: Curve | None

    def rows(self) -> list[dict[str, Any]]:
        """Returns a row for each question and cutoff.

        If the grades were rescaled, `score` gives the cutoff on the original scale.
        """
        has_scores = any(map(self.scale_of, self.questions))
        rows = []
        for name, curve in self.questions.items():
            for at, cutoff in enumerate(curve.cutoffs.tolist()):
                row = {"question": name, "model": self.model, "cutoff": cutoff}
                for rate in RATES:
                    interval = getattr(curve, rate)
                    row |= {rate + end: getattr(interval, part)[at] for end, part in _PARTS.items()}
                    row[f"{rate}_of"] = interval.of
                row |= {"precision": curve.precision[at], "recall": curve.recall[at]}
                if has_scores:
                    row["score"] = as_score(cutoff, self.scale_of(name))
                row |= {"positive_class": self.positive_class, "mean_variance": curve.mean_variance}
                rows.append(row)
        return rows

    def _columns(self) -> dict[str, Any]:
        return columns_of(plain(self.rows()))
