"""`series_off_level`: the forecasts of a series are consistently far above or below its values."""

import numpy as np

from offby.array_types import FloatArray
from offby.metrics.moments import Moments
from offby.results import Finding

MIN_ROW_COUNT = 6
MIN_LEVEL_FACTOR = 1.5
# With the bias this large a part of the MAE, nearly every error has the same sign.
MIN_BIAS_FRACTION = 0.9
# Relative to the median series, so that a fault that all series share is not blamed on a few.
MIN_RELATIVE_ERROR = 1.5
MAX_NAMED_SERIES = 3
# The test for a change assumes disjoint windows, and the number of cutoffs has its own sentence.
INAPPLICABLE_CODES = ("error_changed", "too_few_rows")
# In pooled series of different sizes, these findings would only restate the sizes.
SINGLE_SERIES_CODES = ("error_grows", "few_rows_carry_error", "slope")


@np.errstate(all="ignore")
def detect_off_level_series(
    column: str, labels: list[str], moments: Moments, scaled_errors: FloatArray
) -> Finding | None:
    """Report the series, worst first, with the ratio of each one's mean forecast to its mean."""
    if not (is_defined := ~np.isnan(scaled_errors)).any():
        return None
    ratios = 1 - moments.bias / moments.mean
    is_off_level = (
        (moments.row_count >= MIN_ROW_COUNT)
        & ~(np.abs(np.log(ratios)) < np.log(MIN_LEVEL_FACTOR))
        & (np.abs(moments.bias) > MIN_BIAS_FRACTION * moments.mae)
        & (scaled_errors > MIN_RELATIVE_ERROR * np.median(scaled_errors[is_defined]))
    )
    if not len(indices := np.flatnonzero(is_off_level)):
        return None
    named = indices[np.argsort(-scaled_errors[indices], kind="stable")[:MAX_NAMED_SERIES]]
    values = {
        "series_count": len(indices),
        "labels": [labels[index] for index in named],
        "mean_actual": moments.mean[named].tolist(),
        "mean_predicted": (moments.mean - moments.bias)[named].tolist(),
        "share": float(
            np.square(scaled_errors[indices]).sum() / np.nansum(np.square(scaled_errors))
        ),
    }
    return Finding("series_off_level", "warning", (column,), values)
