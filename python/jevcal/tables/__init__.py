"""Reads grade tables and other sheets from files and data frames."""
