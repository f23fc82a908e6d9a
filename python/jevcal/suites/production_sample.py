"""The suite's cases that stand for production."""

from jevcal.suites.cases.case import SOUGHT
from jevcal.suites.suite import Suite


def uniform_sample(suite: Suite) -> list[bool]:
    """Whether each labelled change of the journal's random sample is bad."""
    found = {}
    for case in suite.cases:
        if (
            case.origin == "sampled"
            and SOUGHT not in case.tags
            and suite.ledger.queued.get(case.state_hash) == "sampled"
        ):
            verdicts = [
                suite.verdict_of(case, name) for name, q in suite.questions.items() if q.yes_means
            ]
            if "fail" in verdicts or set(verdicts) == {"pass"}:
                found[case.state_hash] = "fail" in verdicts
    return list(found.values())
