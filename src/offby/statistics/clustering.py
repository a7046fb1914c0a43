"""Clusters of dependent rows, each of which counts as one observation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np
import polars as pl

from offby.aggregation.hashing import hash_integers, hash_rows
from offby.array_types import FloatArray, HashArray, IntegerArray
from offby.batch import CUTOFF_STEP, ROW_LOCATOR, Batch
from offby.errors import InputError, RowError, format_option
from offby.factorization import assign_bins
from offby.formatting import quote_text
from offby.io.parsing.columns import ColumnParser, ParseOptions, convert_to_numeric
from offby.io.parsing.inference import infer_column_parser
from offby.io.parsing.labels import factorize_labels
from offby.statistics.autocorrelation import is_autocorrelated
from offby.statistics.overlap import Windows

# Groups are hashed into this many buckets, which bounds memory. A collision merges two groups
# into one cluster, which is still independent of the others.
GROUP_BUCKET_COUNT = 1 << 16
MIN_BLOCK_COUNT, MAX_BLOCK_COUNT = 6, 50
# With this fraction of its steps in one direction, a column is sorted in runs, or grows over time.
MIN_SORTED_FRACTION = 0.75
_MAX_LEVEL_BIN_COUNT, _MIN_ROWS_PER_LEVEL_BIN = 30, 20
MAX_CUTOFF_CLUSTER_COUNT = 2000


@dataclass(frozen=True)
class ClusterAssignment:
    """Maps each row to a cluster index below `cluster_count`."""

    kind: Literal["group", "time", "cutoff", "row_order"]
    column: str | None
    cluster_count: int
    assign_clusters: Callable[[Batch], IntegerArray]
    is_sequential: bool = False  # whether consecutive clusters are adjacent in time
    windows: Windows | None = None  # the steps that each cluster of cutoffs forecasts


def hash_groups(batch: Batch, column: str, seed: int) -> HashArray:
    """Return the hash of each row's label in `column`."""
    codes, labels = factorize_labels(batch.frame[column])
    return hash_integers(hash_rows([labels]), seed, "groups").take(codes)


def create_group_clusters(column: str, seed: int) -> ClusterAssignment:
    """Make each distinct label of `column` a cluster."""
    assign_buckets = partial(_assign_group_buckets, column, seed)
    return ClusterAssignment("group", column, GROUP_BUCKET_COUNT, assign_buckets)


def _assign_group_buckets(column: str, seed: int, batch: Batch) -> IntegerArray:
    return (hash_groups(batch, column, seed) % GROUP_BUCKET_COUNT).astype(np.intp)


def create_cutoff_clusters(column: str | None, windows: Windows) -> ClusterAssignment:
    """Make each cutoff of a backtest a cluster. They are merged into blocks after summation."""
    windows = windows.merge_adjacent(min(len(windows.starts), MAX_CUTOFF_CLUSTER_COUNT))
    assign_cutoffs = partial(_assign_cutoffs, windows.starts)
    return ClusterAssignment("cutoff", column, len(windows.starts), assign_cutoffs, True, windows)


def _assign_cutoffs(starts: IntegerArray, batch: Batch) -> IntegerArray:
    return assign_bins(starts[1:], batch.frame[CUTOFF_STEP].to_numpy())


