"""Absolute residuals, relative to what is usual for a prediction of their size."""

import numpy as np

from offby.array_types import FloatArray

MIN_SCATTER_RATIO = 1.5  # of the mean absolute errors inside and outside a segment
_MAX_RELATIVE_RESIDUAL = 8.0  # keeps a single outlier from producing a lead
_MIN_BINS, _MAX_BINS = 3, 24


@np.errstate(all="ignore")
def compute_relative_residuals(predicted: FloatArray, residuals: FloatArray) -> FloatArray:
    """Divide |`residuals`| by their expectation, a piecewise linear function of `predicted`."""
    magnitudes = np.abs(residuals)
    knots, scales = _average_in_bins(predicted, magnitudes)
    expected, last = np.interp(predicted, knots, scales), len(knots) - 1
    # A scale that increases towards an end is extrapolated beyond the last knot.
    for end, middle in ((0, (last + 1) // 2), (last, last // 2)):
        if (increase := scales[end] - scales[middle]) > 0:
            expected += increase * np.fmax(
                (predicted - knots[end]) / (knots[end] - knots[middle]), 0
            )
    return np.asarray(np.minimum(magnitudes / expected, _MAX_RELATIVE_RESIDUAL))


def _average_in_bins(
    predicted: FloatArray, magnitudes: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return both means in bins of `predicted` that narrow towards its ends."""
    order = np.argsort(predicted)
    predicted, magnitudes = predicted[order], magnitudes[order]
    bin_count = int(np.clip(np.sqrt(len(magnitudes)) / 4, _MIN_BINS, _MAX_BINS))
    angles = np.linspace(0, np.pi, bin_count + 1)[:-1]
    starts = ((1 - np.cos(angles)) / 2 * len(magnitudes)).astype(int)
    starts = np.unique(predicted.searchsorted(predicted[starts]))[1:]
    parts = np.split(magnitudes, starts)
    scales = np.array(
        [part.clip(max=3 * np.sort(part)[len(part) * 9 // 10]).mean() for part in parts]
    )
    knots = np.array([part.mean() for part in np.split(predicted, starts)])
    return knots, np.maximum(scales, 1e-3 * scales.mean() + 1e-300)
