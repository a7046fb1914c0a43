"""`unit_mismatch`: in one segment, the actual value is a constant multiple of the prediction."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from offby.array_types import BooleanArray, FloatArray
from offby.diagnostics.faults.evidence import MIN_ERROR_SHARE, MIN_Z_SCORE, RowFault, WeightedRows
from offby.io.parsing.views import ColumnView, ParsedFrame
from offby.slices.binning import MAX_LEVELS, choose_round_numbers
from offby.slices.predicates import Condition, InRange, IsIn, IsMissing, Predicate

# Ratios between common units. A smaller factor that is none of these is a lead, not a fault.
_CONVERSION_FACTORS = np.array([
    1.60934, 2.20462, 2.54, 3.28084, 3.6, 3.78541, 7, 10, 10.7639, 12, 16, 24, 25.4, 28.3495, 52,
    60, 100, 365, 453.592, 1000, 1024, 3600, 1e4, 1e5, 1e6, 1e9,
])  # fmt: skip
_PLAIN_FACTORS = np.array([1.5, 2, 3, 4])  # a ratio that is nearer to one of these is an effect
_MIN_UNLISTED_FACTOR = 20.0
_MAX_SMALL_FACTOR = 5.0  # smaller factors are also common effects, and need a precise estimate
_MAX_SMALL_FACTOR_TOLERANCE = 0.15
_FACTOR_TOLERANCE = 0.03  # in log units, for the model's own bias in the segment
# Segments are searched with a step function at half of each of these shifts in log(actual /
# predicted). Each also detects a shift up to several times as large.
_PROBE_SHIFTS = np.log([[2.0], [1 / 2], [8.0], [1 / 8], [100.0], [1 / 100]])
_MIN_SEGMENT_ROWS = 3
_MIN_RANGE_ROWS = 10  # there are far more ranges than labels, so a few rows fit one by chance
_MAX_LABELS = 5
_MIN_SEPARATION = 1.5  # of the shift, in standard deviations of the log ratio
_MAX_SPREAD_RATIO = 1.3  # after conversion, the segment must fit about as well as the other rows
_MAD_TO_DEVIATION = 1.4826


@np.errstate(all="ignore")
def detect_unit_mismatch(
    rows: WeightedRows, frame: ParsedFrame, views: Sequence[ColumnView]
) -> RowFault | None:
    """Find one condition on `views` under which actual / predicted is a conversion factor."""
    log_ratios = np.log(rows.actual / rows.predicted)
    log_ratios[~np.isfinite(log_ratios)] = np.nan
    # Positive for a row that is closer to the shift than to 0. Such rows must matter.
    votes = np.nan_to_num(np.clip(log_ratios / _PROBE_SHIFTS - 0.5, -0.5, 0.5))
    votes = votes[(votes > 0) @ rows.error_shares >= MIN_ERROR_SHARE]
    # Ranges are far more numerous than labels, so they compete only with each other.
    best: dict[tuple[int, bool], tuple[float, Condition]] = {}
    for view in views if len(votes) else ():
        for probe, score, condition in _iter_segments(view, frame.get_values(view), votes):
            if score > best.get(key := (probe, isinstance(condition, InRange)), (0.0,))[0]:
                best[key] = score, condition
    for _, condition in sorted(best.values(), key=lambda pair: -pair[0]):
        mask = condition.compute_mask(frame)
        if not rows.is_material(mask) or rows.is_compensated(mask):
            continue
        factor = _estimate_factor(log_ratios, mask, is_range=isinstance(condition, InRange))
        if not factor or (_is_small(factor) and _is_measurement_range(condition)):
            continue
        if _is_large(factor) or _has_scaled_actual(rows, mask, factor):
            predicate = Predicate((condition,))
            values = {"factor": factor, "predicate": predicate}
            return RowFault("unit_mismatch", (condition.view.column,), predicate, values)
    return None


def _is_measurement_range(condition: Condition) -> bool:
    """Units change with a source or a time. Along a measurement, a small factor is an effect."""
    return isinstance(condition, InRange) and not (condition.levels or condition.view.is_time)


def _iter_segments(
    view: ColumnView, values: pl.Series, votes: FloatArray
) -> Iterator[tuple[int, float, Condition]]:
    """Yield for each row of `votes` its index, and conditions with their sum of votes."""
    is_null = values.is_null().to_numpy()
    levels = values.drop_nulls().unique().sort()
    codes = values.rank("dense").fill_null(0).to_numpy()
    is_rare = np.bincount(codes)[1:] < _MIN_SEGMENT_ROWS
    for probe, probe_votes in enumerate(votes):
        yield probe, probe_votes[is_null].sum(), IsMissing(view)
        if levels.is_empty():
            continue
        sums = np.bincount(codes, probe_votes)[1:]
        if view.parser.kind == "label":
            top = np.argsort(-np.where(is_rare, 0, sums), kind="stable")[:_MAX_LABELS]
            top = np.sort(top[(sums[top] > 1) & ~is_rare[top]])
            yield probe, sums[top].sum(), IsIn(view, tuple(levels.gather(top)))
        else:
            # The maximum subarray, from prefix sums.
            prefix = np.append(0, sums.cumsum())
            stop = int(np.argmax(prefix - np.minimum.accumulate(prefix)))
            start = int(np.argmin(prefix[: stop + 1]))
            if start < stop:
                yield probe, prefix[stop] - prefix[start], _create_range(view, levels, start, stop)


def _create_range(view: ColumnView, levels: pl.Series, start: int, stop: int) -> InRange:
    """Return a range with round bounds that holds `levels[start:stop]`."""
    values = levels.to_numpy()
    low = choose_round_numbers(values[start - 1], values[start]) if start else -math.inf
    high = choose_round_numbers(values[stop - 1], values[stop]) if stop < len(values) else math.inf
    listed = tuple(values.tolist()) if len(values) <= MAX_LEVELS else ()
    return InRange(view, float(low), float(high), listed, bool((values % 1 == 0).all()))


def _estimate_factor(log_ratios: FloatArray, mask: BooleanArray, *, is_range: bool) -> float | None:
    """Return the conversion factor of the rows in `mask`, or None if there is none."""
    is_defined = ~np.isnan(log_ratios)
    inside, outside = log_ratios[mask & is_defined], log_ratios[~mask & is_defined]
    if min(len(inside), len(outside)) < (_MIN_RANGE_ROWS if is_range else _MIN_SEGMENT_ROWS):
        return None
    # Where most actual values are 0, so are the predictions, and any other value is a multiple.
    if is_defined[mask].mean() < is_defined[~mask].mean() / 3:
        return None
    inside_median, inside_spread = _compute_median_and_spread(inside)
    outside_median, outside_spread = _compute_median_and_spread(outside)
    shift, counts = inside_median - outside_median, [len(inside), len(outside)]
    spread = float(np.average([inside_spread, outside_spread], weights=counts))
    # The median of normal values has 1.25 times the standard error of their mean.
    standard_error = 1.25 * spread / math.sqrt(min(counts))
    max_spread = max(_MAX_SPREAD_RATIO * outside_spread, 0.1 * shift**2) + standard_error
    max_spread += standard_error * (not _is_small(math.exp(shift)))
    # A range that is cut from a long tail has many rows nearly as extreme outside it.
    stray_count = np.count_nonzero((outside - outside_median) / shift > 0.75) if is_range else 0
    if (
        abs(shift) <= max(_MIN_SEPARATION * spread, 4 * standard_error, 2 * abs(outside_median))
        or stray_count > len(inside) / 2 + 0.002 * len(outside)
        or inside_spread > max_spread
    ):
        return None
    return _match_factor(shift, _FACTOR_TOLERANCE + MIN_Z_SCORE * standard_error)


def _compute_median_and_spread(values: FloatArray) -> tuple[float, float]:
    median = float(np.median(values))
    return median, _MAD_TO_DEVIATION * float(np.median(np.abs(values - median)))


def _match_factor(shift: float, tolerance: float) -> float | None:
    """Return the listed factor nearest to exp(`shift`), preferring a power of ten."""
    if _is_small(math.exp(shift)) and tolerance > _MAX_SMALL_FACTOR_TOLERANCE:
        return None
    distances = np.abs(np.log(_CONVERSION_FACTORS) - abs(shift))
    is_other = np.log10(_CONVERSION_FACTORS) % 1 != 0
    best = np.lexsort([distances, is_other, distances > tolerance])[0]
    if distances[best] <= min(tolerance, np.abs(np.log(_PLAIN_FACTORS) - abs(shift)).min()):
        return float(_CONVERSION_FACTORS[best] ** np.sign(shift))
    return math.exp(shift) if _is_large(math.exp(shift)) else None


def _is_small(factor: float) -> bool:
    return max(factor, 1 / factor) < _MAX_SMALL_FACTOR


def _is_large(factor: float) -> bool:
    return max(factor, 1 / factor) >= _MIN_UNLISTED_FACTOR


def _has_scaled_actual(rows: WeightedRows, mask: BooleanArray, factor: float) -> bool:
    """Return whether the segment's actual values differ from the others by about `factor`.

    Otherwise its predictions do, which a corrupted feature also causes. If both do, a small factor
    is more likely the model's shrinkage of extreme rows.
    """
    actual_shift, predicted_shift = (
        _compute_log_contrast(values, mask) / math.log(factor)
        for values in (rows.actual, rows.predicted)
    )
    is_shrunk = predicted_shift > 1 and _is_small(factor)
    return actual_shift > 0.5 and not is_shrunk


def _compute_log_contrast(values: FloatArray, mask: BooleanArray) -> float:
    """Return the log ratio of the median nonzero magnitudes inside and outside `mask`."""
    inside, outside = (np.median(np.abs(values[each & (values != 0)])) for each in (mask, ~mask))
    return float(np.log(inside / outside))
