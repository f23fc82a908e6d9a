"""A suite's run logs, which hold the grader's answers."""
