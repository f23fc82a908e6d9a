"""Charts as Plotly's plain dictionaries, for the report and for Python alike."""
