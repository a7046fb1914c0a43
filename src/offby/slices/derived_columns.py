"""Detect columns that are computed from the error or the prediction, by their values."""

from collections.abc import Mapping

import numpy as np

from offby.array_types import FloatArray
from offby.statistics.leakage import estimate_rounding_tolerance
from offby.subsampling import make_stride_slice

_MAX_PROBE_ROWS = 200
_MIN_MATCH_FRACTION = 0.95


@np.errstate(all="ignore")
def find_derived_columns(
    actual: FloatArray, predicted: FloatArray, columns: Mapping[str, FloatArray]
) -> list[str]:
    """Return the names of `columns` that hold the prediction, or a common form of the error."""
    # A row with zero error would match any column of zeros or ones.
    indices = np.flatnonzero(actual != predicted)
    indices = indices[make_stride_slice(len(indices), _MAX_PROBE_ROWS)]
    if not len(indices):
        return []
    actual, predicted = actual[indices], predicted[indices]
    forms, form_tolerances = _compute_error_forms(actual, predicted)
    deviations = np.ma.masked_invalid(forms).std(axis=1, keepdims=True).filled(0)

    def matches_any_form(values: FloatArray) -> bool:
        tolerance = estimate_rounding_tolerance(values) + form_tolerances
        # If rounding is as coarse as the error itself, only an exact copy counts.
        tolerance = np.where(tolerance < 0.25 * deviations, tolerance, 0) + 1e-9 * np.abs(forms)
        differences = np.abs(forms - values)
        is_match = differences <= tolerance
        # A match on a column's majority value is no evidence: a rare flag is 0 in most rows, and
        # so is actual / predicted if most actual values are 0.
        is_majority = values == np.median(values)
        is_majority &= is_majority.sum() > max(len(values) / 2, 1)
        is_compared = np.isfinite(differences) & ~(is_match & is_majority)
        counts, match_counts = is_compared.sum(axis=1), (is_compared & is_match).sum(axis=1)
        has_evidence = counts >= min(3, len(indices))
        return bool((has_evidence & (match_counts >= _MIN_MATCH_FRACTION * counts)).any())

    return [
        name
        for name, values in columns.items()
        if matches_any_form(values[indices]) or _is_z_score(values[indices], actual - predicted)
    ]


def _compute_error_forms(
    actual: FloatArray, predicted: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each form with either sign, and the bound on its error from rounded inputs."""
    error = actual - predicted
    rounding = estimate_rounding_tolerance(actual) + estimate_rounding_tolerance(predicted)
    tolerance = np.full(len(error), rounding)
    pairs = [
        (predicted, tolerance),
        (error, tolerance),
        (np.abs(error), tolerance),
        (error * error, 2 * np.abs(error) * tolerance + tolerance**2),
        (actual / predicted, tolerance / np.abs(predicted)),
        (predicted / actual, tolerance / np.abs(actual)),
        (np.log(actual / predicted), 2 * tolerance / np.abs(actual)),
    ]
    for denominator in (actual, predicted):
        for factor in (1 / denominator, 100 / denominator):
            propagated = np.abs(factor) * tolerance * (1 + np.abs(error / denominator))
            pairs += [(error * factor, propagated), (np.abs(error * factor), propagated)]
    forms, tolerances = np.array(pairs).swapaxes(0, 1)
    return np.vstack([forms, -forms]), np.vstack([tolerances, tolerances])


def _is_z_score(values: FloatArray, error: FloatArray) -> bool:
    """Return whether `values` are the standardized `error`."""
    if not (0.5 < values.std() < 1.5 and abs(values.mean()) < 0.5):
        return False
    return len(np.unique(values)) > 20 and bool(abs(np.corrcoef(values, error)[0, 1]) > 0.9999)
