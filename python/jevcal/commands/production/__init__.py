"""The lines in use, on real changes."""
