"""Cases that were changed after they were graded, and what still counts of them.

This guards against self-deception: whoever rewrites the ledger and the looks can undo it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from jevcal.base.errors import listed
from jevcal.base.reasons import Reason
from jevcal.data.questions import Question
from jevcal.rules.rule import rule_named
from jevcal.stats.split import TUNING
from jevcal.suites.audit.looks import MissedCase
from jevcal.suites.cases.case import Case
from jevcal.suites.suite import Suite

Status = Literal["held", "amended", "withdrawn"]


@dataclass(frozen=True, kw_only=True)
class Changed:
    """A case that the grader missed in a look, and that is no longer what it was then."""

    case_id: str
    missed: MissedCase
    how: str
    status: Status
    # What it has become, if anything.
    now: Case | None


def _how(
    suite: Suite, case: Case, missed: MissedCase, question: Question, sides: Mapping[str, int]
) -> str | None:
    if case.state_hash != missed.state_hash:
        return "edited"
    if suite.verdict_of(case, question.id) != missed.label:
        return "relabelled"
    left_validation = missed.side == "validation" and sides[case.id] == TUNING
    if case.origin != "sampled" or (left_validation and rule_named(question.policy.rule).holds_out):
        return "moved"
    return "regrouped" if case.group not in (None, missed.group) else None


def _is_amended(case: Case, missed: MissedCase, question: Question) -> bool:
    """By a named reviewer who had no part in the first label, and who saw no grade."""
    return any(
        said.blind
        and said.reviewer
        and said.reviewer.casefold() not in map(str.casefold, missed.reviewers)
        and (label := question.label(said.verdict or "")) is not None
        and (label.verdict != missed.label or case.state_hash != missed.state_hash)
        for said in case.opinions.get(question.id, ())
    )


def changed_after_looks(suite: Suite, question: Question) -> list[Changed]:
    if not (records := suite.sights.missed(question, suite.questions)):
        return []
    by_id = {case.id: case for case in suite.cases}
    by_state = defaultdict(list)
    for each in suite.cases:
        by_state[each.state_hash].append(each)
    sides = dict(suite.frame.select("id", "side").iter_rows())
    found = []
    for (name, state, _), missed in sorted(records.items(), key=lambda pair: pair[0]):
        same_id = [by_id[name]] if name in by_id else []
        # A renamed case is known by its state.
        candidates = [c for c in same_id if c.state_hash == state] or by_state[state] or same_id
        hows = [_how(suite, case, missed, question, sides) for case in candidates]
        now = next(iter(candidates), None)
        status: Status = "held"
        if state in suite.ledger.withdrawn:
            status = "withdrawn"
        elif None in hows:
            continue
        elif now is not None and _is_amended(now, missed, question):
            status = "amended"
        how = "deleted" if now is None else hows[0] or "withdrawn"
        found.append(Changed(case_id=name, missed=missed, how=how, status=status, now=now))
    return found


def _relabelled(suite: Suite) -> Iterator[str]:
    by_state = {case.state_hash: case for case in suite.cases}
    by_id = {case.id: case for case in suite.cases}
    # A renamed case is known by its state, even where another has taken its id.
    for case_id, state in suite.ledger.first_states.items():
        if state in by_state and (case_id not in by_id or by_id[case_id].state_hash != state):
            by_id[case_id] = by_state[state]
    questions = {(name, question.hash): question for name, question in suite.questions.items()}
    for (name, wording, case_id), word in suite.ledger.first_labels.items():
        question = questions.get((name, wording))
        case = by_id.get(case_id)
        if word and question and case and case.labels.get(name) != question.label(word):
            yield case_id


def _parted_groups(suite: Suite) -> int:
    """How many more groups the cases that looks have seen now make."""
    groups = dict(suite.frame.select("id", "group").iter_rows())
    parted: dict[tuple[str, str], set[int]] = defaultdict(set)
    for name, sight in suite.sights.all.items():
        for case, seen in sight.cases.items():
            if seen and case in groups:
                _, _, group = seen
                parted[name, group].add(groups[case])
    per_sight = Counter[str]()
    for (name, _), now in parted.items():
        per_sight[name] += len(now) - 1
    return max(per_sight.values(), default=0)


def change_notes(suite: Suite) -> Iterator[Reason]:
    """Grades can be read without a look, so every change since the first `run` is named."""
    ids = {case.id: case.state_hash for case in suite.cases}
    states = set(ids.values())
    gone = [name for name, state in suite.ledger.first_states.items() if state not in states]
    sampled = {case.state_hash for case in suite.cases if case.origin == "sampled"}
    kinds = {
        "removed": [name for name in gone if name not in ids],
        "edited": [name for name in gone if name in ids],
        "relabelled": list(dict.fromkeys(_relabelled(suite))),
        "taken out of the sample": [
            case.id
            for case in suite.cases
            if case.origin != "sampled"
            and case.state_hash not in sampled
            and (case.id in suite.sights.ever_seen or case.state_hash in suite.ledger.once_sampled)
        ],
        "withdrawn": list(dict.fromkeys(e.case_id for e in suite.ledger.withdrawn.values())),
    }
    said = [f"{len(names):,} {kind} ({listed(names, 3)})" for kind, names in kinds.items() if names]
    if parted := _parted_groups(suite):
        said.append(f"groups parted into {parted:,} more")
    if said:
        yield Reason(
            "evidence_changed", f"Cases changed since they were first recorded: {'; '.join(said)}."
        )
