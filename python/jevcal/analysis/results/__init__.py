"""Defines the results that the commands return."""
