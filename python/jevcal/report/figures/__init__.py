"""Builds charts as Plotly's plain dictionaries, for both the report and the Python API."""
