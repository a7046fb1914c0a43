"""Accumulate metric summaries by group key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from offby.array_types import IntegerArray
from offby.batch import Batch
from offby.errors import InputError, format_option
from offby.factorization import factorize_rows
from offby.metrics.base import Metric
from offby.metrics.summary import MetricSummary, summarize_groups

MAX_GROUPS = 1_000_000


@dataclass(frozen=True, eq=False)
class KeySelector:
    """Maps rows to group keys. `parse_keys` converts each row of `columns` independently."""

    columns: Sequence[str]
    parse_keys: Callable[[Batch], pl.DataFrame]

    def __call__(self, batch: Batch) -> pl.DataFrame:
        """Return the key of each row."""
        return self.parse_keys(batch)

    def factorize_keys(self, batch: Batch) -> tuple[IntegerArray, pl.DataFrame]:
        """Return each row's group code, and the key of each code."""
        return batch.memoize(self, lambda: self._factorize_keys(batch))

    def _factorize_keys(self, batch: Batch) -> tuple[IntegerArray, pl.DataFrame]:
        cells = batch.frame[list(self.columns)]
        codes: IntegerArray
        if any(dtype.is_nested() or dtype == pl.Object for dtype in cells.dtypes):  # unhashable
            codes, distinct_cells = np.arange(len(cells)), cells
        else:
            codes, first_rows = factorize_rows(cells)
            distinct_cells = cells[first_rows]
        # Only distinct cells are parsed, and several of them may give one key.
        keys = self.parse_keys(Batch(distinct_cells))
        key_codes, first_rows = factorize_rows(keys)
        if len(first_rows) == len(keys):
            return codes, keys
        return key_codes.take(codes), keys[first_rows]


class GroupedSummaryAccumulator:
    """The `metrics` of each distinct row of the keys that `select_keys` returns.

    There is one array-valued summary for the model, and then one for each baseline model.
    """

    def __init__(
        self, select_keys: KeySelector, metrics: Sequence[Metric] = (), baseline_count: int = 0
    ) -> None:
        self.select_keys, self.metrics, self.baseline_count = select_keys, metrics, baseline_count
        self.keys = pl.DataFrame()
        self.summaries: list[MetricSummary] = []

    def create_empty(self) -> Self:
        return type(self)(self.select_keys, self.metrics, self.baseline_count)

    def update(self, batch: Batch) -> None:
        codes, distinct_keys = self.select_keys.factorize_keys(batch)
        baselines = map(batch.get_baseline_predictions, range(self.baseline_count))
        summaries = [
            summarize_groups(
                self.metrics,
                codes,
                len(distinct_keys),
                batch.actual,
                predicted,
                batch.weight,
                batch.series,
            )
            for predicted in (batch.predicted, *baselines)
        ]
        self._add_groups(distinct_keys, summaries)

    def merge(self, other: Self) -> None:
        if len(other.keys):
            self._add_groups(other.keys, other.summaries)

    def sort_groups(self) -> tuple[pl.DataFrame, list[MetricSummary]]:
        """Return the keys in sorted order, and the summaries in that order."""
        order = compute_key_order(self.keys)
        return self.keys[order], [summary.select_groups(order) for summary in self.summaries]

    def _add_groups(self, keys: pl.DataFrame, summaries: list[MetricSummary]) -> None:
        if not (known_count := len(self.keys)):
            self.keys, self.summaries = keys, summaries
        else:
            all_keys = pl.concat([self.keys, keys], how="vertical_relaxed")
            codes, first_rows = factorize_rows(all_keys)
            count, indices = len(first_rows), codes[known_count:]
            if count > known_count:
                self.keys = all_keys[first_rows]
                known_indices = np.arange(known_count)
                self.summaries = [
                    old.scatter_groups(known_indices, count) for old in self.summaries
                ]
            self.summaries = [
                old.merge(new.scatter_groups(indices, count))
                for old, new in zip(self.summaries, summaries, strict=True)
            ]
        if len(self.keys) > MAX_GROUPS:
            raise InputError(
                f"Grouping by {', '.join(keys.columns)} makes more than {MAX_GROUPS:,} groups, "
                f"which is the limit. Give {format_option('by')} a column with fewer values."
            )


def compute_key_order(keys: pl.DataFrame) -> IntegerArray:
    """Return the indices that sort `keys`. Numeric strings sort as numbers."""
    sort_columns = []
    for column in keys:
        if column.dtype == pl.String:
            sort_columns.append(column.cast(pl.Float64, strict=False))
        sort_columns.append(column)
    frame = pl.DataFrame({str(index): column for index, column in enumerate(sort_columns)})
    return frame.select(pl.arg_sort_by(frame.columns, nulls_last=True)).to_series().to_numpy()


def find_key_indices(keys: pl.DataFrame, distinct_keys: pl.DataFrame) -> IntegerArray:
    """Return the index in `distinct_keys` of each row of `keys`."""
    codes, _ = factorize_rows(pl.concat([distinct_keys, keys], how="vertical_relaxed"))
    return codes[len(distinct_keys) :]
