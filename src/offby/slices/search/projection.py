"""Weighted least-squares projections, which net one pattern out of another."""

import math

import numpy as np

from offby.array_types import FloatArray
from offby.slices.search.description import Description


class Projection:
    """A weighted least-squares projection on a growing set of regressors and a constant."""

    def __init__(self, weights: FloatArray) -> None:
        self._weights = weights / weights.sum()
        self._basis = np.ones((1, len(weights)))  # orthonormal rows

    def compute_residuals(self, values: FloatArray) -> FloatArray:
        """Return the part of `values` that the regressors do not explain."""
        return np.asarray(values - (self._basis @ (self._weights * values)) @ self._basis)

    def compute_covariance(self, first: FloatArray, second: FloatArray) -> float:
        """Return the weighted mean product of two centered arrays."""
        return float(self._weights @ (first * second))

    def compute_explained(self, description: Description, residuals: FloatArray) -> float:
        """Return the variance of `residuals` that `description` explains, less the overfit."""
        values = self.compute_residuals(description.values)
        if (variance := self.compute_covariance(values, values)) < 1e-18:
            return 0.0
        explained = self.compute_covariance(values, residuals) ** 2 / variance
        noise = self.compute_covariance(residuals, residuals) - explained
        overfit = description.degrees_of_freedom * noise * float(self._weights @ self._weights)
        return max(explained - overfit, 0.0)

    def add_regressors(self, *regressors: FloatArray) -> None:
        """Add each regressor that is not collinear with the earlier ones."""
        for regressor in regressors:
            values = self.compute_residuals(regressor)
            variance = self.compute_covariance(values, values)
            if variance > 1e-9 * self.compute_covariance(regressor, regressor):
                self._basis = np.vstack([self._basis, values / math.sqrt(variance)])
