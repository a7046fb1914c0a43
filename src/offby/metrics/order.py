"""Order statistics of the absolute error: its maximum and its median."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offby.array_types import FloatArray
from offby.metrics.base import Means, Metric, Residuals
from offby.metrics.moments import Moments
from offby.metrics.sketch import MedianSketch
from offby.metrics.states import Grouping


class MaximumError(Metric):
    """The largest |e| among rows with positive weight."""

    name, label, is_fused, is_order_statistic = "max_error", "Max error", True, True

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return (residuals.absolute_error,)

    def get_means(self, state: Any, moments: Moments) -> Means:
        return (moments.max_error,)


class MedianAbsoluteError(Metric):
    """The weighted median of |e|."""

    name, label, is_order_statistic = "median_ae", "Median AE", True

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return (residuals.absolute_error,)

    def create_state(self, residuals: Residuals, grouping: Grouping) -> MedianSketch:
        values = residuals.actual - residuals.predicted  # a new array, which the sketch reorders
        np.abs(values, out=values)
        return MedianSketch(values, grouping.weight, grouping.codes, grouping.group_count)

    def get_means(self, state: MedianSketch, moments: Moments) -> Means:
        return (state.medians,)
