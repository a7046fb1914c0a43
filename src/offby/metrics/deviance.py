"""Metrics for skewed, non-negative targets: RMSLE and the Tweedie deviances."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offby.array_types import BooleanArray, FloatArray
from offby.metrics.base import Means, Metric, MetricFamily, Residuals
from offby.metrics.moments import Moments


class RootMeanSquaredLogError(Metric):
    """The root of the mean of (log(1 + y) − log(1 + p))²."""

    name, label, unit = "rmsle", "RMSLE", "none"
    domain = "actual values and predictions above -1"

    def validate_inputs(self, residuals: Residuals) -> BooleanArray:
        return (residuals.actual > -1) & (residuals.predicted > -1)

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        # The same magnitude from one logarithm, with no cancellation.
        ratio = np.minimum(residuals.actual, residuals.predicted)
        ratio += 1
        np.divide(residuals.absolute_error, ratio, out=ratio)
        return (np.square(np.log1p(ratio, out=ratio), out=ratio),)

    def compute_value(self, means: Means, moments: Moments) -> Any:
        return np.sqrt(means[0])

    def compute_gradient(self, means: Means, moments: Moments) -> Sequence[Any]:
        return (np.where(means[0] > 0, 0.5 / np.sqrt(means[0]), 0.0),)


class PoissonDeviance(Metric):
    """The mean of 2 (y log(y / p) − y + p)."""

    name, label, unit = "poisson", "Poisson deviance", "none"
    domain = "actual values of at least 0 and predictions above 0"

    def validate_inputs(self, residuals: Residuals) -> BooleanArray:
        return (residuals.actual >= 0) & (residuals.predicted > 0)

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        deviance = residuals.actual / residuals.predicted
        deviance += deviance == 0  # the limit of y log y is 0
        np.log(deviance, out=deviance)
        deviance *= residuals.actual
        deviance -= residuals.error
        deviance *= 2
        return (deviance,)


class GammaDeviance(Metric):
    """The mean of 2 (y / p − log(y / p) − 1)."""

    name, label, unit = "gamma", "Gamma deviance", "none"
    domain = "actual values and predictions above 0"

    def validate_inputs(self, residuals: Residuals) -> BooleanArray:
        return (residuals.actual > 0) & (residuals.predicted > 0)

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        deviance = residuals.actual / residuals.predicted
        logarithm = np.log(deviance)
        deviance -= 1
        deviance -= logarithm
        deviance *= 2
        return (deviance,)


class TweedieDeviance(MetricFamily):
    """The mean deviance for a variance proportional to p to the power `parameter`."""

    family, family_label, unit = "tweedie", "Tweedie deviance", "none"
    parameter_range, example = "a power of at most 0 or at least 1", "1.5"

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        power = self.parameter
        # The general formula is singular at these powers.
        self._limit = {1.0: PoissonDeviance(), 2.0: GammaDeviance()}.get(power)
        self._support = GammaDeviance() if power >= 2 else PoissonDeviance()
        self.domain = self._support.domain if power >= 1 else "predictions above 0"

    def is_valid_parameter(self, value: float) -> bool:
        return not 0 < value < 1

    def validate_inputs(self, residuals: Residuals) -> BooleanArray | None:
        if self.parameter >= 1:
            return self._support.validate_inputs(residuals)
        return residuals.predicted > 0 if self.parameter else None

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        if self._limit:
            return self._limit.compute_row_statistics(residuals)
        if not (power := self.parameter):
            return (np.square(residuals.error),)
        y, p = residuals.actual, residuals.predicted
        deviance = p * (2 / (2 - power))
        deviance -= y * (2 / (1 - power))
        deviance *= p ** (1 - power)
        deviance += np.maximum(y, 0) ** (2 - power) * (2 / (1 - power) / (2 - power))
        return (deviance,)
