"""Finds the labelled cases that some of the graders in a ranking did not answer."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from jevcal.analysis.ranking import Answered
from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.model.dataset import Dataset
from jevcal.model.slicing import slice_rows


def _cases_of(dataset: Dataset, question: str, parts: Sequence[int]) -> pl.DataFrame:
    data = dataset.by_question[question]
    sample = data.sample
    is_bad = sample.is_bad(data.question.polarity)
    graded = pl.DataFrame(
        {
            "id": dataset.cases["id"].gather(data.rows).cast(pl.String),
            "read": data.within(*parts),
            "labelled": data.labelled,
            "bad": is_bad,
            "good": sample.labelled & ~is_bad,
            "answered": sample.answered,
            "whole": sample.answered & ~sample.incomplete,
        }
    )
    ungraded = pl.DataFrame({"id": list(data.ungraded)}, {"id": pl.String})
    ungraded = ungraded.with_columns(read=True, labelled=True)
    return pl.concat([graded, ungraded], how="diagonal").fill_null(value=False)


def _all_answered_alike(graders: Sequence[Dataset], question: str) -> bool:
    """A shortcut for the usual ranking, which saves joining the ids."""
    first = graders[0].by_question[question]
    return all(
        not (data := dataset.by_question[question]).ungraded
        and (data.sample.answered & ~data.sample.incomplete).all()
        and np.array_equal(data.rows, first.rows)
        and dataset.cases["id"].equals(graders[0].cases["id"])
        for dataset in graders
    )


class Blanks:
    """Says how many of one question's labelled cases, in any source, each grader answered.

    A case is blank whether its cell is empty, its row is absent or the grader refused it.
    """

    def __init__(self, graders: Mapping[str, Dataset], question: str, parts: Sequence[int]) -> None:
        self._graders = graders
        self._question = question
        # A row for each labelled case, with the columns `answered N` and `whole N` for grader N.
        self._cases: pl.DataFrame | None = None
        if _all_answered_alike(list(graders.values()), question):
            return
        each = (
            _cases_of(dataset, question, parts).rename(
                {"answered": f"answered {at}", "whole": f"whole {at}"}
            )
            for at, dataset in enumerate(graders.values())
        )
        joined = pl.concat(each, how="diagonal").group_by("id").agg(pl.all().any())
        self._cases = joined.filter("read", "labelled")

    def _shares(self, cases: pl.DataFrame | None) -> dict[str, Answered]:
        if cases is None:
            return dict.fromkeys(self._graders, Answered())

        def share(at: int, among: str) -> float:
            answered = cases[f"answered {at}"].filter(cases[among])
            return float(answered.sum()) / len(answered) if len(answered) else 1

        return {
            name: Answered(
                cases=share(at, "labelled"),
                bad_cases=share(at, "bad"),
                good_cases=share(at, "good"),
            )
            for at, name in enumerate(self._graders)
        }

    def answered(self) -> dict[str, Answered]:
        return self._shares(self._cases)

    def answered_by_slice(self, by: str) -> dict[str, dict[str, Answered]]:
        """Gives the shares within each slice of the first source, or nothing if none is blank."""
        if self._cases is None:
            return {}
        dataset = next(iter(self._graders.values()))
        data = dataset.by_question[self._question]
        ids = dataset.cases["id"].gather(data.rows).cast(pl.String).to_frame("id")
        slices = slice_rows(dataset, data, np.ones(len(ids), np.bool_), by)
        return {
            name: self._shares(self._cases.join(ids[rows], on="id", how="semi"))
            for name, (_, rows) in slices.items()
        }

    def notes(self) -> Iterator[Reason]:
        if self._cases is None:
            return
        lost = self._cases.filter(~pl.all_horizontal("^whole .*$"))
        lacking = [name for at, name in enumerate(self._graders) if not lost[f"whole {at}"].all()]
        if lacking:
            named = ", ".join(lost["id"].sort().head(5))
            named += f" and {len(lost) - 5:,} more" if len(lost) > 5 else ""
            yield Reason(
                "cases_not_shared",
                f"{self._question}: the scores leave out {counted(len(lost), 'labelled case')} "
                f"that {listed(lacking)} did not answer in full: {named}. For its rank, a "
                "grader's blanks count as wrong.",
            )
