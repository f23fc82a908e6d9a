"""Holds the rules, which choose lines and say what the evidence must show for each verdict."""

# Each rule is the `RULE` of the module with its name, which is imported on first use.
RULES = ("bounded", "observed", "exact", "anytime", "budget")
