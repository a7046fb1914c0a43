"""Find the values that distinguish one row from all others, without a significance test."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from offby.io.parsing.views import ColumnView, ParsedFrame

_MAX_VALUES = 3
_MAX_SINGLETON_FRACTION = 0.2  # a unique label means little in a column that has more of them
_MISSING_RANK = 1.5  # between labels, which rank below 1.2, and numbers, which rank above 2


@dataclass(frozen=True)
class DistinctiveValue:
    """A value that no other row has or approaches. None is a missing value."""

    view: ColumnView
    value: str | float | None
    rank: float  # lower is more distinctive
    other_range: tuple[float, float] | None = None  # of the other rows, for a number


def find_distinctive_values(
    index: int, views: Sequence[ColumnView], frame: ParsedFrame
) -> list[DistinctiveValue]:
    """Return the most distinctive values of the row at `index`."""
    values = (
        _test_value(view, frame.get_values(view), index)
        for view in views
        if view.component == "value"
    )
    return sorted(filter(None, values), key=lambda value: value.rank)[:_MAX_VALUES]


def _test_value(view: ColumnView, values: pl.Series, index: int) -> DistinctiveValue | None:
    value, others = values[index], values.slice(0, index).append(values.slice(index + 1))
    if len(others) < 2:
        return None
    if value is None:
        return None if others.has_nulls() else DistinctiveValue(view, None, _MISSING_RANK)
    if isinstance(value, str):
        singleton_fraction = int(others.is_unique().sum()) / len(others)
        if singleton_fraction > _MAX_SINGLETON_FRACTION or (others == value).any():
            return None
        return DistinctiveValue(view, value, 1 - 1 / others.n_unique() + singleton_fraction)
    numbers = others.drop_nulls().to_numpy()
    if len(numbers) < 2:
        return None
    low, high = float(numbers.min()), float(numbers.max())
    distance = max(value - high, low - value)
    if distance <= (high - low) / (1 if len(numbers) < 30 else 2):
        return None
    return DistinctiveValue(view, value, 2 + (high - low) / distance, (low, high))
