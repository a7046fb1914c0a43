"""Rates of seeded Bernoulli trials. A trial maps a `numpy.random.Generator` to a bool."""

import numpy as np
from scipy.stats import binom

# The probability that a method exactly on its target is reported as missing it.
FALSE_FAILURE_PROBABILITY = 0.01


def run_trial(trial, run_index, seed=0):
    return bool(trial(np.random.default_rng([seed, run_index])))


def estimate_rate(trial, run_count, seed=0):
    """Return the fraction of `run_count` runs in which `trial` returns True."""
    return sum(run_trial(trial, run_index, seed) for run_index in range(run_count)) / run_count


def is_within_binomial_bound(observed_rate, max_rate, run_count):
    """Test whether `observed_rate` over `run_count` runs is consistent with at most `max_rate`."""
    max_count = binom.ppf(1 - FALSE_FAILURE_PROBABILITY, run_count, max_rate)
    return round(observed_rate * run_count) <= max_count
