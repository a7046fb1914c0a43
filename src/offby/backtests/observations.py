"""The second pass over a backtest or its history: the actual value of each series at each step."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from offby.array_types import FloatArray, IntegerArray
from offby.backtests.extents import KeyColumns, parse_series_labels
from offby.backtests.time_grid import TimeGrid, find_indices
from offby.batch import ROW_LOCATOR, Batch
from offby.io.parsing.columns import MICROSECONDS_PER_DAY
from offby.io.parsing.labels import convert_to_text

_CHUNK_SIZE = 1 << 19  # rows or cells; bounds the size of temporary arrays


class RowKeys(NamedTuple):
    """Each row's series index (−1 if unknown), step, and index into the grid's cutoffs."""

    series: IntegerArray
    steps: IntegerArray
    cutoff_indices: IntegerArray | None


@dataclass(frozen=True)
class RowEncoder:
    """Converts the key columns of a table to integers. `labels` lists the series in order."""

    keys: KeyColumns
    labels: pl.Enum
    grid: TimeGrid

    def encode_rows(self, batch: Batch) -> RowKeys:
        """Return the keys of each row."""
        cells, lengths = self.keys.find_series_runs(batch)
        codes = convert_to_text(cells).cast(self.labels, strict=False)
        if codes.has_nulls():  # some labels are not normalized
            codes = parse_series_labels(cells).cast(self.labels, strict=False)
        series = codes.to_physical().cast(pl.Int64).fill_null(-1).to_numpy().repeat(lengths)
        steps = self.grid.get_time_steps(self.keys.time.compute_times(batch))
        if self.keys.cutoff is None:
            return RowKeys(series, steps, None)
        cutoffs = self.keys.cutoff.compute_times(batch)
        return RowKeys(series, steps, find_indices(cutoffs, self.grid.cutoffs))

    def decode_steps(self, steps: IntegerArray) -> pl.Series:
        """Return the datetime or number of each of `steps`, which must be those of rows."""
        times = pl.Series(self.grid.times[self.grid.time_steps.searchsorted(steps)])
        if not self.keys.has_dates:
            return times
        return (times * MICROSECONDS_PER_DAY).round().cast(pl.Int64).cast(pl.Datetime("us"))

    def get_cutoff_steps(self, rows: RowKeys) -> IntegerArray | None:
        """Return the step of each row's cutoff, or None if the table has no cutoffs."""
        return None if rows.cutoff_indices is None else self.grid.cutoff_steps[rows.cutoff_indices]


@dataclass(frozen=True)
class SeriesRanges:
    """The first and last step of each series, whose cells are consecutive in a flat array."""

    first_steps: IntegerArray
    last_steps: IntegerArray

    @cached_property
    def offsets(self) -> IntegerArray:
        """The first cell of each series, followed by the cell count."""
        return np.concatenate([[0], (self.last_steps - self.first_steps + 1).cumsum()])

    def locate_cells(self, series: IntegerArray, steps: IntegerArray) -> IntegerArray:
        """Return the cell of each (series, step) pair, which must be in range."""
        return (self.offsets[:-1] - self.first_steps)[series] + steps


@dataclass(frozen=True)
class Observations:
    """The actual value in each cell of `ranges`, or NaN where the table has none."""

    ranges: SeriesRanges
    values: FloatArray

    def get_values(self, series: IntegerArray, steps: IntegerArray) -> FloatArray:
        """Return the value of each (series, step) pair, or NaN if it is unknown."""
        ranges = self.ranges
        is_inside = (steps >= ranges.first_steps[series]) & (steps <= ranges.last_steps[series])
        values = self.values.take(ranges.locate_cells(series, steps), mode="clip")
        return np.where(is_inside, values, np.nan)

    @np.errstate(all="ignore")
    def compute_mean_changes(self, lag: int, last_steps: IntegerArray) -> list[FloatArray]:
        """Return the mean absolute and root mean square change of each series over `lag` steps.

        Values after `last_steps` are not used. Both are NaN if there is no change to measure.
        """
        offsets, lengths = self.ranges.offsets, np.diff(self.ranges.offsets)
        change_counts = (np.minimum(last_steps - self.ranges.first_steps + 1, lengths) - lag).clip(
            0
        )
        starts = np.unique(offsets[:-1].searchsorted(np.arange(0, offsets[-2] + 1, _CHUNK_SIZE)))
        sums = []
        for start, stop in zip(starts, [*starts[1:], len(lengths)], strict=True):
            values = self.values[offsets[start] : offsets[stop]]
            changes = np.abs(np.roll(values, -lag) - values)
            counts = change_counts[start:stop]
            run_lengths = np.column_stack([counts, lengths[start:stop] - counts]).ravel()
            is_used = np.tile([True, False], stop - start).repeat(run_lengths) & ~np.isnan(changes)
            changes[~is_used] = 0
            indices = offsets[start:stop] - offsets[start]
            terms = is_used.astype(np.float64), changes, changes * changes
            sums.append([np.add.reduceat(term, indices) for term in terms])
        count, absolute_sum, square_sum = np.concatenate(sums, axis=1)
        return [absolute_sum / count, np.sqrt(square_sum / count)]


