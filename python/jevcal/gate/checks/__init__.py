"""Checks saved lines against the evidence, and finds the objections that make up a status."""
