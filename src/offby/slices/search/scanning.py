"""Score every candidate term of a binned table against residuals, from histograms alone.

A term is a gate times a function of one view. The gate is 1, the table's scale, or the indicator
of a segment. The function is the indicator of a segment, a smooth shape, or an effect for each
level, or the view's partial trend. A score is a chi-squared statistic minus a penalty for the
number of similar terms.
"""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.slices.binning import MIN_BIN_ROWS
from offby.slices.search.binned_table import BinnedTable, Segment

MAX_SEGMENT_FRACTION = 0.55  # a larger segment is searched as its complement
PAIR_PENALTY = 6.0  # for the choice of the gate, beyond the choice of its view
_SCALE_PENALTY, _SHAPE_PENALTY, _LEVELS_PENALTY = 1.0, 3.0, 8.0
_MIN_SHAPE_ROWS = 8
_CLIP_QUANTILE, _CLIP_FACTOR = 0.9, 4.0

Gate = Segment | Literal["all", "scale"]


def compute_gate_values(table: BinnedTable, gate: Gate) -> FloatArray:
    """Return the factor by which `gate` multiplies each row."""
    if isinstance(gate, Segment):
        return table.compute_indicator(gate)
    return np.ones(table.row_count) if gate == "all" or table.scale is None else table.scale


@dataclass(frozen=True)
class Candidate:
    """The best term under one gate."""

    score: float
    gate: Gate
    view_index: int
    # A segment, one value for each bin of the view, or an index into the partial trends.
    function: Segment | FloatArray | int

    def compute_values(self, table: BinnedTable) -> FloatArray:
        """Return the term's value in every row."""
        if isinstance(self.function, Segment):
            values = table.compute_indicator(self.function)
        elif isinstance(self.function, int):
            values = table.partial_trends.values[self.function]
        else:
            values = self.function.take(table.codes[self.view_index])
        return values * compute_gate_values(table, self.gate)


