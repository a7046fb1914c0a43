"""`slope`: regressing the actual values on the predictions gives a slope other than 1."""

import math

from offby.batch import Batch
from offby.metrics.scores import Scores
from offby.results import Finding
from offby.statistics.trend import DesignEffect, fit_trend

MIN_ROW_COUNT = 10
# Below either of these, recalibration would not be worth the effort.
MIN_SLOPE_DEVIATION = 0.05
MIN_EXPLAINED_FRACTION = 0.02


def detect_slope(
    sample: Batch, scores: Scores, actual_name: str, design_effect: DesignEffect, alpha: float
) -> Finding | None:
    """Report a calibration slope that differs from 1 at level `alpha`."""
    if len(sample) < MIN_ROW_COUNT or math.isnan(scores.r2):
        return None
    trend = fit_trend(sample.predicted, sample.error, sample.weight, design_effect)
    is_material = abs(trend.slope) >= MIN_SLOPE_DEVIATION and trend.r2 >= MIN_EXPLAINED_FRACTION
    if not (is_material and trend.p_value < alpha):
        return None
    share = trend.r2 * (1 - (scores.bias / scores.rmse) ** 2)
    values = {"slope": 1 + trend.slope, "share": share}
    return Finding("slope", "warning", (actual_name,), values)
