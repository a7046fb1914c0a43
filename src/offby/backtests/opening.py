"""Index a table and its history as a backtest."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from offby.aggregation.grouped import compute_key_order
from offby.array_types import FloatArray, IntegerArray
from offby.backtests.backtest import Backtest, BacktestSource
from offby.backtests.extents import ExtentAccumulator, KeyColumns
from offby.backtests.history import label_history_errors, open_history
from offby.backtests.observations import (
    Duplicate,
    ObservationAccumulator,
    Observations,
    RowEncoder,
    SeriesRanges,
)
from offby.backtests.scales import compute_backtest_scales, compute_history_scales
from offby.backtests.time_grid import TimeGrid
from offby.errors import InputError, format_option
from offby.execution.validated_source import ValidatedSource
from offby.formatting import quote_text
from offby.metrics.base import Metric
from offby.metrics.scaled import ScaledError
from offby.statistics.overlap import Windows

# Beyond both limits, most cells of the series' ranges would be empty and exhaust the memory.
_MAX_CELLS_PER_ROW, _MAX_SPARSE_CELLS = 64, 1 << 25


def open_backtest(
    source: ValidatedSource, history: Any, season: int | None, metrics: Sequence[Metric] = ()
) -> BacktestSource:
    """Read `source` and `history` twice each, and return `source` as a backtest."""
    if not source.roles.time:
        raise InputError(
            f"A backtest needs the time of each forecast value. Pass {format_option('time')}."
        )
    season = _validate_season(season)
    if history is None and (scaled := [each for each in metrics if isinstance(each, ScaledError)]):
        raise InputError(
            f"{scaled[0].name} is scaled by the values before the first cutoff. "
            f"Pass them as {format_option('history')}."
        )
    sources = [source] if history is None else [source, open_history(history, source)]
    extents = [_read_extents(each) for each in sources]
    keys = extents[0].keys
    keys.require_same_kind(extents[-1].keys.time, "the time column of the history")
    grid = TimeGrid.from_times(
        np.union1d(extents[0].times, extents[-1].times),
        extents[0].cutoffs,
        extents[0].max_lead_time if keys.cutoff and history is None else math.inf,
        are_dates=keys.has_dates,
    )
    series = extents[0].series
    series = series[compute_key_order(series.select("label"))]
    labels = pl.Enum(series["label"])
    observations, strides = zip(
        *(
            _read_observations(each, extent, RowEncoder(extent.keys, labels, grid))
            for each, extent in zip(sources, extents, strict=True)
        ),
        strict=True,
    )
    stride = math.gcd(*strides) or 1
    windows = _build_windows(extents[0], grid, stride)
    if history is None:
        scales = compute_backtest_scales(observations[0], stride)
    else:
        first_cutoff_steps = observations[0].ranges.first_steps - stride
        if keys.cutoff:
            first_cutoff_steps = grid.get_cutoff_steps(series["cutoff"].to_numpy())
        scales = compute_history_scales(observations[1], season * stride, first_cutoff_steps)
    return BacktestSource(
        source.table,
        source.roles,
        source.executor,
        source.drop_missing,
        backtest=Backtest(
            RowEncoder(keys, labels, grid), windows, season, stride, observations, scales
        ),
        history=None if history is None else sources[1],
    )


def _validate_season(season: Any) -> int:
    if season is None:
        return 1
    if isinstance(season, bool) or not isinstance(season, Integral) or season < 1:
        raise InputError(
            f"{format_option('season')} must be a positive whole number of steps, such as 12 for "
            f"monthly values, not {season!r}."
        )
    return int(season)


def _build_windows(extents: ExtentAccumulator, grid: TimeGrid, stride: int) -> Windows:
    """Return the steps that each distinct cutoff step can forecast."""
    if extents.keys.cutoff is None:
        ends = grid.get_time_steps(extents.times)
        return Windows(ends - stride, ends)
    # The margin absorbs the rounding error of adding a difference back.
    limits = grid.cutoffs + extents.max_lead_time * (1 + 1e-6)
    ends = grid.time_steps[grid.times.searchsorted(limits, "right") - 1]
    starts, first_indices = np.unique(grid.cutoff_steps, return_index=True)
    return Windows(starts, np.maximum.reduceat(ends, first_indices))


def _read_extents(source: ValidatedSource) -> ExtentAccumulator:
    with label_history_errors(source):
        extents = ExtentAccumulator(KeyColumns.from_source(source))
        source.accumulate(extents, extents.keys.names)
    if not extents.row_count:
        raise InputError(f"{source.table.title} has no complete row. Provide at least one.")
    return extents


def _read_observations(
    source: ValidatedSource, extents: ExtentAccumulator, encoder: RowEncoder
) -> tuple[Observations, int]:
    """Return the values of the encoder's series, and their stride. Raise for a repeated row."""
    grid = encoder.grid
    series = encoder.labels.categories.alias("label").to_frame()
    series = series.join(extents.series, "label", "left", maintain_order="left")
    # A series that the table lacks has one empty cell.
    first, last = (series[name].fill_null(grid.times[0]).to_numpy() for name in ("first", "last"))
    ranges = SeriesRanges(grid.get_time_steps(first), grid.get_time_steps(last))
    slot_count = _count_overlapping_cutoffs(extents.cutoffs, extents.max_lead_time)
    cell_count = (ranges.last_steps - ranges.first_steps + 1.0).sum() * max(1, slot_count / 64)
    if cell_count > max(_MAX_SPARSE_CELLS, _MAX_CELLS_PER_ROW * extents.row_count):
        raise InputError(
            f"{source.table.title}: the times in column {quote_text(encoder.keys.names[0])} have "
            "no frequency that the series share. Round them to the hour, day or month."
        )
    accumulator = ObservationAccumulator(encoder, ranges, slot_count)
    source.accumulate(accumulator, encoder.keys.names)
    observations = accumulator.collect_observations()
    if accumulator.duplicate:
        with label_history_errors(source):
            raise InputError(_format_duplicate(accumulator.duplicate, source, encoder, ranges))
    return observations, accumulator.stride


def _count_overlapping_cutoffs(cutoffs: FloatArray, max_lead_time: float) -> int:
    """Return the largest number of `cutoffs` that can forecast one time; at least 1."""
    counts: IntegerArray = cutoffs.searchsorted(cutoffs + max_lead_time) - np.arange(len(cutoffs))
    return int(counts.max(initial=1))


def _format_duplicate(
    duplicate: Duplicate, source: ValidatedSource, encoder: RowEncoder, ranges: SeriesRanges
) -> str:
    keys, grid, table = encoder.keys, encoder.grid, source.table
    index = int(ranges.offsets.searchsorted(duplicate.cell, "right")) - 1
    step = duplicate.cell - ranges.offsets[index] + ranges.first_steps[index]
    row = keys.format_time(grid.times[grid.time_steps.searchsorted(step)])
    if keys.series:
        row = f"series {quote_text(encoder.labels.categories[index])} at {row}"
    roles = {"series": keys.series, "cutoff": keys.cutoff or not source.roles.predicted}
    options = " or ".join(format_option(role) for role, column in roles.items() if not column)
    locator = duplicate.row_locator
    return (
        f"{table.title if locator is None else table.format_location(locator)}: duplicate row for "
        f"{row}{' from the same cutoff' if keys.cutoff else ''}.\nRemove the duplicates"
        + (f", or pass the column that distinguishes them as {options}." if options else ".")
    )
