"""Grade tables and other sheets, from files and data frames."""
