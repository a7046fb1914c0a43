"""Delimited text, in one chunk and in many."""

import gzip

import polars as pl
import pytest

import offby
from offby import InputError
from offby.batch import ROW_LOCATOR
from offby.io.formats.csv.records import Dialect, parse_fields
from offby.io.opening import open_table
from tests.io.tables import read_columns, read_notes, write_file

pytestmark = pytest.mark.usefixtures("chunk_size")
# More rows than the reader inspects when it opens a file.
ROWS_BEYOND_HEAD = 210


def score_file(lines, **options):
    return offby.score("y", "p", data=write_file(lines), **options)


def test_decimal_comma_makes_period_a_thousands_separator():
    assert score_file(["y;p", "1,5;2", "1.200,5;1.200"]).mae == 0.5


@pytest.mark.parametrize("lines", [["y;p", "1.200;2"], ["y,p", '"1,200",2'], ["y\tp", "1,200\t2"]])
def test_ambiguous_decimal_separator_raises(lines):
    with pytest.raises(InputError, match=r'"1[.,]200".*\n.*decimal='):
        score_file(lines)
    assert sorted(score_file(lines, decimal=value).mae for value in ".,") == pytest.approx(
        [0.8, 1198]
    )


def test_comma_delimited_file_defaults_to_decimal_period():
    assert read_columns(write_file(["y,p", "1.200,2"]))["y"] == [1.2]
    assert read_columns(write_file(["y,p", '1.200,"2,5"']))["y"] == [1200]


@pytest.mark.parametrize(
    ("early", "late", "values"),
    [
        ("7", "1,5", (7, 1.5)),
        ("7", "1.25", (7, 1.25)),
        ("1.200", "1,5", (1200, 1.5)),
        ("1.200", "1.5", (1.2, 1.5)),
        ("1,5", "1.200", (1.5, 1200)),
        ("1.5", "1,200", (1.5, 1200)),
        ("1.5", "(2)", (1.5, -2)),
    ],
)
def test_late_cell_determines_decimal_separator(early, late, values):
    columns = read_columns(
        write_file(["y;p", *[f"{early};1"] * ROWS_BEYOND_HEAD, f"{late};1", "3;1"])
    )["y"]
    assert columns == [values[0]] * ROWS_BEYOND_HEAD + [values[1], 3]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("approx 4", 'holds "approx 4", which is not a number'),
        ("1,5", 'holds "1,5", which is not a number'),
        ("", "has no value"),
        ("inf", "holds an infinite value"),
        ("9007199254740993", "holds 9007199254740993, which has too many digits"),
    ],
)
def test_late_invalid_cell_error_names_line(cell, cause):
    with pytest.raises(InputError, match=f't.csv, line {ROWS_BEYOND_HEAD + 2}: column "y" {cause}'):
        score_file(["y;p", *["1.5;1"] * ROWS_BEYOND_HEAD, f"{cell};1", "3;1"])


@pytest.mark.parametrize("marker", ["", "NA", "n/a", "NaN", "null", "?", "-", "#DIV/0!", " "])
def test_missing_markers_are_dropped_and_counted(marker):
    scores = score_file(["y,p", "1,2", f"2,{marker}", "3,3"], missing="drop")
    assert (scores.n, scores.dropped, scores.mae) == (2, 1, 0.5)


def test_text_columns_are_unchanged():
    late = ["007", "1.50", "1e3", "NA", "12345678901234567890123", " a ", "x^2", '5" disk']
    columns = read_columns(
        write_file(["id,y,p", *["7,1,2"] * ROWS_BEYOND_HEAD, *(f"{id},1,2" for id in late)])
    )
    assert columns["id"] == ["7"] * ROWS_BEYOND_HEAD + late


