"""The files in a suite's folder."""
