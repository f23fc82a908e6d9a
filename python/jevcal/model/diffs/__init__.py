"""Unified diffs. This package needs only the standard library."""
