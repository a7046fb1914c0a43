"""The result types of a backtest."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from offby.metrics.base import Metric


class SeriesWins(NamedTuple):
    """The numbers of series in which a model has the smaller and the larger error, of `total`."""

    won: int
    lost: int
    total: int


@dataclass(frozen=True, eq=False)
class BacktestResult:
    """The results of a backtest, for the evaluated model or for the best one of a leaderboard.

    Attributes
    ----------
    horizons, series
        One row for each horizon or series and each model: the key, ``model``, ``n`` and the scores.
    relative_metric
        The scale-free metric that ranks series and counts wins.
    worst_by_amount, worst_by_scale
        Rows of `series`, by descending total absolute error and by descending `relative_metric`.
    worst_forecasts
        The latest rows of those series: series, time, horizon, actual and predicted.
    wins
        By the name of each other model and naive forecast.
    short_count, constant_count
        The numbers of series without a MASE, because their history is too short or constant.
    """

    model_name: str
    series_count: int
    cutoff_count: int
    season: int
    has_history: bool
    horizons: pl.DataFrame
    series: pl.DataFrame
    relative_metric: Metric
    worst_by_amount: pl.DataFrame
    worst_by_scale: pl.DataFrame
    worst_forecasts: pl.DataFrame
    wins: Mapping[str, SeriesWins]
    short_count: int
    constant_count: int
