"""Refuses the mistakes in a table that can be recognised, and that would change a verdict."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from unicodedata import normalize

import numpy as np

from jevcal.base.errors import InputError, counted, near_miss, quoted
from jevcal.tables.columns import Columns, plain_name
from jevcal.tables.table import FROM_FILE, Table, as_text

_TOTALS = re.compile(r"((grand|sub) ?)?totals?|sum|average|avg|mean|overall")
_GROUPS = re.compile(r"(group|cluster)s?(id|key|name|no|number)?")
# A name is rare beside another that has this many times its rows.
_TIMES_AS_COMMON = 10
_MOST_NAMES_COMPARED = 200


def refuse_row_of_totals(table: Table) -> None:
    """Refuse a file whose last row is named as a spreadsheet's totals are."""
    last_rows = [len(table) - 1] if len(table) else []
    if FROM_FILE in table:
        files = table.distinct(FROM_FILE).codes
        last_rows += np.flatnonzero(files[1:] != files[:-1]).tolist()
    for row, case in zip(last_rows, as_text(table.frame["case_id"].gather(last_rows)), strict=True):
        # An id of several columns has a slash for each of those that the row leaves empty.
        if _TOTALS.fullmatch(name := (case or "").strip(" :/").lower()):
            raise InputError(
                f"{table.where(row)}: {quoted(case.strip())} looks like a row of totals, which "
                f"would count as a case. Remove it or, if {quoted(name)} is a case, move it up."
            )


def names_the_groups(header: str) -> bool:
    name = plain_name(header)
    is_typo = any(
        near_miss(name, [w]) and abs(len(name) - len(w)) < 2 for w in ("group", "cluster")
    )
    return bool(_GROUPS.fullmatch(name) or (is_typo and name[0] in "gc"))


def refuse_ignored_groups(columns: Columns, where: str) -> None:
    """Refuse a column such as `group_id` in a table that would be read as having no groups."""
    for header in filter(names_the_groups, columns.ignored_headers()):
        raise InputError(
            f"{where}: the column {quoted(header)} looks like the groups, and cases that are "
            f"alike prove too much if each counts alone. Give {columns.option} "
            f"{quoted(f'group={header}')} or, if the cases have no groups, {columns.option} "
            f"{quoted('group=' + columns.renamed.get('case_id', 'case_id'))}."
        )


def _is_misspelling(name: str, meant: str) -> bool:
    """Names that differ in a number, such as `q1` and `q2`, are not misspellings."""
    one, other = (
        re.sub(r"[\W_]", "", normalize("NFKC", each).casefold()) for each in (name, meant)
    )
    if re.findall(r"\d+", name) != re.findall(r"\d+", meant) or abs(len(one) - len(other)) > 1:
        return False
    return SequenceMatcher(None, one, other).ratio() >= 0.75


def refuse_misspelt_question(table: Table, known: Collection[str]) -> None:
    """Refuse a rare question whose name is nearly that of a common one, unless it is `known`."""
    if "question" not in table or len((names := table.names("question")).values) < 2:
        return
    # In parts, since NumPy makes a wider copy of what it counts.
    parts = np.array_split(names.codes, len(table) // 2**16 + 1)
    counts = np.sum([np.bincount(each, minlength=len(names.values)) for each in parts], axis=0)
    rarest_first = np.argsort(counts, kind="stable").tolist()
    for rare in rarest_first[:_MOST_NAMES_COMPARED]:
        for common in rarest_first[: -_MOST_NAMES_COMPARED - 1 : -1]:
            if counts[common] < _TIMES_AS_COMMON * counts[rare]:
                break
            name, meant = names.values[rare], names.values[common]
            if name not in known and _is_misspelling(name, meant):
                raise InputError(
                    f"{table.where(int((names.codes == rare).argmax()))}, column question: "
                    f"{quoted(name)} is in {counted(counts[rare], 'row')}, and {quoted(meant)} in "
                    f"{counts[common]:,}. Correct it or, if it is another question, name it less "
                    "alike."
                )
