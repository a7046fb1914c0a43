"""A delimited text file as a table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from offby.array_types import BooleanArray
from offby.batch import RESERVED_PREFIX, ROW_LOCATOR
from offby.errors import RowError
from offby.formatting import format_count
from offby.io.column_names import RequiredColumns
from offby.io.formats.csv.dialect import (
    UNCLOSED_QUOTE_MESSAGE,
    count_fields_per_line,
    detect_dialect,
)
from offby.io.formats.csv.records import Records, parse_fields, split_records
from offby.io.formats.grid.table import IS_EMPTY, GridTable, infer_numeric_separator
from offby.io.formats.grid.total_labels import (
    contains_summary_word,
    contains_total_stem,
    find_total_labels,
)
from offby.io.formats.text_file import MAX_LINE_BYTES, Chunk, TextFile
from offby.io.options import ReadOptions
from offby.io.parsing.decimal_separator import infer_decimal_separator
from offby.io.parsing.number_columns import has_large_magnitude
from offby.io.parsing.numbers import DecimalSeparator
from offby.io.prefetch import prefetch_map
from offby.io.table import add_row_counter

# Polars parses one chunk on all cores, but indexing it uses one. Each thread holds a chunk.
_THREAD_COUNT = 3


class _ParsedChunk(NamedTuple):
    """Rows whose locators count lines from 0, and the `line_count` and `remainder` of `Records`."""

    frame: pl.DataFrame
    line_count: int
    remainder: bytes
    is_plain: bool = False  # whether each line is a valid record as it stands


class CsvTable(GridTable):
    """A delimited text file, whose row locators are line numbers."""

    is_text = True

    def __init__(
        self, file: TextFile, head: bytes, required_columns: RequiredColumns, options: ReadOptions
    ) -> None:
        self._dialect, records = detect_dialect(head, file.title, required_columns)
        super().__init__(file.title, [record.fields for record in records], options)
        self.period_is_decimal = self._dialect.delimiter in ", "
        rows, width = records[1 + self.has_units :], len(self.columns)
        self._file = file
        self._first_line = records[self.has_units].next_line
        self._head_rows = [row.fields for row in rows if len(row.fields) >= width]
        self._trailing_fields = [
            f"{RESERVED_PREFIX}field_{index}"
            for index in range(width, count_fields_per_line(width, records[0], rows))
        ]
        self._has_formatted_numbers = False
        self._plain_chunks: set[int] = set()  # indices of those that later passes need not index

    def format_row_locator(self, row_locator: int) -> str:
        """Return the line on which a row starts."""
        return f"line {row_locator:,}"

    def get_head_cells(self, column: str) -> list[str]:
        index = self.columns.index(column)
        return [row[index] for row in self._head_rows]

    def iter_grid_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str], *, finds_labels: bool
    ) -> Iterator[pl.DataFrame]:
        """Parse the next chunks in other threads, on the assumption that each starts a record."""
        for name in numeric_columns:
            if name not in self._decimal_separators and (decimal := self._infer_from_head(name)):
                self._decimal_separators[name] = decimal
        parse_chunk = partial(
            self._parse_chunk, columns, numeric_columns, finds_labels=finds_labels
        )

        def parse_speculatively(item: tuple[int, Chunk]) -> _ParsedChunk | None:
            index, chunk = item
            if index in self._plain_chunks and columns and not finds_labels:
                cells = self._parse_cells(chunk.data, columns, numeric_columns)
                return _ParsedChunk(add_row_counter(cells, ROW_LOCATOR, 0), cells.height, b"")
            with suppress(RowError):
                return parse_chunk(chunk)
            return None

        line, remainder = self._first_line, b""
        chunks = enumerate(self._file.iter_chunks(skipped_line_count=line - 1))
        for (index, chunk), parsed in prefetch_map(parse_speculatively, chunks, _THREAD_COUNT):
            self.fraction_read = chunk.fraction_read
            if parsed is None or remainder:
                try:
                    parsed = parse_chunk(chunk._replace(data=remainder + chunk.data))
                except RowError as error:
                    raise RowError(line + error.row_locator, error.message) from None
            elif parsed.is_plain:
                self._plain_chunks.add(index)
            frame, line_count, remainder, _ = parsed
            yield frame.replace_column(
                len(columns), pl.Series(ROW_LOCATOR, frame[ROW_LOCATOR].to_numpy() + line)
            )
            line += line_count
            if len(remainder) > MAX_LINE_BYTES:
                break
        if remainder:
            raise RowError(line, UNCLOSED_QUOTE_MESSAGE)

    def _parse_chunk(
        self,
        columns: Sequence[str],
        numeric_columns: Sequence[str],
        chunk: Chunk,
        *,
        finds_labels: bool,
    ) -> _ParsedChunk:
        records = split_records(chunk.data, self._dialect)
        label_columns = self._select_label_columns(chunk, records) if finds_labels else []
        projection = list(dict.fromkeys([*columns, *label_columns, *self._trailing_fields]))
        cells = self._parse_cells(records.data, projection or self.columns[:1], numeric_columns)
        is_regular = self._validate_field_counts(records, cells)

        frame = cells[list(columns)] if columns else pl.DataFrame(height=cells.height)
        frame = frame.hstack([pl.Series(ROW_LOCATOR, records.line_offsets)])
        if label_columns:
            frame = frame.hstack([find_total_labels(cells[label_columns])])
        if records.is_blank.any():
            frame = frame.hstack([pl.Series(IS_EMPTY, records.is_blank)]).filter(is_regular)
        is_plain = records.data is chunk.data and records.line_count == cells.height
        is_plain = is_plain and not records.is_blank.any()
        return _ParsedChunk(frame, records.line_count, records.remainder, is_plain)

    def _select_label_columns(self, chunk: Chunk, records: Records) -> list[str]:
        """Return the columns to search for the labels of totals. Usually there are none."""
        # Searching for every word takes longer than parsing, so inner chunks get a prefilter.
        is_inner = not (chunk.is_first or chunk.is_last)
        if (contains_total_stem if is_inner else contains_summary_word)(records.data):
            return self.columns
        return self.columns[:1] if records.starts_blank.any() else []

    def _parse_cells(
        self, data: bytes, projection: Sequence[str], numeric_columns: Sequence[str]
    ) -> pl.DataFrame:
        """Return `numeric_columns` as numbers if all their cells are plain literals, else text."""
        names = [*self.columns, *self._trailing_fields]
        parse = partial(parse_fields, data, self._dialect, names, projection)
        decimals = {name: self._decimal_separators.get(name) for name in numeric_columns}
        # With decimal_comma, Polars still reads 1.200 as 1.2.
        has_commas = "," in decimals.values() and self._dialect.delimiter != ","
        separator = "," if has_commas and b"." not in data else "."
        dtypes: dict[str, pl.DataType] = {
            name: pl.Float64() if decimal else pl.Int64()  # integers need no separator
            for name, decimal in decimals.items()
            if decimal in (None, separator)
        }
        if dtypes and not self._has_formatted_numbers:
            with suppress(pl.exceptions.PolarsError):
                cells = parse(dtypes, decimal_comma=separator == ",")
                if not any(has_large_magnitude(cells[name]) for name in dtypes):
                    return cells
            self._has_formatted_numbers = True
        return parse()

    def _validate_field_counts(self, records: Records, cells: pl.DataFrame) -> BooleanArray:
        """Return the mask of records that match the header. Raise for any other that has cells."""
        width = len(self.columns)
        is_regular: BooleanArray = records.field_counts == width + len(self._trailing_fields)
        for name in self._trailing_fields:
            is_regular &= (cells[name].str.strip_chars().fill_null("") == "").to_numpy()
        if not is_regular.all():
            for index in np.flatnonzero(~is_regular & ~records.is_blank)[:1]:
                found = format_count(int(records.field_counts[index]), "field")
                ending = ", and the other lines end with a separator" * bool(self._trailing_fields)
                raise RowError(
                    int(records.line_offsets[index]),
                    f"this line has {found}, but the header has {width:,}{ending}.\n"
                    "Correct or delete the line. A cell that holds the separator needs quotes.",
                )
        return is_regular

    def _infer_from_head(self, column: str) -> DecimalSeparator | None:
        """Return the decimal separator of `column`, if the options or its first rows decide it."""
        cells = self.get_head_decimal_cells(column)
        if decimal := self.options.get("decimal") or infer_numeric_separator(cells):
            return decimal
        is_unambiguous = len(cells) and not infer_decimal_separator([cells]).ambiguity
        defaults_to_period = self.period_is_decimal and self.parse_options.decimal != ","
        return "." if is_unambiguous and defaults_to_period else None
