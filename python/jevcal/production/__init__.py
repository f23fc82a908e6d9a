"""The saved lines at work on real changes."""
