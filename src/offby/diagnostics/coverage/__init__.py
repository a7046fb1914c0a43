"""Quantile predictions and prediction intervals: their scores, calibration, leads and gates."""
