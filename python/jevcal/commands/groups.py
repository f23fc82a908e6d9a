"""Shows which of a suite's cases count as one."""

from pathlib import Path

from jevcal.labelling.composition import groups_of
from jevcal.labelling.suite_results import Groups
from jevcal.model.read_options import PathLike
from jevcal.suite.suite import Suite


def groups(suite: PathLike) -> Groups:
    """Lists the groups of the `suite` that hold several cases, largest first, as `Groups`."""
    opened = Suite(Path(suite))
    found = groups_of(opened)
    several = (group for group in found if len(group.cases) > 1)
    return Groups(
        source=str(opened.folder),
        similarity=opened.config.grouping.similarity,
        total=len(found),
        groups=tuple(sorted(several, key=lambda group: -len(group.cases))),
        notes=tuple(opened.notes),
    )
