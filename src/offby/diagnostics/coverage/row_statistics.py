"""The per-row statistics of bands, and the metric that averages one."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from offby.array_types import BooleanArray, FloatArray
from offby.batch import Batch
from offby.metrics.base import Metric, Residuals, Unit
from offby.roles import Band


class BandStatistic(Metric):
    """The mean of a per-row statistic, which takes the role of the prediction."""

    def __init__(self, name: str, label: str, unit: Unit) -> None:
        self.name, self.label, self.unit = name, label, unit
        if unit == "fraction":
            self.direction, self.ideal_value = "maximize", 1.0

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return (residuals.predicted,)


COVERAGE = BandStatistic("coverage", "Coverage", "fraction")


def get_bounds(band: Band, batch: Batch) -> tuple[FloatArray | float, FloatArray]:
    """Return the lower and upper bounds. A quantile prediction is unbounded below."""
    lower = -np.inf if band.lower is None else batch.frame[band.lower].to_numpy()
    return lower, batch.frame[band.upper].to_numpy()


def compute_hits(band: Band, batch: Batch) -> FloatArray:
    """Return 1 for each actual value inside the band or on a bound, and otherwise 0."""
    lower, upper = get_bounds(band, batch)
    return np.asarray((lower <= batch.actual) & (batch.actual <= upper), dtype=np.float64)


def iter_row_statistics(band: Band, batch: Batch) -> Iterator[FloatArray | BooleanArray]:
    """Yield whether each row is on a bound, its loss (Gneiting and Raftery 2007), and its width."""
    (lower, upper), actual = get_bounds(band, batch), batch.actual
    yield (actual == lower) | (actual == upper)
    error = actual - upper
    if band.is_quantile:
        yield np.maximum(band.level * error, (band.level - 1) * error)
        yield np.full(len(batch), np.nan)
    else:
        width, distance = upper - lower, np.maximum(error, 0) + np.maximum(lower - actual, 0)
        yield width + 2 / (1 - band.level) * distance
        yield width


def list_ordered_pairs(bands: Sequence[Band]) -> list[tuple[str, str]]:
    """List the pairs of columns whose first must not exceed the second. `bands` are by level."""
    quantiles = [band.upper for band in bands if band.is_quantile]
    lowers = [band.lower for band in reversed(bands) if band.lower]
    uppers = [band.upper for band in bands if band.lower]
    return [*pairwise(quantiles), *pairwise([*lowers, *uppers])]


def count_crossings(pairs: Sequence[tuple[str, str]], batch: Batch) -> FloatArray:
    """Count the rows in which any of `pairs` is reversed, and then those for each pair."""
    masks = [batch.frame[low].to_numpy() > batch.frame[high].to_numpy() for low, high in pairs]
    return np.array([np.count_nonzero(mask) for mask in (np.any(masks, axis=0), *masks)], float)
