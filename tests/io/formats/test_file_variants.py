"""One table in the forms that people save it in. Each must read as the clean one does."""

import csv
import gzip
import io
import json
import unicodedata
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest

from offby.io.opening import open_table
from offby.io.parsing.inference import infer_column_parser
from tests.io.tables import write_file, write_workbook

HEADER = ["sale_id", "city", "sold", "units", "price", "predicted"]
ROWS = [
    ["007", "São Paulo", date(2024, 1, 2), 1200, 1200.5, 1190.25],
    ["7", "Zürich, ZH", date(2024, 2, 13), 15, -30.25, 12.5],
    ["012", "São Paulo", date(2024, 3, 4), 3400, 2500.75, 2600.5],
]
TABLE = [HEADER, *ROWS]


def transform_cells(cell_type, transform):
    return [
        HEADER,
        *([transform(c) if isinstance(c, cell_type) else c for c in row] for row in ROWS),
    ]


def format_decimal_comma(number):
    return f"{number:,}".translate(str.maketrans(".,", ",."))


NUMBERS = int | float
CELL_VARIANTS = {
    "clean": TABLE,
    "title": [["Sales, first quarter"], [], *TABLE],
    "export details": [["Target", "price"], ["Exported", "today"], *TABLE],
    "two header rows": [["Sale", "", "", "Amounts", "", ""], *TABLE],
    "units row": [HEADER, ["", "", "", "-", "$", "EUR"], *ROWS],
    "totals row": [*TABLE, ["Total", "", "", 4615, 3671.0, 3803.25]],
    "empty rows": [HEADER, ROWS[0], [], *ROWS[1:], [""] * 6],
    "offset": [[], *(["", *row] for row in TABLE)],
    "names as words": [[f"{name.replace('_', ' ').title()} " for name in HEADER], *ROWS],
    "columns reversed": [row[::-1] for row in TABLE],
    "spaces and decomposed accents": transform_cells(
        str, lambda c: c if c.isdigit() else f" {unicodedata.normalize('NFD', c)} "
    ),
    "numbers as text": transform_cells(NUMBERS, str),
    "exponents": transform_cells(NUMBERS, "{:.6E}".format),
    "thousands commas": transform_cells(NUMBERS, "{:,}".format),
    "decimal commas": transform_cells(NUMBERS, format_decimal_comma),
    "thousands spaces": transform_cells(
        NUMBERS, lambda n: format_decimal_comma(n).replace(".", "\u00a0")
    ),
    "accounting": transform_cells(float, lambda n: f"${n:,}" if n > 0 else f"(${-n})"),
    "typographic minus": transform_cells(float, lambda n: str(n).replace("-", "−")),
    "day first": transform_cells(date, "{:%d/%m/%Y}".format),
    "month first": transform_cells(date, "{0.month}/{0.day}/{0.year}".format),
    "month names": transform_cells(date, "{:%d %b %Y}".format),
}


def format_csv(rows=TABLE, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
JSON_LINES = "".join(json.dumps(record, default=str) + "\n" for record in RECORDS)
BYTE_VARIANTS = {
    "CRLF": format_csv(lineterminator="\r\n"),
    "CR": format_csv(lineterminator="\r"),
    "doubled CR": format_csv(lineterminator="\r\r\n"),
    "no last line end": format_csv().rstrip(),
    "line of spaces": format_csv().replace("\n", "\n   \n", 2),
    "semicolons": format_csv(delimiter=";"),
    "tabs": format_csv(delimiter="\t"),
    "bars": format_csv(delimiter="|"),
    "all quoted": format_csv(quoting=csv.QUOTE_ALL),
    "padded": format_csv(delimiter=";").replace(";", "; "),
    "padded and quoted": format_csv(delimiter=";")
    .replace(";", ", ")
    .replace("Zürich, ZH", '"Zürich, ZH"'),
    "separator line": "sep=;\n" + format_csv(delimiter=";"),
    "trailing separators": format_csv(lineterminator=",\n"),
    "byte-order mark": format_csv().encode("utf-8-sig"),
    "UTF-16": format_csv(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows-1252": format_csv().encode("cp1252"),
    "gzip": gzip.compress(format_csv().encode()),
    "JSON Lines": JSON_LINES,
    "JSON Lines with blank lines": JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "JSON Lines in gzip": gzip.compress(JSON_LINES.encode()),
}


def assert_matches_clean_table(data):
    table = open_table(data, [["price", "predicted"]], None, {}, drop_missing=False)
    names = [table.resolve_column(name) for name in HEADER]
    frame = pl.concat(table.iter_frames(names, names[-2:]), how="diagonal_relaxed")
    parsers = [infer_column_parser(frame[name], table.parse_options) for name in names]
    columns = [parser.require_unambiguous().parse_column(frame) for parser in parsers]
    rows = [list(row) for row in zip(*columns, strict=True)]
    assert rows == transform_cells(date, lambda day: datetime(day.year, day.month, day.day))[1:]


@pytest.mark.parametrize("variant", CELL_VARIANTS)
@pytest.mark.parametrize("separator", ",;")
def test_csv_cell_variant_matches_clean_table(variant, separator):
    assert_matches_clean_table(write_file(format_csv(CELL_VARIANTS[variant], delimiter=separator)))


@pytest.mark.parametrize("variant", CELL_VARIANTS)
def test_workbook_cell_variant_matches_clean_table(variant):
    assert_matches_clean_table(
        write_workbook(notes=[["Read me first"]], data=CELL_VARIANTS[variant])
    )


@pytest.mark.parametrize("variant", BYTE_VARIANTS)
@pytest.mark.usefixtures("chunk_size")
def test_byte_variant_matches_clean_table(variant):
    assert_matches_clean_table(write_file(BYTE_VARIANTS[variant]))


@pytest.mark.parametrize("writer", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_binary_format_is_detected_by_content(writer):
    getattr(pl.DataFrame(RECORDS), writer)("table.bin")
    assert_matches_clean_table("table.bin")


def test_path_with_special_characters_is_read():
    assert_matches_clean_table(Path(write_file(format_csv(), "copy [2] é-订/T.CSV")))
