"""Sets the journal's verdicts beside the old grader's, and beside the labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from statistics import fmean, median

from jevcal.base.errors import InputError, counted, listed, quoted
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, result_type
from jevcal.gate.audits import Audits, read_audits
from jevcal.gate.overrides import Overrides, count_overrides
from jevcal.model.labels import LabelTable
from jevcal.model.model_names import is_simulated
from jevcal.stats.arrays import Resampling
from jevcal.stats.rates import Rate, Ratio, rate_of
from jevcal.suite.journal import Entry, Journal, entries_in, once_each, require_entries
from jevcal.suite.sealing import sealed_list
from jevcal.suite.suite import Suite

VERDICTS = ("pass", "fail", "escalate")


@dataclass(frozen=True, kw_only=True)
class Performance:
    """How one grader did. The four counts are over the labelled changes that both graders saw."""

    per_hundred: dict[str, float]
    median_seconds: float | None
    mean_cost: float | None
    right: int
    false_passes: int
    false_fails: int
    escalated: int


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    id: str
    jev: str
    old: str
    label: str | None


@dataclass(frozen=True, kw_only=True)
class ApprovedChange:
    """A change that the gate approved. It has `escaped` if it was reported, or labelled bad."""

    id: str
    commit: str | None
    at: datetime
    escaped: bool


@result_type
class ShadowReport(Result):
    """The result of `shadow`. `table[jev][old]` counts the changes with each pair of verdicts.

    `agreement` is among the changes that both graders decided. `approved_changes` are those of
    every model and wording, oldest first.
    """

    schema: int = JSON_SCHEMA
    journal: str
    model: str | None
    simulated: bool
    changes: int
    paired: int
    labelled: int
    agreement: Rate
    undecided_share: float | None
    approved: int
    approved_changes: tuple[ApprovedChange, ...]
    table: dict[str, dict[str, int]]
    jev: Performance
    old: Performance
    per_hundred_if_all_block: dict[str, float]
    disagreements: tuple[Disagreement, ...]
    audits: Audits | None
    overrides: Overrides
    notes: tuple[Reason, ...]


def labels_of(entries: Sequence[Entry], labels: LabelTable) -> Iterator[str | None]:
    """Gives each entry's label as a whole change, on the questions that could stop it."""
    rows = defaultdict(list)
    for row, state in enumerate(labels.cases["state_hash"]):
        rows[state].append(row)
    changes = cache(labels.whole_changes)
    for entry in entries:
        asked = tuple(name for name in entry.gated if name in labels.questions)
        bad, good = (flags[rows[entry.state_hash]].any() for flags in changes(asked))
        yield "fail" if bad else "pass" if good and len(asked) == len(entry.gated) else None


def _per_hundred(verdicts: Sequence[str]) -> dict[str, float]:
    return {each: 100 * verdicts.count(each) / len(verdicts) for each in VERDICTS if verdicts}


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
    latest_first = (entry for entry in reversed(answered) if entry.model == model)
    wordings = next((entry.question_hashes for entry in latest_first), None)
    own = (e for e in entries if e.model in (None, model) and wordings in (None, e.question_hashes))
    kept = list(once_each(own).values())
    if left := len(once_each(entries)) - len(kept):
        message = (
            f"Left out {counted(left, 'change')} graded by another model or wording. "
            "--model picks a model."
        )
        notes.append(Reason.note(message))
    if failed := sum(entry.error is not None for entry in kept):
        message = (
            f"The service gave no answer for {counted(failed, 'change')}, which a person decides."
        )
        notes.append(Reason.note(message))
    return kept, model


def _approved_changes(entries: Sequence[Entry], suite: Suite) -> tuple[ApprovedChange, ...]:
    approved = sorted(once_each(e for e in entries if e.approved).values(), key=lambda e: e.at)
    reported = suite.reported_escapes
    return tuple(
        ApprovedChange(
            id=each.id,
            commit=each.commit,
            at=each.at,
            escaped=label == "fail" or each.state_hash in reported,
        )
        for each, label in zip(approved, labels_of(approved, suite.labels), strict=True)
    )


def shadow_report(suite: Suite, journal: Journal, model: str | None) -> ShadowReport:
    notes = list[Reason]()
    path = journal.path
    entries = entries_in(journal.other, notes) if journal.other else journal.entries(notes)
    require_entries(entries, path)
    overrides = count_overrides(suite.folder, entries)
    notes += overrides.warnings
    approved_changes = _approved_changes(entries, suite)
    entries, model = _one_model(entries, model, path, notes)
    cases = {case.state_hash: case for case in suite.cases}
    rows = [
        Disagreement(id=entry.id, jev=entry.gate_verdict, old=entry.old.verdict, label=label)
        for entry, label in zip(entries, labels_of(entries, suite.labels), strict=True)
        if entry.old.verdict
    ]
    decided = [row.jev == row.old for row in rows if "escalate" not in (row.jev, row.old)]
    if any(case.origin == "band" for e in entries if (case := cases.get(e.state_hash))):
        message = (
            "Some labels are on changes picked from the band, so who was right is no "
            "estimate for all changes."
        )
        notes.append(Reason("biased_labels", message))
    pairs = Counter((row.jev, row.old) for row in rows)
    olds = [entry.old for entry in entries]
    sealed = sealed_list(suite)
    audits = read_audits(sealed, journal.other) if sealed else None
    if audits:
        notes += audits.objections
    return ShadowReport(
        audits=audits,
        overrides=overrides,
        journal=str(path),
        model=model,
        simulated=is_simulated(model),
        changes=len(entries),
        paired=len(rows),
        labelled=sum(row.label is not None for row in rows),
        agreement=rate_of(Ratio.of_singles(decided, "no change was decided by both"), Resampling()),
        undecided_share=1 - len(decided) / len(rows) if rows else None,
        approved=sum(bool(entry.approved) for entry in entries),
        approved_changes=approved_changes,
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
