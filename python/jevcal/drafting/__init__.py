"""Helps a team to find questions that work, before any change is labelled."""
