"""Actual values against predictions, by decile of the prediction."""

from functools import partial

import numpy as np
import polars as pl

from offby.aggregation.accumulator import SumAccumulator
from offby.array_types import FloatArray
from offby.batch import Batch
from offby.factorization import assign_bins

BIN_COUNT = 10


def compute_decile_edges(sample: Batch) -> FloatArray:
    """Return the smallest prediction of each bin but the first. Equal predictions share a bin."""
    predicted = np.sort(sample.predicted)
    edges: FloatArray = np.unique(predicted[np.arange(1, BIN_COUNT) * len(predicted) // BIN_COUNT])
    return np.asarray(edges[edges > predicted[0]])


def create_calibration_accumulator(edges: FloatArray, total_weight: float) -> SumAccumulator:
    """Return the accumulator whose total `build_calibration_table` takes."""
    return SumAccumulator(partial(_sum_bins, edges, total_weight))


def _sum_bins(edges: FloatArray, total_weight: float, batch: Batch) -> FloatArray:
    sum_by_bin = partial(np.bincount, assign_bins(edges, batch.predicted), minlength=len(edges) + 1)
    counts, fraction = sum_by_bin(), (1.0 if batch.weight is None else batch.weight) / total_weight
    weights = counts * fraction if batch.weight is None else sum_by_bin(fraction)
    sums = [
        sum_by_bin(values * fraction) for values in (batch.predicted, batch.actual, batch.error)
    ]
    return np.array([counts, weights, *sums])


def build_calibration_table(edges: FloatArray, totals: FloatArray) -> pl.DataFrame:
    """Return one row per bin: its range, row count, and mean prediction, actual value and error."""
    counts, weights, *sums = totals
    predicted, actual, bias = np.array(sums) / np.where(weights > 0, weights, np.nan)
    return pl.DataFrame(
        {
            "low": pl.Series([None, *edges], dtype=pl.Float64),
            "high": pl.Series([*edges, None], dtype=pl.Float64),
            "n": counts.astype(np.int64),
            "predicted": predicted,
            "actual": actual,
            "bias": bias,
        }
    )
