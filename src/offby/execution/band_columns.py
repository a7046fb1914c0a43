"""The columns of quantile predictions and prediction intervals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

from offby.errors import InputError, format_option
from offby.roles import Band, ColumnRoles

MEDIAN_LEVEL = 0.5


@dataclass(frozen=True)
class BandArguments:
    """The bands of one call. Their bounds are roles, and `columns` maps these to the arguments."""

    bands: tuple[Band, ...]
    columns: Mapping[str, Any]

    @classmethod
    def from_keywords(cls, quantiles: Any, prediction_intervals: Any) -> Self:
        """Validate the keywords of `evaluate`."""
        bands, columns = [], {}
        for level, column in _list_levels("quantiles", quantiles, '{0.9: "q90"}'):
            bands.append(Band(level, None, f"quantile {level:.12g}"))
            columns[bands[-1].upper] = column
        example = '{0.8: ("low", "high")}'
        for level, bounds in _list_levels("prediction_intervals", prediction_intervals, example):
            if not isinstance(bounds, tuple | list) or len(bounds) != 2:
                raise InputError(
                    f"prediction_intervals needs two columns per level, as in {example}."
                )
            bands.append(Band(level, f"low {level:.12g}", f"high {level:.12g}"))
            columns |= dict(zip(bands[-1].columns, bounds, strict=True))
        if any(column is None for column in columns.values()):
            raise InputError("A bound must be a column name or an array, not None.")
        return cls(tuple(bands), columns)

    def is_bound(self, column: Any) -> bool:
        """Return whether `column` is the same array as a bound."""
        return any(column is bound for bound in self.columns.values())

    def assign_roles(
        self, roles: ColumnRoles, names_by_role: Mapping[str, str], table_columns: Sequence[str]
    ) -> ColumnRoles:
        """Return `roles` with its bands. Of their bounds, only a median is a point prediction."""
        bands = [
            Band(band.level, band.lower and names_by_role[band.lower], names_by_role[band.upper])
            for band in self.bands
        ]
        if not bands and roles.predicted:
            return replace(roles, bands=_find_conventional_bands(roles.predicted, table_columns))
        roles = replace(roles, bands=tuple(bands))
        if roles.predicted in (None, *roles.band_columns):
            return replace(roles, predicted=find_median_column(bands))
        return roles


def find_median_column(bands: Sequence[Band]) -> str | None:
    """Return the column of the quantile prediction at level 0.5, if there is one."""
    medians = (band.upper for band in bands if band.is_quantile and band.level == MEDIAN_LEVEL)
    return next(medians, None)


def _list_levels(keyword: str, columns: Any, example: str) -> list[tuple[float, Any]]:
    if columns is None:
        return []
    if not isinstance(columns, Mapping):
        raise InputError(f"{keyword} must map each level to its predictions, as in {example}.")
    for level in columns:
        if not (isinstance(level, Real) and 0 < float(level) < 1):
            raise InputError(
                f"A level of {format_option(keyword)} must be a fraction between 0 and 1, such as "
                f"0.9, not {level!r}."
            )
    # np.arange(0.1, 1, 0.1) holds 0.30000000000000004.
    return [(round(float(level), 12), columns[level]) for level in sorted(columns)]


def _find_conventional_bands(model: str, table_columns: Sequence[str]) -> tuple[Band, ...]:
    """Return the intervals whose columns are named MODEL-lo-80 and MODEL-hi-80."""
    pattern = re.compile(rf"{re.escape(model)}-lo-(\d\d?(?:\.\d+)?)")
    bands = [
        Band(round(float(match[1]) / 100, 12), match[0], f"{model}-hi-{match[1]}", is_inferred=True)
        for match in filter(None, map(pattern.fullmatch, table_columns))
    ]
    return tuple(sorted(band for band in bands if band.level and band.upper in table_columns))
