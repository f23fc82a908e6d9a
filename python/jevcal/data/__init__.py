"""Grade tables, suites, logs and thresholds: everything that is read from or kept in files."""
