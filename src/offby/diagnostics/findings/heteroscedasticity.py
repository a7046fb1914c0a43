"""`error_grows`: the dispersion of the errors increases with the prediction.

Errors in proportion to the prediction are normal for amounts and counts. They are reported only
if the mean error is also convex in the prediction, as for an additive model of a product.
"""

import numpy as np

from offby.array_types import FloatArray
from offby.batch import Batch
from offby.diagnostics.findings.sample_size import MIN_ROW_COUNT
from offby.results import Finding
from offby.statistics.trend import DesignEffect, fit_trend
from offby.subsampling import make_stride_slice

MIN_DISPERSION_RATIO = 1.5
_MIN_CURVATURE_R2 = 0.02
_MAX_QUANTILE_ROWS = 5000


@np.errstate(all="ignore")
def detect_growing_error(
    sample: Batch, actual_name: str, design_effect: DesignEffect, alpha: float
) -> Finding | None:
    """Compare the dispersion of the errors in the top and bottom terciles of the prediction."""
    if len(sample) < MIN_ROW_COUNT:
        return None
    subsample = make_stride_slice(len(sample), _MAX_QUANTILE_ROWS)
    low, high = np.quantile(sample.predicted[subsample], [1 / 3, 2 / 3])
    if low == high:
        return None
    is_bottom, is_top = sample.predicted <= low, sample.predicted >= high

    def compute_tercile_means(values: FloatArray) -> list[float]:
        masks = (is_bottom, is_top)
        return [float(np.average(values, weights=sample.weights * mask)) for mask in masks]

    # Centering on the median removes a bias, and winsorizing removes outliers.
    dispersion = np.abs(sample.error - np.median(sample.error[subsample]))
    dispersion = np.minimum(dispersion, np.quantile(dispersion[subsample], 0.98))
    bottom_dispersion, top_dispersion = compute_tercile_means(dispersion)
    if not top_dispersion > MIN_DISPERSION_RATIO * bottom_dispersion:
        return None
    bottom_mae, top_mae = compute_tercile_means(sample.absolute_error)
    trend = fit_trend(
        is_top.astype(np.float64) - is_bottom, dispersion, sample.weight, design_effect
    )
    if not (top_mae > bottom_mae and trend.p_value < alpha):
        return None
    bottom_size, top_size = compute_tercile_means(np.abs(sample.predicted))
    if np.divide(top_dispersion, top_size) <= MIN_DISPERSION_RATIO * np.divide(
        bottom_dispersion, bottom_size
    ):
        distance = np.abs(sample.predicted - (low / 2 + high / 2))
        error = np.clip(sample.error, *np.quantile(sample.error[subsample], [0.01, 0.99]))
        curve = fit_trend(distance, error, sample.weight, design_effect)
        if not (curve.slope > 0 and curve.r2 >= _MIN_CURVATURE_R2 and curve.p_value < alpha):
            return None
    values = {
        "bottom_mae": bottom_mae,
        "top_mae": top_mae,
        "allows_logarithm": bool(sample.actual.min() > 0),
    }
    return Finding("error_grows", "info", (actual_name,), values)
