"""Synthetic prediction tables for the lead search: null tables, and tables with a planted cause."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

import numpy as np
import polars as pl

from benchmarks.simulations.sampling import sample_autocorrelated

# Each distribution has mean 0 and variance 1.
NOISE_SAMPLERS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "heavy-tailed": lambda rng, size: rng.standard_t(3, size) / math.sqrt(3),
    "skewed": lambda rng, size: (rng.lognormal(size=size) - math.exp(0.5)) / 2.1612,
}
AFFECTED_FRACTION = 0.02  # of rows, for a planted cause
_VOCABULARY = pl.Series(
    [
        onset + vowel + coda
        for onset in "bdfgklmp"
        for vowel in ("a", "ee", "o", "ul")
        for coda in "nrstv"
    ]
)
_START_TIME = np.datetime64("2023-01-01T00:00", "ms")
_HOUR = np.timedelta64(3_600_000, "ms")


def sample_labels(rng, row_count, level_count, prefix="v"):
    levels = pl.Series([f"{prefix}{index}" for index in range(level_count)])
    return levels.gather(rng.integers(0, level_count, row_count))


def sample_texts(rng, row_count, word_count=4):
    words = {
        str(index): _VOCABULARY.gather(rng.integers(0, len(_VOCABULARY), row_count))
        for index in range(word_count)
    }
    return pl.DataFrame(words).select(pl.concat_str(pl.all(), separator=" ")).to_series()


def sample_timestamps(rng, row_count):
    return pl.Series(_START_TIME + rng.integers(0, 2 * 365 * 24, row_count) * _HOUR)


def sample_nullable_numbers(rng, row_count):
    return pl.Series(rng.normal(size=row_count)).set(pl.Series(rng.random(row_count) < 0.1), None)


_COLUMN_SAMPLERS = {
    "amount": lambda rng, size: rng.normal(size=size),
    "brand": lambda rng, size: sample_labels(rng, size, 8),
    "stamp": sample_timestamps,
    "remark": sample_texts,
    "gappy": sample_nullable_numbers,
    "count": lambda rng, size: rng.poisson(3, size),
    "size": lambda rng, size: rng.lognormal(size=size),
    "town": lambda rng, size: sample_labels(rng, size, 100),
    "level": lambda rng, size: rng.random(size),
    "flag": lambda rng, size: rng.random(size) < 0.05,
}


def make_unrelated_columns(rng, row_count, column_count=10):
    """Make columns of every type that are independent of the error."""
    samplers = enumerate(islice(cycle(_COLUMN_SAMPLERS.items()), column_count))
    return pl.DataFrame(
        {f"{name}{index}": sampler(rng, row_count) for index, (name, sampler) in samplers}
    )


def add_predictions(rng, table, error, predicted=None):
    """Add the columns `predicted` and `actual`, where actual = predicted + `error`."""
    predicted = rng.normal(100, 10, len(error)) if predicted is None else predicted
    return table.with_columns(predicted=predicted, actual=predicted + error)


# Null tables: no column explains the mean error.


def make_noise_table(rng, row_count, column_count, distribution):
    table = make_unrelated_columns(rng, row_count, column_count)
    return add_predictions(rng, table, NOISE_SAMPLERS[distribution](rng, row_count))


def make_heteroscedastic_table(rng, row_count=4000, *, is_skewed=False):
    """The error's scale is proportional to the prediction, a function of two columns."""
    table = make_unrelated_columns(rng, row_count, 5)
    area, grade = rng.normal(size=row_count), rng.integers(0, 5, row_count)
    predicted = np.exp(area + grade / 2) if is_skewed else 40 + 8 * area.clip(-4) + 10 * grade
    table = table.with_columns(area=area, grade=grade)
    return add_predictions(rng, table, 0.1 * predicted * rng.normal(size=row_count), predicted)


def make_duplicated_table(rng, record_count=500):
    """Each record occurs five times, under different ids."""
    records = make_noise_table(rng, record_count, 8, "normal")
    indices = rng.permutation(np.arange(5 * record_count) % record_count)
    return records[indices].with_row_index("ticket")


