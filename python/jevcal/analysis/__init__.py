"""Studies of a dataset that grant nothing: comparisons, rankings, outlooks and charts."""
