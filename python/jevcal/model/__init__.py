"""Defines questions, settings, and the dataset that every source is read into."""
