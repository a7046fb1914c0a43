"""Exact least absolute deviations, after Portnoy and Koenker (1997).

Near the solution most residuals have a clear sign, and those rows enter only through their sum.
The remaining rows form a small linear program, whose solution is exact if no fixed sign changes.
"""

import numpy as np

from offby.array_types import FloatArray
from offby.errors import InputError, format_option
from offby.subsampling import make_stride_slice

_CLIPPING_RATIO = 1e3  # to the median magnitude of the targets; costs 3 of 16 digits
_REWEIGHTING_STEPS = 12
_OVERRELAXATION = 1.7  # plain reweighting takes steps about half as long as the optimal ones


def solve_least_absolute(
    x: FloatArray, y: FloatArray, weights: FloatArray, factor: FloatArray
) -> FloatArray:
    """Minimize the weighted absolute error, given the R factor of the weighted `x`.

    An extreme target would absorb the precision of all other rows, so targets are clipped. This
    leaves the solution unchanged as long as each clipped target is still beyond its fitted value.
    """
    if not (x.shape[1] and y.any()):
        return np.zeros(x.shape[1])
    # With orthonormal columns, one tolerance suits them all.
    to_coefficients = np.linalg.inv(factor) * np.sqrt(weights.sum())
    basis, weights = x @ to_coefficients, weights / weights.mean()
    limit = _compute_typical_magnitude(y)
    while True:
        limit *= _CLIPPING_RATIO
        clipped = np.clip(y, -limit, limit)
        least_squares = (weights * clipped) @ basis / len(y)
        estimate = least_squares + _estimate_by_reweighting(
            basis, clipped - basis @ least_squares, weights
        )
        coefficients: FloatArray = to_coefficients @ estimate
        if (residuals := clipped - x @ coefficients).any():
            scale = _compute_typical_magnitude(residuals)
            step = _solve_reduced_program(basis, residuals / scale, weights) * scale
            coefficients = _round_to_vertex(
                x, clipped, weights, coefficients + to_coefficients @ step
            )
        if (np.abs(x[clipped != y] @ coefficients) < limit / 2).all():
            return coefficients


def _compute_typical_magnitude(values: FloatArray) -> float:
    return float(np.median(np.abs(values[values != 0])))


def _estimate_by_reweighting(x: FloatArray, y: FloatArray, weights: FloatArray) -> FloatArray:
    """Approximate the solution by reweighted least squares. Its accuracy affects only speed."""
    coefficients = np.zeros(x.shape[1])
    for _ in range(_REWEIGHTING_STEPS):
        residuals = y - x @ coefficients
        magnitudes = np.abs(residuals)
        if not (floor := 0.05 * np.median(magnitudes[make_stride_slice(len(y), 2000)])):
            break
        weighted = x.T * (weights * floor / np.maximum(magnitudes, floor))
        coefficients += _OVERRELAXATION * np.linalg.lstsq(weighted @ x, weighted @ residuals)[0]
    return coefficients


def _solve_reduced_program(x: FloatArray, y: FloatArray, weights: FloatArray) -> FloatArray:
    """Solve the dual program on a growing set of active rows, until no fixed sign is violated."""
    from scipy.optimize import linprog  # slow to import, and needed only here

    row_count, column_count = x.shape
    distances = np.abs(y) / (np.sqrt(np.einsum("ij,ij->i", x, x)) + 1e-300)
    is_active = np.zeros(row_count, dtype=bool)
    active_count = 100 + int(np.sqrt(row_count * column_count))
    while True:
        nearest = np.argpartition(distances, min(active_count, row_count) - 1)[:active_count]
        is_active[nearest] = True
        fixed_signs = np.where(is_active, 0.0, np.where(y < 0, -1.0, 1.0))
        dual = linprog(
            -y[is_active],
            A_eq=x[is_active].T,
            b_eq=-(fixed_signs * weights) @ x,
            bounds=[(-weight, weight) for weight in weights[is_active].tolist()],
            method="highs-ds",
            options={"presolve": False, "dual_feasibility_tolerance": 1e-10},
        )
        if dual.success:
            coefficients = -np.asarray(dual.eqlin.marginals)
            is_violated = fixed_signs * (y - x @ coefficients) < -1e-11
            if not is_violated.any():
                return coefficients
            if is_violated.sum() < active_count:
                is_active |= is_violated
                continue
        elif is_active.all():
            raise InputError(
                f"The least-absolute-error fit failed: {dual.message} "
                f"Check for extreme values, or pass {format_option('loss', 'squared')}."
            )
        active_count *= 2


def _round_to_vertex(
    x: FloatArray, y: FloatArray, weights: FloatArray, coefficients: FloatArray
) -> FloatArray:
    """Interpolate the rows with the smallest residuals exactly, unless that increases the loss."""
    magnitudes = np.abs(y - x @ coefficients)
    rows = np.argpartition(magnitudes, len(coefficients) - 1)[: len(coefficients)]
    try:
        vertex = np.asarray(np.linalg.solve(x[rows], y[rows]), dtype=np.float64)
    except np.linalg.LinAlgError:
        return coefficients
    is_no_worse = weights @ np.abs(y - x @ vertex) <= weights @ magnitudes * (1 + 1e-15)
    return vertex if is_no_worse else coefficients
