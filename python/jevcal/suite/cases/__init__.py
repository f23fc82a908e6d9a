"""A suite's cases, and the opinions that reviewers gave on them."""
