"""Means over series of each series' error divided by its scale: MASE, RMSSE and their analogues."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from offby.array_types import FloatArray, IntegerArray
from offby.errors import InputError, format_option
from offby.metrics.base import Means, Metric, Residuals
from offby.metrics.moments import Moments
from offby.metrics.states import Grouping

# Counting into a dense array is faster than sorting, unless it has more cells per key than this.
_MAX_DENSE_RATIO = 8
_MIN_RUN_LENGTH = 4


@dataclass(frozen=True)
class SeriesSums:
    """The weight and weighted loss of each non-empty (group, series) cell.

    `keys` is sorted, and holds ``group * series_count + series``. `selection` is applied lazily,
    since selecting one group per row would otherwise copy the cells for every row.
    """

    series_count: int
    group_count: int
    keys: IntegerArray
    weights: FloatArray
    losses: FloatArray
    selection: Any

    def combine_cells(self) -> Self:
        """Return these sums with sorted, distinct keys."""
        weights: Any
        losses: Any
        if self.series_count * self.group_count <= _MAX_DENSE_RATIO * len(self.keys):
            weights = np.bincount(self.keys, self.weights)
            keys = np.flatnonzero(weights)
            losses = np.bincount(self.keys, self.losses)
            return replace(self, keys=keys, weights=weights[keys], losses=losses[keys])
        keys, codes = np.unique(self.keys, return_inverse=True)
        weights, losses = np.bincount(codes, self.weights), np.bincount(codes, self.losses)
        return replace(self, keys=keys, weights=weights, losses=losses)

    def merge(self, other: Self) -> Self:
        return replace(
            self,
            keys=np.concatenate([self.keys, other.keys]),
            weights=np.concatenate([self.weights, other.weights]),
            losses=np.concatenate([self.losses, other.losses]),
        ).combine_cells()

    def select_groups(self, index: Any) -> Self:
        return replace(self, selection=self.selection[index])

    def scatter_groups(self, indices: IntegerArray, group_count: int) -> Self:
        groups, series = np.divmod(self.keys, self.series_count)
        keys = indices.astype(np.intp)[groups] * self.series_count + series
        selection = np.arange(group_count)
        return replace(
            self, group_count=group_count, keys=keys, selection=selection
        ).combine_cells()


class ScaledError(Metric):
    """The mean over series of MAE (`power` 1) or RMSE (`power` 2), divided by the series' scale.

    `scales` holds one value per series. A series whose scale is NaN is excluded from the mean.
    """

    unit = "none"
    is_monotonic_in_loss = False

    def __init__(
        self,
        name: str,
        label: str,
        power: Literal[1, 2],
        scales: FloatArray | None = None,
    ) -> None:
        self.name, self.label, self.power = name, label, power
        self._scales = scales

    def bind_scales(self, scales: FloatArray) -> Self:
        """Return this metric for the series of one backtest."""
        return type(self)(self.name, self.label, self.power, scales)

    @property
    def scales(self) -> FloatArray:
        """The scale of each series. Raises `InputError` outside a backtest."""
        if self._scales is None:
            raise InputError(
                f"{self.name} is a score of forecasts. Evaluate a table with "
                f"{format_option('series')}, {format_option('time')} and "
                f"{format_option('history')}, or choose another metric."
            )
        return self._scales

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        return (residuals.absolute_error if self.power == 1 else np.square(residuals.error),)

    def compute_loss(self, residuals: Residuals) -> FloatArray:
        losses: FloatArray = (
            residuals.absolute_error / self.scales[residuals.series]
        ) ** self.power
        return np.nan_to_num(losses)

    def create_state(self, residuals: Residuals, grouping: Grouping) -> SeriesSums:
        series_count, [losses] = len(self.scales), self.compute_row_statistics(residuals)
        assert residuals.series is not None
        keys, weights = residuals.series, grouping.weight
        if grouping.codes is not None:
            keys = grouping.codes * series_count + keys
        if weights is None:
            weights = np.ones(len(keys))
        else:
            losses = losses * weights
        # Summing runs is several times faster than counting rows into one cell after another.
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        if len(starts) < len(keys) / _MIN_RUN_LENGTH:
            keys = keys[starts]
            weights, losses = np.add.reduceat(weights, starts), np.add.reduceat(losses, starts)
        return SeriesSums(
            series_count,
            grouping.group_count,
            keys,
            weights,
            losses,
            selection=0 if grouping.codes is None else np.arange(grouping.group_count),
        ).combine_cells()

    @np.errstate(all="ignore")
    def get_means(self, state: SeriesSums, moments: Moments) -> Means:
        _, means, _ = self._average_series(state)
        return (means[state.selection],)

    @np.errstate(all="ignore")
    def compute_influence(
        self, state: SeriesSums, moments: Moments, residuals: Residuals, scale: Any
    ) -> FloatArray:
        values, means, counts = self._average_series(state)
        groups = state.keys // state.series_count
        # A row moves its series' value by `slopes` times the deviation of its loss.
        slopes = np.where(state.losses > 0, values * state.weights / state.losses / self.power, 0)
        shares = 1 / (state.weights * counts[groups])
        offsets = values * (1 - 1 / self.power) - means[groups]
        slopes, offsets = (np.where(np.isnan(values), 0, x * shares) for x in (slopes, offsets))
        keys = state.selection * state.series_count + residuals.series
        is_dense = len(state.keys) == state.series_count * state.group_count
        # A row of zero weight may have no cell. Its influence is never used.
        cells = keys if is_dense else state.keys[:-1].searchsorted(keys)
        [losses] = self.compute_row_statistics(residuals)
        influence: FloatArray = slopes.take(cells)
        influence *= losses
        influence += offsets.take(cells)
        influence *= moments.weight / scale
        return influence

    def _average_series(self, state: SeriesSums) -> tuple[FloatArray, FloatArray, IntegerArray]:
        """Return the value of each cell, and each group's mean and count of defined values."""
        groups, series = np.divmod(state.keys, state.series_count)
        values = (state.losses / state.weights) ** (1 / self.power) / self.scales[series]
        is_defined = ~np.isnan(values)
        counts = np.bincount(groups[is_defined], minlength=state.group_count)
        totals = np.bincount(groups[is_defined], values[is_defined], state.group_count)
        return values, totals / counts, counts
