"""Passes over a table: validate its rows, and feed them to accumulators locally or on Spark."""
