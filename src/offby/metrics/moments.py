"""Weighted moments of the errors and actual values: the fused kernel of the default metrics.

Mean squares are stored relative to a scale that is a power of two near the magnitude of the data.
Rescaling is then exact, and no square overflows or underflows. The mean of the actual values is an
anchor, taken from the data, plus an offset, so that values near 10¹² keep their digits in a merge.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from offby.array_types import FloatArray, IntegerArray, NumericArray

# A block fits in the CPU cache, yet takes long enough that threads seldom wait for the GIL. Its
# vectors are below the length at which BLAS starts threads.
_VECTOR_LENGTH, _BUFFER_SIZE = 1 << 13, 1 << 18
_SCALED_BLOCK_SIZE = 1 << 14  # scaling needs about ten temporary arrays
_ONES = np.ones(_VECTOR_LENGTH)
_MIN_FLOAT = 5e-324
_MAX_CANCELLATION = 64  # of offset² / variance; subtracting offset² then loses at most 6 bits


class Moments(NamedTuple):
    """Weighted moments. Each field is a scalar, or an array with one element per group."""

    row_count: Any = 0
    weight: Any = 0.0
    max_error: Any = 0.0
    bias: Any = 0.0
    mae: Any = 0.0
    mean_square: Any = 0.0  # of error / error_scale
    error_scale: Any = _MIN_FLOAT
    anchor: Any = 0.0
    offset: Any = 0.0
    variance: Any = 0.0  # of actual / actual_scale
    actual_scale: Any = _MIN_FLOAT

    @property
    def rmse(self) -> Any:
        """The root mean squared error."""
        return np.sqrt(self.mean_square) * self.error_scale

    @property
    def mean(self) -> Any:
        """The mean of the actual values."""
        return self.anchor + self.offset

    @property
    def standard_deviation(self) -> Any:
        """The standard deviation of the actual values."""
        return np.sqrt(self.variance) * self.actual_scale

    @np.errstate(all="ignore")
    def merge(self, other: "Moments") -> "Moments":
        """Return the moments of the union of both row sets (Chan, Golub and LeVeque's update)."""
        if type(self.row_count) is int and not self.row_count:
            return other
        left, right = compute_weight_fractions(self.weight, other.weight)
        # The side with more weight keeps its anchor, so the offset stays within the data's range.
        anchor = np.where(left >= right, self.anchor, other.anchor)[()]
        left_offset = self.anchor - anchor + self.offset
        right_offset = other.anchor - anchor + other.offset
        difference = np.where((left > 0) & (right > 0), right_offset - left_offset, 0.0)
        error_scale = np.maximum(self.error_scale, other.error_scale)
        actual_scale = np.maximum(
            np.maximum(self.actual_scale, other.actual_scale),
            _round_to_power_of_two(abs(difference)),
        )
        return Moments(
            row_count=self.row_count + other.row_count,
            weight=self.weight + other.weight,
            max_error=np.maximum(self.max_error, other.max_error),
            bias=left * self.bias + right * other.bias,
            mae=left * self.mae + right * other.mae,
            mean_square=left * self.mean_square * (self.error_scale / error_scale) ** 2
            + right * other.mean_square * (other.error_scale / error_scale) ** 2,
            error_scale=error_scale,
            anchor=anchor,
            offset=left * left_offset + right * right_offset,
            variance=left * self.variance * (self.actual_scale / actual_scale) ** 2
            + right * other.variance * (other.actual_scale / actual_scale) ** 2
            + left * right * (difference / actual_scale) ** 2,
            actual_scale=actual_scale,
        )

    def select_groups(self, index: Any) -> "Moments":
        """Index every field with `index`."""
        return Moments(*(field[index] for field in self))

    def scatter_groups(self, indices: IntegerArray, group_count: int) -> "Moments":
        """Return the moments of `group_count` groups: these at `indices`, and the others empty."""
        pairs = zip(self, Moments(), strict=True)
        return Moments(
            *(scatter_values(field, indices, group_count, fill) for field, fill in pairs)
        )


def scatter_values(values: Any, indices: IntegerArray, size: int, fill: float = 0.0) -> Any:
    """Return an array whose last axis has `size` elements: `values` at `indices`, else `fill`."""
    result = np.full((*values.shape[:-1], size), fill)
    result[..., indices] = values
    return result


def compute_weight_fractions(left_weight: Any, right_weight: Any) -> tuple[Any, Any]:
    """Return each weight as a fraction of their sum, or zeros if the sum is 0."""
    total = np.maximum(left_weight + right_weight, _MIN_FLOAT)
    return left_weight / total, right_weight / total


def compute_moments(
    actual: NumericArray, predicted: NumericArray, weight: NumericArray | None = None
) -> Moments:
    """Return the moments of finite rows with non-negative weights."""
    return compute_unscaled_moments(actual, predicted, weight) or reduce(
        Moments.merge, _iter_scaled_moments(actual, predicted, weight), Moments()
    )


@np.errstate(all="ignore")
def compute_unscaled_moments(
    actual: NumericArray, predicted: NumericArray, weight: NumericArray | None
) -> Moments | None:
    """Compute the moments from unscaled power sums, or return None if that could lose precision.

    A NaN, an infinity or a negative weight also returns None, so valid arrays need no other check.
    """
    if not len(actual):
        return Moments()
    anchor = float(actual[0])
    for _ in range(2):
        max_error, sums = _sum_powers(actual, predicted, weight, anchor)
        total, error_sum, square_sum, absolute_sum, deviation_sum, deviation_square_sum = sums
        # A sum of squares can also be zero through underflow.
        is_perfect = square_sum == 0 and max_error == 0
        is_constant = deviation_square_sum == 0 and actual.min() == actual.max()
        if not (
            _is_in_range(total)
            and (is_perfect or _is_in_range(square_sum))
            and (is_constant or _is_in_range(deviation_square_sum))
        ):
            return None
        offset = deviation_sum / total
        variance = deviation_square_sum / total - offset * offset
        if is_constant or offset * offset < _MAX_CANCELLATION * variance:
            return Moments(
                len(actual), total, max_error, error_sum / total, absolute_sum / total,
                square_sum / total, _MIN_FLOAT if is_perfect else 1.0,
                anchor, offset, variance, _MIN_FLOAT if is_constant else 1.0,
            )  # fmt: skip
        anchor += offset
    return None


def _is_in_range(total: Any) -> Any:
    return (total > 1e-100) & (total < 1e100)


def _sum_powers(
    actual: NumericArray, predicted: NumericArray, weight: NumericArray | None, anchor: float
) -> tuple[float, list[float]]:
    """Return max |e| and the weighted sums of 1, e, e², |e|, d and d², with d = y − anchor."""
    row_count = len(actual)
    sums = np.empty((6, -(-row_count // _VECTOR_LENGTH)))
    array_count = 1 if weight is None else 2
    buffer = _allocate_aligned(min(row_count * array_count, _BUFFER_SIZE))
    max_error = 0.0
    for start, vector_count, length in _iter_blocks(row_count, _BUFFER_SIZE // array_count):
        rows, shape = slice(start, start + vector_count * length), (vector_count, length)
        out = sums[:, start // _VECTOR_LENGTH : start // _VECTOR_LENGTH + vector_count]
        y, ones = actual[rows].reshape(shape), _ONES[:length]
        value = weighted = buffer[: y.size].reshape(shape)
        np.subtract(y, predicted[rows].reshape(shape), out=value, dtype=np.float64)
        if weight is None:
            w, min_weight, out[0] = ones, 1.0, length
        else:
            w = np.asarray(weight[rows], dtype=np.float64).reshape(shape)
            min_weight = w.min()
            out[0] = np.vecdot(w, ones) if min_weight >= 0 else np.nan
            weighted = np.multiply(w, value, out=buffer[-y.size :].reshape(shape))
        np.vecdot(weighted, ones, out=out[1])
        np.vecdot(weighted, value, out=out[2])
        np.vecdot(np.abs(value, out=value), w, out=out[3])
        max_error = max(max_error, float((value if min_weight > 0 else value * (w > 0)).max()))
        np.subtract(y, anchor, out=value, dtype=np.float64)
        if weight is not None:
            np.multiply(w, value, out=weighted)
        np.vecdot(weighted, ones, out=out[4])
        np.vecdot(weighted, value, out=out[5])
    return max_error, sums.sum(axis=1).tolist()


def _iter_blocks(row_count: int, block_size: int) -> Iterator[tuple[int, int, int]]:
    """Yield (start, vector count, vector length) for the full blocks, then for the remainder."""
    end = row_count - row_count % _VECTOR_LENGTH
    for start in range(0, end, block_size):
        yield start, min(block_size, end - start) // _VECTOR_LENGTH, _VECTOR_LENGTH
    if row_count > end:
        yield end, 1, row_count - end


def _allocate_aligned(size: int) -> FloatArray:
    """Allocate a buffer that starts on a cache line, where vector stores are fastest."""
    if size < _VECTOR_LENGTH:
        return np.empty(size)
    buffer = np.empty(size + 8)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + size]


def _iter_scaled_moments(
    actual: NumericArray, predicted: NumericArray, weight: NumericArray | None
) -> Iterator[Moments]:
    for start in range(0, len(actual), _SCALED_BLOCK_SIZE):
        rows = slice(start, start + _SCALED_BLOCK_SIZE)
        y, p = actual[rows].astype(np.float64), predicted[rows].astype(np.float64)
        w = None if weight is None else weight[rows].astype(np.float64)
        yield compute_grouped_moments(np.zeros(len(y), dtype=np.intp), 1, y, p, w).select_groups(0)


@np.errstate(all="ignore")
def compute_grouped_moments(
    codes: IntegerArray,
    group_count: int,
    actual: FloatArray,
    predicted: FloatArray,
    weight: FloatArray | None,
) -> Moments:
    """Return the moments of each group, for values of any magnitude. `codes` assigns the groups."""
    codes = codes.astype(np.intp, copy=False)
    row_counts = np.bincount(codes, minlength=group_count)
    if weight is not None and not weight.all():
        mask = weight > 0
        codes, actual, predicted, weight = codes[mask], actual[mask], predicted[mask], weight[mask]
    total = (
        row_counts.astype(np.float64) if weight is None else np.bincount(codes, weight, group_count)
    )
    weight_scale = _round_to_power_of_two(total)
    scaled_weight = None if weight is None else weight / weight_scale[codes]
    divisor = np.maximum(total if weight is None else total / weight_scale, 1.0)

    def compute_means(values: FloatArray) -> Any:
        weighted = values if scaled_weight is None else scaled_weight * values
        return np.bincount(codes, weighted, group_count) / divisor

    def compute_maxima(magnitudes: FloatArray) -> FloatArray:
        maxima = np.zeros(group_count)
        np.maximum.at(maxima, codes, magnitudes)
        return maxima

    def scale_values(values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Divide `values` in place if their squares need it. Return the scales and mean squares."""
        squares = values * values
        mean_square = compute_means(squares)
        is_zero = mean_square == 0
        if (is_zero | _is_in_range(mean_square)).all() and not (
            is_zero.any() and np.count_nonzero(squares != 0) < np.count_nonzero(values != 0)
        ):
            return np.where(is_zero, _MIN_FLOAT, 1.0), mean_square
        scale = _round_to_power_of_two(compute_maxima(np.abs(values)))
        values /= scale[codes]
        return scale, compute_means(values * values)

    error = actual - predicted
    error_scale, mean_square = scale_values(error)
    bias = compute_means(error)
    np.abs(error, out=error)
    anchor = np.zeros(group_count)
    anchor[codes] = actual
    for is_last_attempt in (False, False, True):
        deviation = actual - anchor.take(codes)
        actual_scale, variance = scale_values(deviation)
        offset = compute_means(deviation)
        variance -= offset * offset
        if is_last_attempt or (offset * offset <= _MAX_CANCELLATION * variance).all():
            break
        anchor += offset * actual_scale
    return Moments(
        row_count=row_counts,
        weight=total,
        max_error=compute_maxima(error) * error_scale,
        bias=bias * error_scale,
        mae=compute_means(error) * error_scale,
        mean_square=mean_square,
        error_scale=error_scale,
        anchor=anchor,
        offset=offset * actual_scale,
        variance=variance,
        actual_scale=actual_scale,
    )


def _round_to_power_of_two(value: Any) -> Any:
    """Return the largest power of two that does not exceed `value`."""
    return np.ldexp(0.5, np.frexp(np.maximum(value, _MIN_FLOAT))[1])
