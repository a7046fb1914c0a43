"""Describe how an outcome depends on one column, as the simplest slices that capture it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from offby.array_types import BooleanArray, FloatArray
from offby.io.parsing.views import CALENDAR_COMPONENTS
from offby.slices.binning import DisjointBins, LabelBins, PhraseBins
from offby.slices.predicates import Condition, IsIn, Predicate
from offby.slices.search.binned_table import CONTROL, BinnedTable, Segment
from offby.slices.search.refinement import complement_condition, refine_condition
from offby.slices.search.scanning import (
    PAIR_PENALTY,
    Gate,
    GateScanner,
    clip_residuals,
    standardize_residuals,
)

# How many times as much a description must explain as a single condition. A whole column is harder
# to act on than a segment, and a list of labels is harder to read than a word or a range.
_PATTERN_MARGIN, _PAIR_MARGIN, _LABELS_MARGIN = 1.1, 1.3, 1.3
# A condition is redundant if the rows that only it excludes have this much of the pair's effect,
# or are fewer than this fraction of the pair's rows.
_MAX_EXCLUDED_EFFECT, _MIN_EXCLUDED_FRACTION = 0.5, 0.25
_CALENDAR_PENALTY = 1.5  # within one year, "from 1 July" wins against "July to December"
_MAX_PAIR_GATES = 4
_MAX_PATTERN_LABELS = 3
_MIN_SECOND_SLICE_FRACTION = 0.2  # of the statistic of a pattern's other slice
_MIN_STATISTIC, _MIN_SLICE_STATISTIC, _MIN_SECOND_PHRASE_SCORE = 4.0, 9.0, 15.0

Shape = Literal["segment", "trend", "curve", "levels"]


@dataclass(frozen=True)
class Description:
    """One or two slices, the main one first, and the function of the rows that they stand for."""

    shape: Shape
    predicates: tuple[Predicate, ...]
    values: FloatArray
    degrees_of_freedom: int = 1
    bins: DisjointBins | None = None  # of the view, unless `shape` is "segment"
    penalty: float = 0.0
    margin: float = 1.0


class Describer:
    """Describes the effect of columns on `residuals`, which are what is left of `outcome`.

    With `positive_only`, every description is a segment in which the residual is positive.
    """

    def __init__(
        self,
        table: BinnedTable,
        outcome: FloatArray,
        residuals: FloatArray,
        weights: FloatArray,
        *,
        positive_only: bool,
    ) -> None:
        self._table, self._outcome, self._positive_only = table, outcome, positive_only
        self._weights, self._variances = weights, weights * weights
        self._residuals = clip_residuals(residuals, weights)
        values = standardize_residuals(self._residuals, weights, self._variances)
        self._values = np.zeros(table.row_count) if values is None else values
        self._scanner = self._create_scanner("all")
        self._histogram = self._scanner.compute_histogram(self._values)[0]
        self._scores = self._scanner.score_segments(self._histogram)

    def describe_column(self, column: int, gates: Sequence[Segment]) -> Description | None:
        """Return the best description that uses `column`. `gates` suggest second conditions."""
        table = self._table
        views = np.flatnonzero(table.column_indices == column).tolist()
        best_segments = self._scanner.list_best_segments(self._scores, len(table.bins))
        segments = [segment for segment in best_segments if segment.view_index in views]
        candidates = [self.describe_segments([segment]) for segment in segments]
        if not self._positive_only:
            candidates += [each for view in views for each in self._describe_patterns(view)]
        if len(views) > 1:
            candidates = [self._handicap_labels(each, views) for each in candidates]
        frequent_gates = [gate for gate, _ in Counter(gates).most_common(_MAX_PAIR_GATES)]
        candidates += self._describe_pairs(column, [*segments[:1], *frequent_gates])
        best = max(candidates, key=self._score_description, default=None)
        if not best or self._compute_statistic(best.values) < _MIN_STATISTIC:
            return None  # the column matters only through interactions that no slice shows
        if best.shape == "segment" and len(best.predicates[0].conditions) == 1:
            return self._add_second_phrase(self._prefer_complement(best), views)
        return best

    def _handicap_labels(self, description: Description, views: Sequence[int]) -> Description:
        """Favor a word over a list of whole texts, and a number over its reading as codes."""
        [condition] = description.predicates[0].conditions
        if not isinstance(condition, IsIn):
            return description
        is_one_label = not description.bins and len(condition.labels) == 1
        is_code = self._table.discounts[views].min() < 1
        return replace(description, margin=1.0 if is_one_label and not is_code else _LABELS_MARGIN)

    def _create_scanner(self, gate: Gate) -> GateScanner:
        return GateScanner(self._table, gate, self._variances, positive_only=self._positive_only)

    def _compute_statistic(self, values: FloatArray) -> float:
        """Return the chi-squared statistic of `values` as a regressor."""
        centered = values - self._weights @ values / self._weights.sum()
        variance = self._variances @ (centered * centered)
        return float((self._values @ centered) ** 2 / variance) if variance > 1e-12 else 0.0

    def _choose_scaling(self, values: FloatArray) -> FloatArray:
        """Return `values` times the table's scale, if that explains more."""
        if self._table.scale is None or self._positive_only:
            return values
        return max(values, values * self._table.scale, key=self._compute_statistic)

    def _score_description(self, description: Description) -> float:
        statistic = self._compute_statistic(description.values)
        return statistic / description.margin - description.penalty

    def describe_segments(self, segments: Sequence[Segment], penalty: float = 0.0) -> Description:
        """Describe the intersection of `segments`, with each condition fitted to the rows."""
        table = self._table
        segments = sorted(segments)
        conditions = [table.create_condition(segment) for segment in segments]
        masks = [condition.compute_mask(table.frame) for condition in conditions]
        for index, segment in enumerate(segments):
            scope = masks[1 - index] if len(masks) > 1 else np.ones(table.row_count, bool)
            sign = np.sign(self._values @ (scope & masks[index]))
            bins = table.bins[segment.view_index]
            conditions[index] = refine_condition(
                conditions[index], bins, table.frame, scope, sign * self._values, self._variances
            )
            masks[index] = conditions[index].compute_mask(table.frame)
            penalty += table.get_penalty(segment)
            penalty += _CALENDAR_PENALTY * (bins.view.component in CALENDAR_COMPONENTS)
        values = self._choose_scaling(np.logical_and.reduce(masks).astype(np.float64))
        return Description("segment", (Predicate(tuple(conditions)),), values, penalty=penalty)

    def _describe_pairs(self, column: int, gates: Sequence[Segment]) -> Iterator[Description]:
        """Yield the best pair for each of `gates`, unless one of its conditions is redundant."""
        table = self._table
        penalty = 2 * math.log(len(table.bins)) + PAIR_PENALTY / 2
        pairs = {
            frozenset(pair)
            for gate in dict.fromkeys(gates)
            if table.column_indices[gate.view_index] != CONTROL
            and (pair := self._find_pair(gate, column))
        }
        for segments in sorted(map(sorted, pairs)):
            description = self.describe_segments(segments, penalty)
            conditions = description.predicates[0].conditions
            first, second = (condition.compute_mask(table.frame) for condition in conditions)
            if self._needs_both_conditions(first, second):
                yield replace(description, margin=_PAIR_MARGIN)

    def _find_pair(self, gate: Segment, column: int) -> tuple[Segment, Segment] | None:
        """Return the best partner of `gate`, and then the best partner of that, using `column`."""
        pair = None
        for _ in range(2):
            scanner = self._create_scanner(gate)
            scores = scanner.score_segments(scanner.compute_histogram(self._values)[0])
            columns = self._table.column_indices.take(scanner.segments.view_indices)
            has_column = self._table.column_indices[gate.view_index] == column
            scores[columns == CONTROL if has_column else columns != column] = -np.inf
            if scores.max() == -np.inf:
                break
            pair = gate, scanner.segments.get_segment(int(scores.argmax()))
            gate = pair[1]
        return pair

    def _needs_both_conditions(self, first: BooleanArray, second: BooleanArray) -> bool:
        """Compare means relative to root mean squares, so that effects of any size count alike."""
        neither = ~(first | second)
        residuals = self._residuals - self._compute_mean(self._residuals, neither)

        def compute_effect(mask: BooleanArray) -> float:
            root_mean_square = math.sqrt(self._compute_mean(residuals * residuals, mask))
            return self._compute_mean(residuals, mask) / (root_mean_square + 1e-9)

        effect = compute_effect(first & second)
        min_count = _MIN_EXCLUDED_FRACTION * np.count_nonzero(first & second)
        return all(
            np.count_nonzero(mask) >= min_count
            and compute_effect(mask) * effect < _MAX_EXCLUDED_EFFECT * effect**2
            for mask in (first & ~second, second & ~first)
        )

    def _compute_mean(self, values: FloatArray, mask: BooleanArray) -> float:
        weights = self._weights * mask
        return float(weights @ values / (weights.sum() or np.inf))

    def _describe_patterns(self, view: int) -> Iterator[Description]:
        """Yield a trend, a curve and an effect for each level, as far as they suit the view."""
        table, bins = self._table, self._table.bins[view]
        if isinstance(bins, PhraseBins):
            return
        codes, shapes = table.codes[view], table.shapes[view]
        sums = self._histogram[table.offsets[view] : table.offsets[view + 1]]
        sizes = np.bincount(codes, self._variances, bins.bin_count).astype(np.float64)
        fits: list[tuple[Shape, FloatArray, int]] = []
        if bins.view.component == "value":
            bases: dict[Shape, FloatArray] = {"trend": shapes[:1], "curve": shapes}
            for shape, basis in list(bases.items())[: len(shapes)]:
                coefficients = np.linalg.lstsq(basis * sizes @ basis.T, basis @ sums)[0]
                fits.append((shape, coefficients @ basis, len(basis)))
        if table.has_levels[view]:
            degrees_of_freedom = int(np.count_nonzero(sizes)) - 1
            signal = (sums * sums / np.where(sizes > 0, sizes, np.inf)).sum() - degrees_of_freedom
            fits.append(
                ("levels", sums / (sizes + sizes.sum() / max(signal, 1.0)), degrees_of_freedom)
            )
        for shape, effects, degrees_of_freedom in fits:
            effects = effects / (np.abs(effects).max() or 1.0)
            if predicates := self._find_extremes(bins, effects * sizes, sizes):
                # About the 99th percentile of a chi-squared statistic with these many degrees.
                penalty = degrees_of_freedom + 3 * math.sqrt(2 * (degrees_of_freedom - 1))
                values = self._choose_scaling(effects.take(codes))
                yield Description(
                    shape, predicates, values, degrees_of_freedom, bins, penalty, _PATTERN_MARGIN
                )

    def _find_extremes(
        self, bins: DisjointBins, sums: FloatArray, sizes: FloatArray
    ) -> tuple[Predicate, ...]:
        """Return the slices where a pattern is highest and lowest, the more harmful one first."""
        conditions = filter(None, (_find_peak(bins, sign * sums, sizes) for sign in (1, -1)))
        masks = {each: each.compute_mask(self._table.frame) for each in conditions}
        statistics = {
            each: self._compute_statistic(mask.astype(np.float64)) for each, mask in masks.items()
        }
        largest = max(statistics.values(), default=0)
        threshold = min(max(_MIN_SLICE_STATISTIC, _MIN_SECOND_SLICE_FRACTION * largest), largest)
        significant = [each for each in masks if statistics[each] >= threshold]
        significant.sort(key=lambda each: -abs(self._compute_mean(self._outcome, masks[each])))
        return tuple(Predicate((condition,)) for condition in significant)

    def _prefer_complement(self, description: Description) -> Description:
        """Describe the other rows, if it is in them that the outcome is far from 0."""
        frame, [condition] = self._table.frame, description.predicates[0].conditions
        if self._positive_only or not (complement := complement_condition(condition, frame)):
            return description
        inside, outside = (
            abs(self._compute_mean(self._outcome, each.compute_mask(frame)))
            for each in (condition, complement)
        )
        if inside >= _MAX_EXCLUDED_EFFECT * outside:
            return description
        return replace(description, predicates=(Predicate((complement,)),))

    def _add_second_phrase(self, description: Description, views: Sequence[int]) -> Description:
        """Add the column's best phrase in the other rows: a text can name unrelated causes."""
        table = self._table
        views = [view for view in views if isinstance(table.bins[view], PhraseBins)]
        if not views or self._positive_only:
            return description
        is_outside = ~description.predicates[0].compute_mask(table.frame)
        residuals = (self._residuals - self._compute_mean(self._residuals, is_outside)) * is_outside
        if (values := standardize_residuals(residuals, self._weights, self._variances)) is None:
            return description
        scores = self._scanner.score_segments(self._scanner.compute_histogram(values)[0])
        scores[self._scanner.segments.view_indices != views[0]] = -np.inf
        if scores.max() < _MIN_SECOND_PHRASE_SCORE:
            return description
        phrase = table.create_condition(self._scanner.segments.get_segment(int(scores.argmax())))
        return replace(description, predicates=(*description.predicates, Predicate((phrase,))))


def _find_peak(bins: DisjointBins, sums: FloatArray, sizes: FloatArray) -> Condition | None:
    """Return the range, or the few labels, with the largest positive z-score."""
    if isinstance(bins, LabelBins):
        order = np.argsort(-(sums / np.sqrt(sizes + 1e-12))[:-2], kind="stable")
        order = order[:_MAX_PATTERN_LABELS]
        scores = sums[order].cumsum() / np.sqrt(sizes[order].cumsum())
        labels = tuple(bins.labels[code] for code in order[: scores.argmax() + 1])
        condition: Condition = IsIn(bins.view, labels)
    else:
        starts, stops = np.triu_indices(bins.bin_count, 1)
        starts, stops = np.append(starts, bins.bin_count - 1), np.append(stops, bins.bin_count)
        sums, sizes = np.append(0, sums.cumsum()), np.append(0, sizes.cumsum())
        scores = (sums[stops] - sums[starts]) / np.sqrt(sizes[stops] - sizes[starts] + 1e-9)
        condition = bins.create_condition(starts[scores.argmax()], stops[scores.argmax()])
    return condition if scores.max() > 0 else None
