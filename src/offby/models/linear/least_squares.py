"""Least squares from an R factor, and iterative refinement for rows that fit in memory."""

import math

import numpy as np

from offby.aggregation.qr import compute_r_factor
from offby.array_types import FloatArray

_MAX_REFINEMENT_STEPS = 4
_SAFE_MAGNITUDE = 1e100  # error-free products of values within this range cannot overflow


def solve_least_squares(factor: FloatArray, columns: list[int]) -> tuple[FloatArray, FloatArray]:
    """Regress the last column of `factor` on `columns`. Return the coefficients and their R."""
    reduced = compute_r_factor(factor[:, [*columns, -1]])[: len(columns)]
    coefficients = np.linalg.solve(reduced[:, :-1], reduced[:, -1])
    return np.asarray(coefficients, np.float64), reduced[:, :-1]


@np.errstate(all="ignore")
def refine_least_squares(
    x: FloatArray, y: FloatArray, weights: FloatArray, coefficients: FloatArray, factor: FloatArray
) -> FloatArray:
    """Recover the digits that QR loses on ill-conditioned columns.

    These are Björck's corrected semi-normal equations, with the residuals and their products
    computed in twice the working precision.
    """
    magnitudes = (np.abs(values).max(initial=0) for values in (x, y, weights, coefficients))
    if not all(1 / _SAFE_MAGNITUDE < magnitude < _SAFE_MAGNITUDE for magnitude in magnitudes):
        return coefficients
    previous_norm = math.inf
    for _ in range(_MAX_REFINEMENT_STEPS):
        gradient = _compute_gradient(x, y, weights, coefficients)
        # With rows and columns reversed, Rᵀ is upper triangular, so it is solved without pivoting.
        half_step = np.linalg.solve(factor.T[::-1, ::-1], gradient[::-1])[::-1]
        if not (norm := float(np.linalg.norm(half_step))) < previous_norm:
            break
        refined, previous_norm = coefficients + np.linalg.solve(factor, half_step), norm
        has_converged = np.allclose(refined, coefficients, rtol=1e-12, atol=0)
        coefficients = refined
        if has_converged:
            break
    return coefficients


def _compute_gradient(
    x: FloatArray, y: FloatArray, weights: FloatArray, coefficients: FloatArray
) -> list[float]:
    """Return xᵀW(y − x·coefficients), with each intermediate value held as a high and low part."""
    high, low = y, np.zeros(len(y))
    for column, coefficient in zip(x.T, coefficients, strict=True):
        product, product_error = _compute_two_product(column, -coefficient)
        high, sum_error = _compute_two_sum(high, product)
        low += sum_error + product_error
    high, low = _compute_two_sum(high, low)
    high, weight_error = _compute_two_product(high, weights)
    products, errors = _compute_two_product(x.T, high)
    tails = errors.sum(axis=1) + (low * weights + weight_error) @ x
    return [math.fsum([*row.tolist(), tail]) for row, tail in zip(products, tails, strict=True)]


def _compute_two_sum(left: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the rounded sum and its rounding error (Knuth's TwoSum)."""
    total = left + right
    rounded_right = total - left
    return total, (left - (total - rounded_right)) + (right - rounded_right)


def _compute_two_product(left: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the rounded product and its rounding error (Dekker's TwoProduct)."""
    (a, b), (c, d), product = _split_significand(left), _split_significand(right), left * right
    return product, ((a * c - product) + a * d + b * c) + b * d


def _split_significand(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    scaled = values * (2**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high
