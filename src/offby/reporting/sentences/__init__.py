"""The sentences of a report, built from result data."""
