"""Serves the review page from a local server."""
