"""One worksheet of an xlsx workbook as a table."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from offby.batch import ROW_LOCATOR
from offby.errors import InputError
from offby.formatting import quote_text
from offby.io.column_names import RequiredColumns
from offby.io.formats.excel.archive import Formula, MergedRange, XlsxArchive
from offby.io.formats.excel.worksheet import load_worksheet, mask_empty_rows
from offby.io.formats.grid.header import MAX_HEADER_SEARCH_ROWS
from offby.io.formats.grid.table import IS_EMPTY, GridTable
from offby.io.formats.grid.total_labels import FORMULA_LABEL, find_total_labels
from offby.io.options import ReadOptions
from offby.io.parsing.decimal_separator import infer_decimal_separator
from offby.io.parsing.numbers import remove_decimal_separator
from offby.results import Note

_CORRUPTION_ERRORS = (
    fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, KeyError,
    RuntimeError,
)  # fmt: skip


class ExcelTable(GridTable):
    """A worksheet in memory, whose row locators are the spreadsheet's row numbers."""

    period_is_decimal = False  # applies only to numbers that were typed as text

    def __init__(
        self, path: Path, title: str, required_columns: RequiredColumns, options: ReadOptions
    ) -> None:
        try:
            archive = XlsxArchive(path, title)
            sheet = load_worksheet(archive, options.get("sheet"), title, required_columns)
        except _CORRUPTION_ERRORS as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{title} is not a whole xlsx workbook ({cause}). Save it again."
            ) from None
        merged_ranges = archive.list_merged_ranges(sheet.name)
        header_ranges = [each for each in merged_ranges if each.start == sheet.header_index]
        header_index = max([sheet.header_index, *(each.stop - 1 for each in header_ranges)])
        formulas = [each for each in archive.iter_formulas(sheet.name) if each.row > header_index]
        placeholders = [each for each in formulas if not each.is_calculated]
        texts, numbers = _replace_placeholders(sheet.texts, sheet.numbers, placeholders)
        is_empty = mask_empty_rows(texts)
        filled_indices = (~is_empty).arg_true()
        indices = [
            header_index,
            *filled_indices.filter(filled_indices > header_index).head(MAX_HEADER_SEARCH_ROWS),
        ]
        filled_texts = _fill_merged_ranges(texts, merged_ranges)
        keys = [cells.name for cells in filled_texts[header_index:] if cells.count()]
        super().__init__(title, filled_texts[keys][indices].fill_null("").rows(), options)
        if sheet.is_hidden and options.get("sheet") is None:
            self._notes.append(Note("hidden_sheet", {"table": title, "sheet": sheet.name}))

        self._keys = dict(zip(self.columns, keys, strict=False))
        self._rows = slice(indices[self.has_units] + 1, filled_indices[-1] + 1)
        self._is_empty = is_empty[self._rows].alias(IS_EMPTY)
        # A merged label applies to each of its rows, but a merged score would count several times.
        self._scored_cells = texts[self._rows], numbers[self._rows]
        self._other_cells = (
            filled_texts[self._rows],
            _fill_merged_ranges(numbers, merged_ranges)[self._rows],
        )
        self._aggregate_rows = [each.row for each in formulas if each.is_aggregate]
        excluded_rows = set(self._aggregate_rows if options.get("totals") != "keep" else ())
        self._placeholders = {
            str(each.column): each
            for each in reversed(placeholders)
            if each.row not in excluded_rows
        }

    def format_row_locator(self, row_locator: int) -> str:
        """Return the row number that the spreadsheet shows."""
        return f"row {row_locator:,}"

    def resolve_column(self, name: str) -> str:
        """Also raise if the column has a formula that was never calculated."""
        column = super().resolve_column(name)
        if formula := self._placeholders.get(self._keys[column]):
            raise InputError(
                f"{self.format_location(formula.row + 1)}: column {quote_text(column)} holds the "
                f"formula {quote_text(formula.text)}, which was never calculated.\nOpen the "
                "workbook in a spreadsheet program, recalculate it, and save it."
            )
        return column

    def get_head_cells(self, column: str) -> list[str]:
        texts, numbers = (frame[self._keys[column]] for frame in self._other_cells)
        return texts.filter(numbers.is_null()).drop_nulls().head(MAX_HEADER_SEARCH_ROWS).to_list()

    def get_dtype(self, column: str) -> pl.DataType:
        """Return the dtype that fits all cells of `column`."""
        return self._build_column(column).dtype

    def iter_grid_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str], *, finds_labels: bool
    ) -> Iterator[pl.DataFrame]:
        """Yield the whole sheet."""
        indices = pl.int_range(self._rows.start, self._rows.start + len(self._is_empty), eager=True)
        series = [
            (self._build_scored_column if name in numeric_columns else self._build_column)(
                name
            ).alias(name)
            for name in columns
        ]
        series += [(indices + 1).alias(ROW_LOCATOR), self._is_empty]
        if finds_labels:
            labels = find_total_labels(self._other_cells[0][list(self._keys.values())])
            series.append(labels.set(indices.is_in(self._aggregate_rows), FORMULA_LABEL))
        yield pl.DataFrame(series)

    def _build_scored_column(self, name: str) -> pl.Series:
        """Return cells in a form in which no decimal separator changes the stored numbers."""
        texts, numbers = (frame[self._keys[name]] for frame in self._scored_cells)
        if numbers.count() == texts.count():
            return numbers
        return remove_decimal_separator(numbers.cast(pl.String)).fill_null(texts)

    def _build_column(self, name: str) -> pl.Series:
        """Return numbers if all cells are, or else text with one decimal separator."""
        texts, numbers = (frame[self._keys[name]] for frame in self._other_cells)
        if numbers.count() < texts.count():
            typed = texts.filter(numbers.is_null())
            if (infer_decimal_separator([typed]).separator or self.parse_options.decimal) != ",":
                return texts
            return texts.zip_with(numbers.is_null(), texts.str.replace(".", ",", literal=True))
        integers = texts.cast(pl.Int64, strict=False)
        if integers.count() == texts.count():
            return integers
        return texts if texts.is_in(["true", "false"]).any() else numbers


def _replace_placeholders(
    texts: pl.DataFrame, numbers: pl.DataFrame, formulas: Sequence[Formula]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Replace the stored value of each of `formulas` by its text."""
    for key in {str(formula.column) for formula in formulas} & set(texts.columns):
        cells = {f.row: f.text for f in formulas if str(f.column) == key and f.row < texts.height}
        if cells:
            texts = texts.with_columns(texts[key].scatter(list(cells), list(cells.values())))
            numbers = numbers.with_columns(numbers[key].scatter(list(cells), None))
    return texts, numbers


def _fill_merged_ranges(cells: pl.DataFrame, ranges: Sequence[MergedRange]) -> pl.DataFrame:
    """Copy the first cell of each range to the cells below it."""
    sources = {key: np.arange(cells.height) for key in {str(each.column) for each in ranges}}
    for column, start, stop in ranges:
        sources[str(column)][start:stop] = start
    return cells.with_columns(cells[key].gather(sources[key]) for key in sources if key in cells)
