"""Compare the distribution of one column under two weightings of the same rows."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from offby.array_types import FloatArray, IntegerArray
from offby.io.parsing.views import ColumnView, ParsedFrame
from offby.slices.binning import DisjointBins, LabelBins, PhraseBins, create_bins
from offby.slices.predicates import Condition, InRange, IsIn, create_equality_condition

# A numeric column has a stratum for about this many rows, within these limits.
_ROWS_PER_STRATUM, _MIN_STRATA, _MAX_STRATA = 100, 6, 25
# A bin is unmatched if the reference should have this many rows in it, and has under this fraction.
_MIN_EXPECTED_ROWS, _MAX_MATCHED_FRACTION = 8, 0.03
_MIN_SHIFT_Z_SCORE = 4.0  # of a χ² statistic, which is skewed, and the largest of many
_MIN_COLLAPSED_SHARE, _MAX_SHARE_BEFORE_COLLAPSE = 0.98, 0.9
_MAX_DESCRIBED_LABELS = 3
_INNER_RANGE_DISCOUNT = 0.9  # a range with two bounds must be clearly better than a tail


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """Each row's bin, and its stratum: a run of bins with enough rows to reweight."""

    bins: DisjointBins
    codes: IntegerArray
    strata: IntegerArray

    @property
    def name(self) -> str:
        """The name of the column."""
        return self.bins.view.column

    def _sum_bins(self, values: FloatArray) -> FloatArray:
        return np.bincount(self.codes, values, self.bins.bin_count).astype(np.float64)

    def _sum_matched_strata(self, reference: FloatArray, current: FloatArray) -> FloatArray:
        """Return both distributions over the strata, restricted to those that the reference has."""
        shares = np.array([np.bincount(self.strata, weight) for weight in (reference, current)])
        shares *= shares[0] > 0
        return np.asarray(shares / shares.sum(axis=1, keepdims=True).clip(1e-300))

    def _compute_chi_squared(self, reference: FloatArray, current: FloatArray) -> tuple[float, int]:
        """Return Pearson's statistic for homogeneity, and its degrees of freedom."""
        before, after = self._sum_matched_strata(reference, current)
        is_used = before > 0
        terms = (after - before)[is_used] ** 2 / ((after + before)[is_used] / 2)
        return float(terms.sum() / _compute_variance(reference, current)), max(1, len(terms) - 1)

    def score_shift(self, reference: FloatArray, current: FloatArray) -> float:
        """Return the χ² of the shift beyond its critical value."""
        statistic, count = self._compute_chi_squared(reference, current)
        return statistic - count - _MIN_SHIFT_Z_SCORE * math.sqrt(2 * count) - _MIN_SHIFT_Z_SCORE

    def compute_excess_divergence(self, reference: FloatArray, current: FloatArray) -> float:
        """Return the χ² distance between the distributions, less what sampling explains."""
        return max(self.score_shift(reference, current), 0) * _compute_variance(reference, current)

    def rake_weights(self, reference: FloatArray, current: FloatArray) -> FloatArray:
        """Return `reference`, reweighted to have the distribution of `current`."""
        before, after = self._sum_matched_strata(reference, current)
        return np.asarray(reference * (after / before.clip(1e-300))[self.strata])

    def list_unmatched(self, reference: FloatArray, current: FloatArray) -> list[Condition]:
        """Return conditions for the current values that the reference lacks."""
        before, after = self._sum_bins(reference), self._sum_bins(current)
        is_frequent = after >= _MIN_EXPECTED_ROWS * _compute_variance(reference, current)
        is_unmatched = is_frequent & (before <= _MAX_MATCHED_FRACTION * after)
        bins, missing = self.bins, self.bins.bin_count - 1
        conditions = [bins.create_condition(missing, missing + 1)] if is_unmatched[-1] else []
        if isinstance(bins, LabelBins):
            codes = np.flatnonzero((is_frequent & (before == 0))[:-2])
            label_sets: list[tuple[str, ...]] = [(bins.labels[code],) for code in codes]
            label_sets += [tuple(bins.labels[code] for code in codes)] if len(codes) > 1 else []
            return [*conditions, *(IsIn(bins.view, labels) for labels in label_sets)]
        # A run extends over adjacent bins that are unmatched, but too small to test alone.
        is_sparse = (before <= _MAX_MATCHED_FRACTION * after)[:-1]
        runs = np.flatnonzero(np.diff(is_sparse, prepend=False, append=False)).reshape(-1, 2)
        return conditions + [
            bins.create_condition(start, stop)
            for start, stop in runs
            if is_unmatched[start:stop].any()
        ]

    def describe_shift(
        self, reference: FloatArray, current: FloatArray, loss: FloatArray, contribution: float
    ) -> Condition | None:
        """Return the segment whose share changed most, of those that act like `contribution`."""
        totals = np.array([self._sum_bins(each) for each in (reference, current, reference * loss)])
        bins, last = self.bins, self.bins.bin_count - 1
        conditions = [bins.create_condition(last, last + 1)]
        columns, discounts = [totals[:, last]], [1.0]
        if isinstance(bins, LabelBins):
            effects = ((totals[1] - totals[0]) / np.sqrt(totals[0] + totals[1] + 1e-12))[:-2]
            for order in (np.argsort(-effects), np.argsort(effects)):
                for count in range(1, min(_MAX_DESCRIBED_LABELS, len(order)) + 1):
                    conditions.append(IsIn(bins.view, tuple(bins.labels[i] for i in order[:count])))
                    columns.append(totals[:, order[:count]].sum(axis=1))
                    discounts.append(_INNER_RANGE_DISCOUNT ** (count - 1))
        else:
            for start, stop in combinations(range(last + 1), 2):
                conditions.append(bins.create_condition(start, stop))
                columns.append(totals[:, start:stop].sum(axis=1))
                discounts.append(1.0 if start == 0 or stop == last else _INNER_RANGE_DISCOUNT)
        before, after, losses = np.transpose(columns)
        excess_loss = losses - before * totals[2].sum()
        mean = (before + after) / 2
        scores = (after - before) ** 2 / (mean * (1 - mean)).clip(1e-12) * discounts
        # A segment ties with its complement. The one with the larger errors is the explanation.
        scores *= np.where(excess_loss > 0, 1, _INNER_RANGE_DISCOUNT)
        scores *= (after - before) * excess_loss * contribution > 0
        return conditions[int(scores.argmax())] if scores.max() > 0 else None

    def find_collapse(
        self, frame: ParsedFrame, reference: FloatArray, current: FloatArray
    ) -> Condition | None:
        """Return the condition for the one value, or null, that nearly all current rows have."""
        before, after = self._sum_bins(reference), self._sum_bins(current)
        code = int(after.argmax())
        if after[code] < _MIN_COLLAPSED_SHARE or before[code] > _MAX_SHARE_BEFORE_COLLAPSE:
            return None
        condition = self.bins.create_condition(code, code + 1)
        if isinstance(condition, InRange):
            values = frame.get_values(condition.view).to_numpy()[
                (current > 0) & (self.codes == code)
            ]
            return create_equality_condition(condition.view, float(np.median(values)))
        return None if isinstance(condition, IsIn) and not condition.labels else condition

    def compute_association(self, weight: FloatArray, values: FloatArray) -> float:
        """Return the R² of `values` on the strata, less what chance explains."""
        centered = values - weight @ values
        sums, sizes = np.bincount(self.strata, weight * centered), np.bincount(self.strata, weight)
        explained = (sums**2 / sizes.clip(1e-300)).sum() / (weight @ centered**2 or np.inf)
        count = np.count_nonzero(sizes) - 1
        return float(explained - (count + 2 * math.sqrt(2 * count)) * (weight @ weight))


def bin_column(view: ColumnView, frame: ParsedFrame) -> BinnedColumn | None:
    """Bin `view`, or return None if it is constant."""
    bins = create_bins(view, frame)
    if bins is None or isinstance(bins, PhraseBins):
        return None
    codes = bins.compute_codes(frame).astype(np.intp)
    if isinstance(bins, LabelBins) or bins.levels:
        return BinnedColumn(bins, codes, codes)
    counts = np.bincount(codes, minlength=bins.bin_count)[:-1]
    stratum_count = int(np.clip(len(codes) // _ROWS_PER_STRATUM, _MIN_STRATA, _MAX_STRATA))
    strata = ((counts.cumsum() - counts / 2) / counts.sum() * stratum_count).astype(np.intp)
    return BinnedColumn(bins, codes, np.append(strata, stratum_count + 1)[codes])


def _compute_variance(reference: FloatArray, current: FloatArray) -> float:
    """Return the variance of a difference of weighted means of unit-variance values."""
    return float(reference @ reference + current @ current)
