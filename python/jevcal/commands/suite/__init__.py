"""Building a suite, and getting its grades."""
