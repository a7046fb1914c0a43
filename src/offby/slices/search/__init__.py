"""Finds the columns that predict an outcome. It knows nothing of errors or models."""
