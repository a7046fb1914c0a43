"""The base class of text files and worksheets, in which some rows are not data."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import polars as pl

from offby.batch import RESERVED_PREFIX, ROW_LOCATOR
from offby.io.column_names import make_unique_names
from offby.io.formats.grid.header import TextRow, is_units_row, measure_width
from offby.io.formats.grid.total_labels import TOTAL_LABEL
from offby.io.formats.grid.totals import TotalsFilter
from offby.io.options import ReadOptions
from offby.io.parsing.columns import ParseOptions
from offby.io.parsing.decimal_separator import infer_decimal_separator
from offby.io.parsing.numbers import DecimalSeparator, parse_numbers
from offby.io.table import StoredTable
from offby.results import Note

# An optional column of a frame: whether every cell of the row is blank.
IS_EMPTY = RESERVED_PREFIX + "is_empty"
# The file's decimal separator is inferred from the first columns that have one.
_MAX_DECIMAL_COLUMNS, _MAX_PROBED_COLUMNS = 20, 200


class GridTable(StoredTable):
    """Cells under a header, possibly with a row of units, empty rows and totals.

    `head_rows` are the header and the first non-empty rows below it.
    """

    def __init__(self, title: str, head_rows: Sequence[TextRow], options: ReadOptions) -> None:
        header, *rows = head_rows
        width = max(measure_width(row[: len(header)]) for row in head_rows)
        super().__init__(title, make_unique_names(header[:width], title), options)
        self.stored_names = dict(zip(self.columns, header[:width], strict=True))
        self.has_units = bool(rows) and is_units_row(rows[0], rows[1:])
        if self.has_units:
            self._notes.append(Note("units_row", {"table": title}))
        self._keeps_empty_rows = self._checks_labels_alone = False
        self._empty_row_count = 0
        # None until a complete pass has detected them.
        self._totals: list[int] | None = [] if options.get("totals") == "keep" else None

    @abstractmethod
    def iter_grid_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str], *, finds_labels: bool
    ) -> Iterator[pl.DataFrame]:
        """Like `iter_raw_frames`, with `IS_EMPTY` and `TOTAL_LABEL` in frames that need them."""

    @abstractmethod
    def get_head_cells(self, column: str) -> list[str]:
        """Return those of the first cells of `column` that are stored as text."""

    def get_head_decimal_cells(self, column: str) -> pl.Series:
        """Return those of the first cells of `column` that have a period or a comma."""
        cells = [cell for cell in self.get_head_cells(column) if "." in cell or "," in cell]
        return pl.Series(cells, dtype=pl.String)

    @cached_property
    def parse_options(self) -> ParseOptions:
        """The user's options, or else the decimal separator that the first rows agree on."""
        defaults = super().parse_options
        if defaults.decimal:
            return defaults
        columns = filter(len, map(self.get_head_decimal_cells, self.columns[:_MAX_PROBED_COLUMNS]))
        decimals = set(map(infer_numeric_separator, islice(columns, _MAX_DECIMAL_COLUMNS))) - {None}
        return replace(defaults, decimal=decimals.pop()) if len(decimals) == 1 else defaults

    @property
    def notes(self) -> list[Note]:
        """What the reader has skipped in the passes so far."""
        notes = list(self._notes)
        if self._empty_row_count:
            values = {"table": self.title, "row_count": self._empty_row_count}
            notes.append(Note("empty_rows", values))
        if self._totals:
            values = {"location": self.format_location(self._totals[0])}
            notes.append(Note("totals_rows", values | {"row_count": len(self._totals)}))
        return notes

    @property
    def totals_count(self) -> int:
        """The number of rows that were excluded as totals."""
        return len(self._totals or ())

    def keep_empty_rows(self) -> None:
        self._keeps_empty_rows = True

    def check_total_labels(self) -> None:
        self._checks_labels_alone = True

    def iter_raw_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows, with any totals that have not been detected yet."""
        return self._iter_rows(columns, numeric_columns, finds_labels=False)

    def iter_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the data rows. The first complete pass with numbers decides which are totals."""
        if self._totals is not None or not (numeric_columns or self._checks_labels_alone):
            yield from super().iter_frames(columns, numeric_columns)
            return
        totals = TotalsFilter(
            numeric_columns, drops_candidates=self.options.get("totals") == "drop"
        )
        frames = self._iter_rows(columns, numeric_columns, finds_labels=True)
        for frame in totals.filter_frames(self.parse_frames(frames, numeric_columns)):
            yield frame.drop(TOTAL_LABEL) if TOTAL_LABEL in frame else frame
        self._totals = totals.excluded_locators

    def _iter_rows(
        self, columns: Sequence[str], numeric_columns: Sequence[str], *, finds_labels: bool
    ) -> Iterator[pl.DataFrame]:
        empty_row_count, totals = 0, pl.Series(self._totals or [], dtype=pl.Int64)
        for frame in self.iter_grid_frames(columns, numeric_columns, finds_labels=finds_labels):
            if IS_EMPTY in frame:
                is_empty = frame.drop_in_place(IS_EMPTY)
                if not self._keeps_empty_rows:
                    empty_row_count += int(is_empty.sum())
                    frame = frame.filter(~is_empty)
            if frame.height and len(totals) and totals[0] <= frame[ROW_LOCATOR][-1]:
                frame = frame.filter(~frame[ROW_LOCATOR].is_in(totals.implode()))
            if frame.height:
                yield frame
        self._empty_row_count = empty_row_count


def infer_numeric_separator(cells: pl.Series) -> DecimalSeparator | None:
    """Return the decimal separator that `cells` determine, if most of them are numbers."""
    decimal = infer_decimal_separator([cells]).separator
    return decimal if decimal and 2 * parse_numbers(cells, decimal).count() > len(cells) else None