class Duplicate(NamedTuple):
    """A repeated row: its cell in the `SeriesRanges`, and its row locator if that is known."""

    cell: int
    row_locator: int | None


class ObservationAccumulator:
    """Stores each row's actual value, and finds a repeated (series, time, cutoff).

    At most `slot_count` cutoffs forecast one time. Each cell has one bit for each of them.
    """

    def __init__(self, encoder: RowEncoder, ranges: SeriesRanges, slot_count: int) -> None:
        self._encoder, self._ranges, self._slot_count = encoder, ranges, slot_count
        self.stride = 0  # the greatest common divisor of all steps between times of one series
        self.duplicate: Duplicate | None = None
        # The arrays of all cells are allocated on demand, so that one batch is cheap to merge.
        self._values: FloatArray = np.empty(0)
        self._bits = np.empty(0, np.uint8)
        self._pending: list[tuple[IntegerArray, FloatArray, IntegerArray]] = []

    def create_empty(self) -> Self:
        return type(self)(self._encoder, self._ranges, self._slot_count)

    def update(self, batch: Batch) -> None:
        rows = self._encoder.encode_rows(batch)
        if rows.series.min() < 0:
            if len(known := batch.filter_rows(rows.series >= 0)):
                self.update(known)
            return
        self._update_stride(self._ranges.last_steps[rows.series] - rows.steps)
        if self.stride != 1 and (cutoff_steps := self._encoder.get_cutoff_steps(rows)) is not None:
            self._update_stride(rows.steps - cutoff_steps)
        slots = self._ranges.locate_cells(rows.series, rows.steps) * self._slot_count
        if rows.cutoff_indices is not None:
            slots += rows.cutoff_indices % self._slot_count
        self._pending.append((slots, batch.actual, batch.frame[ROW_LOCATOR].to_numpy()))
        self._store_pending(_CHUNK_SIZE)

    def merge(self, other: Self) -> None:
        self.stride = math.gcd(self.stride, other.stride)
        self.duplicate = self.duplicate or other.duplicate
        if len(other._values):
            self._allocate_cells()
            for byte_index in np.flatnonzero(self._bits & other._bits)[:1]:
                bit_index = int(self._bits[byte_index] & other._bits[byte_index]).bit_length() - 1
                cell = int(8 * byte_index + bit_index) // self._slot_count
                self.duplicate = self.duplicate or Duplicate(cell, None)
            self._bits = self._bits | other._bits
            self._values = np.maximum(self._values, other._values)
        self._pending += other._pending
        self._store_pending(_CHUNK_SIZE)

    def collect_observations(self) -> Observations:
        """Return the values. `duplicate` is final only after this call."""
        self._store_pending(0)
        self._values[self._values == -np.inf] = np.nan
        return Observations(self._ranges, self._values)

    def _update_stride(self, distances: IntegerArray) -> None:
        # Nearly every table has a distance of 1, which settles the result cheaply.
        divisor = 1 if (distances == 1).any() else np.gcd.reduce(distances)
        self.stride = math.gcd(self.stride, divisor)

    def _allocate_cells(self) -> None:
        if not len(self._values):
            self._values = np.full(self._ranges.offsets[-1], -np.inf)
            self._bits = np.zeros(len(self._values) * self._slot_count // 8 + 1, np.uint8)

    def _store_pending(self, min_row_count: int) -> None:
        if sum(len(slots) for slots, _, _ in self._pending) < min_row_count:
            return
        self._allocate_cells()
        for slots, values, row_locators in self._pending:
            byte_indices, masks = slots >> 3, np.uint8(1) << (slots & 7).astype(np.uint8)
            is_repeated = (self._bits[byte_indices] & masks) > 0
            if is_repeated.any() or not np.diff(np.sort(slots)).all():
                index = (is_repeated | ~pl.Series(slots).is_first_distinct().to_numpy()).argmax()
                duplicate = Duplicate(slots[index] // self._slot_count, int(row_locators[index]))
                self.duplicate = self.duplicate or duplicate
            np.add.at(self._bits, byte_indices, masks)
            # If windows disagree about a value, the maximum is independent of the row order.
            np.maximum.at(self._values, slots // self._slot_count, values)
        self._pending = []
