"""Jev beside the old grader, from the journal."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median

import numpy as np

from jevcal.base.errors import InputError, counted, listed, quoted
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.data.read_options import PathLike
from jevcal.gate.model_names import is_simulated
from jevcal.results.shadow import VERDICTS, Disagreement, Performance, ShadowReport
from jevcal.stats.arrays import Resampling
from jevcal.stats.rates import Ratio, estimate
from jevcal.suites.cases.case import Case
from jevcal.suites.journal import Entry, journal_path, once_each, read_journal
from jevcal.suites.suite import Suite


def _label(entry: Entry, case: Case | None, stale: set[tuple[str, str]]) -> str | None:
    """A change is bad if any gated question is labelled fail, and good if all are labelled pass."""
    verdicts = {
        case.labels[name].verdict
        if case and name in case.labels and (name, case.id) not in stale
        else None
        for name in entry.gated
    }
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else None


def _per_hundred(verdicts: Sequence[str]) -> dict[str, float]:
    return (
        {verdict: 100 * verdicts.count(verdict) / len(verdicts) for verdict in VERDICTS}
        if verdicts
        else {}
    )


def _performance(
    verdicts: Sequence[str],
    marked: Sequence[tuple[str | None, str]],
    seconds: Sequence[float],
    costs: Sequence[float],
) -> Performance:
    counts = Counter(marked)
    return Performance(
        per_hundred=_per_hundred(verdicts),
        median_seconds=median(seconds) if seconds else None,
        mean_cost=fmean(costs) if costs else None,
        right=counts["pass", "pass"] + counts["fail", "fail"],
        false_passes=counts["pass", "fail"],
        false_fails=counts["fail", "pass"],
        escalated=counts["escalate", "pass"] + counts["escalate", "fail"],
    )


def _one_model(
    entries: list[Entry], wanted: str | None, path: Path, notes: list[Reason]
) -> tuple[list[Entry], str | None]:
    answered = sorted((entry for entry in entries if entry.model), key=lambda entry: entry.at)
    models = list(dict.fromkeys(entry.model for entry in reversed(answered)))
    if wanted is not None and wanted not in models:
        raise InputError(f"{path}: has no grades from {quoted(wanted)}. It has: {listed(models)}.")
    model = wanted or next(iter(models), None)
    wordings = next(
        (entry.question_hashes for entry in reversed(answered) if entry.model == model), None
    )
    own = (e for e in entries if e.model in (None, model) and wordings in (None, e.question_hashes))
    kept = list(once_each(own).values())
    if left := len(once_each(entries)) - len(kept):
        notes.append(
            Reason(
                "other_graders",
                f"Left out {counted(left, 'change')} graded by another model or wording. --model "
                "picks a model.",
            )
        )
    if failed := sum(entry.error is not None for entry in kept):
        notes.append(
            Reason(
                "errors",
                f"The service gave no answer for {counted(failed, 'change')}, counted as "
                "escalated.",
            )
        )
    return kept, model


def shadow(
    suite: PathLike, *, journal: PathLike | None = None, model: str | None = None
) -> ShadowReport:
    """Sets the journal's verdicts beside the old grader's, as `jevcal shadow` does."""
    path = journal_path(Path(suite), Path(journal) if journal else None)
    return _report(Suite(Path(suite)), path, model)


def _report(suite: Suite, path: Path, model: str | None) -> ShadowReport:
    notes = list[Reason]()
    entries, model = _one_model(read_journal(path, notes), model, path, notes)
    cases = {case.state_hash: case for case in suite.cases}
    stale = {(name, case) for name, ids in suite.stale.items() for case in ids}
    rows = [
        Disagreement(
            id=e.id,
            jev=e.gate_verdict,
            old=e.old.verdict,
            label=_label(e, cases.get(e.state_hash), stale),
        )
        for e in entries
        if e.old.verdict
    ]
    decided = np.array(
        [row.jev == row.old for row in rows if "escalate" not in (row.jev, row.old)], dtype=float
    )
    agreement = Ratio(decided, np.ones_like(decided), "no change was decided by both")
    if any(case.origin == "band" for e in entries if (case := cases.get(e.state_hash))):
        notes.append(
            Reason(
                "biased_labels",
                "Some labels are on changes picked from the band, so who was right is no "
                "estimate for all changes.",
            )
        )
    pairs = Counter((row.jev, row.old) for row in rows)
    olds = [entry.old for entry in entries]
    return ShadowReport(
        schema=JSON_SCHEMA,
        journal=str(path),
        model=model,
        simulated=is_simulated(model),
        changes=len(entries),
        paired=len(rows),
        labelled=sum(row.label is not None for row in rows),
        agreement=estimate([{"agreement": agreement}], Resampling())[0]["agreement"],
        undecided_share=1 - len(decided) / len(rows) if rows else None,
        approved=sum(bool(entry.approved) for entry in entries),
        table={jev: {old: pairs[jev, old] for old in VERDICTS} for jev in VERDICTS},
        jev=_performance(
            [e.gate_verdict for e in entries],
            [(row.jev, row.label) for row in rows if row.label],
            [e.seconds for e in entries],
            [e.cost for e in entries if e.priced],
        ),
        old=_performance(
            [row.old for row in rows],
            [(row.old, row.label) for row in rows if row.label],
            [old.seconds for old in olds if old.seconds is not None],
            [old.cost for old in olds if old.cost is not None],
        ),
        per_hundred_if_all_block=_per_hundred([entry.verdict_of_all for entry in entries]),
        disagreements=tuple(row for row in rows if row.jev != row.old),
        notes=tuple(notes),
    )
