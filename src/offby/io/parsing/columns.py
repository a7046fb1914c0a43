"""Parse a column as numbers, dates or labels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl

from offby.errors import InputError
from offby.io.parsing.dates import (
    DateOrder,
    parse_dates,
    standardize_dates,
)
from offby.io.parsing.labels import convert_to_text, parse_labels
from offby.io.parsing.numbers import DecimalSeparator, is_missing, parse_numbers

ColumnKind = Literal["number", "date", "label"]
MICROSECONDS_PER_DAY = 86_400_000_000
DATE_DTYPES = (pl.Date, pl.Datetime)


@dataclass(frozen=True)
class ParseOptions:
    """Defaults for ambiguous cells, from the user's options or the file's dialect."""

    decimal: DecimalSeparator | None = None
    date_order: DateOrder | None = None
    period_is_decimal: bool = True  # whether 1.200 is 1.2 if no cell determines the separator
    read_column: Callable[[str], Iterable[pl.Series]] | None = field(default=None, compare=False)
    # A table that combines files has options for each column, in which `ambiguity` is an error
    # message if the format of one file is undetermined.
    get_column_options: "Callable[[str], ParseOptions] | None" = field(default=None, compare=False)
    ambiguity: str | None = None

    def select_column(self, column: str) -> "ParseOptions":
        """Return the options for one column."""
        if self.get_column_options is None:
            return self
        return replace(self.get_column_options(column), read_column=self.read_column)

    def detach_table(self, columns: Iterable[str]) -> "ParseOptions":
        """Return options for `columns` that have no reference to the table."""
        options = {name: replace(self.select_column(name), read_column=None) for name in columns}
        return replace(self, read_column=None, get_column_options=options.__getitem__)

    def iter_cells(self, cells: pl.Series) -> Iterable[pl.Series]:
        """Return the whole column that `cells` is part of as text, if it can be read."""
        return map(convert_to_text, self.read_column(cells.name) if self.read_column else [cells])


@dataclass(frozen=True)
class ColumnParser:
    """The parser of one column. `ambiguity` is an error message if the format is undetermined."""

    column: str
    kind: ColumnKind
    decimal: DecimalSeparator | None = None  # None, like `date_order`, if no cell has needed it
    date_order: DateOrder | None = None
    ambiguity: str | None = None

    def parse_column(self, frame: pl.DataFrame) -> pl.Series:
        """Return floats, datetimes or labels. A cell that is not of this kind becomes null."""
        cells = frame[self.column]
        if self.kind == "label":
            return parse_labels(cells)
        if self.kind == "date":
            if cells.dtype in DATE_DTYPES:
                return cells if cells.dtype == pl.Datetime else cells.cast(pl.Datetime("us"))
            return parse_dates(convert_to_text(cells), self.date_order)
        if cells.dtype.is_numeric():
            values = cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)
        else:
            values = parse_numbers(convert_to_text(cells), self.decimal or ".")
        if np.isfinite(values.to_numpy()).all():  # several times faster than Series.is_finite
            return values
        return values.set(~values.is_finite(), None)

    def standardize_cells(self, cells: pl.Series) -> pl.Series:
        """Rewrite numbers or dates as text that needs no format. Other cells are unchanged."""
        texts = convert_to_text(cells)
        if self.kind == "date":
            return standardize_dates(texts, self.date_order).fill_null(texts)
        if self.kind == "number":
            return convert_to_text(parse_numbers(texts, self.decimal or ".")).fill_null(texts)
        return texts

    def find_unparsed_rows(self, frame: pl.DataFrame, values: pl.Series) -> pl.Series:
        """Return the indices at which `values` is null although the cell is not missing."""
        indices = values.is_null().arg_true()
        return indices.filter(~is_missing(convert_to_text(frame[self.column].gather(indices))))

    def require_unambiguous(self) -> "ColumnParser":
        """Return this parser, or raise `InputError` if the column's format is ambiguous."""
        if self.ambiguity:
            raise InputError(self.ambiguity)
        return self


def convert_to_numeric(values: pl.Series) -> pl.Series:
    """Convert datetimes to days since 1970, and return other values unchanged."""
    return values.dt.epoch("us") / MICROSECONDS_PER_DAY if values.dtype == pl.Datetime else values
