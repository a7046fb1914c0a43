"""Convert scored columns to float64, rejecting integers that would be rounded."""

from collections.abc import Callable, Iterable, Sequence

import polars as pl

from offby.array_types import FloatArray
from offby.batch import RESERVED_PREFIX, ROW_LOCATOR
from offby.errors import InputError, RowError
from offby.formatting import quote_text
from offby.io.parsing.decimal_separator import infer_decimal_separator
from offby.io.parsing.labels import convert_to_text
from offby.io.parsing.numbers import DecimalSeparator, parse_numbers
from offby.io.validation import MAX_EXACT_INTEGER, format_precision_error

# Prefix of the column that keeps the original text for error messages, if some cells did not parse.
RAW_TEXT_PREFIX = RESERVED_PREFIX + "raw_"


def parse_number_columns(
    frame: pl.DataFrame, names: Iterable[str], get_decimal: Callable[[str], DecimalSeparator]
) -> pl.DataFrame:
    """Replace the columns in `names` by float64. A cell that is not a number becomes null."""
    new_columns = []
    for name in names:
        cells = frame[name]
        if cells.dtype == pl.Float64:
            continue
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Object):
            cells = convert_to_text(cells)
            values = _parse_text(cells, get_decimal)
            if values.has_nulls():
                new_columns.append(cells.alias(RAW_TEXT_PREFIX + name))
        elif cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            values = cells.cast(pl.Float64)
        else:
            raise InputError(
                f"Column {quote_text(name)} holds {cells.dtype} values, not numbers. "
                "Select another column, or convert this one."
            )
        if not cells.dtype.is_float() and has_large_magnitude(values):
            for index in _find_rounded_integers(cells, values).head(1):
                message = format_precision_error(name, cells[index])
                raise RowError(frame[ROW_LOCATOR][index], message)
        new_columns.append(values)
    return frame.with_columns(new_columns) if new_columns else frame


def _parse_text(cells: pl.Series, get_decimal: Callable[[str], DecimalSeparator]) -> pl.Series:
    """Parse text, without calling `get_decimal` for integers: it may take a pass over the table."""
    if not cells.drop_nulls().head(1).cast(pl.Int64, strict=False).has_nulls():
        integers = cells.cast(pl.Int64, strict=False)
        if integers.null_count() == cells.null_count():
            return integers.cast(pl.Float64)
    return parse_numbers(cells, get_decimal(cells.name))


def has_large_magnitude(values: pl.Series) -> bool:
    """Return whether any float is large enough to be a rounded integer."""
    extremes = (values.min(), values.max()) if values.dtype.is_float() else ()
    return any(isinstance(value, float) and abs(value) >= MAX_EXACT_INTEGER for value in extremes)


def _find_rounded_integers(cells: pl.Series, values: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars()
    return (cells.cast(pl.Int128, strict=False) != values.cast(pl.Int128, strict=False)).arg_true()


def parse_text_cells(name: str, texts: Sequence[str], row_indices: Sequence[int]) -> FloatArray:
    """Parse the string elements of an array, which stand at `row_indices`."""
    cells = pl.Series(name, texts, pl.String)
    separator, ambiguity = infer_decimal_separator([cells])
    if ambiguity:
        raise InputError(ambiguity)
    frame = pl.DataFrame([cells, pl.Series(ROW_LOCATOR, row_indices)])
    return parse_number_columns(frame, [name], lambda _: separator or ".")[name].to_numpy()
