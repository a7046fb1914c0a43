"""Write small files, and read them back."""

from pathlib import Path

import polars as pl
import xlsxwriter

from offby.batch import ROW_LOCATOR
from offby.io.opening import open_table


def write_file(content, name="t.csv"):
    """Write text, bytes or a list of lines, and return the file's name."""
    if isinstance(content, list):
        content = "".join(line + "\n" for line in content)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def write_workbook(name="t.xlsx", **sheets):
    with xlsxwriter.Workbook(name, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        for title, rows in sheets.items():
            sheet = workbook.add_worksheet(title)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return name


def read_columns(data, columns=None, numeric_columns=("y", "p"), **options):
    """Return the columns as lists, and the row locators under the key "locator"."""
    table = open_table(data, [numeric_columns], None, options, drop_missing=False)
    columns = columns or table.columns
    with table.translate_row_errors():
        frames = list(table.iter_frames(columns, list(map(table.resolve_column, numeric_columns))))
    frame = pl.concat(frames, how="diagonal_relaxed")
    return frame[columns].to_dict(as_series=False) | {"locator": frame[ROW_LOCATOR].to_list()}


def read_notes(data, **options):
    """Return the code and values of each note after one pass."""
    table = open_table(data, [["y", "p"]], None, options, drop_missing=False)
    list(table.iter_frames(["y", "p"], ["y", "p"]))
    return [(note.code, note.values) for note in table.notes]
