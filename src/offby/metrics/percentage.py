"""Metrics of the errors relative to the actual values: MAPE, sMAPE and WAPE."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offby.array_types import BooleanArray, FloatArray
from offby.metrics.base import Means, Metric, Residuals
from offby.metrics.moments import Moments


class MeanAbsolutePercentageError(Metric):
    """The mean of |e| / |y|. It is undefined if any actual value is 0."""

    name, label, unit = "mape", "MAPE", "fraction"
    domain = "actual values other than 0, unlike wape and smape"

    def validate_inputs(self, residuals: Residuals) -> BooleanArray:
        return np.not_equal(residuals.actual, 0)

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        ratio = residuals.actual - residuals.predicted
        ratio /= residuals.actual
        return (np.abs(ratio, out=ratio),)


class SymmetricPercentageError(Metric):
    """The mean of 2|e| / (|y| + |p|). A row with y = p = 0 has no error."""

    name, label, unit = "smape", "sMAPE", "fraction"

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        total = np.abs(residuals.actual) + np.abs(residuals.predicted)
        total += total == 0
        return (2 * (residuals.absolute_error / total),)


class WeightedAbsolutePercentageError(Metric):
    """The sum of |e| over the sum of |y|. It is undefined if all actual values are 0."""

    name, label, unit = "wape", "WAPE", "fraction"

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return residuals.absolute_error, np.abs(residuals.actual)

    def compute_value(self, means: Means, moments: Moments) -> Any:
        return np.where(means[1] > 0, np.divide(means[0], means[1]), np.nan)

    def compute_gradient(self, means: Means, moments: Moments) -> Sequence[Any]:
        return np.divide(1, means[1]), -np.divide(means[0], means[1]) / means[1]
