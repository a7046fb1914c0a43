"""`error_changed`: the MAE or the bias differs between earlier and later periods."""

import math
from collections.abc import Sequence

import numpy as np

from offby.array_types import FloatArray
from offby.diagnostics.results import Period
from offby.results import Finding

# The largest t of 11 splits, for two scores. With 10 degrees of freedom, under 2% exceed it.
_MIN_T = 4.5
_MIN_REPLICATED_PERIODS = 6  # fewer cannot estimate how much periods vary
_MIN_MAE_RATIO = 1.25
_MIN_BIAS_CHANGE = 0.5  # as a fraction of the RMSE
_MIN_SIDE_ROWS = 10


@np.errstate(all="ignore")
def detect_period_change(
    periods: Sequence[Period], weights: FloatArray, time_column: str
) -> Finding | None:
    """Find the split of `periods`, whose total `weights` are given, with the clearest change."""
    scale = max(period.scores.rmse for period in periods)
    counts = np.array([period.scores.n for period in periods])
    if not (scale > 0 and weights.all()):
        return None
    squares = np.array([period.scores.rmse / scale for period in periods]) ** 2
    weights, best_t, finding = weights / weights.sum(), _MIN_T, None
    for name in ("bias", "mae"):
        means = np.array([getattr(period.scores, name) for period in periods]) / scale
        variances = (squares - means**2).clip(1e-24) / counts
        for split in range(1, len(periods)):
            if min(counts[:split].sum(), counts[split:].sum()) < _MIN_SIDE_ROWS:
                continue
            before, after, t = _compare_sides(means, variances, weights, split)
            if name == "mae":
                is_material = max(before, after) >= _MIN_MAE_RATIO * min(before, after)
            else:
                is_material = abs(after - before) >= _MIN_BIAS_CHANGE * math.sqrt(weights @ squares)
            if is_material and t > best_t:
                values = {
                    "score": name,
                    "start": periods[split].start,
                    "before": before * scale,
                    "after": after * scale,
                }
                best_t, finding = t, Finding("error_changed", "warning", (time_column,), values)
    return finding


def _compare_sides(
    means: FloatArray, variances: FloatArray, weights: FloatArray, split: int
) -> tuple[float, float, float]:
    """Return the mean of each side, and the t-statistic of their difference.

    A period's variance is at least that between the periods of one side.
    """
    is_later = np.arange(len(means)) >= split
    early, late = (weights * mask / weights[mask].sum() for mask in (~is_later, is_later))
    before, after = float(early @ means), float(late @ means)
    if len(means) >= _MIN_REPLICATED_PERIODS:
        residuals = means - np.where(is_later, after, before)
        variances = np.maximum(variances, residuals @ residuals / (len(means) - 2))
    return before, after, abs(after - before) / math.sqrt((late - early) ** 2 @ variances)
