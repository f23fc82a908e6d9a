"""Holds the rules, which choose lines and say what the evidence must show for each verdict."""
