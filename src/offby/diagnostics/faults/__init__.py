"""Named faults of a data pipeline: placeholders, caps, wrong units and lagged predictions."""
