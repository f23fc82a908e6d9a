"""Names the rules that a setting may ask for."""

DEFAULT_RULE = "anytime"
RULES = (DEFAULT_RULE, "exact", "observed", "budget")
# Stored files may name this rule. They still open, but nothing new is calibrated under it.
RETIRED_RULE = "bounded"