def make_ratings_table(rng, row_count=2000):
    """Actual and predicted values are small integers, so that unrelated rows coincide."""
    predicted = rng.integers(2, 5, row_count)
    table = make_unrelated_columns(rng, row_count, 8)
    return add_predictions(rng, table, rng.integers(-1, 2, row_count), predicted)


def make_zero_inflated_table(rng, row_count=4000):
    """90% of the actual values are 0, and the prediction takes three values."""
    predicted = rng.choice([5.0, 10.0, 20.0], row_count)
    actual = (rng.random(row_count) < 0.1) * rng.exponential(10 * predicted)
    table = make_unrelated_columns(rng, row_count, 8)
    return add_predictions(rng, table, actual - predicted, predicted)


def make_weighted_table(rng, row_count=2000):
    table = make_noise_table(rng, row_count, 8, "normal")
    return table.with_columns(weight=rng.lognormal(0, 1.5, row_count))


def make_clustered_table(rng, group_count=40, group_size=30):
    """The rows of a group share half the error's variance, and the values of five columns."""
    row_count = group_count * group_size
    group = rng.permutation(np.arange(row_count) % group_count)
    table = make_unrelated_columns(rng, group_count, 5)[group]
    table = table.with_columns(group=group, own=rng.random(row_count))
    error = rng.normal(size=group_count)[group] + rng.normal(size=row_count)
    return add_predictions(rng, table, error)


def make_autocorrelated_table(rng, row_count=2000, correlation=0.9, variance_fraction=1.0):
    """Two columns and `variance_fraction` of the error's variance are independent AR(1) series."""
    table = make_unrelated_columns(rng, row_count, 2).with_columns(
        when=_START_TIME + np.arange(row_count) * _HOUR,
        warmth=sample_autocorrelated(rng, row_count, 0.98),
        wind=sample_autocorrelated(rng, row_count, 0.9),
    )
    white_noise = math.sqrt(1 - variance_fraction) * rng.normal(size=row_count)
    serial_noise = math.sqrt(variance_fraction) * sample_autocorrelated(rng, row_count, correlation)
    return add_predictions(rng, table, serial_noise + white_noise)


def make_unequal_variance_table(rng, distribution, row_count=4000):
    """One shop in ten has three times the standard deviation, and the same mean error."""
    shop = sample_labels(rng, row_count, 10)
    error = NOISE_SAMPLERS[distribution](rng, row_count) * np.where(shop == "v0", 3, 1)
    table = make_unrelated_columns(rng, row_count, 5).with_columns(shop=shop)
    return add_predictions(rng, table, error)


# Planted causes. Each function returns the cause's columns, and its unit effect on each row.


def _sample_affected_mask(rng, row_count):
    return rng.random(row_count) < AFFECTED_FRACTION


def _make_category_cause(rng, row_count):
    maker = sample_labels(rng, row_count, round(1 / AFFECTED_FRACTION))
    return {"maker": maker}, maker == "v7"


def _make_smooth_cause(function, rng, row_count):
    """Affect every row, with the variance of a unit shift in `AFFECTED_FRACTION` of them."""
    age = rng.uniform(-1, 1, row_count)
    scale = math.sqrt(AFFECTED_FRACTION * (1 - AFFECTED_FRACTION))
    return {"age": age}, function(age) / function(age).std() * scale


def _make_missing_value_cause(rng, row_count):
    mask = _sample_affected_mask(rng, row_count)
    return {"battery": pl.Series(rng.random(row_count)).set(pl.Series(mask), None)}, mask


def _make_drift_cause(rng, row_count):
    sold = sample_timestamps(rng, row_count)
    return {"sold": sold}, sold.rank() > (1 - AFFECTED_FRACTION) * row_count


