"""Questions, settings and the dataset that every source becomes."""
