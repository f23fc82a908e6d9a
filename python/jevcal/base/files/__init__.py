"""Reads and writes the files that jevcal keeps."""
