"""One value that stands in for real ones: a no-data code, a cap, or a fallback prediction."""

import math
import re

import numpy as np

from offby.array_types import BooleanArray, FloatArray
from offby.batch import ACTUAL, PREDICTED
from offby.diagnostics.faults.evidence import (
    MIN_ERROR_SHARE,
    MIN_Z_SCORE,
    RowFault,
    WeightedRows,
    create_equality_predicate,
)
from offby.io.parsing.columns import ColumnParser
from offby.io.parsing.views import ColumnView
from offby.slices.predicates import InRange, Predicate
from offby.statistics.quantiles import compute_quantiles

_MIN_REPEATS = 3
# Rating scales, up to 0 to 10, pile up at their ends without a cap.
_MIN_CONTINUOUS_LEVELS = 12
_TAIL_ROWS = 10
_MIN_EXTREME_RANK = 0.65
# A model that was trained on capped values is unbiased, so only a large pile-up shows the cap.
_MIN_PILE_FRACTION, _MIN_PILE_RATIO = 0.04, 10
_NINES_PATTERN = re.compile(r"(-9{2,}|9{3,})(\.9+)?")
# A value is a spike if it is this many times as frequent as those that it is compared with.
_MIN_SPIKE_RATIO = 5
_ADJACENT_LEVEL_COUNT = 5
# The MAE of a fallback is about that of predicting its value for random rows.
_MIN_UNINFORMED_RATIO = 0.7
_MIN_NEIGHBOR_ROWS = 30
_MIN_NEIGHBOR_ERROR_RATIO = 2.5
_MIN_FALLBACK_ROWS = 5
_MAX_FALLBACK_CANDIDATES = 5
_MIN_DISTINCT_FRACTION = 0.25  # a tree has far fewer leaves than rows
_MAX_CENTER_DISTANCE = 0.15  # in mean absolute deviations; training and test means differ


def detect_sentinel_actual(rows: WeightedRows, column: str) -> RowFault | None:
    """Find an extreme actual value that is a no-data code, such as −9999."""
    for sign in (1, -1):
        ordered = np.sort(sign * rows.actual)
        value = float(sign * ordered[0]) + 0.0
        mask = rows.actual == value
        count = int(mask.sum())
        others = ordered[count:]
        if not rows.is_material(mask) or len(steps := np.diff(np.unique(others))) < 2:
            continue
        gap = others[0] - ordered[0]
        tail_range = others[min(_TAIL_ROWS, len(others) - 1)] - others[0]
        is_only_negative = value < 0 <= sign * others[0] and sign > 0
        is_isolated = gap > max(tail_range / 2, 2 * steps[0]) or is_only_negative
        is_code = _NINES_PATTERN.fullmatch(f"{value:.15g}") is not None
        if not (is_isolated and (is_code or count >= _MIN_REPEATS * rows.copy_count)):
            continue
        is_remote = value != 0 and gap > others[-1] - others[0]
        is_sentinel = (is_remote and (is_code or gap > _MIN_SPIKE_RATIO * np.ptp(others))) or (
            not _is_predicted_extreme(rows, mask, -sign)
            and (is_code or not rows.is_compensated(mask))
        )
        if is_sentinel:
            predicate = create_equality_predicate(ACTUAL, value)
            return RowFault("sentinel_actual", (column,), predicate, {"value": value})
    return None


def _is_predicted_extreme(rows: WeightedRows, mask: BooleanArray, sign: int) -> bool:
    """Return whether the rows in `mask` have high (`sign` 1) or low predictions, as at a cap."""
    signed = sign * rows.predicted
    weight = rows.weight / rows.weight.sum()
    median = np.median(signed[mask])
    rank = weight[signed < median].sum() + weight[signed == median].sum() / 2
    # The median of n uniform ranks has a standard deviation of about 0.5 / √n.
    return bool(rank > _MIN_EXTREME_RANK + 1 / math.sqrt(mask.sum()))


