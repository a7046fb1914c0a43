from datetime import datetime

import polars as pl
import pytest

from offby.io.parsing.dates import parse_dates, standardize_dates

DATE, TIMESTAMP = datetime(2024, 1, 31), datetime(2024, 1, 31, 14, 5)
EXPECTED_BY_CELL = {
    **dict.fromkeys(("2024-01-31", "2024/1/31", "31.01.2024", "31/1/24", " 31-01-2024 "), DATE),
    **dict.fromkeys(("31 Jan 2024", "31-Jan-24", "January 31, 2024", "31JAN2024"), DATE),
    **dict.fromkeys(
        ("2024-01-31 14:05", "2024-01-31T14:05:00.000", "31/01/2024 2:05 PM"), TIMESTAMP
    ),
    **dict.fromkeys(("2024-01-31T14:05:00Z", "2024-01-31 15:05:00+01:00"), TIMESTAMP),
    **dict.fromkeys(("2024-01", "Jan 2024", "1/2024", "01.2024"), datetime(2024, 1, 1)),
    **dict.fromkeys(("2024-01-31 23:05+09:00", "2024-01-31 09:05:00 -0500"), TIMESTAMP),
    **dict.fromkeys(("20240131", "31012024", "310124"), DATE),
    **dict.fromkeys(("31/01/40", "2024-02-30", "soon", "12", "1.2.3"), None),
}


@pytest.mark.parametrize("cell", EXPECTED_BY_CELL)
def test_parse_dates_accepts_format(cell):
    assert parse_dates(pl.Series([cell]), "day-first").to_list() == [EXPECTED_BY_CELL[cell]]


def test_parse_dates_accepts_mixed_formats_and_nulls():
    cells = [*"abcdefghijklmnop", None, "0000-00-00", "2024-01-31", "31 Jan 2024", "1/31/24 14:05"]
    values = parse_dates(pl.Series(cells), "month-first").to_list()
    assert values == [None] * 18 + [DATE, DATE, TIMESTAMP]


def test_invalid_dates_do_not_hide_later_valid_ones():
    cells = pl.Series([*(f"2024-{month}-40" for month in range(1, 60)), "2024-01-31"])
    assert parse_dates(cells, None).to_list() == [None] * 59 + [DATE]


def test_standardize_dates_keeps_offset():
    cells = pl.Series(["31/01/2024", "31/01/2024 8:00+09:00", "31/01/2024 00:00:00 UTC", "soon"])
    expected = ["2024-01-31", "2024-01-31 08:00:00+09:00", "2024-01-31 00:00:00Z", None]
    assert standardize_dates(cells, "day-first").to_list() == expected
