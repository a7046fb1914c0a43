"""Intervals, clustering and hypothesis tests. Results are data, never sentences."""
