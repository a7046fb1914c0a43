"""`lagged_prediction`: predictions fit the actual values of another time best."""

import math
from typing import Self

import numpy as np
import polars as pl

from offby.aggregation.hashing import hash_rows
from offby.array_types import FloatArray, IntegerArray
from offby.batch import Batch
from offby.results import Finding
from offby.statistics.clustering import Timeline

MAX_WINDOW_ROWS = 5000
_MAX_LAG = 32
_MIN_PAIRS = 20
_MIN_DISTINCT_FRACTION = 0.95
_SORT_KEYS = ("series", "time", "row")
# A lag that causes 10% of the squared error gives a ratio of 0.9.
_MAX_MSE_RATIO = 0.95
_MIN_Z_SCORE = 3.5  # for the best of 2 × _MAX_LAG lags
# An aligned forecast also resembles the latest value. So alignment must improve its calibration,
# or it must be no better than that value and nearly a copy of it, or far worse than it.
_MIN_ECHO_MSE_RATIO, _MAX_ECHO_RATIO, _MIN_WORSE_MSE_RATIO = 0.95, 0.25, 1.25
_MIN_SLOPE_GAIN = 0.05


class SeriesWindowAccumulator:
    """The first rows in the order of series and time. The sample has too few adjacent rows."""

    def __init__(self, timeline: Timeline, series_column: str | None, is_inside: pl.Expr) -> None:
        self.timeline, self._series_column, self._is_inside = timeline, series_column, is_inside
        self.rows = pl.DataFrame()

    def create_empty(self) -> Self:
        return type(self)(self.timeline, self._series_column, self._is_inside)

    def update(self, batch: Batch) -> None:
        rows = _select_series_columns(self.timeline, self._series_column, batch)
        self._add_rows(rows.filter(self._is_inside, batch.weights > 0))

    def merge(self, other: Self) -> None:
        self._add_rows(other.rows)

    def _add_rows(self, rows: pl.DataFrame) -> None:
        if rows.height:
            rows = pl.concat([self.rows, rows]) if self.rows.height else rows
            self.rows = rows.sort(_SORT_KEYS).head(MAX_WINDOW_ROWS)


def create_series_window(
    timeline: Timeline, series_column: str | None, sample: Batch, row_count: int
) -> SeriesWindowAccumulator | None:
    """Bound the window by a quantile of `sample`, or return None if its rows cannot be paired."""
    rows = _select_series_columns(timeline, series_column, sample)
    # Repeated times mean several series.
    if rows.n_unique(["series", "time"]) < _MIN_DISTINCT_FRACTION * rows.height:
        return None
    rank = math.ceil(MAX_WINDOW_ROWS / row_count * rows.height)
    series, time = rows.sort(_SORT_KEYS).row(min(rank, rows.height - 1))[:2]
    is_earlier = (pl.col("series") == series) & (pl.col("time") <= time)
    return SeriesWindowAccumulator(
        timeline, series_column, (pl.col("series") < series) | is_earlier
    )


def _select_series_columns(
    timeline: Timeline, series_column: str | None, batch: Batch
) -> pl.DataFrame:
    series = (
        hash_rows([batch.frame[series_column]])
        if series_column
        else np.zeros(len(batch), np.uint64)
    )
    columns = {"series": series, "time": timeline.compute_times(batch), "row": batch.row_index}
    return pl.DataFrame(columns | {"actual": batch.actual, "predicted": batch.predicted})


@np.errstate(all="ignore")
def detect_lagged_prediction(window: SeriesWindowAccumulator) -> Finding | None:
    """Report the lag, in rows of one series, at which the predictions fit best."""
    rows = window.rows
    if (
        rows.height < _MIN_PAIRS
        or rows.n_unique(["series", "time"]) < _MIN_DISTINCT_FRACTION * rows.height
    ):
        return None
    series, actual, predicted = (
        rows[name].to_numpy() for name in ("series", "actual", "predicted")
    )
    steps = np.diff(actual)
    if not window.timeline.parser and (steps.min() >= 0 or steps.max() <= 0):  # sorted, not by time
        return None
    scale = float(np.abs(actual - predicted).max())
    actual, predicted = actual / scale, predicted / scale
    # Variances rather than mean squares, so that on a trend a bias is not mistaken for a lag.
    best_ratio, lag = _MAX_MSE_RATIO, 0
    max_lag = min(_MAX_LAG, max(len(series) // 12, 5))
    for candidate in (*range(1, max_lag + 1), *range(-1, -max_lag - 1, -1)):
        current, shifted = _pair_rows(series, candidate)
        if len(current) < max(_MIN_PAIRS, len(series) / 2):
            continue
        forecast = predicted[current]
        ratio = np.var(actual[shifted] - forecast) / np.var(actual[current] - forecast)
        if ratio < best_ratio - 1e-9:
            best_ratio, lag = ratio, candidate
    if abs(lag) in (0, max_lag):  # at the limit, the fit may only be improving with a trend
        return None
    current, shifted = _pair_rows(series, lag)
    error, aligned_error = (
        actual[current] - predicted[current],
        actual[shifted] - predicted[current],
    )
    if not np.corrcoef(actual[shifted], predicted[current])[0, 1] > _MIN_Z_SCORE / math.sqrt(
        len(error)
    ):
        return None  # unrelated at every lag
    # Skewed errors hide the gain of a weak model, which the errors of the ranks show.
    ranks, forecast_ranks = (pl.Series(each).rank().to_numpy() for each in (actual, predicted))
    rank_errors = (ranks[each] - forecast_ranks[current] for each in (current, shifted))
    if not (_is_reduced(error, aligned_error) or _is_reduced(*rank_errors)):
        return None
    naive_error = actual[current] - actual[shifted]
    naive_ratio = np.mean(error**2) / np.mean(naive_error**2)
    is_echo = naive_ratio >= _MIN_ECHO_MSE_RATIO and best_ratio <= _MAX_ECHO_RATIO
    # Calibrated predictions have errors with no slope on them.
    slope, aligned_slope = (
        abs(np.cov(each, predicted[current], bias=True)[0, 1]) / np.var(predicted[current])
        for each in (error, aligned_error)
    )
    is_recalibrated = slope > 1.5 * aligned_slope + _MIN_SLOPE_GAIN
    if not (is_recalibrated or is_echo or naive_ratio >= _MIN_WORSE_MSE_RATIO):
        return None
    values = {
        "lag": lag,
        "row_count": len(current),
        "share": float(1 - best_ratio),
        "mae": scale * _compute_mae(error),
        "aligned_mae": scale * _compute_mae(aligned_error),
        "naive_mae": scale * _compute_mae(naive_error),
    }
    parser = window.timeline.parser
    return Finding("lagged_prediction", "error", (parser.column,) if parser else (), values)


def _is_reduced(error: FloatArray, aligned_error: FloatArray) -> bool:
    """Test whether `aligned_error` deviates less from its median than `error` does."""
    gains = np.abs(error - np.median(error)) - np.abs(aligned_error - np.median(aligned_error))
    return bool(gains.mean() * math.sqrt(len(gains)) > _MIN_Z_SCORE * gains.std())


def _pair_rows(series: IntegerArray, lag: int) -> tuple[IntegerArray, IntegerArray]:
    """Return the rows that have a row `lag` steps earlier in their series, and those rows."""
    current = np.arange(max(lag, 0), len(series) + min(lag, 0))
    current = current[series[current] == series[current - lag]]
    return current, current - lag


def _compute_mae(error: FloatArray) -> float:
    return float(np.abs(error).mean())
