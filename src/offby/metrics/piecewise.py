"""Piecewise losses: pinball, Huber, and the fraction of rows within a tolerance."""

from collections.abc import Sequence

import numpy as np

from offby.array_types import FloatArray
from offby.metrics.base import MetricFamily, Residuals

# Decimal inputs are rounded to binary, so 1.1 − 1 exceeds 0.1 by up to this multiple of them.
_ROUNDING = 2 * np.finfo(np.float64).eps


class PinballLoss(MetricFamily):
    """The mean of max(q e, (q − 1) e), which the quantile at level q minimizes."""

    family, family_label = "pinball", "Pinball loss"
    parameter_range, example = "a quantile level from 0 to 1", "0.9"

    def is_valid_parameter(self, value: float) -> bool:
        return 0 <= value <= 1

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        loss = self.parameter * residuals.error
        return (np.maximum(loss, (self.parameter - 1) * residuals.error, out=loss),)


class HuberLoss(MetricFamily):
    """The mean of e² / 2 where |e| ≤ δ, and of δ (|e| − δ / 2) elsewhere."""

    family, family_label, unit = "huber", "Huber loss", "squared_target"
    parameter_range, example = "a threshold above 0", "1"

    def is_valid_parameter(self, value: float) -> bool:
        return value > 0

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        clipped = np.minimum(residuals.absolute_error, self.parameter)
        return (clipped * (residuals.absolute_error - clipped / 2),)


class WithinTolerance(MetricFamily):
    """The fraction of rows with |e| ≤ X, or with |e| ≤ X% of |y|."""

    family, family_label, unit = "within", "Within", "fraction"
    direction, ideal_value = "maximize", 1.0
    parameter_range, example = "an amount or a percentage of at least 0", "10%"
    is_monotonic_in_loss = False

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        self._is_relative = argument.endswith("%")

    def parse_parameter(self, argument: str) -> float:
        return float(argument.removesuffix("%"))

    def is_valid_parameter(self, value: float) -> bool:
        return value >= 0

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return ((residuals.absolute_error <= self._compute_limit(residuals)).astype(np.float64),)

    def compute_loss(self, residuals: Residuals) -> FloatArray:
        return np.maximum(residuals.absolute_error - self._compute_limit(residuals), 0)

    def _compute_limit(self, residuals: Residuals) -> FloatArray:
        limit = np.abs(residuals.actual)
        if self._is_relative:
            limit *= self.parameter / 100 * (1 + _ROUNDING) + _ROUNDING
        else:
            limit *= _ROUNDING
            limit += self.parameter * (1 + _ROUNDING)
        return limit
