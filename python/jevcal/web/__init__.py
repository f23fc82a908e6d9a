"""The review page: a local server, and the one page that it serves."""
