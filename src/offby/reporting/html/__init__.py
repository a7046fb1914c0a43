"""The report as one HTML file, as a notebook summary, and as Plotly figures."""
