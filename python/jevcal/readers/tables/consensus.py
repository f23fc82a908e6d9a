"""Merges several reviewers' labels into one. The order of rows never matters."""

import polars as pl

from jevcal.data.labels import LABEL_COLUMNS, OPINION_COLUMNS

KEY = ["question", "case"]


def _with_enough_votes(said: pl.DataFrame, column: str, rule: str | None) -> pl.DataFrame:
    """Find each case's value of `column` that has all the votes, or a majority by that rule."""
    votes = said.unique([*KEY, "reviewer", column]).group_by(*KEY, column).len()
    total = pl.col("len").sum().over(KEY)
    is_enough = 2 * pl.col("len") > total if rule == "majority" else pl.col("len") == total
    return votes.filter(is_enough).drop("len")


def consensus(said: pl.DataFrame, rule: str | None) -> pl.DataFrame:
    """Return the label that the reviewers agree on, for each case that has one.

    A reviewer who gave two labels has a vote for each. Ratings of 3 and 4 can agree on a pass, and
    the case then has a verdict but no option.
    """
    winning = said.join(
        _with_enough_votes(said, "vote", rule), on=[*KEY, "vote"], maintain_order="left"
    )
    labels = winning.sort("reviewer").unique(KEY, keep="first").drop("option")
    labels = labels.join(_with_enough_votes(said, "option", rule), on=KEY, how="left")
    return labels.with_columns(pl.col("option").fill_null(-1)).select(*LABEL_COLUMNS).sort(KEY)


def opinions_of(said: pl.DataFrame) -> pl.DataFrame:
    """Return one opinion per named reviewer and case, unless they gave it conflicting labels."""
    own = said.filter(pl.col("reviewer") != "").group_by(*KEY, "reviewer")
    each = own.agg(pl.col("vote").first(), pl.col("rating").min(), votes=pl.col("vote").n_unique())
    return each.filter(votes=1).select(*OPINION_COLUMNS).sort(*KEY, "reviewer")
