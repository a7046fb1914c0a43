"""Clusters for a backtest: blocks of cutoffs, whose forecast windows may overlap.

All series share a block, so the shocks that they have in common stay inside it. Neighbouring blocks
still forecast the same times. That covariance is too noisy to estimate from a few blocks, so it is
computed for a working model: each step has one shock, which enters every window that contains it.
"""

import math
from typing import NamedTuple

import numpy as np

from offby.array_types import FloatArray, IntegerArray


class Windows(NamedTuple):
    """Sorted ranges of steps: after each of `starts`, up to and including each of `ends`."""

    starts: IntegerArray
    ends: IntegerArray

    def merge_adjacent(self, count: int) -> "Windows":
        """Return the span of each of `count` runs of windows, as `assign_runs` forms them."""
        first_indices = assign_runs(len(self.starts), count).searchsorted(np.arange(count))
        return Windows(self.starts[first_indices], np.maximum.reduceat(self.ends, first_indices))

    def estimate_disjoint_count(self) -> float:
        """Return how many disjoint windows would cover the same steps."""
        lengths = self.ends - self.starts
        covered = np.minimum(lengths[:-1], np.diff(self.starts)).sum() + lengths[-1]
        return float(covered / lengths.mean())

    def compute_overlap_factor(self, blocks: IntegerArray) -> float:
        """Return the true standard error over the one that the totals of `blocks` suggest.

        It is 1 if the windows of different blocks are disjoint.
        """
        if not blocks.any():
            return 1.0
        edges = np.union1d(self.starts, self.ends)
        changes = np.zeros((blocks.max() + 1, len(edges)))
        np.add.at(changes, (blocks, edges.searchsorted(self.starts)), 1)
        np.add.at(changes, (blocks, edges.searchsorted(self.ends)), -1)
        # The number of each block's windows that contain the steps between two adjacent edges.
        loadings = changes.cumsum(axis=1)[:, :-1]
        covariance = (loadings * np.diff(edges)) @ loadings.T
        shares = np.bincount(blocks) / len(blocks)
        ratio = _compute_variance_ratio(covariance, shares)
        disjoint_ratio = _compute_variance_ratio(np.diag(covariance.diagonal()), shares)
        return math.sqrt(max(1.0, ratio / disjoint_ratio))


def assign_runs(item_count: int, run_count: int) -> IntegerArray:
    """Return each item's index among `run_count` consecutive runs of nearly equal length."""
    return np.arange(item_count) * run_count // item_count


def _compute_variance_ratio(covariance: FloatArray, shares: FloatArray) -> float:
    """Return the variance of the grand total over the expected sum of squared block residuals."""
    centering = np.eye(len(shares)) - shares[:, None]
    return float(covariance.sum() / np.trace(centering @ covariance @ centering.T))
