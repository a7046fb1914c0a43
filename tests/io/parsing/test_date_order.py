from datetime import date

import polars as pl
import pytest

import offby
from offby import InputError
from offby.io.parsing.columns import ParseOptions
from offby.io.parsing.date_order import infer_date_order
from offby.io.parsing.inference import infer_column_parser


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01/02/2024", "13/02/2024"], "day-first"),
        (["01/02/2024", "02/13/2024"], "month-first"),
        (["01/01/2024"], "day-first"),
        (["01.02.2024"], "day-first"),
        (["01.31.2024"], "month-first"),
        (["13/02/24", "14/02/24"], "day-first"),
        (["98-01-31"], "year-first"),
        (["０１/０２/２０２４", None, "2024-01-02"], None),
    ],
)
def test_infer_date_order(cells, expected):
    assert infer_date_order([pl.Series(cells)])[:2] == (expected, None)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "2024-02-13"], 'dates="day-first" or dates="month-first"'),
        (["24-01-31", "24-01-30"], 'dates="day-first" or dates="year-first"'),
        (["01/13/40"], "four digits"),
        (["13-Jan-55"], "four digits"),
    ],
)
def test_infer_date_order_reports_ambiguity(cells, message):
    assert message in infer_date_order([pl.Series(cells)]).ambiguity


@pytest.mark.parametrize("interval", ["1d", "1w", "1mo"])
@pytest.mark.parametrize(
    ("date_format", "order"),
    [
        *[(f"%d{mark}%m{mark}%{year}", "day-first") for mark in ("-", "/", "") for year in "yY"],
        *[(f"%m{mark}%d{mark}%{year}", "month-first") for mark in ("/", "") for year in "yY"],
        *[(f"%{year}{mark}%m{mark}%d", "year-first") for mark in ("-", "/", "") for year in "yY"],
    ],
)
def test_time_column_is_parsed_correctly_or_rejected(date_format, order, interval):
    dates = pl.date_range(date(2021, 1, 1), date(2024, 6, 1), interval, eager=True).alias("t")
    cells = dates.dt.to_string(date_format)
    try:
        parser = infer_column_parser(cells, ParseOptions(), is_time=True).require_unambiguous()
    except InputError as error:
        if order not in str(error):
            raise
        parser = infer_column_parser(cells, ParseOptions(date_order=order), is_time=True)
    assert parser.parse_column(cells.to_frame()).cast(pl.Date).equals(dates)


def test_monthly_dates_on_fixed_day_are_ambiguous():
    times = ["23/11/15", "23/12/15", "24/01/15", "24/02/15"]
    with pytest.raises(offby.InputError, match="year-first"):
        offby.evaluate([1, 2, 3, 4], [1, 2, 3, 5], time=times)
