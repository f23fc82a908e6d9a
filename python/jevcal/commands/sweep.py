"""`jevcal.sweep`, which is both the command and the function on arrays."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack, overload

from jevcal.report.presenter import PRESENTER
from jevcal.stats import sweep as on_arrays

if TYPE_CHECKING:
    from jevcal.analysis.results.exploring import SweepTables
    from jevcal.model.read_options import TableOptions

    class SweepOptions(TableOptions, total=False):
        tuning_only: bool
        seed: int
        validation_share: float
        confidence: float
        resamples: int


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


@overload
def sweep(
    grades: Any, labels: Any, /, *, yes_means: str | Sequence[str], cutoffs: Any = None
) -> on_arrays.Sweep: ...
@overload
def sweep(
    grades: Any, *, cutoffs: Any = None, **options: "Unpack[SweepOptions]"
) -> "SweepTables": ...
def sweep(
    grades: Any, labels: Any = None, *, yes_means: Any = None, cutoffs: Any = None, **options: Any
) -> Any:
    """Gives the errors at each cutoff, and the escalations at each pair of lines.

    Given a path, or a frame with no array of labels, it is `jevcal sweep`, with its options.

    Given arrays of grades and labels, it has agreement, false passes, false fails, precision and
    recall, with no intervals. The answer is yes when grade >= cutoff. Cutoffs default to every
    distinct grade, ascending. Rates count single runs, and are NaN where no run has the label they
    need. Precision and recall are those of the fail verdicts.

    `escalation_rate[i, j]` is the share of graded cases left undecided by `lines[i]` and
    `lines[j]`, in either order. `lines` are the cutoffs, ascending, or the 0.01 grid where there
    are more than 512.

    Parameters
    ----------
    grades : array, path or frame
        The grades, or a source. A suite is swept on its tuning cases alone.
    labels : array, path or frame
        Each case's label: "pass" or "fail", or its true answer as 1 or 0. For a source, a separate
        table of labels.
    yes_means : "pass" or "fail"
        Whether a high grade means a good case or a fault.
    cutoffs : sequence of float
        The cutoffs at which to count.
    **options
        For a source: `tuning_only`, `seed`, `validation_share`, `confidence`, `resamples` and the
        options for reading it, all as in `calibrate`.

    Returns
    -------
    Sweep for arrays, and SweepTables for a source

    Examples
    --------
    >>> sweep([0.9, 0.8, 0.1], [1, 0, 0], yes_means="pass").false_pass_rate.tolist()
    [1.0, 0.5, 0.0]
    """
    has_table_of_labels = _is_path(labels) or "case_id" in getattr(labels, "columns", ())
    is_frame = hasattr(type(grades), "columns")
    is_table = is_frame and (options or labels is None or has_table_of_labels)
    if not (_is_path(grades) or is_table):
        if options:
            raise TypeError(f"sweep() on arrays has no option {next(iter(options))!r}")
        return on_arrays.sweep(
            grades, labels, yes_means=yes_means, cutoffs=cutoffs, draw=PRESENTER.sweep_figures
        )
    from jevcal.analysis.results.sweeping import sweep_source

    given = None if cutoffs is None else list(cutoffs)
    return sweep_source(
        grades, PRESENTER, cutoffs=given, labels=labels, yes_means=yes_means, **options
    )
