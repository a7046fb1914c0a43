from datetime import datetime

import polars as pl
import pytest

from offby import InputError
from offby.io.parsing.columns import ColumnParser, ParseOptions
from offby.io.parsing.inference import infer_column_parser


def parse_cells(cells, **options):
    column = pl.Series("x", cells)
    parser = infer_column_parser(column, ParseOptions(**options)).require_unambiguous()
    return parser.parse_column(column.to_frame()).to_list()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2.5", None], [1, 2.5, None]),
        (["1.234", "NA", "inf"], [1.234, None, None]),
        (["1.200", "2,5"], [1200, 2.5]),
        (["1"] * 19 + ["many"], [1] * 19 + [None]),
        (["1", "many"], ["1", "many"]),
        (["007", "7"], ["007", "7"]),
        (["NA", "NA"], ["NA", "NA"]),
        (["13/01/2024", "?"], [datetime(2024, 1, 13), None]),
        (pl.Series(["1", "2"], dtype=pl.Categorical), ["1", "2"]),
        (pl.Series(["2024-01-13"], dtype=pl.Categorical), [datetime(2024, 1, 13)]),
        ([True, False], ["true", "false"]),
    ],
)
def test_infer_column_parser_detects_kind(cells, expected):
    assert parse_cells(cells) == expected


def test_ambiguity_error_names_cell_and_option():
    with pytest.raises(InputError, match=r'"1,200".*\n.*decimal='):
        parse_cells(["7", "1,200"])
    with pytest.raises(InputError, match=r'"1.200".*\n.*decimal='):
        parse_cells(["7", "1.200"], period_is_decimal=False)
    with pytest.raises(InputError, match=r'"01/02/2024".*\n.*dates='):
        parse_cells(["01/02/2024"])


def test_parse_options_resolve_only_ambiguous_cells():
    assert parse_cells(["1.200"], decimal=",") == [1200]
    assert parse_cells(["1.200", "1.5"], decimal=",") == [1.2, 1.5]
    assert parse_cells(["01/02/2024"], date_order="month-first") == [datetime(2024, 1, 2)]


def test_find_unparsed_rows_excludes_missing_cells():
    frame, parser = pl.DataFrame({"x": ["1", "n/a", "many"]}), ColumnParser("x", "number")
    assert parser.find_unparsed_rows(frame, parser.parse_column(frame)).to_list() == [2]


@pytest.mark.parametrize(
    ("common_cells", "odd_cell", "expected"),
    [
        ([str(100 + n % 400) for n in range(3000)], "0123", ColumnParser("x", "number", ".")),
        ([str(10_000 + n) for n in range(900)], "02139", ColumnParser("x", "label")),
        (["1.234"] * 3000 + ["2.5"] * 2, "1,5", ColumnParser("x", "number", ".")),
        (["01/02/2024"] * 3000, "01/13/2024", ColumnParser("x", "date", None, "month-first")),
    ],
)
def test_infer_column_parser_ignores_position_of_odd_cell(common_cells, odd_cell, expected):
    for index in (0, 1, 500, len(common_cells)):
        cells = pl.Series("x", [*common_cells[:index], odd_cell, *common_cells[index:]])
        assert infer_column_parser(cells, ParseOptions()) == expected


@pytest.mark.parametrize(
    ("sampled", "unsampled", "expected"),
    [
        ("01/01/2024", "01/13/2024", ColumnParser("x", "date", None, "month-first")),
        ("01/02/2024", "13/01/2024", ColumnParser("x", "date", None, "day-first")),
        ("1,200", "1,5", ColumnParser("x", "number", ",")),
    ],
)
def test_inconclusive_sample_reads_whole_column(sampled, unsampled, expected):
    sample = pl.Series("x", [sampled])
    options = ParseOptions(read_column=lambda name: [sample, pl.Series(name, [unsampled])])
    assert infer_column_parser(sample, options) == expected


def test_integers_are_dates_only_if_all_are_valid():
    assert parse_cells([31012024, 1022024]) == [datetime(2024, 1, 31), datetime(2024, 2, 1)]
    assert parse_cells([31012024, 32012024]) == [31012024, 32012024]
    assert parse_cells([310124, 310324]) == [310124, 310324]