@dataclass(frozen=True)
class Timeline:
    """Orders rows by a time column or, if `parser` is None, by row index."""

    parser: ColumnParser | None = None

    @classmethod
    def from_column(cls, cells: pl.Series, options: ParseOptions) -> Self:
        """Infer the parser of a column of dates or numbers."""
        parser = infer_column_parser(cells, options, min_fraction=0.5, is_time=True)
        parser = parser.require_unambiguous()
        if parser.kind == "label":
            parser = ColumnParser(cells.name, "number")  # zero-padded numbers: 01, 02, 03
            if not parser.parse_column(cells.to_frame()).count():
                raise InputError(
                    f"Column {quote_text(cells.name)} holds neither dates nor numbers, so it "
                    "cannot order rows in time. Write its dates as 2024-01-31, or pass another "
                    f"column as {format_option('time')}."
                )
        return cls(parser)

    def compute_times(self, batch: Batch) -> FloatArray:
        """Return each row's time as a float. Raises `RowError` for a cell that does not parse."""
        if self.parser is None:
            return batch.row_index.astype(np.float64)
        return batch.memoize(self, partial(_parse_times, self.parser, batch))

    def compute_order(self, batch: Batch) -> IntegerArray:
        """Return the indices that sort `batch` by time. Ties are shuffled by a fixed hash."""
        return np.lexsort([hash_integers(batch.row_index, 0, "ties"), self.compute_times(batch)])

    def compute_boundaries(self, sample: Batch, block_count: int) -> FloatArray:
        """Return the start times of all but the first of about `block_count` equal-sized blocks."""
        times = np.sort(self.compute_times(sample))
        boundaries = np.unique(times)
        if len(boundaries) > block_count:
            boundaries = np.unique(times[np.arange(1, block_count) * len(times) // block_count])
        return boundaries[1:] if boundaries[0] == times[0] else boundaries

    def create_blocks(self, sample: Batch, block_count: int) -> ClusterAssignment:
        """Split time into about `block_count` clusters. Rows with equal times share a cluster."""
        boundaries = self.compute_boundaries(sample, block_count)
        return ClusterAssignment(
            kind="time" if self.parser else "row_order",
            column=self.parser.column if self.parser else None,
            cluster_count=len(boundaries) + 1,
            assign_clusters=partial(self.assign_blocks, boundaries),
            is_sequential=True,
        )

    def assign_blocks(self, boundaries: FloatArray, batch: Batch) -> IntegerArray:
        """Return the index of each row's block."""
        return assign_bins(boundaries, self.compute_times(batch))


def _parse_times(parser: ColumnParser, batch: Batch) -> FloatArray:
    times = parser.parse_column(batch.frame)
    if times.has_nulls():
        index, column = times.is_null().arg_true()[0], parser.column
        raise RowError(
            batch.frame[ROW_LOCATOR][index],
            f"column {quote_text(column)} holds {quote_text(batch.frame[column][index])}, "
            f"which is not a {parser.kind}.\n"
            f"Correct the cell, or empty it and pass {format_option('missing', 'drop')}.",
        )
    return convert_to_numeric(times).to_numpy()


@dataclass(frozen=True)
class Dependence:
    """The dependence between rows: declared by `group` and `time`, or inferred from row order."""

    groups: ClusterAssignment | None = None
    timeline: Timeline | None = None
    cutoffs: ClusterAssignment | None = None  # in a backtest, replaces the blocks of time

    @property
    def uses_row_order(self) -> bool:
        """Whether the timeline is the row order, because adjacent errors are correlated."""
        return self.timeline is not None and self.timeline.parser is None

    def create_clusterings(self, sample: Batch, block_count: int) -> list[ClusterAssignment]:
        """Return the clusterings for standard errors. The list is empty for independent rows."""
        clusterings = [self.groups] if self.groups else []
        if self.cutoffs:
            clusterings.append(self.cutoffs)
        elif self.timeline:
            clusterings.append(self.timeline.create_blocks(sample, block_count))
        return clusterings


def choose_block_count(row_count: int) -> int:
    """Return a number of blocks that stay nearly independent even under strong autocorrelation."""
    return min(max(round(float(row_count) ** (1 / 3)), MIN_BLOCK_COUNT), MAX_BLOCK_COUNT)


def choose_cutoff_block_count(windows: Windows) -> int:
    """Return a number of blocks of cutoffs, which grows with that of the disjoint windows."""
    count = round((2 * windows.estimate_disjoint_count()) ** 0.5)
    return min(max(count, MIN_BLOCK_COUNT), MAX_BLOCK_COUNT, len(windows.starts))


def has_serial_errors(sample: Batch, baseline_count: int) -> bool:
    """Test whether errors are autocorrelated in row order, other than by sorting on a score."""
    baselines = range(baseline_count)
    errors = [sample.error, sample.absolute_error]
    values = [sample.actual, sample.predicted, *map(sample.get_baseline_predictions, baselines)]
    if any(_compute_sorted_fraction(each) == 1 for each in [*values, *errors]):
        return False
    all_series = [*errors, *map(sample.compute_excess_error, baselines)]
    sort_key = max(values, key=_compute_sorted_fraction)
    if _compute_sorted_fraction(sort_key) >= MIN_SORTED_FRACTION:
        # Sorting makes neighbors alike only through their level. Serial dependence outlasts this.
        all_series = [_subtract_level_means(series, sort_key) for series in all_series]
    # Errors at the level of floating-point rounding inherit the autocorrelation of the values.
    tolerance = 1e-14 * np.abs(sample.actual).max()
    return any(
        is_autocorrelated(series, sample.row_index) and np.ptp(series) > tolerance
        for series in all_series
    )


def _compute_sorted_fraction(values: FloatArray) -> float:
    """Return the fraction of the non-zero steps in the commoner direction, or 0 if none is."""
    rise_count = int(np.count_nonzero(values[1:] > values[:-1]))
    fall_count = int(np.count_nonzero(values[1:] < values[:-1]))
    return max(rise_count, fall_count) / max(rise_count + fall_count, 1)


def _subtract_level_means(values: FloatArray, levels: FloatArray) -> FloatArray:
    """Subtract from `values` their mean in each quantile bin of `levels`."""
    bin_count = min(_MAX_LEVEL_BIN_COUNT, len(levels) // _MIN_ROWS_PER_LEVEL_BIN + 1)
    edges = np.sort(levels)[np.arange(1, bin_count) * len(levels) // bin_count]
    codes = edges.searchsorted(levels)
    means = np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
    return np.subtract(values, means[codes])
