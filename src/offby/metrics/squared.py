"""Metrics of the squared errors: MSE, RMSE, R² and explained variance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offby.array_types import FloatArray
from offby.metrics.base import Means, Metric, Residuals, Unit
from offby.metrics.moments import Moments
from offby.metrics.states import Grouping


class _SquaredErrorMetric(Metric):
    def compute_loss(self, residuals: Residuals) -> FloatArray:
        return np.square(residuals.error)


class MeanSquaredError(_SquaredErrorMetric):
    """The mean of e²."""

    name, label, is_fused = "mse", "MSE", True
    unit: Unit = "squared_target"

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return (residuals.scaled_squared_error,)

    def get_means(self, state: Any, moments: Moments) -> Means:
        return (moments.mean_square,)

    def compute_value(self, means: Means, moments: Moments) -> Any:
        return means[0] * moments.error_scale * moments.error_scale

    def compute_gradient(self, means: Means, moments: Moments) -> Sequence[Any]:
        return (moments.error_scale * moments.error_scale,)


class RootMeanSquaredError(MeanSquaredError):
    """The square root of MSE."""

    name, label, unit = "rmse", "RMSE", "target"

    def compute_value(self, means: Means, moments: Moments) -> Any:
        return np.sqrt(means[0]) * moments.error_scale

    def compute_gradient(self, means: Means, moments: Moments) -> Sequence[Any]:
        return (np.where(means[0] > 0, moments.error_scale / np.sqrt(means[0]) / 2, 0.0),)


class CoefficientOfDetermination(_SquaredErrorMetric):
    """1 − MSE / the variance of the actual values. It is undefined if they are constant."""

    name, label, direction, unit, ideal_value = "r2", "R²", "maximize", "explained_variance", 1.0
    is_fused = True

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return residuals.scaled_squared_error, residuals.scaled_squared_deviation

    def get_means(self, state: Any, moments: Moments) -> Means:
        return moments.mean_square, moments.variance

    def compute_value(self, means: Means, moments: Moments) -> Any:
        ratio = np.divide(moments.error_scale, moments.actual_scale)
        return np.where(means[1] > 0, 1 - np.divide(means[0], means[1]) * ratio * ratio, np.nan)

    def compute_gradient(self, means: Means, moments: Moments) -> Sequence[Any]:
        ratio = np.divide(moments.error_scale, moments.actual_scale)
        slope = ratio / means[1] * ratio
        return -slope, slope * np.divide(means[0], means[1])


class ExplainedVariance(CoefficientOfDetermination):
    """1 − the variance of the errors / that of the actual values: R² without the bias."""

    name, label, is_fused = "explained_variance", "Explained variance", False
    is_monotonic_in_loss = False

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        centered = (residuals.error - residuals.moments.bias) / residuals.moments.error_scale
        return np.square(centered), residuals.scaled_squared_deviation

    def create_state(self, residuals: Residuals, grouping: Grouping) -> Moments:
        # MSE − bias² would cancel when the bias is large.
        return grouping.compute_moments(residuals.error, residuals.error)

    def get_means(self, state: Moments, moments: Moments) -> Means:
        return np.square(state.standard_deviation / moments.error_scale), moments.variance
