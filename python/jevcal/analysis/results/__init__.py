"""Defines the results of the commands that measure a grader."""
