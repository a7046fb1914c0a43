"""Weighted quantiles."""

from collections.abc import Sequence

import numpy as np

from offby.array_types import FloatArray

_CUMULATIVE_TOLERANCE = 1e-12


def compute_quantiles(
    values: FloatArray, weight: FloatArray | None, levels: Sequence[float]
) -> list[float]:
    """Return NumPy's interpolated quantiles or, for unequal weights, the averaged inverted CDF."""
    if weight is None or weight.min() == weight.max():
        return list(map(float, np.quantile(values, levels)))
    order = np.argsort(values)
    values, cumulative = values[order], np.cumsum(weight[order] / weight.sum())
    # A level that falls between two rows takes their midpoint, whatever the rounding of the sum.
    bounds = np.add.outer(levels, [-_CUMULATIVE_TOLERANCE, _CUMULATIVE_TOLERANCE])
    indices = np.minimum(cumulative.searchsorted(bounds), len(values) - 1)
    return list(map(float, (values[indices] / 2).sum(axis=1)))
