"""Select a worksheet, and load its cells with fastexcel."""

from collections.abc import Sequence
from typing import NamedTuple

import fastexcel
import polars as pl

from offby.errors import InputError, format_option
from offby.formatting import format_list, quote_text
from offby.io.column_names import RequiredColumns, find_matching_names
from offby.io.formats.excel.archive import XlsxArchive
from offby.io.formats.grid.header import MAX_HEADER_SEARCH_ROWS, find_header, make_empty_file_error

# fastexcel writes a duration of a day or more as a date just after the epoch.
_EARLY_DATE = r"^190\d-\d\d-\d\d"


class Worksheet(NamedTuple):
    """The cells of a sheet, starting at its first row. Each column is named by its index.

    `texts` has every cell, and `numbers` only those that are stored as numbers.
    """

    name: str
    is_hidden: bool
    texts: pl.DataFrame
    numbers: pl.DataFrame
    header_index: int


def load_worksheet(
    archive: XlsxArchive, requested_name: str | None, title: str, required_columns: RequiredColumns
) -> Worksheet:
    """Load the requested sheet, or else the only one that has the required columns."""
    workbook = fastexcel.read_excel(archive.serialize_workbook())
    candidates = []
    for name in _list_requested_sheets(archive.sheet_names, requested_name, title):
        texts = _load_cells(workbook, name, "string")
        indices = (~mask_empty_rows(texts)).arg_true().head(MAX_HEADER_SEARCH_ROWS)
        if header := find_header(texts[indices].fill_null("").rows(), required_columns):
            candidates.append((header, name, texts, indices[header.row_index]))
    if not candidates:
        raise make_empty_file_error(title)
    matching_names = [
        name
        for header, name, _, _ in candidates
        if header.has_required_columns or not any(required_columns)
    ]
    if len(matching_names) > 1:
        raise InputError(
            f"{title} has these columns on the sheets "
            f"{format_list(map(quote_text, matching_names))}. "
            f"Choose one with {format_option('sheet')}."
        )
    _, name, texts, header_index = max(candidates, key=lambda candidate: candidate[0])

    # Text such as 1.200 converts to a float, but not to a boolean.
    floats, booleans = _load_cells(workbook, name, "float"), _load_cells(workbook, name, "boolean")
    numbers = pl.DataFrame([cells.set(booleans[cells.name].is_null(), None) for cells in floats])
    texts = pl.DataFrame([_restore_digits(cells, numbers[cells.name]) for cells in texts])
    texts = pl.DataFrame([_format_times(cells, archive.epoch) for cells in texts])
    if texts.select(pl.any_horizontal(pl.all().str.contains(_EARLY_DATE).any())).item():
        texts = _restore_durations(workbook, name, texts, header_index + 1)
    return Worksheet(name, name in archive.hidden_sheet_names, texts, numbers, header_index)


def mask_empty_rows(texts: pl.DataFrame) -> pl.Series:
    """Return a mask of the rows in which every cell is null or blank."""
    is_blank = pl.all().str.strip_chars().fill_null("") == ""
    return (
        texts.select(pl.all_horizontal(is_blank)).to_series()
        if texts.width
        else pl.Series([], dtype=pl.Boolean)
    )


def _list_requested_sheets(
    names: Sequence[str], requested: str | None, title: str
) -> Sequence[str]:
    if requested is None:
        return names
    if matches := find_matching_names(str(requested), names):
        return matches
    sheets = format_list(map(quote_text, names))
    raise InputError(f"{title} has no sheet {quote_text(requested)}. Its sheets are {sheets}.")


def _load_cells(workbook: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    cells = sheet.to_polars()
    cells.columns = [str(column.absolute_index) for column in sheet.selected_columns]
    return cells


def _restore_digits(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the digits that fastexcel rounds off when it converts a number to text."""
    is_rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(value=False)
    return numbers.cast(pl.String).zip_with(is_rounded, texts)


def _format_times(texts: pl.Series, epoch: str) -> pl.Series:
    """Undo fastexcel's conversion of dates and of times of day to timestamps."""
    times = texts.str.extract(rf"^{epoch} (\d\d:\d\d:\d\d(?:\.\d+)?)$")
    if times.str.ends_with(":00").all():
        times = times.str.strip_suffix(":00")
    return times.fill_null(texts.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1"))


def _restore_durations(
    workbook: fastexcel.ExcelReader, name: str, texts: pl.DataFrame, start: int
) -> pl.DataFrame:
    """Write the columns that hold durations from row `start` on as hours, such as 36:00:00."""
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=start, schema_sample_rows=None)
    for column, cells in zip(sheet.selected_columns, sheet.to_polars(), strict=True):
        if cells.dtype == pl.Duration:
            seconds = pl.first().dt.total_seconds()
            parts = (seconds // 3600, seconds // 60 % 60, seconds % 60)
            text = pl.concat_str(
                (part.cast(pl.String).str.zfill(2) for part in parts), separator=":"
            )
            durations = cells.to_frame().select(text).to_series()
            texts = texts.with_columns(texts[str(column.absolute_index)][:start].append(durations))
    return texts
