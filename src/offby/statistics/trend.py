"""A robust significance test for a linear trend."""

import math
from typing import NamedTuple

import numpy as np

from offby.array_types import FloatArray
from offby.statistics.distributions import compute_t_tail


class DesignEffect(NamedTuple):
    """How clustering weakens a test: its variance inflation, and its independent cluster count."""

    variance_inflation: float
    effective_count: float


class Trend(NamedTuple):
    """A least-squares slope, its R², and its two-sided p-value (NaN if undefined)."""

    slope: float
    r2: float
    p_value: float


@np.errstate(all="ignore")
def fit_trend(
    x: FloatArray, y: FloatArray, weight: FloatArray | None, design_effect: DesignEffect
) -> Trend:
    """Regress `y` on `x`, with a heteroscedasticity-consistent test of the slope."""
    fractions = np.full(len(x), 1 / len(x)) if weight is None else weight / weight.sum()
    (x, x_scale), (y, y_scale) = _normalize_values(x, fractions), _normalize_values(y, fractions)
    projection = fractions * x
    x_variance = _compute_dot(projection, x)
    projection /= x_variance
    slope, leverage = _compute_dot(projection, y), projection * x
    if math.isnan(slope):
        return Trend(math.nan, math.nan, math.nan)
    # HC3 (MacKinnon and White, 1985), which is robust to a single high-leverage row.
    influence = projection * (y - slope * x) / (1 - leverage)
    standard_error = np.sqrt(_compute_dot(influence, influence) * design_effect.variance_inflation)
    degrees_of_freedom = min(
        2 / _compute_dot(leverage, leverage), len(x) - 2, design_effect.effective_count - 1
    )
    return Trend(
        slope=float(slope * y_scale / x_scale),
        r2=float(slope**2 * x_variance / _compute_dot(fractions * y, y)),
        p_value=2 * compute_t_tail(abs(slope) / standard_error, degrees_of_freedom),
    )


def _normalize_values(values: FloatArray, fractions: FloatArray) -> tuple[FloatArray, float]:
    """Return `values` centered and scaled to ±1, so that squares cannot overflow, and the scale."""
    centered = values - values[0]
    centered -= _compute_dot(fractions, centered)
    scale = max(centered.max(), -centered.min())
    centered /= scale
    return centered, scale


def _compute_dot(left: FloatArray, right: FloatArray) -> np.float64:
    return np.float64(np.einsum("i,i", left, right))  # `@` would start BLAS threads
