"""Fit a model, validate it on rows that it has not seen, save it, and predict with it."""
