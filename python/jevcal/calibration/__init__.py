"""From a dataset to certificates. Nothing here reads or writes a file."""
