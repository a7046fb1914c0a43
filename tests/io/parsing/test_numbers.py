import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offby.io.parsing.decimal_separator import infer_decimal_separator
from offby.io.parsing.numbers import is_missing, parse_numbers, remove_decimal_separator


@pytest.mark.parametrize(
    ("cell", "with_period", "with_comma"),
    [
        ("1.5", 1.5, None),
        ("1,5", None, 1.5),
        ("1,200", 1200, 1.2),
        ("0,200", None, 0.2),
        ("1234,567", None, 1234.567),
        ("1,234,567.5", 1234567.5, None),
        ("12,34,567", 1234567, None),
        ("1'234.5", 1234.5, None),
        ("1\u202f234,5", None, 1234.5),
        (" +3 ", 3, 3),
        ("−3", -3, -3),
        ("3-", -3, -3),
        ("($1,200.50)", -1200.5, None),
        ("-3,5 €", None, -3.5),
        ("12.5%", 0.125, None),
        ("１２．５", 12.5, None),
        ("1,5E-3", None, 0.0015),
        *[
            (cell, None, None)
            for cell in ("1 2", "1-2", "3 kg", "<5", "1.2.3", "(-3)", "0x1F", "$")
        ],
    ],
)
def test_parse_numbers_accepts_format(cell, with_period, with_comma):
    assert [parse_numbers(pl.Series([cell]), separator)[0] for separator in ".,"] == [
        with_period,
        with_comma,
    ]


def test_parse_numbers_rejects_second_currency():
    assert parse_numbers(pl.Series(["$1", "€2", "3"])).to_list() == [1, None, 3]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["1,200", "7"], None), (["1,200", "1.5"], "."), (["1.200"] * 300 + ["0,5"], ","), ([], None)],
)
def test_infer_decimal_separator(cells, separator):
    assert infer_decimal_separator([pl.Series(cells, dtype=pl.String)]).separator == separator


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_remove_decimal_separator_is_lossless(values):
    cells = remove_decimal_separator(pl.Series(list(map(repr, values))))
    assert parse_numbers(cells, ".").to_list() == parse_numbers(cells, ",").to_list() == values


def test_is_missing_matches_markers():
    cells = pl.Series([None, " ", "N/A", "#REF!", "0", "no"])
    assert is_missing(cells).to_list() == [True] * 4 + [False] * 2
