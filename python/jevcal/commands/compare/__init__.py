"""Two graders on the same cases."""
