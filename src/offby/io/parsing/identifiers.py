"""Detect columns that identify rows instead of describing them."""

import re

import polars as pl

from offby.io.parsing.labels import is_free_text

ID_NAME_PATTERN = re.compile(r"(?i:(^|[\W_])(id|key|index|uuid|row))$|[a-z]I[Dd]$")
_PROBE_ROWS = 1000
# Distinct integers are a row counter if they nearly fill their range, in enough rows to exclude
# a coincidence.
_MIN_COUNTER_ROWS = 20
_MAX_COUNTER_RANGE_PER_ROW = 1.1


def is_integer_valued(numbers: pl.Series) -> bool:
    """Return whether the first values of a float column are all integers."""
    probe = numbers.head(_PROBE_ROWS)
    return (probe == probe.floor()).all()


def is_all_distinct(values: pl.Series) -> bool:
    """Return whether no value repeats."""
    probe = values.head(_PROBE_ROWS)  # most columns repeat a value early
    return probe.n_unique() == len(probe) and values.n_unique() == len(values)


def has_unique_values(values: pl.Series) -> bool:
    """Return whether a column could be a primary key: distinct, non-null and not fractional."""
    if values.has_nulls() or (values.dtype.is_float() and not is_integer_valued(values)):
        return False
    return is_all_distinct(values)


def is_identifier(values: pl.Series, row_count: int) -> bool:
    """Return whether a parsed column that passes `has_unique_values` is an id.

    `values` may be a sample of a table that has `row_count` rows.
    """
    if ID_NAME_PATTERN.search(values.name):
        return True
    if values.dtype == pl.String:
        return not is_free_text(values)
    if not values.dtype.is_float():
        return False
    numbers = values.to_numpy()
    value_range = float(numbers.max()) - float(numbers.min())
    return row_count >= _MIN_COUNTER_ROWS and value_range < _MAX_COUNTER_RANGE_PER_ROW * row_count
