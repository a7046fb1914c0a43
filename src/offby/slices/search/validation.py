"""Test whether out-of-fold fitted values predict an outcome."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from offby.array_types import FloatArray
from offby.slices.partitions import Partition

# Several columns are tested, and the folds' statistics are correlated through their training rows.
# In simulations of 5 to 200 columns, that multiplies a one-sided p-value by at most this much.
_P_VALUE_FACTOR = 10
# Errors scatter more where a large effect is predicted, so such rows get no more weight than this
# effect, in standard deviations.
_MAX_EFFECT = 0.5


def compute_critical_value(alpha: float) -> float:
    """Return the z-score that any column exceeds with probability `alpha`, if none matters."""
    return -NormalDist().inv_cdf(alpha / _P_VALUE_FACTOR)


def compute_z_score(
    fitted: FloatArray,
    outcomes: Sequence[FloatArray],
    weights: FloatArray,
    partition: Partition,
    *,
    has_unit_variance: bool = False,
) -> float:
    """Return the smallest z-score of the covariances of out-of-fold values with `outcomes`.

    `fitted` has one row for each repeat of the cross-fit, and so may an outcome. A covariance is a
    sum over clusters, normalized by its root sum of squares. That variance holds under the null
    hypothesis, so k clusters give at most √k, and heavy tails give no false alarms. If the outcomes
    have unit variance under the null hypothesis, a few clusters with a large effect can give more.
    """
    clusters = partition.clusters
    strata = np.zeros_like(clusters) if partition.strata is None else partition.strata
    stratum_weights = np.bincount(strata, weights)

    def center_values(values: FloatArray) -> FloatArray:
        rows = np.atleast_2d(values)
        means = np.array([np.bincount(strata, weights * row) / stratum_weights for row in rows])
        return np.asarray(rows - means.take(strata, axis=1))

    if not np.any(fitted):
        return 0.0
    fitted, max_variance = center_values(np.tanh(fitted / _MAX_EFFECT)), math.inf
    if has_unit_variance:
        # Rows that were sampled for their outcome have low weights, which must not lower the bound.
        loadings = np.bincount(clusters, np.sqrt(weights * weights.max()) * fitted.mean(axis=0))
        max_variance = float(loadings @ loadings)
    products = ((fitted * center_values(each)).mean(axis=0) for each in outcomes)
    sums = [np.bincount(clusters, weights * each) for each in products]
    return min(
        float(each.sum()) / (math.sqrt(min(float(each @ each), max_variance)) + 1e-6)
        for each in sums
    )
