"""The HTTP client, its pacing, the runner and the simulated grader."""
