"""Neighbouring tools' files, as rows of a grade table."""
