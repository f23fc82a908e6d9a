"""From a dataset's evidence to certificates, and whether saved certificates still hold."""