def detect_capped_actual(rows: WeightedRows, column: str) -> RowFault | None:
    """Find a pile-up of actual values at a nonzero maximum or minimum."""
    levels, counts = np.unique(rows.actual, return_counts=True)
    if len(levels) < _MIN_CONTINUOUS_LEVELS:
        return None
    for sign in (1, -1):
        value, (count, *adjacent) = float(levels[::-sign][0]), counts[::-sign]
        mask = rows.actual == value
        if not value or count < _MIN_REPEATS * rows.copy_count or not rows.is_material(mask):
            continue
        spike_ratio = count / np.mean(adjacent[:_ADJACENT_LEVEL_COUNT])
        is_exceeded = rows.is_material(mask & (sign * rows.error < 0))
        errors = sign * rows.weight * rows.error
        is_biased = errors.sum() < -MIN_Z_SCORE * np.sqrt(np.square(errors).sum())
        is_pile = spike_ratio >= _MIN_PILE_RATIO and rows.weight[mask].sum() >= _MIN_PILE_FRACTION
        if is_pile or (is_exceeded and spike_ratio > 1.5) or (is_biased and spike_ratio > 3):
            values = {"value": value, "bound": "maximum" if sign > 0 else "minimum"}
            predicate = create_equality_predicate(ACTUAL, value)
            truncated = _select_truncated_rows(rows.predicted, mask, sign)
            # A model that has learned the cap has undistorted errors.
            distorted = (predicate, truncated) if is_exceeded or is_biased else ()
            return RowFault("capped_actual", (column,), predicate, values, distorted)
    return None


def _select_truncated_rows(predicted: FloatArray, is_capped: BooleanArray, sign: int) -> Predicate:
    """Select the predictions at which some actual values reach the cap, up to half of all."""
    signed = sign * predicted
    bound = sign * float(max(np.quantile(signed[is_capped], 0.1), np.median(signed)))
    low, high = sorted([bound, sign * math.inf])
    view = ColumnView(ColumnParser(PREDICTED, "number"))
    return Predicate((InRange(view, low, high, (), is_integer=False),))


def detect_repeated_prediction(rows: WeightedRows, column: str | None) -> RowFault | None:
    """Find a repeated prediction that is unrelated to the actual values of its rows.

    The leaves of a tree also repeat. So the value must be a spike among distinct predictions, or a
    typical default with far larger errors than similar predictions.
    """
    levels, codes, counts = np.unique(rows.predicted, return_inverse=True, return_counts=True)
    if len(levels) < _MIN_CONTINUOUS_LEVELS:
        return None
    shares = np.bincount(codes, rows.error_shares) * (counts >= _MIN_FALLBACK_ROWS)
    for code in np.argsort(-shares)[:_MAX_FALLBACK_CANDIDATES]:
        value, count, mask = float(levels[code]) + 0.0, counts[code], codes == code
        if shares[code] < MIN_ERROR_SHARE or not _is_uninformed(rows, mask, value):
            continue
        is_spike = count >= _MIN_SPIKE_RATIO * np.delete(counts, code).max() and len(
            levels
        ) >= _MIN_DISTINCT_FRACTION * (len(mask) - count)
        if is_spike or (_is_default_value(rows, value) and _has_excess_error(rows, value)):
            predicate = create_equality_predicate(PREDICTED, value)
            columns = (column,) if column else ()
            return RowFault("repeated_prediction", columns, predicate, {"value": value})
    return None


def _is_uninformed(rows: WeightedRows, mask: BooleanArray, value: float) -> bool:
    """Return whether `value` fits the rows in `mask` hardly better than it fits random rows."""
    # A fully grown tree predicts a frequent actual value about as often as it occurs.
    if 0.75 < np.count_nonzero(rows.actual == value) / mask.sum() < 1.33:
        return False
    shares = rows.error_shares[mask]
    distances = np.abs(rows.actual - value)
    inside = np.average(distances[mask], weights=rows.weight[mask])
    return bool(
        shares.sum() - shares.max() >= MIN_ERROR_SHARE / 2  # not one outlier
        and inside >= _MIN_UNINFORMED_RATIO * np.average(distances, weights=rows.weight)
    )


def _is_default_value(rows: WeightedRows, value: float) -> bool:
    """Return whether `value` is a code, or near the mean or the median of the actual values."""
    if value in (0, -1) or _NINES_PATTERN.fullmatch(f"{value:.15g}"):
        return True
    mean = np.average(rows.actual, weights=rows.weight)
    [median] = compute_quantiles(rows.actual, rows.weight, [0.5])
    deviation = np.average(np.abs(rows.actual - mean), weights=rows.weight)
    return bool(min(abs(value - mean), abs(value - median)) <= _MAX_CENTER_DISTANCE * deviation)


def _has_excess_error(rows: WeightedRows, value: float) -> bool:
    """Compare the rows that predict `value` with those of the nearest other predictions."""
    order = np.argsort(np.abs(rows.predicted - value), kind="stable")
    count = int((rows.predicted == value).sum())
    errors = np.abs(rows.error[order[: count + max(count, _MIN_NEIGHBOR_ROWS)]])
    return bool(np.median(errors[:count]) > _MIN_NEIGHBOR_ERROR_RATIO * np.median(errors[count:]))
