"""Find a segment with large errors and a sign that the model's inputs are wrong in it.

Such errors have both signs, so correcting the predictions would remove few of them. What a repair
of the inputs would remove is the segment's squared error beyond that of the other rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from offby.array_types import BooleanArray, FloatArray
from offby.slices.binning import NumberBins
from offby.slices.partitions import RowDependence
from offby.slices.predicates import Predicate, create_equality_condition
from offby.slices.results import Corruption
from offby.slices.scatter import MIN_SCATTER_RATIO, compute_relative_residuals
from offby.slices.search.binned_table import CONTROL, BinnedTable
from offby.slices.search.description import Describer, Description
from offby.slices.search.patterns import Pattern, PatternSearch
from offby.slices.search.validation import compute_z_score

_MIN_ROWS, _MAX_FRACTION = 8, 0.45
_MIN_LEVELS = 4  # with fewer, the other values have no range to be out of
_MIN_Z_SCORE = 3.0
_MIN_SHARE = 0.02  # of the squared error
_MIN_UNEXPLAINED_FRACTION = 1 / 3  # of the excess, after the shifts; else they describe it better
# Of a difference between two predictions, at least this fraction is error.
_MIN_SLOPE = 0.5
# An input that comes from other rows adds its effect's variance twice: the true effect is absent,
# and a false one is present. So the slope on the predictions explains up to half of the excess.
_MIN_SLOPE_FRACTION = 0.25
# Of a chi-squared statistic, beyond the penalty for the number of segments.
_MIN_SCORE = 8.0
_MIN_ISOLATED_Z_SCORE = 5.0  # for the worst of all values of all numbers
# Of the errors at one value, to those of the rows with the nearest values.
_MIN_NEIGHBOR_RATIO, _MIN_NEIGHBOR_ROWS = 1.8, 20


@dataclass(frozen=True)
class CorruptSegment:
    """`pattern.explained` is the excess of the weighted mean square that the segment causes."""

    corruption: Corruption
    pattern: Pattern

    @property
    def mask(self) -> BooleanArray:
        """True for each row of the segment."""
        return self.pattern.description.values > 0


class CorruptionSearch:
    """Searches the errors from which `shifts` were found. `predicted` is in their unit."""

    def __init__(
        self,
        table: BinnedTable,
        predicted: FloatArray,
        weights: FloatArray,
        dependence: RowDependence,
        shifts: PatternSearch,
    ) -> None:
        self._table, self._predicted, self._dependence = table, predicted, dependence
        self._weights, self._residuals = weights / weights.sum(), shifts.residuals
        self._errors = shifts.bounded_outcome - np.median(shifts.bounded_outcome)
        self._relative = compute_relative_residuals(predicted, self._errors)
        self._sizes = self._standardize(np.sqrt(self._relative))  # nearly normal

    def find_segment(self) -> CorruptSegment | None:
        """Return the clearest corrupt segment, if there is one."""
        # A placeholder is the most specific cause, and its rows often meet the other criteria too.
        segments = list(filter(None, self._iter_placeholders()))
        segments = segments or list(filter(None, [self._find_decoupled(), *self._iter_isolated()]))
        return max(segments, key=lambda each: each.pattern.explained, default=None)

    def _iter_numbers(self) -> Iterator[tuple[int, NumberBins, FloatArray]]:
        """Yield the index, bins and values of each numeric view that has enough levels."""
        table = self._table
        for index, bins in enumerate(table.bins):
            is_control = table.column_indices[index] == CONTROL
            if not is_control and isinstance(bins, NumberBins) and len(bins.medians) >= _MIN_LEVELS:
                yield index, bins, table.frame.get_values(bins.view).to_numpy()

    def _iter_placeholders(self) -> Iterator[CorruptSegment | None]:
        """Test each number's extremes and 0, where they are repeated and out of line."""
        magnitudes = np.abs(self._errors)
        for view_index, bins, values in self._iter_numbers():
            for value in {0.0, float(np.nanmin(values)), float(np.nanmax(values))}:
                if not self._has_large_errors(values == value, magnitudes):
                    continue
                is_zero = not (value or bins.levels)  # among few levels, 0 is an ordinary one
                ratios = self._compare_with_neighbors(values, 0, magnitudes) if is_zero else []
                if min(ratios, default=0) > _MIN_NEIGHBOR_RATIO or _is_remote(values, value):
                    ranks = magnitudes.argsort(kind="stable").argsort() / len(magnitudes)
                    yield self._test_value(
                        "placeholder", view_index, value, self._standardize(ranks)
                    )

    def _iter_isolated(self) -> Iterator[CorruptSegment | None]:
        """Test each number's worst value. Natural scatter changes gradually along a number."""
        table, weights = self._table, self._weights
        z_scores = table.membership @ (weights * self._sizes)
        z_scores /= np.sqrt(table.membership @ weights**2) + 1e-300
        for view_index, bins, values in self._iter_numbers():
            bin_z_scores = z_scores[table.offsets[view_index] :][: len(bins.medians)]
            value = float(bins.medians[bin_z_scores.argmax()])
            if bin_z_scores.max() < _MIN_ISOLATED_Z_SCORE:
                continue
            ratios = self._compare_with_neighbors(values, value, self._relative)
            is_isolated = len(ratios) == 2 and min(ratios) > _MIN_NEIGHBOR_RATIO
            if is_isolated and self._has_large_errors(values == value, self._relative):
                yield self._test_value("isolated", view_index, value, self._sizes)

    def _compare_with_neighbors(
        self, values: FloatArray, value: float, magnitudes: FloatArray
    ) -> list[float]:
        """Return the ratios of `magnitudes` at `value` to those just below it and just above it."""
        inside, ratios = self._compute_mean(magnitudes, values == value), []
        count = max(int(np.count_nonzero(values == value)), _MIN_NEIGHBOR_ROWS)
        for signed, bound in ((values, value), (-values, -value)):
            if len(beyond := np.sort(signed[signed > bound])) >= _MIN_ROWS:
                is_near = (signed > bound) & (signed <= beyond[:count][-1])
                ratios.append(inside / (self._compute_mean(magnitudes, is_near) + 1e-300))
        return ratios

    def _test_value(
        self, corruption: Corruption, view_index: int, value: float, sizes: FloatArray
    ) -> CorruptSegment | None:
        condition = create_equality_condition(self._table.bins[view_index].view, value)
        indicator = condition.compute_mask(self._table.frame).astype(np.float64)
        description = Description("segment", (Predicate((condition,)),), indicator)
        return self._test_segment(corruption, view_index, description, sizes)

    def _find_decoupled(self) -> CorruptSegment | None:
        """Test each view's best segment for predictions that vary without the actual values."""
        table, sizes = self._table, self._sizes
        scores, is_decoupled = self._score_segments()
        for index in table.segments.find_view_maxima(scores):
            if scores[index] < _MIN_SCORE or not is_decoupled[index]:
                continue
            segment, weights = table.segments.get_segment(index), self._weights * table.row_count
            describer = Describer(table, sizes, sizes, weights, positive_only=True)
            description = describer.describe_segments([segment])
            if self._has_large_errors(description.values > 0, self._relative):
                return self._test_segment("decoupled", segment.view_index, description, sizes)
        return None

    @np.errstate(all="ignore")
    def _score_segments(self) -> tuple[FloatArray, BooleanArray]:
        """Add the chi-squared statistics of the errors' size and of their slope on predictions.

        Also return whether each segment's slope is clearly, and far, below the overall one.
        """
        table, weights = self._table, self._weights

        def sum_segments(values: FloatArray) -> FloatArray:
            return table.segments.sum_bins(table.membership @ (weights * values))

        def center_products(values: FloatArray) -> FloatArray:
            values = values - regressor * (weights @ (regressor * values))
            return np.asarray(sum_segments(regressor * values) - means * sum_segments(values))

        predicted = self._predicted.clip(*np.quantile(self._predicted, [0.01, 0.99]))
        regressor = self._standardize(predicted / np.abs(predicted).max())
        fractions = sum_segments(np.ones(table.row_count))
        means = sum_segments(regressor) / fractions
        bounded = self._standardize(np.tanh(self._errors / (3 * weights @ np.abs(self._errors))))
        squares = weights * bounded * bounded
        moments = [sum_segments(regressor**power * squares) for power in range(3)]
        variances = moments[2] - 2 * means * moments[1] + means * means * moments[0]
        slope_z_scores = -center_products(bounded) / np.sqrt(variances)
        spreads = sum_segments(regressor**2) - means * means * fractions
        slopes = center_products(self._errors) / spreads
        excesses = sum_segments(self._errors**2 - weights @ self._errors**2) / (1 - fractions)
        size_z_scores = sum_segments(self._sizes) / np.sqrt(sum_segments(weights) * (1 - fractions))
        scores = slope_z_scores**2 + size_z_scores**2 - table.segments.penalties
        is_allowed = (slope_z_scores > 1) & (size_z_scores > 0) & (fractions <= _MAX_FRACTION)
        is_allowed &= np.isfinite(scores)
        is_allowed &= table.column_indices[table.segments.view_indices] != CONTROL
        is_steep = slopes < -_MIN_SLOPE * (weights @ (regressor * predicted))
        is_steep &= slopes * slopes * spreads > _MIN_SLOPE_FRACTION * excesses
        return (
            np.where(is_allowed, scores - 2 * math.log(len(table.bins)), -np.inf),
            is_steep & (slope_z_scores > _MIN_Z_SCORE),
        )

    def _has_large_errors(self, mask: BooleanArray, magnitudes: FloatArray) -> bool:
        if np.count_nonzero(mask) < _MIN_ROWS or self._weights @ mask > _MAX_FRACTION:
            return False
        inside, outside = (self._compute_mean(magnitudes, each) for each in (mask, ~mask))
        return inside > MIN_SCATTER_RATIO * outside

    def _test_segment(
        self, corruption: Corruption, view_index: int, description: Description, sizes: FloatArray
    ) -> CorruptSegment | None:
        """Test the excess error, and `sizes`: a standardized, light-tailed measure of errors."""
        mask, weights = description.values > 0, self._weights * self._table.row_count
        excess = self._compute_excess(self._errors, mask)
        if excess < _MIN_SHARE * self._weights @ self._errors**2:
            return None
        if self._compute_excess(self._residuals, mask) < _MIN_UNEXPLAINED_FRACTION * excess:
            return None
        # Runs of similar errors that the segment explains are not correlation.
        partitions = [self._dependence.records, *self._dependence.list_partitions(sizes * ~mask)]
        record_z_score, *z_scores = (
            compute_z_score(description.values, [sizes], weights, each, has_unit_variance=not index)
            for index, each in enumerate(partitions)
        )
        if record_z_score <= _MIN_Z_SCORE:
            return None
        is_confirmed = min(z_scores, default=math.inf) > _MIN_Z_SCORE
        residuals = self._errors - self._weights @ self._errors
        column, clusters = int(self._table.column_indices[view_index]), partitions[-1].clusters
        pattern = Pattern(column, description, excess, excess, residuals, clusters, is_confirmed)
        return CorruptSegment(corruption, pattern)

    def _compute_excess(self, errors: FloatArray, mask: BooleanArray) -> float:
        """Return how much the mean square would fall if the rows `mask` were like the others."""
        squares = errors * errors
        return float(self._weights @ squares) - self._compute_mean(squares, ~mask)

    def _compute_mean(self, values: FloatArray, rows: BooleanArray) -> float:
        return float(np.average(values[rows], weights=self._weights[rows]))

    def _standardize(self, values: FloatArray) -> FloatArray:
        centered = values - self._weights @ values
        return np.asarray(centered / (math.sqrt(self._weights @ centered**2) or 1.0))


@np.errstate(over="ignore")
def _is_remote(values: FloatArray, value: float) -> bool:
    """Return whether `value` is farther from the other `values` than they are from each other."""
    others = values[(values < value) | (values > value)]
    return bool(np.abs(others - value).min() > np.ptp(others))
