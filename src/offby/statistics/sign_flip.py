"""A sign-flip test of a paired difference, from its total in each cluster.

If two models are equally good, each total is as likely to have the other sign, however much the
clusters differ in scale. A t test on totals of unequal scale has few degrees of freedom, and can
miss a model that loses in every cluster.
"""

import math
from typing import NamedTuple

import numpy as np

from offby.array_types import FloatArray

_BISECTION_STEPS = 20
# The grid on which the Chernoff bound is minimized, for totals whose squares sum to 1.
_EXPONENTS = np.geomspace(1, 1e4, 30)


class ClusterEffects(NamedTuple):
    """Each cluster's additive part of a difference, and its fraction of the weight."""

    totals: FloatArray
    weights: FloatArray

    def negate(self) -> "ClusterEffects":
        """Return the effects of the opposite difference."""
        return ClusterEffects(-self.totals, self.weights)

    def compute_lower_bound(self, alpha: float) -> float:
        """Return the lower bound at two-sided level `alpha` if it is positive, or else −∞."""
        if _compute_tail_bound(self.totals) >= alpha / 2:
            return -math.inf
        low, high = 0.0, float(self.totals.sum())
        for _ in range(_BISECTION_STEPS):
            middle = (low + high) / 2
            if _compute_tail_bound(self.totals - middle * self.weights) < alpha / 2:
                low = middle
            else:
                high = middle
        return low or high / 2


def _compute_tail_bound(totals: FloatArray) -> float:
    """Bound the probability that random signs give a sum of at least that of `totals`."""
    if not totals.sum() > 0:
        return 1.0
    totals = totals / np.abs(totals).max()
    exponents = np.outer(_EXPONENTS, totals / math.sqrt(np.square(totals).sum()))
    # Chernoff: the product of cosh(x) / exp(x) over the clusters.
    return float(np.exp((np.logaddexp(0, -2 * exponents) - math.log(2)).sum(axis=1).min()))
