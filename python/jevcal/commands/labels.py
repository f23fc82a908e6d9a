"""Housekeeping of labels: stale ones, withdrawn cases and a lost ledger."""

from collections.abc import Sequence
from pathlib import Path

from jevcal.base.errors import InputError, counted
from jevcal.base.reasons import Reason
from jevcal.gate.audits import read_audits
from jevcal.gate.escapes import record_escape
from jevcal.gate.revocation import record_revocation_in
from jevcal.labelling.progress import reviewer_agreement
from jevcal.labelling.results import LabelStatus, QuestionLabels
from jevcal.model.read_options import PathLike
from jevcal.report.budget import reports_left
from jevcal.suite.acts import (
    accept_lost_ledger,
    keep_stale_labels,
    prune_stale_labels,
    withdraw_cases,
)
from jevcal.suite.sealing import cost_of_resealing, seal_again, seal_notes
from jevcal.suite.suite import Suite


def label_status(folder: Path, *notes: Reason) -> LabelStatus:
    suite = Suite(folder)
    table = suite.labels
    ordinary = table.ordinary
    questions = {
        name: QuestionLabels(
            current=int((table.having(name, "current", "amended", "held") & ordinary).sum()),
            stale=tuple(table.ids[table.having(name, "stale")]),
            disputed=tuple(table.ids[table.having(name, "disputed")]),
            spent=len(table.spent[name]),
            unlabelled=int(table.unlabelled(name).sum()),
            agreement=reviewer_agreement(suite, suite.cases, question),
            held=table.amendments(name).held,
            withdrawn=tuple(table.ids[table.having(name, "withdrawn")]),
            bad=int((table.verdicts(name, "fail") & ordinary).sum()),
            good=int((table.verdicts(name, "pass") & ordinary).sum()),
        )
        for name, question in suite.questions.items()
    }
    return LabelStatus(
        source=str(folder),
        questions=questions,
        notes=(*notes, *seal_notes(suite), *suite.orphaned_labels, *suite.history.notes()),
    )


def _report_escape(folder: Path, name: str, reason: str | None, reviewer: str) -> list[Reason]:
    audits = read_audits(record_escape(folder, name, reason, reviewer))
    message = (
        f"Recorded that {name} escaped.{reports_left(audits)} Commit the suite. If no question "
        "asks about this fault, add one at no cost in labels: "
        f"`jevcal questions {folder} --add NAME`, then `run` and `calibrate --write`."
    )
    return [Reason.note(message), *audits.objections]


def labels(
    suite: PathLike,
    *,
    keep: str | None = None,
    prune: str | None = None,
    withdraw: Sequence[str] = (),
    restart_ledger: bool = False,
    reason: str | None = None,
    reviewer: str = "",
    reseal: bool = False,
    escaped: str | None = None,
) -> LabelStatus:
    """Counts a suite's labels by status, after taking at most one action on them.

    Parameters
    ----------
    suite : path
        The suite's folder.
    keep : str
        A reworded question whose stale labels still hold.
    prune : str
        A reworded question whose stale labels are to be dropped. Their history is kept.
    withdraw : sequence of str
        Cases, or reported escapes, to take out of the evidence.
    restart_ledger : bool
        Accepts the loss of files that the ledger lists, or of the ledger itself.
    reseal : bool
        Seals a new list for the rule `budget`. If scores were shown, the used rows become tuning.
    escaped : str
        The id or the commit of a change that the gate approved under `budget`, and that was bad.
    reason, reviewer : str
        Why you prune, withdraw, report an escape, restart the ledger or reseal, and who you are.

    Returns
    -------
    LabelStatus

    Examples
    --------
    >>> labels("grader", withdraw=["c12"], reason="A vendored file")  # doctest: +SKIP
    """
    folder = Path(suite)
    if sum(map(bool, (keep, prune, withdraw, restart_ledger, reseal, escaped is not None))) > 1:
        raise InputError(
            "give only one of --keep, --relabel, --prune, --withdraw, "
            "--escaped, --reseal and --restart-ledger."
        )
    done = []
    if keep:
        message = f"Kept {counted(keep_stale_labels(folder, keep), 'label')} for the new wording."
        done.append(Reason.note(message))
    elif prune:
        count = prune_stale_labels(folder, prune, reason)
        message = f"Pruned {counted(count, 'label')}. Their history is kept."
        done.append(Reason.note(message))
    elif withdraw:
        names = [withdraw] if isinstance(withdraw, str) else withdraw
        count = withdraw_cases(folder, names, reason, reviewer)
        message = f"Withdrew {counted(count, 'case')}. Every verdict will say so."
        done.append(Reason.note(message))
    elif escaped is not None:
        done += _report_escape(folder, escaped, reason, reviewer)
    elif reseal:
        if not (reason or "").strip():
            cost = cost_of_resealing(Suite(folder))
            raise InputError(f"say why with --reason TEXT. Resealing {cost}.")
        record_revocation_in(folder)
        spent = counted(seal_again(folder, reason or ""), "change")
        done.append(Reason.note(f"Sealed a new list, and turned {spent} into tuning."))
    elif restart_ledger:
        accept_lost_ledger(folder, reason)
        done.append(Reason.note("Accepted the loss. Every verdict will say so."))
    return label_status(folder, *done)
