"""The gate that decides on one change. This package needs only the standard library."""
