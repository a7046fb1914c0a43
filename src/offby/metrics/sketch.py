"""A mergeable sketch for weighted medians of non-negative values, overall or by group.

It holds the values themselves up to `MAX_ENTRY_COUNT`. Beyond that it truncates their mantissas and
adds the weights of equal values. Truncations nest, so the result is independent of the merge order.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from offby.array_types import FloatArray, IntegerArray

MAX_ENTRY_COUNT = 1 << 20
_EXACT_BITS = 52
# 12 bits give a relative error below 0.025%. Fewer are used only if there are many groups.
_MAX_TRUNCATED_BITS, _MIN_TRUNCATED_BITS = 12, 4
_VALUE_BITS = 11 + _MAX_TRUNCATED_BITS  # the exponent and the truncated mantissa


@dataclass(frozen=True)
class MedianSketch:
    """Values with their weights and group codes. None means weights of 1, or a single group."""

    values: FloatArray
    weights: FloatArray | None = None
    codes: IntegerArray | None = None
    group_count: int = 1
    mantissa_bits: int = _EXACT_BITS

    @property
    def is_exact(self) -> bool:
        """Whether no value has been truncated."""
        return self.mantissa_bits == _EXACT_BITS

    def merge(self, other: Self) -> Self:
        parts = (self, other)
        is_weighted = any(part.weights is not None for part in parts)
        merged = type(self)(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part._get_weights() for part in parts]) if is_weighted else None,
            None if self.codes is None else np.concatenate([part._get_codes() for part in parts]),
            self.group_count,
            min(self.mantissa_bits, other.mantissa_bits),
        )
        return merged._compress() if len(merged.values) > MAX_ENTRY_COUNT else merged

    def select_groups(self, index: Any) -> Self:
        """Return the sketch of one group, or of an array of distinct groups."""
        sketch, selected = self._final, np.arange(self.group_count)[index]
        new_codes = np.full(self.group_count, -1)
        new_codes[selected] = np.arange(selected.size) if selected.ndim else 0
        codes = new_codes[sketch._get_codes()]
        mask = codes >= 0
        return type(self)(
            sketch.values[mask],
            None if sketch.weights is None else sketch.weights[mask],
            codes[mask] if selected.ndim else None,
            selected.size,
            sketch.mantissa_bits,
        )

    def scatter_groups(self, indices: IntegerArray, group_count: int) -> Self:
        return replace(self, codes=indices[self._get_codes()], group_count=group_count)

    @cached_property
    def medians(self) -> Any:
        """The median of each group, or NaN. An even split gives the midpoint of two values."""
        sketch = self._final
        if not len(sketch.values):
            return np.nan if self.codes is None else np.full(self.group_count, np.nan)
        if self.codes is None and sketch.weights is None:
            return _compute_median(sketch.values)
        medians = _compute_weighted_medians(
            sketch.values, sketch._get_weights(), sketch._get_codes(), self.group_count
        )
        return medians[0] if self.codes is None else medians

    @cached_property
    def _final(self) -> Self:
        """The sketch with the values since the last compression truncated like the others."""
        return self if self.is_exact else self._compress()

    def _get_weights(self) -> FloatArray:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def _get_codes(self) -> IntegerArray:
        return np.zeros(len(self.values), np.intp) if self.codes is None else self.codes

    def _compress(self) -> Self:
        """Keep the largest number of mantissa bits that leaves the sketch half empty."""
        shift, weights = _EXACT_BITS - _MAX_TRUNCATED_BITS, self._get_weights()
        keys = (
            self._get_codes().astype(np.int64) << _VALUE_BITS | self.values.view(np.int64) >> shift
        )
        for bits in range(
            min(self.mantissa_bits, _MAX_TRUNCATED_BITS), _MIN_TRUNCATED_BITS - 1, -1
        ):
            keys, inverse = np.unique(keys & -1 << _MAX_TRUNCATED_BITS - bits, return_inverse=True)
            weights = np.bincount(inverse, weights).astype(np.float64)
            if len(keys) <= MAX_ENTRY_COUNT // 2:
                break
        values = (keys % (1 << _VALUE_BITS) << shift).view(np.float64)
        codes = None if self.codes is None else keys >> _VALUE_BITS
        return type(self)(values, weights, codes, self.group_count, bits)


def _compute_median(values: FloatArray) -> float:
    """Partition in place at one index, which is faster than at the three of `numpy.median`."""
    middle = len(values) // 2
    values.partition(middle)
    return float(
        values[middle] if len(values) % 2 else values[middle] / 2 + values[:middle].max() / 2
    )


def _compute_weighted_medians(
    values: FloatArray, weights: FloatArray, codes: IntegerArray, group_count: int
) -> FloatArray:
    order = np.argsort(values)
    if group_count > 1:
        order = order[np.argsort(codes[order], kind="stable")]
    values, weights, codes = values[order], weights[order], codes[order]
    totals = np.bincount(codes, weights, group_count)
    # Each group's weights sum to 1, so one cumulative sum serves groups of any magnitude.
    cumulative = np.cumsum(weights / totals[codes])
    is_present = totals > 0
    ends = cumulative[np.cumsum(np.bincount(codes)[is_present[: codes[-1] + 1]]) - 1]
    midpoints = (np.append(0, ends[:-1]) + ends) / 2
    tolerance = 1e-9  # above the rounding error of the sum, and below the weight of one row
    lower = values[cumulative.searchsorted(midpoints - tolerance)]
    upper = values[cumulative.searchsorted(midpoints + tolerance)]
    medians = np.full(group_count, np.nan)
    medians[is_present] = lower / 2 + upper / 2
    return medians
