"""The text form of metric values."""

import math

from offby.formatting import format_distinguishable, format_number, format_percent, format_r2
from offby.metrics.base import Metric
from offby.metrics.registry import BIAS
from offby.metrics.scores import Scores
from offby.results import Interval

# A bias below this fraction of the MAE is floating-point rounding.
_BIAS_TOLERANCE = 1e-9
_MAGNITUDE_NAMES = {1e12: "trillion", 1e9: "billion", 1e6: "million"}


def _format_square(value: float) -> str:
    """Abbreviate a squared amount, which has twice the digits of the amount."""
    for magnitude, name in _MAGNITUDE_NAMES.items():
        if magnitude <= abs(value) < 1000 * magnitude:
            return f"{format_number(value / magnitude)} {name}"
    return format_number(value)


_UNIT_FORMATTERS = {
    "fraction": format_percent,
    "explained_variance": format_r2,
    "squared_target": _format_square,
}


def format_metric_value(metric: Metric, value: float) -> str:
    """Format `value` according to the unit of `metric`."""
    formatter = _UNIT_FORMATTERS.get(metric.unit)
    return formatter(value) if formatter else format_number(value)


def format_distinct_value(metric: Metric, value: float, difference: float) -> str:
    """Format `value` in the unit of `metric`, with enough digits to show `difference`."""
    if metric.unit == "fraction":
        return f"{format_distinguishable(100 * value, 100 * difference)}%"
    return format_distinguishable(value, difference)


def format_metric_interval(metric: Metric, interval: Interval) -> str:
    """Format both bounds with enough digits to differ, or return "" if they are undefined."""
    if math.isnan(interval.low):
        return ""
    bounds = [format_metric_value(metric, bound) for bound in interval]
    if bounds[0] == bounds[1]:
        width = interval.high - interval.low
        bounds = [format_distinct_value(metric, bound, width) for bound in interval]
    return " to ".join(bounds)


def is_bias_zero(scores: Scores) -> bool:
    """Return whether the bias is zero up to floating-point rounding."""
    return abs(scores.bias) <= _BIAS_TOLERANCE * scores.mae


def format_score(metric: Metric, scores: Scores) -> str:
    """Format the value of `metric` in `scores`, with "0" for a bias that is only rounding."""
    if metric is BIAS and is_bias_zero(scores):
        return "0"
    prefix = "about " if metric.name in scores.approximate else ""
    return prefix + format_metric_value(metric, scores.get_value(metric))
