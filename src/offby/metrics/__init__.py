"""Metric definitions and their registry. Nothing here depends on tables or text."""
