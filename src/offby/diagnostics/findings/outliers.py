"""`few_rows_carry_error`: a few outliers dominate the squared error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offby.aggregation.top_rows import TopRowsAccumulator
from offby.array_types import FloatArray
from offby.diagnostics.worst_rows import LISTED_ROW_COUNT, compute_error_shares
from offby.metrics.moments import Moments
from offby.metrics.scores import Scores, compute_scores
from offby.results import Finding, ScoredRow

ALPHA = 0.02
# More rows than are listed count as outliers only up to this fraction of the table.
MAX_OUTLIER_FRACTION = 0.025
# Below this ratio of their RMSE to that of the other rows, they are only a long tail.
MIN_RMSE_RATIO = 5
# Outliers stand apart from the rest of the tail. In a Pareto tail with a finite third moment, the
# RMS of the largest k errors is at most about 2.2 times the error of rank 2k.
MIN_TAIL_RATIO = 3
EXAMPLE_COUNT = 3


@dataclass(frozen=True)
class DominantOutliers:
    """The top rows whose share of the squared error is far above that of normal errors."""

    row_count: int
    share: float
    remainder: Scores


def find_dominant_outliers(
    top_rows: TopRowsAccumulator, moments: Moments, effective_row_count: float
) -> DominantOutliers | None:
    """Return the most significant prefix of `top_rows`, under a null of normal errors."""
    shares = compute_error_shares(top_rows.rows, moments)[1]
    cumulative_shares = shares.cumsum()
    row_count = int(moments.row_count)
    outliers, min_log_p_value = None, math.log(ALPHA)
    for count in _list_candidate_counts(cumulative_shares, row_count):
        remainder = top_rows.compute_moments_excluding(slice(count))
        if not remainder.weight:
            break
        ratio = _compute_mean_square_ratio(top_rows.rows.error[:count], remainder.rmse)
        tail_share = shares[min(2 * count, len(shares) - 1)]
        if ratio < MIN_RMSE_RATIO**2 or shares[:count].mean() < MIN_TAIL_RATIO**2 * tail_share:
            continue
        log_p_value = _compute_log_f_tail_bound(ratio, count, effective_row_count - count)
        log_p_value += math.log(math.comb(row_count, count))  # Bonferroni, over all subsets
        if log_p_value < min_log_p_value:
            share, min_log_p_value = float(cumulative_shares[count - 1]), log_p_value
            outliers = DominantOutliers(count, share, compute_scores(remainder))
            if share >= 0.9:
                break
    return outliers


def describe_outliers(outliers: DominantOutliers, worst: Sequence[ScoredRow]) -> Finding:
    """Return the finding for `outliers`, with the first of them as examples."""
    values = {
        "row_count": outliers.row_count,
        "share": outliers.share,
        "remainder": outliers.remainder,
        "examples": tuple(worst[: min(EXAMPLE_COUNT, outliers.row_count)]),
    }
    return Finding("few_rows_carry_error", "warning", values=values)


def _list_candidate_counts(cumulative_shares: FloatArray, row_count: int) -> list[int]:
    """Return the counts of listed rows that reach 25% of the error, or else a count for 50%."""
    listed = cumulative_shares[: min(LISTED_ROW_COUNT, row_count // 4)]
    if counts := [count for count, share in enumerate(listed, start=1) if share >= 0.25]:
        return counts
    count = int(cumulative_shares.searchsorted(0.5)) + 1
    return [count] if count <= min(MAX_OUTLIER_FRACTION * row_count, len(cumulative_shares)) else []


@np.errstate(all="ignore")
def _compute_mean_square_ratio(errors: FloatArray, remainder_rmse: float) -> float:
    return min(float(np.mean((errors / remainder_rmse) ** 2)), 1e300)


def _compute_log_f_tail_bound(ratio: float, count: int, remainder_count: float) -> float:
    """Return the log of the Chernoff bound on the F tail. The exact tail would underflow."""
    remainder_count = max(1.0, remainder_count)
    pooled = (count * ratio + remainder_count) / (count + remainder_count)
    return (count * math.log(ratio) - (count + remainder_count) * math.log(pooled)) / 2
