"""How many labels a limit needs, and what a number of labels can prove."""

from jevcal.calibration.planning import Plan, plan_labels
from jevcal.model.budget_options import refuse_under_budget
from jevcal.model.policy import GatePolicy, Policy


def plan(
    *,
    rule: str | None = None,
    max_false_pass: float = 0.05,
    max_false_fail: float = 0.10,
    fails: int | None = None,
    passes: int | None = None,
    bad_share: float | None = None,
    validation_share: float = 0.5,
    confidence: float = 0.95,
    max_escapes: float | None = None,
    max_wrong_blocks: float | None = None,
) -> Plan:
    """Says how many labels a rule needs for these limits, and what those you have can prove.

    Parameters
    ----------
    rule : str
        The rule to plan for. The default is `anytime`.
    max_false_pass, max_false_fail : float
        The share of bad changes that may pass (0.05), and of good ones that may fail (0.10).
    max_escapes, max_wrong_blocks : float
        Under `budget`, the shares of all changes that may be bad and approved (0.02), and good and
        blocked (0.05).
    fails, passes : int
        How many independent cases you have labelled fail, and pass.
    bad_share : float
        The share of bad ones among the changes that you label.
    validation_share : float
        The share of cases that go to validation.
    confidence : float
        The confidence level of the bounds.

    Returns
    -------
    Plan

    Examples
    --------
    >>> plan().labels["fail"].needs[0].in_all
    68
    """
    given = dict(locals())
    policy = Policy(max_false_pass, max_false_fail, rule=rule or Policy().rule)
    gate = GatePolicy().with_budgets(given, is_budget=rule == "budget")
    if rule == "budget":
        # Here the tolerances have defaults of their own.
        usual = Policy().limits
        refuse_under_budget({k: v for k, v in given.items() if v != usual.get(k)})
    return plan_labels(
        policy,
        gate,
        fails=fails,
        passes=passes,
        bad_share=bad_share,
        validation_share=validation_share,
        confidence=confidence,
    )