class GateScanner:
    """Scores the terms under one gate.

    `variances` holds the relative variance of each weighted residual, and 0 for a held-out row.
    With `positive_only`, the only terms are segments in which the residual is positive.
    """

    def __init__(
        self, table: BinnedTable, gate: Gate, variances: FloatArray, *, positive_only: bool = False
    ) -> None:
        self._table, self._gate, self._positive_only = table, gate, positive_only
        self._penalty = 2 * math.log(len(table.bins))
        self._discounts = table.discounts.copy()
        if isinstance(gate, Segment):
            self.segments, self._penalty = table.pairable_segments, 2 * self._penalty + PAIR_PENALTY
            gate_column = table.column_indices[gate.view_index]
            self._discounts[table.column_indices == gate_column] = 0
        else:
            self.segments = table.segments
            self._penalty += _SCALE_PENALTY * (gate == "scale")
        self._factors, self._membership = compute_gate_values(table, gate), table.membership
        self._rows: IntegerArray | slice = slice(None)
        if isinstance(gate, Segment):  # most are small, so only their rows are summed
            self._rows = rows = np.flatnonzero(self._factors * variances > 0)
            self._factors, self._membership = self._factors[rows], table.select_membership(rows)
        gated = variances[self._rows] * self._factors**2
        self._variances, self._total = self._membership @ gated, float(gated.sum()) + 1e-300
        counts = self._membership @ (gated > 0).astype(np.float64)
        self._prepare_segments(counts, variances)
        self._has_shapes = not positive_only and np.count_nonzero(gated) >= _MIN_SHAPE_ROWS
        if self._has_shapes:
            self._prepare_shapes(counts > 0)
        self._has_partial_trends = self._has_shapes and not isinstance(gate, Segment)
        if self._has_partial_trends:
            self._trend_variances = table.partial_trends.values**2 @ gated + 1e-300

    def _prepare_segments(self, counts: FloatArray, variances: FloatArray) -> None:
        """Contrast each segment with all other rows, and not only with those in the gate."""
        total = variances.sum() if isinstance(self._gate, Segment) else self._total
        fractions = self.segments.sum_bins(self._variances) / total
        row_counts = self.segments.sum_bins(counts)
        spreads = fractions * (1 - fractions)
        max_row_count = MAX_SEGMENT_FRACTION * np.count_nonzero(variances)
        is_allowed = (row_counts >= MIN_BIN_ROWS) & (row_counts <= max_row_count) & (spreads > 1e-9)
        discounts = self._discounts.take(self.segments.view_indices)
        self._segment_factors = is_allowed * discounts / (total * np.maximum(spreads, 1e-9))
        self._segment_penalties = np.where(
            self._segment_factors > 0, self.segments.penalties + self._penalty, np.inf
        )

    def _prepare_shapes(self, is_occupied: BooleanArray) -> None:
        table, tolerance = self._table, 1e-9 * self._total
        self._shape_means = table.shape_matrix @ self._variances / self._total
        spreads = table.squared_shape_matrix @ self._variances - self._shape_means**2 * self._total
        discounts = self._discounts.take(table.shape_view_indices)
        self._shape_factors = (spreads > tolerance) * discounts / np.maximum(spreads, tolerance)
        self._bin_factors = is_occupied / np.maximum(self._variances, tolerance)
        self._level_degrees_of_freedom = (
            np.add.reduceat(is_occupied, table.offsets[:-1], dtype=int) - 1
        )
        self._level_discounts = (
            self._discounts * table.has_levels * (self._level_degrees_of_freedom > 1)
        )

    def compute_histogram(self, residuals: FloatArray) -> tuple[FloatArray, float]:
        """Return the gated sum of standardized `residuals` in each bin, and in all rows."""
        gated = residuals[self._rows] * self._factors
        return self._membership @ gated, float(gated.sum())

    def score_segments(self, histogram: FloatArray, *, positive_only: bool = False) -> FloatArray:
        """Return the score of each of `segments`."""
        sums = self.segments.sum_bins(histogram)
        squares = sums * (np.abs(sums) if positive_only or self._positive_only else sums)
        return np.asarray(squares * self._segment_factors - self._segment_penalties)

    def find_best_term(self, residuals: FloatArray) -> tuple[Candidate, FloatArray]:
        """Return the best term for standardized `residuals`, and the score of each segment."""
        histogram, total = self.compute_histogram(residuals)
        scores = self.score_segments(histogram)
        index = int(scores.argmax())
        segment = self.segments.get_segment(index)
        best = Candidate(float(scores[index]), self._gate, segment.view_index, segment)
        if self._has_shapes:
            best = self._improve_with_shape(best, histogram, total)
            best = self._improve_with_levels(best, histogram, total)
        if self._has_partial_trends:
            best = self._improve_with_partial_trend(best, residuals)
        return best, scores

    def _improve_with_partial_trend(self, best: Candidate, residuals: FloatArray) -> Candidate:
        views, trends = self._table.partial_trends
        statistics = (trends @ (residuals * self._factors)) ** 2 / self._trend_variances
        score = statistics.max(initial=0) - self._penalty - _SHAPE_PENALTY
        if score <= best.score or not statistics.any():
            return best
        index = int(statistics.argmax())
        return Candidate(score, self._gate, int(views[index]), index)

    def _improve_with_shape(
        self, best: Candidate, histogram: FloatArray, total: float
    ) -> Candidate:
        table = self._table
        sums = table.shape_matrix @ histogram - self._shape_means * total
        statistics = sums * sums * self._shape_factors
        score = statistics.max(initial=0) - self._penalty - _SHAPE_PENALTY
        if score <= best.score or not statistics.any():
            return best
        index = int(statistics.argmax())
        view_index = int(table.shape_view_indices[index])
        shape = table.shapes[view_index][index - table.shape_view_indices.searchsorted(view_index)]
        return Candidate(score, self._gate, view_index, shape - self._shape_means[index])

    def _improve_with_levels(
        self, best: Candidate, histogram: FloatArray, total: float
    ) -> Candidate:
        """Shrunken level effects explain signal² / (signal + degrees of freedom) on new rows."""
        offsets = self._table.offsets
        statistics = np.add.reduceat(histogram * histogram * self._bin_factors, offsets[:-1])
        statistics -= total * total / self._total
        signals = np.maximum(statistics - self._level_degrees_of_freedom, 0)
        explained = signals**2 / np.maximum(statistics, 1e-9) * self._level_discounts
        view_index = int(explained.argmax())
        score = explained[view_index] - self._penalty - _LEVELS_PENALTY
        if score <= best.score or not explained[view_index]:
            return best
        bins = slice(offsets[view_index], offsets[view_index + 1])
        variances = self._variances[bins]
        sums = histogram[bins] - variances * total / self._total
        effects = sums / (variances + self._total / max(signals[view_index], 1.0))
        return Candidate(score, self._gate, view_index, effects)

    def list_best_segments(self, scores: FloatArray, count: int) -> list[Segment]:
        """Return the best segment of each of the `count` best views, given `score_segments`."""
        indices = islice(self.segments.find_view_maxima(scores), count)
        return list(map(self.segments.get_segment, indices))


def compute_magnitude_quantile(values: FloatArray, quantile: float, tolerance: float) -> float:
    """Return a quantile of the magnitudes of `values` that exceed `tolerance`, or else 0."""
    magnitudes = np.abs(values)
    magnitudes = magnitudes[magnitudes > tolerance]
    rank = int(quantile * len(magnitudes))
    return float(np.partition(magnitudes, rank)[rank]) if len(magnitudes) else 0.0


def clip_residuals(residuals: FloatArray, weights: FloatArray) -> FloatArray:
    """Clip and center `residuals`, so that a few extreme rows do not select a term."""
    limit = _CLIP_FACTOR * compute_magnitude_quantile(residuals[weights > 0], _CLIP_QUANTILE, 1e-9)
    clipped = residuals.clip(-limit, limit)
    return np.asarray(clipped - weights @ clipped / weights.sum())


def standardize_residuals(
    residuals: FloatArray, weights: FloatArray, variances: FloatArray
) -> FloatArray | None:
    """Return weighted residuals with the given `variances`, or None if they are all 0."""
    weighted = weights * residuals
    deviation = math.sqrt(weighted @ weighted / variances.sum())
    return weighted / deviation if deviation > 1e-9 else None
