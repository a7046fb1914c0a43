"""Where coverage fails: the lead search, with a band's hits as the actual values."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from offby.batch import ACTUAL, PREDICTED, RESERVED_PREFIX, Batch
from offby.diagnostics.coverage.results import CoverageLead
from offby.diagnostics.coverage.row_statistics import compute_hits, get_bounds
from offby.diagnostics.coverage.scoring import is_miscalibrated
from offby.results import Interval
from offby.roles import Band
from offby.slices.results import Lead

ORIGINAL_ACTUAL = RESERVED_PREFIX + "original_actual"
# Many misses give the search power, and a band that few people would use is of little interest.
_PREFERRED_LEVEL = 0.8
_MIN_CONTRAST = 0.15  # in standard deviations of one row's hit: 6 percentage points at 80%
_MAX_TIE_FRACTION = 0.01  # with more ties, a correct band covers some rows far too often


def choose_searched_band(bands: Sequence[Band]) -> Band:
    """Return one band, so that the search keeps its false alarm rate. `bands` are by level."""
    candidates = [band for band in bands if not band.is_quantile]
    if not candidates:
        # Two quantiles on either side of the median show errors in both location and spread.
        candidates = [
            Band(round(high.level - low.level, 12), low.upper, high.upper)
            for low in bands
            for high in bands
            if low.level < 0.5 < high.level
        ]
    if not candidates:
        return max(bands, key=lambda band: abs(band.level - 0.5))

    def rank_interval(band: Band) -> tuple[float, float]:
        tails = [each.level for each in bands if each.upper in band.columns and each.is_quantile]
        return round(abs(sum(tails) - 1), 9) if tails else 0.0, abs(band.level - _PREFERRED_LEVEL)

    return min(candidates, key=rank_interval)


def get_position_name(band: Band) -> str:
    """Return the name of the searched column that locates the band."""
    return "the predicted quantile" if band.is_quantile else "the middle of the interval"


def convert_hits_to_actual(band: Band, batch: Batch) -> Batch:
    """Make the hits of `band` the actual values, and its level the prediction."""
    lower, upper = get_bounds(band, batch)
    columns = {
        ORIGINAL_ACTUAL: batch.actual,
        ACTUAL: compute_hits(band, batch),
        PREDICTED: np.full(len(batch), band.level),
        get_position_name(band): upper if band.is_quantile else lower / 2 + upper / 2,
    }
    return Batch(batch.frame.with_columns(map(pl.Series, columns, columns.values())))


def restore_actual(batch: Batch) -> Batch:
    """Undo `convert_hits_to_actual` for the actual values."""
    return batch.add_column(ACTUAL, batch.frame[ORIGINAL_ACTUAL].to_numpy())


def iter_coverage_leads(band: Band, leads: Sequence[Lead], sample: Batch) -> Iterator[CoverageLead]:
    """Yield, for each confirmed lead, the miscalibrated slice of lowest coverage, if any."""
    actual = sample.frame[ORIGINAL_ACTUAL].to_numpy()
    lower, upper = get_bounds(band, sample)
    has_ties = np.mean((actual == lower) | (actual == upper)) > _MAX_TIE_FRACTION
    min_contrast = _MIN_CONTRAST * np.sqrt(band.level * (1 - band.level))
    for lead in leads:
        if not (lead.gain and lead.confirmed):
            continue
        for effect in sorted(lead.slices, key=lambda effect: effect.mean_error):
            coverage = band.level + effect.mean_error
            interval = Interval(*np.clip(np.add(band.level, effect.mean_interval), 0, 1).tolist())
            # The gap must exceed that of the other rows, in the same direction.
            contrast = (effect.mean_error - effect.other_mean_error) * np.sign(effect.mean_error)
            if contrast > min_contrast and is_miscalibrated(
                band.level, coverage, interval, has_ties
            ):
                yield CoverageLead(
                    band=band,
                    predicate=effect.predicate,
                    row_count=effect.row_count,
                    coverage=coverage,
                    interval=interval,
                    other_coverage=band.level + effect.other_mean_error,
                )
                break
