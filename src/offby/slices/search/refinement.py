"""Fit a condition to the rows, beyond the resolution of the bins."""

import math
from dataclasses import replace

import numpy as np

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.io.parsing.views import ParsedFrame
from offby.slices.binning import MIN_BIN_ROWS, Bins, LabelBins, choose_round_numbers
from offby.slices.predicates import Condition, InRange, IsIn, create_equality_condition

_MAX_LABELS = 4
# One value replaces a range that contains it, if it has this fraction of the range's statistic.
_MIN_POINT_FRACTION = 0.85


def refine_condition(
    condition: Condition,
    bins: Bins,
    frame: ParsedFrame,
    scope: BooleanArray,
    residuals: FloatArray,
    variances: FloatArray,
) -> Condition:
    """Adjust `condition` to maximize the z-score of standardized `residuals` within `scope`."""
    total = float(variances.sum())
    residuals, variances = residuals[scope], variances[scope]
    if isinstance(condition, IsIn) and isinstance(bins, LabelBins):
        return _select_labels(bins, bins.compute_codes(frame)[scope], residuals, variances, total)
    if isinstance(condition, InRange) and not condition.levels:
        values = frame.get_values(condition.view).to_numpy()[scope]
        return _move_bounds(condition, values, residuals, variances, total)
    return condition


def complement_condition(condition: Condition, frame: ParsedFrame) -> Condition | None:
    """Return a condition for the other rows that have a value, if there is a simple one."""
    if isinstance(condition, InRange) and math.isinf(condition.low) != math.isinf(condition.high):
        if math.isinf(condition.low):
            return replace(condition, low=condition.high, high=math.inf)
        return replace(condition, low=-math.inf, high=condition.low)
    if isinstance(condition, IsIn):
        labels = set(frame.get_values(condition.view).drop_nulls().unique()) - {*condition.labels}
        if 0 < len(labels) <= _MAX_LABELS:
            return IsIn(condition.view, tuple(sorted(labels)))
    return None


def _compute_statistics(sums: FloatArray, variances: FloatArray, total: float) -> FloatArray:
    """Return the chi-squared statistic of segments against all other rows, or 0 if negative."""
    spreads = variances * (1 - variances / total)
    is_valid = (spreads > 1e-9 * total) & (sums > 0)
    return np.asarray(is_valid * sums * sums / np.maximum(spreads, 1e-9 * total))


def _select_labels(
    bins: LabelBins, codes: IntegerArray, residuals: FloatArray, variances: FloatArray, total: float
) -> IsIn:
    sums, sizes = (np.bincount(codes, each, bins.bin_count)[:-2] for each in (residuals, variances))
    order = np.argsort(-sums / np.sqrt(sizes + 1e-9), kind="stable")[:_MAX_LABELS]
    statistics = _compute_statistics(sums[order].cumsum(), sizes[order].cumsum(), total)
    penalties = np.arange(len(order)) * (2 * math.log(bins.bin_count) + 4)
    codes = order[: (statistics - penalties).argmax() + 1]
    return IsIn(bins.view, tuple(sorted(bins.labels[code] for code in codes)))


def _move_bounds(
    condition: InRange,
    values: FloatArray,
    residuals: FloatArray,
    variances: FloatArray,
    total: float,
) -> InRange:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values = values[order]
    sums, sizes = np.append(0, residuals[order].cumsum()), np.append(0, variances[order].cumsum())
    cuts = np.flatnonzero(values[1:] > values[:-1]) + 1

    def score_ranges(starts: IntegerArray, stops: IntegerArray) -> FloatArray:
        statistics = _compute_statistics(
            sums[stops] - sums[starts], sizes[stops] - sizes[starts], total
        )
        return np.asarray(statistics * (stops - starts >= MIN_BIN_ROWS))

    def choose_bound(bound: float, statistics: FloatArray) -> float:
        """Any cut within 1 of the best statistic will do, so that the bound can be round."""
        if math.isinf(bound) or not statistics.any():
            return bound
        best = int(statistics.argmax())
        worse = np.flatnonzero(statistics < statistics[best] - 1)
        first = cuts[worse[worse < best].max(initial=-1) + 1]
        last = cuts[worse[worse > best].min(initial=len(cuts)) - 1]
        return float(choose_round_numbers(values[first - 1], values[last]))

    low = choose_bound(condition.low, score_ranges(cuts, values.searchsorted([condition.high])))
    high = choose_bound(condition.high, score_ranges(values.searchsorted([low]), cuts))
    start, stop = values.searchsorted([[low], [high]])
    bounds = np.concatenate([start, cuts[(cuts > start) & (cuts < stop)], stop])
    points = score_ranges(bounds[:-1], bounds[1:])
    if points.any() and points.max() >= _MIN_POINT_FRACTION * score_ranges(start, stop)[0]:
        return create_equality_condition(condition.view, float(values[bounds[points.argmax()]]))
    return replace(condition, low=low, high=high)
