"""A simulated grader on loopback."""
