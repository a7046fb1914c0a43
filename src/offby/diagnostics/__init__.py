"""Findings, comparisons and gates, computed in two passes and returned as data."""
