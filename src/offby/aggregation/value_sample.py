"""A sample of the values of one column that does not depend on the order of the rows."""

from typing import Self

import numpy as np
import polars as pl

from offby.aggregation.hashing import hash_rows
from offby.batch import RESERVED_PREFIX, ROW_LOCATOR, Batch
from offby.factorization import factorize_rows

MAX_VALUE_COUNT = 10_000
_HASH, _COUNT = RESERVED_PREFIX + "hash", RESERVED_PREFIX + "count"


class ValueSampleAccumulator:
    """The distinct values of `column` with the smallest hashes, and the row count of each."""

    def __init__(self, column: str) -> None:
        self.column = column
        self._values = pl.DataFrame()

    def create_empty(self) -> Self:
        return type(self)(self.column)

    def update(self, batch: Batch) -> None:
        codes, first_rows = factorize_rows(batch.frame[[self.column]])
        values = batch.frame[[self.column, ROW_LOCATOR]][first_rows]
        hashes = pl.Series(_HASH, hash_rows([values[self.column]]))
        values = values.with_columns(hashes, pl.Series(_COUNT, np.bincount(codes)))
        self._add_values(values.bottom_k(MAX_VALUE_COUNT, by=_HASH))

    def merge(self, other: Self) -> None:
        if len(other._values):
            self._add_values(other._values)

    @property
    def rows_per_value(self) -> float:
        """The mean number of rows that have a sampled value."""
        return float(self._values[_COUNT].to_numpy().mean())

    def collect_rows(self) -> Batch:
        """Return the column, with each value repeated in proportion to its row count."""
        cumulative = self._values[_COUNT].cum_sum().to_numpy()
        size = min(int(cumulative[-1]), 10 * MAX_VALUE_COUNT)
        indices = cumulative.searchsorted(np.arange(size) * cumulative[-1] // size, "right")
        return Batch(self._values.select(self.column, ROW_LOCATOR)[indices])

    def _add_values(self, values: pl.DataFrame) -> None:
        if len(self._values):
            values = pl.concat(
                [self._values, values.select(self._values.columns)], how="vertical_relaxed"
            )
        self._values = (
            values.group_by(_HASH)
            .agg(pl.col(self.column).first(), pl.col(ROW_LOCATOR).min(), pl.col(_COUNT).sum())
            .sort(_HASH)
            .head(MAX_VALUE_COUNT)
        )
