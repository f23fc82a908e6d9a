"""Parses, calls and prints. Heavy imports stay inside the commands, so `--help` is quick."""
