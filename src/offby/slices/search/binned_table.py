"""Binned columns as one sparse matrix, and the segments and shapes to search over its bins."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.io.parsing.views import ColumnView, ParsedFrame
from offby.slices.binning import MAX_LEVELS, Bins, LabelBins, NumberBins, PhraseBins, create_bins
from offby.slices.predicates import Condition

CONTROL = -1  # the column index of the control view
# The control scales effects only if it is a positive quantity that varies enough to matter.
_MAX_NEGATIVE_FRACTION, _MIN_VARIATION_COEFFICIENT = 0.02, 0.15
# The control, and the many values of a number read as category codes, can stand in for other
# columns. Their scores are multiplied by this, so that they are chosen only if nothing comes close.
_PROXY_DISCOUNT = 0.4
_TRIMMED_FRACTION = 0.003  # at each end of a linear shape, which bounds the leverage of one row
_MIN_CURVE_BINS = 6
_MIN_PAIRED_PHRASE_FRACTION = 0.005  # rarer phrases are many, and too small to subdivide
# Between these variance inflation factors, a partial trend is neither the plain one nor rounding.
_MIN_INFLATION, _MAX_INFLATION, _PARTIAL_RIDGE = 1.25, 50.0, 0.003
_MAX_PARTIAL_REGRESSORS = 128  # they are held as a dense matrix


class Segment(NamedTuple):
    """The rows in the bins [start, stop) of the table, which belong to the view `view_index`."""

    view_index: int
    start: int
    stop: int


class Segments(NamedTuple):
    """Arrays of segments, sorted by view.

    A penalty is twice the logarithm of the number of similar segments: approximately the largest
    chi-squared statistic among them under the null hypothesis.
    """

    view_indices: IntegerArray
    starts: IntegerArray
    stops: IntegerArray
    penalties: FloatArray

    def sum_bins(self, histogram: FloatArray) -> FloatArray:
        """Return the sum of `histogram` over the bins of each segment."""
        cumulative = np.concatenate([[0.0], histogram.cumsum()])
        return np.asarray(cumulative.take(self.stops) - cumulative.take(self.starts))

    def find_view_maxima(self, scores: FloatArray) -> Iterator[int]:
        """Yield the index of each view's best segment, by descending finite score."""
        bounds = self.view_indices.searchsorted(np.arange(self.view_indices[-1] + 2))
        maxima = np.maximum.reduceat(scores, bounds[:-1])
        for view in np.argsort(-maxima, kind="stable")[: np.count_nonzero(maxima > -np.inf)]:
            yield int(bounds[view] + scores[bounds[view] : bounds[view + 1]].argmax())

    def get_segment(self, index: int) -> Segment:
        """Return the segment at `index`."""
        return Segment(*(int(values[index]) for values in self[:3]))


class PartialTrends(NamedTuple):
    """Numeric views, and for each a row of `values` with one element for each row of the table."""

    view_indices: IntegerArray
    values: FloatArray


@dataclass(frozen=True)
class _LocalSegments:
    """The segments of one view, in its own bin indices."""

    starts: IntegerArray
    stops: IntegerArray
    penalties: FloatArray
    is_pairable: BooleanArray  # whether it is searched inside another column's segment


