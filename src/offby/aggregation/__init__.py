"""Mergeable accumulators. Nothing here depends on the origin of the rows."""
