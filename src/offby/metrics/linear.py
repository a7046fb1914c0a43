"""Metrics that are linear in the size of the errors: MAE and bias."""

from collections.abc import Sequence
from typing import Any

from offby.array_types import FloatArray
from offby.metrics.base import Means, Metric, Residuals
from offby.metrics.moments import Moments


class MeanAbsoluteError(Metric):
    """The mean of |e|."""

    name, label, is_fused = "mae", "MAE", True

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return (residuals.absolute_error,)

    def get_means(self, state: Any, moments: Moments) -> Means:
        return (moments.mae,)


class Bias(Metric):
    """The mean of e: negative when predictions are too high."""

    name, label, direction, is_fused = "bias", "Bias", "zero", True
    is_monotonic_in_loss = False

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return (residuals.error,)

    def compute_loss(self, residuals: Residuals) -> FloatArray:
        return residuals.absolute_error

    def get_means(self, state: Any, moments: Moments) -> Means:
        return (moments.bias,)