class BinnedTable:
    """The bins of every view of some rows.

    `control` is a numeric view, such as the prediction, that the search may adjust for and scale
    effects by. It is never reported as a cause.
    """

    def __init__(
        self, frame: ParsedFrame, views: Sequence[ColumnView], control: ColumnView | None = None
    ) -> None:
        from scipy import sparse

        self.frame, self.row_count = frame, frame.frame.height
        all_views = [*views, control] if control else views
        self.bins = [bins for view in all_views if (bins := create_bins(view, frame))]
        self.columns = list(dict.fromkeys(b.view.column for b in self.bins if b.view != control))
        self.column_indices = np.array(
            [CONTROL if b.view == control else self.columns.index(b.view.column) for b in self.bins]
        )
        self.offsets = np.cumsum([0, *(bins.bin_count for bins in self.bins)])
        self.scale = _compute_scale(frame.get_values(control).to_numpy()) if control else None
        if not self.columns:
            return
        self.codes = [
            bins.phrase_indices if isinstance(bins, PhraseBins) else bins.compute_codes(frame)
            for bins in self.bins
        ]
        all_rows = np.arange(self.row_count)
        rows = [b.row_indices if isinstance(b, PhraseBins) else all_rows for b in self.bins]
        bin_indices = [codes + self.offsets[index] for index, codes in enumerate(self.codes)]
        coordinates = (
            np.concatenate(bin_indices, dtype=np.int32),
            np.concatenate(rows, dtype=np.int32),
        )
        # Bins by rows, so that its product with one value per row is the histogram of every view.
        self.membership: Any = sparse.csr_array(
            (np.ones(len(coordinates[0])), coordinates), shape=(self.offsets[-1], self.row_count)
        )
        self._membership_by_row = self.membership.tocsc()
        self._membership_by_row.data = self.membership.data
        counts = np.split(np.diff(self.membership.indptr), self.offsets[1:-1])
        self.segments, self.pairable_segments = self._list_segments(counts)
        self.shapes = [_list_shapes(*pair) for pair in zip(self.bins, counts, strict=True)]
        self.shape_view_indices = np.repeat(np.arange(len(counts)), list(map(len, self.shapes)))
        self.shape_matrix: Any = sparse.block_diag(self.shapes, format="csr")
        self.squared_shape_matrix = self.shape_matrix.power(2)
        is_proxy = [b.view == control or self._is_category_code(b.view) for b in self.bins]
        self.discounts = np.where(is_proxy, _PROXY_DISCOUNT, 1.0)
        self.has_levels = np.array([_has_levels(bins) for bins in self.bins])

    @cached_property
    def partial_trends(self) -> PartialTrends:
        """The part of each numeric view that the others and the control do not predict.

        A model infers much of an omitted column from correlated ones, and errs by the remainder.
        """
        regressors = [
            (index, shape)
            for index, bins in enumerate(self.bins)
            if isinstance(bins, NumberBins) and bins.view.component == "value"
            for shapes in [self.shapes[index] if len(self.shapes[index]) else np.eye(1, 3)]
            for shape in shapes[: 3 if self.column_indices[index] == CONTROL else 1]
        ]
        if not 1 < len(regressors) <= _MAX_PARTIAL_REGRESSORS:
            return PartialTrends(np.empty(0, np.intp), np.empty((0, self.row_count)))
        views = np.array([index for index, _ in regressors])
        values = np.array([shape.take(self.codes[index]) for index, shape in regressors])
        values -= values.mean(axis=1, keepdims=True)
        values /= np.linalg.norm(values, axis=1, keepdims=True).clip(1e-300)
        precision = np.linalg.inv(values @ values.T + _PARTIAL_RIDGE * np.eye(len(values)))
        is_kept = (precision.diagonal() > _MIN_INFLATION) & (precision.diagonal() < _MAX_INFLATION)
        is_kept &= self.column_indices[views] != CONTROL
        return PartialTrends(views[is_kept], precision[is_kept] @ values)

    def _is_category_code(self, view: ColumnView) -> bool:
        """Return whether `view` reads a numeric column as labels."""
        kinds = {bins.view.parser.kind for bins in self.bins if bins.view.column == view.column}
        return view.parser.kind == "label" and "number" in kinds

    def select_membership(self, rows: IntegerArray) -> Any:
        """Return the columns `rows` of `membership`."""
        selected = self._membership_by_row[:, rows]
        selected.data = self.membership.data[: selected.nnz]  # all ones, so they can be shared
        return selected

    def compute_indicator(self, segment: Segment) -> FloatArray:
        """Return 1 for each row in `segment`, and 0 for the others."""
        bounds, indicator = self.membership.indptr, np.zeros(self.row_count)
        indicator[self.membership.indices[bounds[segment.start] : bounds[segment.stop]]] = 1
        return indicator

    def get_penalty(self, segment: Segment) -> float:
        """Return the penalty of one of `segments`."""
        is_match = (self.segments.starts == segment.start) & (self.segments.stops == segment.stop)
        return float(self.segments.penalties[is_match.argmax()])

    def create_condition(self, segment: Segment) -> Condition:
        """Return the condition that selects the rows in `segment`."""
        offset = int(self.offsets[segment.view_index])
        bins = self.bins[segment.view_index]
        return bins.create_condition(segment.start - offset, segment.stop - offset)

    def _list_segments(self, counts: Sequence[IntegerArray]) -> tuple[Segments, Segments]:
        parts = [
            _list_local_segments(bins, bin_counts / self.row_count)
            for bins, bin_counts in zip(self.bins, counts, strict=True)
        ]
        view_indices = np.repeat(np.arange(len(parts)), [len(part.starts) for part in parts])
        segments = Segments(
            view_indices,
            np.concatenate([part.starts for part in parts]) + self.offsets[view_indices],
            np.concatenate([part.stops for part in parts]) + self.offsets[view_indices],
            np.concatenate([part.penalties for part in parts]),
        )
        is_pairable = np.concatenate([part.is_pairable for part in parts])
        return segments, Segments._make(values[is_pairable] for values in segments)


