"""Parse dates and times from text."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

import polars as pl

DateOrder = Literal["day-first", "month-first", "year-first"]

# A two-digit year in this range may be a past date of birth or a future date of maturity.
AMBIGUOUS_YEARS = (36, 69)
_ORDERED_FORMATS: dict[DateOrder | None, tuple[str, ...]] = {
    "day-first": ("%d/%m/%Y", "%d/%m/%y"),
    "month-first": ("%m/%d/%Y", "%m/%d/%y"),
    "year-first": ("%y/%m/%d",),
    None: (),
}
_MONTH_NAME_FORMATS = (
    "%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d %B %y", "%B %d, %Y", "%B %d %Y", "%d%b%Y", "%B %Y",
)  # fmt: skip
_TIME_FORMATS = tuple(
    time + offset
    for offset in ("", "%#z", " %#z", " UTC")
    for time in ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
)
MONTH_NAME_PATTERN = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_DATE_PATTERN = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|\d{4}[-/]\d\d|\d\d?[-/]\d{4}"
    rf"|\d\d?[- ]?{MONTH_NAME_PATTERN}[- ]?\d{{2,4}}|{MONTH_NAME_PATTERN} (\d\d?,? )?\d{{4}})"
    r"([ T]\d\d?:\d\d.{0,20})?$"
)
_OFFSET_PATTERN = r"(:\d\d(?:\.\d+)?(?: [AP]M)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)\s*$"
COMPACT_PATTERN = r"^\s*(\d{5,8}|\d\d?[-/.]\d{4})\s*$"
# Dates that could be numbers: 20240131, 31012024, 01.2024 and 310124.
_COMPACT_REWRITES = {
    r"^((?:19|20)\d\d)(0[1-9]|1[0-2])(\d\d)$": "${1}-${2}-${3}",
    r"^(\d\d?)(\d\d)((?:19|20)\d\d)$": "${1}/${2}/${3}",
    r"^(\d)[-/.]((?:19|20)\d\d)$": "${2}-0${1}",
    r"^(\d\d)[-/.]((?:19|20)\d\d)$": "${2}-${1}",
    r"^(\d\d?)(\d\d)(\d\d)$": "${1}/${2}/${3}",
}
# Each shape costs a pass over the cells that are still unparsed.
_MAX_SHAPES_PER_COLUMN = 24


def match_date_pattern(cells: pl.Series) -> pl.Series:
    """Return a mask of the text cells that have the shape of a date with delimiters."""
    return cells.str.strip_chars().str.contains(_DATE_PATTERN)


def insert_delimiters(cells: pl.Series) -> pl.Series:
    """Strip text cells, and rewrite a date such as 20240131 with delimiters."""
    cells = cells.str.strip_chars()
    if cells.str.contains(COMPACT_PATTERN).any():
        for pattern, replacement in _COMPACT_REWRITES.items():
            cells = cells.str.replace(pattern, replacement)
    return cells


def remove_offsets(cells: pl.Series) -> pl.Series:
    """Remove the UTC offset from text cells, which leaves their local time."""
    return cells.str.replace(_OFFSET_PATTERN, "${1}")


def parse_dates(
    cells: pl.Series, order: DateOrder | None, *, allow_ambiguous_years: bool = False
) -> pl.Series:
    """Parse text cells as datetimes, in UTC if they have an offset. Other cells become null.

    If `order` is None, so does a cell such as 01/02/2024.
    """
    cells = insert_delimiters(cells)
    values = pl.repeat(None, len(cells), dtype=pl.Datetime("us"), eager=True).alias(cells.name)
    indices = cells.str.contains(_DATE_PATTERN).arg_true()
    for _ in range(_MAX_SHAPES_PER_COLUMN):
        if indices.is_empty():
            break
        shape = _convert_to_shapes(cells.gather(indices[0]))[0]
        if date_format := _infer_format(shape, order):
            parsed = _parse_with_format(cells.gather(indices), date_format)
            if "%y" in date_format and not allow_ambiguous_years:
                parsed = parsed.set((parsed.dt.year() - 2000).is_between(*AMBIGUOUS_YEARS), None)
            if parsed.count() == len(cells):
                return parsed
            values, indices = values.scatter(indices, parsed), indices.filter(parsed.is_null())
        indices = indices.filter(_convert_to_shapes(cells.gather(indices)) != shape)
    return values


def standardize_dates(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    """Rewrite text cells as ISO 8601, keeping any offset. Other cells become null."""
    local_times = parse_dates(remove_offsets(cells), order).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    offsets = cells.str.extract(_OFFSET_PATTERN, 2).str.replace("UTC", "Z").fill_null("")
    return (local_times + offsets).str.strip_suffix(" 00:00:00")


def _convert_to_shapes(cells: pl.Series) -> pl.Series:
    """Replace each number by one that is valid in any field of its width."""
    return cells.str.replace_all(r"\d{1,2}", "10")


@lru_cache(maxsize=256)
def _infer_format(shape: str, order: DateOrder | None) -> str | None:
    date, *time_parts = re.split(r"([ T])(?=\d+:)", shape, maxsplit=1)
    numeric_formats = [
        date_format.replace("/", delimiter)
        for date_format in ("%Y/%m/%d", *_ORDERED_FORMATS[order], "%Y/%m")
        for delimiter in "-/."
        if delimiter in date
    ]
    date_format = _select_format(date, [*numeric_formats, *_MONTH_NAME_FORMATS])
    if not (date_format and time_parts):
        return date_format
    return _select_format(shape, (date_format + time_parts[0] + time for time in _TIME_FORMATS))


def _select_format(cell: str, candidates: Iterable[str]) -> str | None:
    cells = pl.Series([cell])
    return next((each for each in candidates if _parse_with_format(cells, each).count()), None)


def _parse_with_format(cells: pl.Series, date_format: str) -> pl.Series:
    values = cells.str.to_datetime(date_format, strict=False, time_unit="us")
    values = values.dt.replace_time_zone(None)
    # %Y also accepts the 24 of 1/2/24, as the year 24.
    return values.set(values.dt.year() < 1000, None) if "%Y" in date_format else values
