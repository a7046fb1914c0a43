"""Tail probabilities and quantiles. SciPy is imported on first use."""

import math


def compute_t_quantile(alpha: float, degrees_of_freedom: float) -> float:
    """Return the two-sided critical value of Student's t at significance level `alpha`."""
    from scipy.special import stdtrit

    return float(-stdtrit(degrees_of_freedom, alpha / 2)) if degrees_of_freedom > 0 else math.nan


def compute_t_tail(t: float, degrees_of_freedom: float) -> float:
    """Return the probability that Student's t exceeds `t`."""
    from scipy.special import stdtr

    return float(stdtr(degrees_of_freedom, -t))