@pytest.mark.parametrize("preceding_count", [0, 30])
@pytest.mark.parametrize(
    "ragged_lines",
    [
        ["b,1,200,5,7"],
        ["b,1,7"],
        ["b,1,2,7,"],
        ["b,1,200,5,7", "c,1,7"],
        ["b,1,7", "c,1,200,5,7"],
        ["b,1,7", '"c,d",1,2,7'],
        ["b,1,2,7,8,9,10", ""],
    ],
)
def test_ragged_line_is_rejected_when_field_counts_cancel(preceding_count, ragged_lines):
    lines = [
        "id,y,p,z",
        *["a,1,2,7"] * (preceding_count + 1),
        *ragged_lines,
        *["e,1,2,7"] * preceding_count,
    ]
    with pytest.raises(
        InputError, match=f"line {preceding_count + 3}: this line has . fields, but the hea"
    ):
        score_file(lines)


def test_ragged_last_line_is_rejected():
    with pytest.raises(InputError, match="line 4: this line has 3 fields, but the header has 2"):
        score_file(["y,p", "1,1", "2,2", "3,6,x"])


@pytest.mark.parametrize("following_lines", [["c,1,2"] * 20, ["c,1,2", '"d",1,2']])
def test_unclosed_quote_is_rejected(following_lines):
    with pytest.raises(InputError, match="line 3: a quote opens here and is not closed"):
        score_file(["id,y,p", "a,1,2", '"b,1,2', *following_lines])


def test_stray_quotes_do_not_merge_lines():
    lines = ["id,y,p", "a,1,2", '"b"c",1,2', '"d",1,2', "e,1,2", '5",1,2', "f,1,2"]
    assert read_columns(write_file(lines))["locator"] == [2, 3, 4, 5, 6, 7]


def test_line_numbers_include_titles_blank_lines_and_quoted_newlines():
    lines = ["Title", "", "id,y,p", '"a', "", 'b",1,2', "", ",,", '5",3,4', '"c', 'd",5,6', "e,7,8"]
    columns = read_columns(write_file(lines))
    assert columns["id"] == ["a\n\nb", '5"', "c\nd", "e"]
    assert columns["locator"] == [4, 9, 10, 12]


@pytest.mark.parametrize("preceding_count", [0, ROWS_BEYOND_HEAD * 2])
def test_windows_1252_is_decoded(preceding_count):
    ids = ["x"] * preceding_count + ["São Paulo", "£5 deal", "€ shop"]
    text = "id,y,p\r\n" + "".join(f"{id},1,2\r\n" for id in ids)
    assert read_columns(write_file(text.encode("cp1252")))["id"] == ids


def test_encoding_option_selects_codec():
    assert read_columns(write_file("id,y,p\nМосква,1,2".encode("cp1251")), encoding="cp1251")[
        "id"
    ] == ["Москва"]
    with pytest.raises(InputError, match=r"klingon.* is not a known"):
        score_file(["y,p", "1,2"], encoding="klingon")
    with pytest.raises(InputError, match='encoding="utf-16-le"'):
        score_file("y,p\n1,2\n".encode("utf-16-le"))


def test_utf8_with_cr_terminators_is_decoded(monkeypatch):
    monkeypatch.setattr("offby.io.formats.text_file._MAX_LOOKAHEAD_BYTES", 16)
    for shift in range(4):
        text = f"id{'x' * shift},y,p\r" + "ééééé,1,2\r" * 20
        assert read_columns(write_file(text))["id" + "x" * shift] == ["ééééé"] * 20


@pytest.mark.parametrize("header", ["# y p", "# y,p", "#y,p", "y   p"])
def test_numpy_savetxt_output_is_read(header):
    separator = "," if "," in header else " "
    assert score_file([header, f"1.0e+00{separator}2.5e+00"]).mae == 1.5


def test_blank_cell_does_not_enable_skipinitialspace():
    assert read_columns(write_file(["y,id,note,p", '1, ,"', '",2', "1, b,c,2"]))["id"] == [
        " ",
        " b",
    ]


def test_hash_in_first_column_name_is_preserved():
    assert read_columns(write_file(["# of rooms,y,p", "3,1,2"]))["# of rooms"] == ["3"]


