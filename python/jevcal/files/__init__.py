"""Files that are kept, and their formats."""