def _compute_scale(values: FloatArray) -> FloatArray | None:
    """Return `values` relative to their mean, if an effect could be proportional to them."""
    scale = np.maximum(values / (np.abs(values).max() or 1.0), 0)
    is_positive = np.mean(values < 0) <= _MAX_NEGATIVE_FRACTION
    if is_positive and scale.std() > _MIN_VARIATION_COEFFICIENT * scale.mean():
        return np.asarray(scale / scale.mean())
    return None


def _has_levels(bins: Bins) -> bool:
    """Return whether each bin is one value, and there are too many for one segment to cover."""
    if isinstance(bins, LabelBins):
        return len(bins.labels) > 2
    return isinstance(bins, NumberBins) and len(bins.levels) > 2


def _list_shapes(bins: Bins, counts: IntegerArray) -> FloatArray:
    """Return smooth functions of a number as rows: a line, and then a basis for curves."""
    if not isinstance(bins, NumberBins) or len(bins.medians) <= 2:
        return np.empty((0, bins.bin_count))
    fractions = counts[:-1] / counts[:-1].sum()
    cumulative = fractions.cumsum()
    low, high = bins.medians[cumulative.searchsorted([_TRIMMED_FRACTION, 1 - _TRIMMED_FRACTION])]
    line = bins.medians if low == high else np.clip(bins.medians, low, high)
    shapes = [line / np.abs(line).max()]
    if len(line) >= _MIN_CURVE_BINS:
        rank = cumulative - fractions / 2 - 0.5
        shapes += [rank, rank**2, np.maximum(rank, 0) ** 2, np.minimum(rank, 0) ** 2]
    centered = np.array([shape - fractions @ shape for shape in shapes])
    centered /= np.abs(centered).max(axis=1, keepdims=True).clip(1e-300)
    return np.pad(centered, ((0, 0), (0, 1)))  # a missing value gets the mean


def _list_local_segments(bins: Bins, fractions: FloatArray) -> _LocalSegments:
    if isinstance(bins, NumberBins):
        return _list_ranges(bins.bin_count - 1)
    starts = np.arange(bins.bin_count)
    penalties = np.full(bins.bin_count, 2 * math.log(bins.bin_count))
    if isinstance(bins, PhraseBins):
        # A label wins a tie with a word, and a word with a two-word phrase.
        penalties += [3.0 if " " in phrase else 1.0 for phrase in bins.phrases]
        is_pairable = fractions >= _MIN_PAIRED_PHRASE_FRACTION
        return _LocalSegments(starts, starts + 1, penalties, is_pairable)
    starts = np.delete(starts, -2)  # no condition describes the bin of all other labels
    return _LocalSegments(starts, starts + 1, penalties[1:], np.ones(len(starts), bool))


@cache
def _list_ranges(bin_count: int) -> _LocalSegments:
    """List every tail, interior ranges on a grid that coarsens with their length, and missing."""
    starts, stops = np.triu_indices(bin_count + 1, 1)
    lengths = stops - starts
    is_tail = (starts == 0) | (stops == bin_count)
    strides = 2 ** np.maximum(np.log2(lengths).astype(int) - 1, 0)
    is_kept = is_tail | (bin_count <= 12) | ((starts % strides == 0) & (lengths % strides == 0))
    is_pairable = is_tail | ((lengths == 1) & (bin_count <= MAX_LEVELS))
    # Overlapping ranges are strongly correlated, so they count as fewer tests than they are.
    test_counts = np.where(is_tail, min(bin_count, 12), min(is_kept.sum(), 4 * bin_count))
    return _LocalSegments(
        np.append(starts[is_kept], bin_count),
        np.append(stops[is_kept], bin_count + 1),
        np.append(2 * np.log(test_counts[is_kept]), 2.0),
        np.append(is_pairable[is_kept], True),
    )