def test_parenthesized_amounts_are_not_units():
    assert read_columns(write_file(["y,p", "($5),($6)", "1,2"]))["y"] == [-5, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "t.csv is empty"),
        (b"\n \n", "t.csv is empty"),
        (b"y,p\n", "no rows to score"),
        (bytes(range(256)) * 9, "cannot be decoded"),
        (b"\x7fELF\x02\x01\x01\0\0\0\n" * 9, "binary data"),
        (gzip.compress(b"y,p\n" + b"1,2\n" * 999)[:-12], "corrupt or truncated"),
        (b"id,y,p\na,1,2\nb,1", "line 3: this line has 2 fields"),
        (b"y,p,y\n1,2,3\n", 'more than one column named "y"'),
        (b"yy,p\n1,2\n", 'no column "y". Did you mean "yy"?'),
    ],
)
def test_invalid_file_error_names_cause(content, message):
    with pytest.raises(InputError, match=message):
        score_file(content)


def test_non_latin_single_byte_text_requires_encoding_option():
    with pytest.raises(InputError, match="encoding="):
        score_file("id,y,p\nМосква,1,2".encode("cp1251"))


@pytest.mark.parametrize("terminator", ["\n", "\r\n", "\r"])
def test_line_breaks_in_quoted_cells_are_unchanged(terminator):
    text = terminator.join(["id,y,p", '"a\r\nb",1,2', '"c\rd\ne",1,2', "f,1,2"])
    columns = read_columns(write_file(text))
    assert (columns["id"], columns["locator"]) == (["a\r\nb", "c\rd\ne", "f"], [2, 4, 7])


def test_empty_rows_are_counted():
    data = write_file(["y,p", "1,2", ",", "", '"",""', "3,5"])
    assert read_notes(data) == [("empty_rows", {"table": "t.csv", "row_count": 2})]
    scores = offby.score("y", "p", data=data, missing="drop")
    assert (scores.n, scores.dropped) == (2, 2)


def test_chunk_that_starts_like_compressed_data_is_read():
    assert read_columns(write_file(["id,y,p", *["x^2,1,2"] * 20]))["id"] == ["x^2"] * 20


@pytest.mark.parametrize(
    ("first_line", "expected"),
    [
        ("a,b", ("a", "b")),
        ("a", ("a", None)),
        ("a,b,c", ("a", "b")),
        ("", (None, None)),
        ('a,"b,c"', ("a", "b,c")),
        ("\ufeffa,b", ("\ufeffa", "b")),
    ],
)
def test_first_line_of_chunk_is_parsed_like_later_lines(first_line, expected):
    data, names = f"{first_line}\n1,2\n{first_line}\n".encode(), ["y", "p"]
    assert parse_fields(data, Dialect(","), names, names).rows() == [expected, ("1", "2"), expected]


def test_unclosed_quote_in_header_is_rejected():
    with pytest.raises(InputError, match="line 1: a quote opens here"):
        score_file(['"y,p', "1,2"])


@pytest.mark.parametrize(
    ("odd_line", "odd_notes"),
    [("", []), (",,", []), ('7,2,"a\nb"', ["a\nb"]), ('7,2,5" disk', ['5" disk'])],
)
def test_later_pass_reads_same_rows_and_lines(odd_line, odd_notes):
    lines = [f"{index % 7},{index % 5},n{index}" for index in range(300)]
    path = write_file(["y,p,note", *lines[:250], odd_line, *lines[250:]])
    table = open_table(path, [("y", "p")], None, {}, drop_missing=False)
    notes = [f"n{index}" for index in range(300)]
    for _ in range(2):
        rows = pl.concat(table.iter_frames(["note", "y"], ["y"]))
        assert rows["note"].to_list() == [*notes[:250], *odd_notes, *notes[250:]]
        assert rows[ROW_LOCATOR][-1] == 302 + odd_line.count("\n")
