"""Private statistics that take arrays and return results. They read no files and print nothing."""
