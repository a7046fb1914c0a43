"""The rows that fault detectors inspect, and the fault that they return."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from offby.array_types import BooleanArray, FloatArray
from offby.io.parsing.columns import ColumnParser
from offby.io.parsing.views import ColumnView
from offby.slices.predicates import Predicate, create_equality_condition

# Half of the 10% at which a fault must be found, which leaves room for sampling error.
MIN_ERROR_SHARE = 0.05
MIN_Z_SCORE = 3.0


@dataclass(frozen=True)
class RowFault:
    """A fault in the rows that match `predicate`. `values` become those of its finding."""

    code: str
    columns: tuple[str, ...]
    predicate: Predicate
    values: Mapping[str, Any] = field(hash=False)
    # The rows whose errors the fault distorts, if they are not just those of `predicate`.
    distorted: tuple[Predicate, ...] | None = None


@dataclass(frozen=True)
class WeightedRows:
    """Rows with nonzero error in total. `weight` makes sums estimate those of the whole table."""

    actual: FloatArray
    predicted: FloatArray
    weight: FloatArray
    copy_count: int = 1  # the rows that can hold one actual value, one for each cutoff

    @cached_property
    def error(self) -> FloatArray:
        """Actual − predicted, scaled to ±1 so that its square is in floating-point range."""
        error = self.actual - self.predicted
        return np.asarray(error / np.abs(error).max())

    @cached_property
    def error_shares(self) -> FloatArray:
        """Each row's fraction of the squared error."""
        squares = self.weight * self.error**2
        return np.asarray(squares / squares.sum())

    def is_material(self, mask: BooleanArray) -> bool:
        """Return whether the rows in `mask` carry `MIN_ERROR_SHARE` of the squared error."""
        return bool(self.error_shares[mask].sum() >= MIN_ERROR_SHARE)

    def is_compensated(self, mask: BooleanArray) -> bool:
        """Return whether the other rows cancel most of the summed error of the rows in `mask`.

        A model is about unbiased on data like its training data. If the other rows cancel the
        error, the model was trained on such rows, so they belong to the data.
        """
        errors = self.weight * self.error
        outside, noise = abs(errors[~mask].sum()), math.sqrt(np.square(errors[~mask]).sum())
        return bool(
            outside > MIN_Z_SCORE * noise and abs(errors.sum()) < abs(errors[mask].sum()) / 2
        )


def create_equality_predicate(column: str, value: float) -> Predicate:
    """Return the predicate that the numeric `column` equals `value`."""
    view = ColumnView(ColumnParser(column, "number"))
    return Predicate((create_equality_condition(view, value),))
