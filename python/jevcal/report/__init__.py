"""Presents results to people, and computes none of them."""
