"""Studies a dataset without certifying it: comparisons, rankings, outlooks and charts."""
