"""Audits of a gate under `budget`: a uniform sample of its changes, which can revoke approval."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from jevcal.base.errors import counted, listed
from jevcal.gate.collecting import picked_as_audits
from jevcal.model.status import Objection, objection
from jevcal.suite.cases.case import Case
from jevcal.suite.journal import Journal
from jevcal.suite.journal_entry import Audit
from jevcal.suite.sealing import SealedList

_OVERDUE = timedelta(weeks=2)
STEPS_TO_REVOKE = 3


@dataclass(frozen=True, kw_only=True)
class Audits:
    """What the audits since the certificate have found. Approval is revoked at `revoked_at`.

    `waiting` are approvals that lack their label, and `overdue` those that have for two weeks.
    `reported` are the escapes that someone reported. They are no sample, so they have a level of
    their own, and join no rate.
    """

    audits: int
    escapes: tuple[str, ...]
    waiting: int
    overdue: int
    level: float
    reported: tuple[str, ...]
    reported_level: float
    revoked_at: float
    # What one escape adds to a level.
    step: float
    revoked: bool
    # A revocation that rests on labelled escapes lasts until a new seal.
    needs_new_seal: bool
    _escapes: tuple[Audit, ...]
    _is_revoked_by_audits: bool
    _is_revoked_by_reports: bool

    @property
    def objections(self) -> list[Objection]:
        if self.needs_new_seal:
            why = f"too many escapes were reported ({listed(self.reported)})"
            if self._is_revoked_by_audits:
                escapes = listed(self.escapes) or "see the ledger"
                why = f"audits found too many bad changes approved ({escapes})"
            problem = f"Approval is revoked, since {why}. The gate goes on blocking."
            cure = (
                "To approve again, make the grader catch those changes, and seal a new list with "
                "`jevcal labels --reseal`."
            )
            return [objection("revoked", "approval_revoked", problem, cure)]
        if self.revoked:
            problem = (
                f"Approval is suspended, since {counted(self.overdue, 'audit')} of approved "
                "changes are over two weeks late."
            )
            cure = "Label them with `jevcal review`."
            return [objection("unaudited", "approval_revoked", problem, cure)]
        return []


def escape_step(budget: float) -> float:
    """Gives what one escape adds to the level. Any other audit takes off 1."""
    return 0.5 / budget


def watch(escapes: Iterable[bool], budget: float) -> tuple[float, bool]:
    """Gives the level after these audits, and whether it ever reached that of revocation."""
    step = escape_step(budget)
    level = highest = 0.0
    for is_escape in escapes:
        level = level + step if is_escape else max(level - 1, 0)
        highest = max(highest, level)
    return level, round(highest, 9) >= round(STEPS_TO_REVOKE * step, 9)


def _watch_reports(sealed: SealedList, journal: Path | None) -> tuple[float, bool]:
    """Goes through every graded change from the first reported escape on, as `watch` does."""
    if not (reports := sealed.reported):
        return 0.0, False
    graded = Journal(sealed.suite.folder, journal).first_graded_since(reports[0].graded_at)
    # The ledger dates a report itself, so it counts even if the journal loses its entry.
    escaped = {each.state_hash: each.graded_at for each in reports}
    graded |= escaped
    in_order = sorted(graded, key=graded.__getitem__)
    return watch((state in escaped for state in in_order), sealed.budgets.max_escapes)


def _label(sealed: SealedList, state: str, cases: Mapping[str, Case]) -> str | None:
    """A change that any reviewer ever failed stays an escape, whatever became of its case."""
    suite = sealed.suite
    history = cases[state].history if state in cases else suite.label_files.of(state)
    asked = [name for name in sealed.terms.questions if name in suite.questions]
    said = {
        (name, label.verdict)
        for name in asked
        for opinion in history.get(name, ())
        if (label := suite.questions[name].label(opinion.word))
    }
    if any(verdict == "fail" for _, verdict in said) or sealed.fails_a_further_question(state):
        return "fail"
    return "pass" if asked and all((name, "pass") in said for name in asked) else None


def read_audits(
    sealed: SealedList, journal: Path | None = None, now: datetime | None = None
) -> Audits:
    """Goes through the audits of the suite's journal, and of another `journal`, in their order."""
    suite, now = sealed.suite, now or datetime.now(UTC)
    start = min((each.at for each in sealed.certificates), default=now)
    # A change counts once, and as approved if it ever was.
    changes: dict[str, Audit] = {}
    for entry in Journal(suite.folder, journal).audits(
        suite.config.review.audit_rate, picked_as_audits(suite)
    ):
        is_since = entry.seal in sealed.watched if entry.seal else entry.at >= start
        known = changes.get(entry.state_hash)
        if is_since and (known is None or (entry.approved and not known.approved)):
            changes[entry.state_hash] = entry
    cases = {case.state_hash: case for case in sorted(suite.cases, key=lambda c: bool(c.history))}
    audits, kinds = [], []
    for entry in changes.values():
        label = _label(sealed, entry.state_hash, cases) if entry.approved else "pass"
        # Nobody owes a label for an earlier list.
        if label or entry.seal in (None, sealed.id):
            audits.append(entry)
            kinds.append(label or ("overdue" if now - entry.at >= _OVERDUE else "waiting"))
    budget = sealed.budgets.max_escapes
    level, revoked = watch((kind != "pass" for kind in kinds if kind != "waiting"), budget)
    # However the audits that lack a label turn out, these escapes revoke.
    is_final = sealed.is_revoked or watch((kind == "fail" for kind in kinds), budget)[1]
    escapes = tuple(entry for entry, kind in zip(audits, kinds, strict=True) if kind == "fail")
    reported_level, by_reports = _watch_reports(sealed, journal)
    return Audits(
        _is_revoked_by_audits=is_final,
        _is_revoked_by_reports=by_reports,
        reported=tuple(each.change for each in sealed.reported),
        reported_level=reported_level,
        _escapes=escapes,
        audits=len(audits),
        escapes=tuple(entry.id for entry in escapes),
        waiting=kinds.count("waiting") + kinds.count("overdue"),
        overdue=kinds.count("overdue"),
        level=level,
        step=escape_step(budget),
        revoked_at=STEPS_TO_REVOKE * escape_step(budget),
        revoked=revoked or is_final or by_reports,
        needs_new_seal=is_final or by_reports,
    )
