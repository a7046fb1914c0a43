"""Detection of target leakage: columns that determine the actual value."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from offby.array_types import FloatArray
from offby.subsampling import make_stride_slice

MAX_SAMPLE_ROWS = 2000
MIN_ROWS, MIN_MATCHES = 5, 8
MAX_TERMS = 6
MIN_FULL_MATCH_FRACTION = 0.99
# A fitted factor or a rank order agrees by coincidence more easily than a copy does.
MIN_MULTIPLE_ROWS, MIN_MONOTONIC_ROWS = 20, 100
_MAX_MAGNITUDE_RATIO = 1e6  # to the median; leaves 6 of the 12 digits that tolerances assume


@dataclass(frozen=True)
class Leak:
    """Columns that determine the actual value.

    Attributes
    ----------
    kind
        How: a copy, a constant multiple, a monotonic function, or a sum or product of columns.
    match_fraction
        For a copy, sum or product, the fraction of rows on which the relation holds.
    factor
        For a multiple, actual / column.
    signs
        For a sum, each column's coefficient; for a product, its exponent. Positive ones are first.
    """

    kind: Literal["copy", "multiple", "monotonic", "sum", "product"]
    columns: tuple[str, ...]
    actual_name: str
    match_fraction: float = 1.0
    factor: float = 1.0
    signs: tuple[int, ...] = (1,)


def _drop_extremes(values: FloatArray) -> FloatArray:
    """Drop the values so large that their rounding error would cover the differences of others."""
    magnitudes = np.abs(values)
    if not magnitudes.any():
        return values
    limit = float(np.median(magnitudes[magnitudes > 0])) * _MAX_MAGNITUDE_RATIO
    return values[magnitudes <= limit]


def estimate_rounding_tolerance(values: FloatArray) -> float:
    """Return half the last decimal unit that `values` use, or else their floating-point precision.

    Multiples of ten are more often prices or sizes than rounded values, so they count as integers.

    >>> estimate_rounding_tolerance(np.array([1.25, 3.5]))
    0.005
    >>> estimate_rounding_tolerance(np.array([120.0, 350.0]))
    0.5
    """
    values = _drop_extremes(values[np.isfinite(values)][:200])
    magnitude = float(np.abs(values).max(initial=0))
    if magnitude < 1e-290:
        return 0.0
    steps = 10.0 ** (np.floor(np.log10(magnitude)) - np.arange(12))
    scaled = values[:, None] / steps
    is_on_grid = (np.abs(scaled - np.round(scaled)) < 1e-4).all(axis=0)
    if is_on_grid.any():
        return min(float(steps[is_on_grid.argmax()]), 1.0) / 2
    is_float32 = magnitude < 1e38 and (values.astype(np.float32) == values).all()
    return magnitude * (2.0**-24 if is_float32 else 1e-12)


@np.errstate(all="ignore")
def find_leaks(
    actual: FloatArray, columns: Mapping[str, FloatArray], actual_name: str
) -> list[Leak]:
    """Find columns that, alone or combined, equal `actual` up to rounding. Leaks are disjoint."""
    rows = make_stride_slice(len(actual) - 1, MAX_SAMPLE_ROWS)
    matcher = _TargetMatcher(actual[rows], actual_name)
    remaining = {name: values[rows] for name, values in columns.items()}
    leaks: list[Leak] = []

    def record_leak(leak: Leak) -> None:
        leaks.append(leak)
        for name in leak.columns:
            del remaining[name]

    def scan_columns(min_fraction: float, match: Callable[[str, FloatArray], Leak | None]) -> None:
        for name, values in list(remaining.items()):
            if leak := matcher.match_copy(name, values, min_fraction) or match(name, values):
                record_leak(leak)

    scan_columns(MIN_FULL_MATCH_FRACTION, matcher.match_multiple)
    for match_combination in (matcher.match_sum, matcher.match_product):
        while leak := match_combination(remaining):
            record_leak(leak)
    # A term of a sum equals the sum where the other terms are zero, so partial copies come last.
    scan_columns(0.0, matcher.match_monotonic)
    return leaks


class _TargetMatcher:
    """Tests each kind of relation between candidate columns and the actual values."""

    def __init__(self, actual: FloatArray, actual_name: str) -> None:
        self._actual, self._actual_name = actual, actual_name
        self._column_roundings: dict[str, float] = {}
        self._sorted_actual = np.sort(actual)
        self._rounding = estimate_rounding_tolerance(actual)
        actual = _drop_extremes(actual)
        magnitude = float(np.abs(actual).max())
        self._epsilon = 1e-15 * magnitude
        self._standard_deviation = magnitude * float(np.std(actual / magnitude))

    def match_copy(self, name: str, values: FloatArray, min_fraction: float) -> Leak | None:
        """Match a column that equals the actual value on more than `min_fraction` of rows."""
        # Two values on the same decimal grid are equal or a whole step apart.
        rounding = self._get_column_rounding(name, values)
        same_grid = rounding == self._rounding
        tolerance = self._epsilon if same_grid else self._compute_tolerance(rounding)
        fraction = self._compute_match_fraction(values, tolerance)
        if fraction <= min_fraction:
            return None
        return Leak("copy", (name,), self._actual_name, fraction)

    def match_multiple(self, name: str, values: FloatArray) -> Leak | None:
        """Match the actual value in another unit. The factor is fitted, so all rows must agree."""
        is_finite = np.isfinite(values)
        if is_finite.sum() < MIN_MULTIPLE_ROWS:
            return None
        values, actual = values[is_finite], self._actual[is_finite]
        largest = np.argpartition(np.abs(values), -len(values) // 4)[-len(values) // 4 :]
        factor = float(np.median(actual[largest] / values[largest]))
        tolerance = 2 * self._compute_tolerance(
            abs(factor) * self._get_column_rounding(name, values)
        )
        is_match = np.abs(values * factor - actual) <= tolerance
        if (
            tolerance < 0.02 * self._standard_deviation
            and is_match.mean() > MIN_FULL_MATCH_FRACTION
            and len(np.unique(actual[is_match])) > 2
            and round(factor, 2) != 1
        ):
            return Leak("multiple", (name,), self._actual_name, factor=factor)
        return None

    def match_monotonic(self, name: str, values: FloatArray) -> Leak | None:
        """Match a monotonic function of the actual value, such as its logarithm or its bin."""
        is_finite = np.isfinite(values)
        values, actual = values[is_finite], self._actual[is_finite]
        if len(values) < MIN_MONOTONIC_ROWS or not abs(np.corrcoef(values, actual)[0, 1]) > 0.2:
            return None
        for signed in (values, -values):
            order = np.lexsort([signed, actual])
            steps, gaps = np.diff(signed[order]), np.diff(actual[order])
            if (steps >= 0).all() and _has_dense_steps(steps, gaps) and not _is_counter(values):
                return Leak("monotonic", (name,), self._actual_name)
        return None

    def match_sum(self, columns: Mapping[str, FloatArray]) -> Leak | None:
        """Match a signed sum of up to `MAX_TERMS` columns."""
        for names, signs in _iter_unit_coefficient_fits(columns, self._actual):
            terms = np.column_stack([columns[name] for name in names])
            tolerance = self._compute_tolerance(sum(map(estimate_rounding_tolerance, terms.T)))
            if fraction := self._compute_match_fraction(np.nan_to_num(terms) @ signs, tolerance):
                return self._build_combination("sum", names, signs, fraction)
        return None

    def match_product(self, columns: Mapping[str, FloatArray]) -> Leak | None:
        """Match a product or quotient of columns, which is a signed sum of their logarithms."""
        is_positive = self._actual > 0
        logarithms = {
            name: np.log(values[is_positive])
            for name, values in columns.items()
            if np.mean(values > 0) > 0.9
        }
        log_actual = np.log(self._actual[is_positive])
        for names, signs in _iter_unit_coefficient_fits(logarithms, log_actual):
            terms = np.column_stack([columns[name] for name in names])
            product = np.prod(terms**signs, axis=1)
            roundings = np.array([*map(estimate_rounding_tolerance, terms.T)])
            roundings[roundings == 0.5] = 0  # integers, such as quantities, are exact
            derivatives = np.nan_to_num(np.abs(product[:, None] / terms), posinf=0).max(axis=0)
            tolerance = self._compute_tolerance(derivatives @ roundings)
            if fraction := self._compute_match_fraction(product, tolerance):
                return self._build_combination("product", names, signs, fraction)
        return None

    def _build_combination(
        self,
        kind: Literal["sum", "product"],
        names: Sequence[str],
        signs: FloatArray,
        fraction: float,
    ) -> Leak:
        order = np.argsort(-signs, kind="stable")
        columns = tuple(names[index] for index in order)
        return Leak(kind, columns, self._actual_name, fraction, signs=tuple(map(int, signs[order])))

    def _get_column_rounding(self, name: str, values: FloatArray) -> float:
        if name not in self._column_roundings:
            self._column_roundings[name] = estimate_rounding_tolerance(values)
        return self._column_roundings[name]

    def _compute_tolerance(self, propagated_rounding: float) -> float:
        """Return the largest difference that rounding of the inputs and the target can explain."""
        return self._epsilon + 0.999 * self._rounding + propagated_rounding

    def _compute_match_fraction(self, candidate: FloatArray, tolerance: float) -> float:
        """Return the larger significant fraction: of exact matches, or of those in `tolerance`."""
        return max(self._test_matches(candidate, limit) for limit in (tolerance, self._epsilon))

    def _test_matches(self, candidate: FloatArray, tolerance: float) -> float:
        """Return the fraction of matching rows, or 0 if coincidence could explain them.

        A strong predictor also matches some rows, but has about as many near matches. Values that
        many rows share, such as zero in both columns, are no evidence.
        """
        distance, row_count = np.abs(candidate - self._actual), len(candidate)
        is_match = distance <= tolerance
        match_count = is_match.sum()
        if row_count < MIN_ROWS or match_count < min(MIN_MATCHES, row_count):
            return 0.0
        value_counts = np.unique(self._actual[is_match], return_counts=True)[1]
        if match_count == row_count:
            is_precise = tolerance < 0.2 * self._standard_deviation or not distance.any()
            return float(len(value_counts) > 1 and is_precise)
        informative_count = match_count - np.sort(value_counts)[-2:].sum()
        near_limit = tolerance + 2.02 * max(tolerance, self._rounding)
        near_count = np.count_nonzero((distance > tolerance) & (distance <= near_limit))
        if informative_count < max(MIN_MATCHES, 0.05 * row_count, 20 * near_count):
            return 0.0
        upper = self._sorted_actual.searchsorted(candidate + tolerance, "right")
        lower = self._sorted_actual.searchsorted(candidate - tolerance)
        expected_count = (upper - lower).sum() / row_count  # under a random permutation
        return float(is_match.mean()) if match_count >= 1.5 * expected_count else 0.0


def _has_dense_steps(steps: FloatArray, gaps: FloatArray) -> bool:
    """Return whether a column steps up between actual values that are a typical distance apart.

    If it steps only across wide gaps, the actual values cluster around its levels, as they do for
    a strong discrete predictor.
    """
    steps, gaps = steps[gaps > 0], gaps[gaps > 0]
    if np.count_nonzero(steps) < 4 or len(gaps) < 20:
        return False
    relative_gaps = 2 * gaps[1:-1] / (gaps[:-2] + gaps[2:])
    return bool(np.median(relative_gaps[steps[1:-1] > 0]) < 4)


def _is_counter(values: FloatArray) -> bool:
    """Return whether a column is a regular sequence, which any cumulative target would follow."""
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all()) and len(np.unique(steps)) <= 5


def _iter_unit_coefficient_fits(
    columns: Mapping[str, FloatArray], target: FloatArray
) -> Iterator[tuple[list[str], FloatArray]]:
    """Fit `target` by forward selection, and yield the names and signs of coefficients near ±1."""
    if len(columns) < 2 or len(target) < MIN_MATCHES:
        return
    names = list(columns)
    centered = np.nan_to_num(np.array([*columns.values(), target]), posinf=0, neginf=0)
    scales = np.abs(centered).max(axis=1)
    scales[scales == 0] = 1
    centered /= scales[:, None]
    centered -= centered.mean(axis=1, keepdims=True)
    residuals, min_squares = centered.copy(), 1e-18 * np.square(centered).sum(axis=1)
    selected: list[int] = []
    for _ in range(min(MAX_TERMS + 2, len(names), len(target) - 4)):
        squares = np.einsum("ij,ij->i", residuals, residuals)
        gains = np.where(squares > min_squares, (residuals @ residuals[-1]) ** 2 / squares, 0)[:-1]
        if squares[-1] <= min_squares[-1] or not gains.max() > 0:
            return
        selected.append(best := int(gains.argmax()))
        residuals -= np.outer(residuals @ residuals[best] / squares[best], residuals[best])
        solution = np.linalg.lstsq(centered[selected].T, centered[-1])[0]
        slopes = solution * scales[-1] / scales[selected]
        is_unit = np.abs(np.abs(slopes) - 1) < 0.25
        if 2 <= is_unit.sum() <= MAX_TERMS and is_unit[-1]:
            terms = sorted(zip(np.array(selected)[is_unit], np.sign(slopes[is_unit]), strict=True))
            yield [names[index] for index, _ in terms], np.array([sign for _, sign in terms])
