"""Records where a result's grades came from."""

from typing import Any

from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, result_type
from jevcal.model.dataset import Dataset
from jevcal.model.model_names import is_simulated
from jevcal.model.scales import Scale


@result_type
class Sourced(Result):
    schema: int = JSON_SCHEMA
    source: str
    model: str | None
    simulated: bool
    run: str | None
    notes: tuple[Reason, ...]
    _dataset: Dataset

    def scale_of(self, question: str) -> Scale | None:
        """Returns the original scale of a question's scores, or None if they were not rescaled."""
        return self._dataset.questions[question].scale


def sourced(dataset: Dataset, *notes: Reason) -> dict[str, Any]:
    return {
        "source": dataset.provenance.source,
        "model": dataset.model,
        "simulated": is_simulated(dataset.model),
        "run": dataset.run,
        "notes": (*dataset.notes, *notes),
        "_dataset": dataset,
    }
