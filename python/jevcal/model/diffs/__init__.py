"""Reads unified diffs, and finds what they hold or hide."""
