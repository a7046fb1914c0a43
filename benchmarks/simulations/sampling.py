"""Error distributions, weights and dependence structures whose population scores are known."""

import math
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

PREDICTION_STANDARD_DEVIATION = 2.0


class ErrorDistribution(NamedTuple):
    sample_errors: Callable  # (rng, row_count) -> errors
    mae: float
    mse: float


def _sample_contaminated_normal(rng, row_count):
    return rng.normal(size=row_count) * np.where(rng.random(row_count) < 0.02, 10, 1)


def _sample_signed_lognormal(rng, row_count):
    return rng.lognormal(size=row_count) * rng.choice([-1, 1], row_count)


_NORMAL_MAE = math.sqrt(2 / math.pi)
ERROR_DISTRIBUTIONS = {
    "normal": ErrorDistribution(lambda rng, size: rng.normal(size=size), _NORMAL_MAE, 1),
    "uniform": ErrorDistribution(lambda rng, size: rng.uniform(-1, 1, size), 1 / 2, 1 / 3),
    "Laplace": ErrorDistribution(lambda rng, size: rng.laplace(size=size), 1, 2),
    "t(5)": ErrorDistribution(
        lambda rng, size: rng.standard_t(5, size), 80**0.5 / 3 / math.pi, 5 / 3
    ),
    "lognormal": ErrorDistribution(_sample_signed_lognormal, math.exp(0.5), math.exp(2)),
    "2% wild": ErrorDistribution(_sample_contaminated_normal, 1.18 * _NORMAL_MAE, 2.98),
}
WEIGHT_SAMPLERS = {
    "none": lambda rng, size: None,
    "uniform": lambda rng, size: rng.uniform(0.2, 2, size),
    "exponential": lambda rng, size: rng.exponential(size=size),
}


def create_rng(*case):
    """Derive the seed from `case`, so that its results do not depend on which cases run."""
    return np.random.default_rng(zlib.crc32(repr(case).encode()))


def sample_centered_values(rng, row_count):
    return PREDICTION_STANDARD_DEVIATION * rng.normal(size=row_count)


def sample_autocorrelated(rng, row_count, correlation):
    """Sample a stationary AR(1) series of standard normal values."""
    innovations = rng.normal(size=row_count)
    innovations[1:] *= math.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], innovations)


def sample_clustered(rng, group_indices, correlation=0.5):
    """Sample standard normal values whose intraclass correlation is `correlation`."""
    group_effects = rng.normal(size=group_indices.max() + 1)[group_indices]
    row_effects = rng.normal(size=len(group_indices))
    return math.sqrt(correlation) * group_effects + math.sqrt(1 - correlation) * row_effects


class DependenceStructure(NamedTuple):
    """Standard normal errors, and the `evaluate` keywords that declare their dependence."""

    row_count: int
    sample_errors: Callable  # rng -> errors
    options: dict


def make_independent_structure(row_count):
    return DependenceStructure(row_count, lambda rng: rng.normal(size=row_count), {})


def make_clustered_structure(group_sizes, *, is_declared=True):
    indices = np.repeat(np.arange(len(group_sizes)), group_sizes)
    options = {"group": indices} if is_declared else {}
    return DependenceStructure(len(indices), lambda rng: sample_clustered(rng, indices), options)


def make_serial_structure(row_count, correlation, *, is_declared=True):
    options = {"time": np.arange(row_count)} if is_declared else {}
    return DependenceStructure(
        row_count, lambda rng: sample_autocorrelated(rng, row_count, correlation), options
    )


DEPENDENT_STRUCTURES = {
    "40 groups of 30, `group`": make_clustered_structure([30] * 40),
    "40 groups of 30, not named": make_clustered_structure([30] * 40, is_declared=False),
    "40 groups of 2 to 80, `group`": make_clustered_structure(range(2, 82, 2)),
    "1,000 rows, autocorrelation 0.8, `time`": make_serial_structure(1000, 0.8),
    "1,000 rows, autocorrelation 0.8, not named": make_serial_structure(
        1000, 0.8, is_declared=False
    ),
    "1,000 rows, autocorrelation 0.95, `time`": make_serial_structure(1000, 0.95),
    "200 rows, autocorrelation 0.8, `time`": make_serial_structure(200, 0.8),
}
