"""A batch of validated rows: the output of every source and the input of every accumulator."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar, cast

import numpy as np
import polars as pl

from offby.array_types import BooleanArray, FloatArray, IntegerArray

# Internal columns, stored beside the user's columns.
RESERVED_PREFIX = "__offby_"
ACTUAL = RESERVED_PREFIX + "actual"
PREDICTED = RESERVED_PREFIX + "predicted"
WEIGHT = RESERVED_PREFIX + "weight"
BASELINE_PREFIX = RESERVED_PREFIX + "baseline_"
SERIES = RESERVED_PREFIX + "series"  # in a backtest, the index of the row's series
HORIZON = RESERVED_PREFIX + "horizon"  # in a backtest, the steps from the cutoff to the time
CUTOFF_STEP = RESERVED_PREFIX + "cutoff_step"  # in a backtest, the cutoff on its time grid
ROW_INDEX = RESERVED_PREFIX + "row_index"  # identical in every pass; on Spark it is a hash
ROW_LOCATOR = RESERVED_PREFIX + "row_locator"  # an integer that the table formats as a location

INLINE_BYTES = 12  # Arrow stores a string of up to this size inside its view
_T = TypeVar("_T")


@dataclass(frozen=True)
class Batch:
    """Rows whose scored columns are finite float64, with any other requested columns."""

    frame: pl.DataFrame

    def __len__(self) -> int:
        return self.frame.height

    def __reduce__(self) -> tuple[type["Batch"], tuple[pl.DataFrame]]:
        # The cached arrays are derived from the frame, so they are not pickled.
        return Batch, (self.frame,)

    @cached_property
    def actual(self) -> FloatArray:
        """The actual values."""
        return self.frame[ACTUAL].to_numpy()

    @cached_property
    def predicted(self) -> FloatArray:
        """The model's predictions."""
        return self.frame[PREDICTED].to_numpy()

    @cached_property
    def weight(self) -> FloatArray | None:
        """The sample weights, or None for unweighted rows."""
        return self.frame[WEIGHT].to_numpy() if WEIGHT in self.frame else None

    @cached_property
    def weights(self) -> FloatArray:
        """The sample weights, or ones for unweighted rows."""
        return np.ones(len(self)) if self.weight is None else self.weight

    @cached_property
    @np.errstate(over="ignore")
    def error(self) -> FloatArray:
        """Actual − predicted."""
        return self.actual - self.predicted

    @cached_property
    def absolute_error(self) -> FloatArray:
        """The absolute value of `error`."""
        return np.abs(self.error)

    @cached_property
    def row_index(self) -> IntegerArray:
        """The index of each row in its table."""
        return self.frame[ROW_INDEX].to_numpy()

    @cached_property
    def series(self) -> IntegerArray | None:
        """The index of each row's series, or None outside a backtest."""
        return self.frame[SERIES].to_numpy() if SERIES in self.frame else None

    def get_baseline_predictions(self, index: int) -> FloatArray:
        """Return the predictions of the baseline model with this `index`."""
        return self.frame[f"{BASELINE_PREFIX}{index}"].to_numpy()

    def compute_excess_error(self, index: int) -> FloatArray:
        """Return the model's absolute error minus that of the baseline model with this `index`."""

        @np.errstate(all="ignore")
        def subtract_errors() -> FloatArray:
            return self.absolute_error - np.abs(self.actual - self.get_baseline_predictions(index))

        return self.memoize(("excess_error", index), subtract_errors)

    def memoize(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """Return the result of `compute`, which runs once for each `key` on this batch."""
        if key not in self._memo:
            self._memo[key] = compute()
        return cast(_T, self._memo[key])

    @cached_property
    def _memo(self) -> dict[Hashable, object]:
        return {}

    def take_rows(self, indices: IntegerArray | slice) -> "Batch":
        """Select rows by index."""
        return Batch(self.frame[indices])

    def find_shared_rows(self, other: "Batch") -> BooleanArray:
        """Return True for each row that is also in `other`, far faster than `numpy.isin`."""
        return self.frame[ROW_INDEX].is_in(other.frame[ROW_INDEX].implode()).to_numpy()

    def filter_rows(self, mask: BooleanArray) -> "Batch":
        """Select the rows where `mask` is true."""
        return self if mask.all() else Batch(self.frame.filter(pl.Series(mask)))

    def copy_long_strings(self) -> "Batch":
        """Return equal rows. A view of a long string keeps its whole buffer alive."""
        indices = self.long_string_indices
        return Batch(self.frame.with_columns(pl.nth(indices) + "")) if indices else self

    @cached_property
    def long_string_indices(self) -> list[int]:
        """The indices of the columns that have a string longer than `INLINE_BYTES`."""
        if pl.String not in self.frame.dtypes:
            return []
        max_lengths = self.frame.select(pl.col(pl.String).str.len_bytes().max())
        names = (length.name for length in max_lengths if (length.item() or 0) > INLINE_BYTES)
        return list(map(self.frame.get_column_index, names))

    def add_column(self, name: str, values: FloatArray | IntegerArray) -> "Batch":
        """Return a batch with the column `name` added or replaced."""
        return Batch(self.frame.with_columns(pl.Series(name, values)))


def concatenate_batches(batches: Iterable[Batch]) -> Batch:
    """Concatenate `batches`, casting each column to the common supertype."""
    frames = [batch.frame for batch in batches if batch.frame.width]
    return Batch(pl.concat(frames, how="vertical_relaxed") if frames else pl.DataFrame())
