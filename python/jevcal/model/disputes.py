"""Which verdicts a disputed case may turn out to have."""

import numpy as np
import polars as pl

from jevcal.model.labels import LabelTable
from jevcal.model.questions import Question
from jevcal.stats.arrays import Flags


def disputed_as(labels: LabelTable, question: Question, verdict: str) -> Flags:
    """Flags the disputed cases where this verdict, `pass` or `fail`, is not outvoted.

    A tie may go either way, and so may a dispute between reviewers who gave no names.
    """
    if not (disputed := labels.having(question.id, "disputed")).any():
        return disputed
    votes = labels.opinions.filter(question=labels.questions.index(question.id))
    said = ((vote, question.label(vote)) for vote in votes["vote"].drop_nulls().unique())
    agreeing = [vote for vote, label in said if label and label.verdict == verdict]
    weights = votes.select(pl.when(pl.col("vote").is_in(agreeing)).then(1).otherwise(-1))
    lead = np.bincount(votes["case"].to_numpy(), weights.to_series().to_numpy(), len(disputed))
    return disputed & (lead >= 0)
