"""Private. Arrays in, results out: no files and no printing."""
