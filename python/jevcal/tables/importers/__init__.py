"""Converts other tools' files into the rows of a grade table."""