def _make_calendar_cause(component, rng, row_count):
    """Affect one month, weekday or hour, resampled to cover `AFFECTED_FRACTION` of the rows."""
    timestamps, mask = sample_timestamps(rng, row_count), _sample_affected_mask(rng, row_count)
    is_match = getattr(timestamps.dt, component)() == 3
    affected, unaffected = (
        pool[rng.integers(0, len(pool), row_count)]
        for pool in map(timestamps.filter, (is_match, ~is_match))
    )
    return {"sold": affected.zip_with(pl.Series(mask), unaffected)}, mask


def _make_range_cause(lower_bound, rng, row_count):
    load = rng.random(row_count)
    return {"load": load}, (lower_bound < load) & (load < lower_bound + AFFECTED_FRACTION)


def _make_label_and_number_cause(rng, row_count):
    shop, heat = sample_labels(rng, row_count, 10), rng.random(row_count)
    mask = (shop == "v3").to_numpy() & (heat > 1 - 10 * AFFECTED_FRACTION)
    return {"shop": shop, "heat": heat}, mask


def _make_two_number_cause(rng, row_count):
    width, depth, side = rng.random(row_count), rng.random(row_count), math.sqrt(AFFECTED_FRACTION)
    return {"width": width, "depth": depth}, (width < side) & (depth > 1 - side)


def _make_two_label_cause(rng, row_count):
    shop, line = sample_labels(rng, row_count, 10), sample_labels(rng, row_count, 5)
    return {"shop": shop, "line": line}, (shop == "v3") & (line == "v1")


def _make_word_cause(rng, row_count):
    mask = _sample_affected_mask(rng, row_count)
    suffix = pl.Series(np.where(mask, ", Cracked", ""))
    return {"notes": sample_texts(rng, row_count) + suffix}, mask


def _make_phrase_cause(rng, row_count):
    """Each of the two words is four times as frequent, and has no effect, without the other."""
    suffixes = [" no charger", " no marks", " with charger", ""]
    probabilities = [AFFECTED_FRACTION, 4 * AFFECTED_FRACTION, 4 * AFFECTED_FRACTION]
    suffix = rng.choice(suffixes, row_count, p=[*probabilities, 1 - 9 * AFFECTED_FRACTION])
    return {"notes": sample_texts(rng, row_count) + pl.Series(suffix)}, suffix == suffixes[0]


@dataclass(frozen=True)
class Cause:
    make_columns: Callable  # (rng, row_count) -> (columns, unit effect)
    affects_scale: bool = False  # the error's standard deviation rather than its mean


CAUSES = {
    "category": Cause(_make_category_cause),
    "trend": Cause(partial(_make_smooth_cause, lambda x: x)),
    "curve": Cause(partial(_make_smooth_cause, lambda x: x * x - 1 / 3)),
    "missing value": Cause(_make_missing_value_cause),
    "drift": Cause(_make_drift_cause),
    "month": Cause(partial(_make_calendar_cause, "month")),
    "weekday": Cause(partial(_make_calendar_cause, "weekday")),
    "hour": Cause(partial(_make_calendar_cause, "hour")),
    "top of a number": Cause(partial(_make_range_cause, 1 - AFFECTED_FRACTION)),
    "middle of a number": Cause(partial(_make_range_cause, 0.41)),
    "label and number": Cause(_make_label_and_number_cause),
    "two numbers": Cause(_make_two_number_cause),
    "two labels": Cause(_make_two_label_cause),
    "word": Cause(_make_word_cause),
    "phrase": Cause(_make_phrase_cause),
    "scatter": Cause(_make_category_cause, affects_scale=True),
}


def make_planted_table(rng, cause_name, effect_size=1.5, row_count=10_000, distribution="normal"):
    """Return a table with one cause and ten unrelated columns, and the cause's column names."""
    cause = CAUSES[cause_name]
    columns, unit_effect = cause.make_columns(rng, row_count)
    effect = effect_size * np.asarray(unit_effect, float)
    noise = NOISE_SAMPLERS[distribution](rng, row_count)
    error = noise * (1 + effect) if cause.affects_scale else noise + rng.choice([-1, 1]) * effect
    table = make_unrelated_columns(rng, row_count).hstack(pl.DataFrame(columns))
    return add_predictions(rng, table, error), set(columns)
