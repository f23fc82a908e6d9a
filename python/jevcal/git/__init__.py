"""Changes from a git repository, the same whatever the clone or the user's settings."""
