"""Tests for serial correlation, which decide whether rows count as independent."""

import math

import numpy as np

from offby.array_types import FloatArray, IntegerArray
from offby.subsampling import make_stride_slice

# A weaker lag-1 correlation hardly changes a standard error, however significant it is.
MIN_CORRELATION = 0.15
MIN_ADJACENT_PAIRS = 20
MIN_BLOCK_COUNT = 16
_MAX_QUANTILE_ROWS = 5000


@np.errstate(all="ignore")
def is_autocorrelated(
    values: FloatArray, row_index: IntegerArray, min_correlation: float = MIN_CORRELATION
) -> bool:
    """Test for positive lag-1 correlation, using the pairs whose `row_index` is consecutive.

    `values` are winsorized at 1% and 99%, so that a few outliers cannot decide the test.
    """
    is_adjacent = np.diff(row_index) == 1
    pair_count = int(is_adjacent.sum())
    if pair_count < MIN_ADJACENT_PAIRS:
        return False
    ordered = np.sort(values[make_stride_slice(len(values), _MAX_QUANTILE_ROWS)])
    low, high = ordered[len(ordered) // 100], ordered[-1 - len(ordered) // 100]
    scaled = (np.clip(values, low, high) - low) / (high - low)  # NaN for constant values
    scaled -= scaled.mean()
    covariance = np.einsum("i,i", scaled[:-1] * is_adjacent, scaled[1:]) / pair_count
    variance = np.einsum("i,i", scaled, scaled) / len(scaled)
    threshold = max(min_correlation, _compute_threshold(pair_count, z_score=3.0))
    return bool(covariance / variance > threshold)


def estimate_correlation_length(values: FloatArray) -> int:
    """Return the largest block length, a power of 2, whose block means are autocorrelated, or 0.

    Slow drift under heavy noise is invisible at lag 1, but visible between block means.
    """
    means = np.clip(values, *np.quantile(values, [0.01, 0.99]))
    block_length, correlation_length = 1, 0
    while len(means) >= MIN_BLOCK_COUNT:
        means = means - means.mean()
        threshold = _compute_threshold(len(means), z_score=2.75)
        if (means[:-1] * means[1:]).sum() > threshold * np.square(means).sum() + 1e-18:
            correlation_length = block_length
        means = means[: len(means) // 2 * 2].reshape(-1, 2).mean(axis=1)
        block_length *= 2
    return correlation_length


def _compute_threshold(pair_count: int, z_score: float) -> float:
    """Return the critical correlation. Its standard error under independence is 1 / √n."""
    return max(MIN_CORRELATION, z_score / math.sqrt(pair_count))
