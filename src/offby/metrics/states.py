"""The mergeable state of one metric, overall or by group."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from offby.array_types import FloatArray, IntegerArray
from offby.metrics.moments import (
    Moments,
    compute_grouped_moments,
    compute_moments,
    compute_weight_fractions,
    scatter_values,
)


class MetricState(Protocol):
    """Bounded state for one set of rows, or for each of several groups."""

    def merge(self, other: Self) -> Self:
        """Return the state of the union of both row sets, which have the same groups."""

    def select_groups(self, index: Any) -> Self:
        """Return the state of one group, or of an array of groups."""

    def scatter_groups(self, indices: IntegerArray, group_count: int) -> Self:
        """Return a state of `group_count` groups: these at `indices`, and the others empty."""


@dataclass(frozen=True)
class Grouping:
    """The weight of each row and, unless all rows form one set, its group code."""

    row_count: int
    weight: FloatArray | None = None
    codes: IntegerArray | None = None
    group_count: int = 1

    @cached_property
    def total_weight(self) -> Any:
        """The sum of the weights: a scalar, or an array over groups."""
        if self.codes is not None:
            return np.bincount(self.codes, self.weight, self.group_count)
        return self.row_count if self.weight is None else self.weight.sum()

    @cached_property
    def _weight_fractions(self) -> FloatArray:
        assert self.weight is not None
        total = self.total_weight if self.codes is None else self.total_weight[self.codes]
        return np.asarray(self.weight / total)

    def compute_means(self, values: FloatArray) -> Any:
        """Return the weighted mean of `values` in each group, or 0 for an empty group."""
        if self.weight is not None:
            values = values * self._weight_fractions
        if self.codes is None:
            return values.sum() / (max(self.row_count, 1) if self.weight is None else 1)
        sums = np.bincount(self.codes, values, self.group_count)
        return sums / np.maximum(self.total_weight, 1) if self.weight is None else sums

    def compute_moments(self, actual: FloatArray, predicted: FloatArray) -> Moments:
        """Return the moments of each group."""
        if self.codes is None:
            return compute_moments(actual, predicted, self.weight)
        return compute_grouped_moments(self.codes, self.group_count, actual, predicted, self.weight)


class RowMeans(NamedTuple):
    """A total weight, and the mean of each row statistic along the first axis of `means`."""

    weight: Any
    means: FloatArray

    def merge(self, other: "RowMeans") -> "RowMeans":
        left, right = compute_weight_fractions(self.weight, other.weight)
        return RowMeans(self.weight + other.weight, left * self.means + right * other.means)

    def select_groups(self, index: Any) -> "RowMeans":
        return RowMeans(self.weight[index], self.means[:, index])

    def scatter_groups(self, indices: IntegerArray, group_count: int) -> "RowMeans":
        return RowMeans(*(scatter_values(field, indices, group_count) for field in self))
