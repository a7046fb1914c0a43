"""Tables that are Python objects: data frames, Arrow streams and mappings of columns."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from offby.batch import ROW_LOCATOR
from offby.errors import InputError
from offby.io.arrays import (
    convert_to_column,
    is_default_index,
    is_pandas,
    require_aligned,
    require_equal_lengths,
)
from offby.io.column_names import make_unique_names
from offby.io.formats.arrow import is_supported_type, scan_arrow_stream
from offby.io.formats.polars_scan import QueryTable, compute_batch_size, translate_read_errors
from offby.io.options import ReadOptions
from offby.io.table import StoredTable, Table, add_row_counter
from offby.io.validation import MAX_EXACT_INTEGER

IN_MEMORY_TITLE = "The table"
# Scores alone need few temporary arrays, and larger batches mean fewer merges of their groups.
_SINGLE_PASS_BATCH_FACTOR = 4


class InMemoryTable(StoredTable):
    """Columns in memory. Each is fetched by `get_column(position)` and converted on first use."""

    def __init__(
        self,
        names: Sequence[object],
        get_column: Callable[[int], Any],
        row_count: int,
        options: ReadOptions,
        pandas_index: Any = None,
    ) -> None:
        super().__init__(IN_MEMORY_TITLE, make_unique_names(names, IN_MEMORY_TITLE), options)
        self.stored_names = dict(zip(self.columns, names, strict=True))
        self._get_column, self._row_count = get_column, row_count
        has_labels = pandas_index is not None and not is_default_index(pandas_index)
        self._row_labels = pandas_index if has_labels else None
        self._positions = {name: position for position, name in enumerate(self.columns)}
        self._series: dict[str, pl.Series] = {}

    def iter_raw_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield slices of `columns`."""
        for name in set(columns) - self._series.keys():
            self._series[name] = convert_to_series(self._get_column(self._positions[name]), name)
        frame = pl.DataFrame(height=self._row_count).hstack([self._series[c] for c in columns])
        batch_size = compute_batch_size(len(columns))
        if self.is_single_pass:
            batch_size *= _SINGLE_PASS_BATCH_FACTOR
        for start in range(0, self._row_count, batch_size):
            yield add_row_counter(frame.slice(start, batch_size), ROW_LOCATOR, start)

    def format_row_locator(self, row_locator: int) -> str:
        """Return the pandas label of a row if there is one, and otherwise its position."""
        label = row_locator if self._row_labels is None else self._row_labels[row_locator]
        return label if isinstance(label, str) else f"index {label}"


def convert_to_series(values: Any, name: str) -> pl.Series:
    """Convert a column to Polars. Cells of mixed types become text, which is lossless."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if is_pandas(values, "Series", "Index"):
        return _convert_pandas_series(values, name)
    array = convert_to_column(values, name)
    if array.dtype.kind in "biuU" or (array.dtype.kind == "f" and array.itemsize <= 8):
        return pl.Series(name, array.astype(array.dtype.newbyteorder("="), copy=False))
    if array.dtype.kind in "mM":
        return pl.Series(name, array.astype(f"{array.dtype.kind}8[us]"))
    return _convert_objects(list(map(_convert_to_builtin, array.tolist())), name)


def _convert_pandas_series(values: Any, name: str) -> pl.Series:
    dtype = values.dtype
    if dtype.name == "category":
        codes = pl.Series(values.array.codes)
        return convert_to_series(dtype.categories, name).gather(codes.set(codes < 0, None))
    if isinstance(dtype, np.dtype):
        return convert_to_series(values.to_numpy(), name)
    # Arrow stores periods and intervals as numbers.
    if is_supported_type(dtype) and not dtype.name.startswith(("period", "interval")):
        with suppress(ImportError, TypeError, ValueError, pl.exceptions.PolarsError):
            return pl.Series(name, values)  # requires pyarrow
    return convert_to_series(values.to_numpy(dtype=object), name)


def _convert_to_builtin(cell: Any) -> Any:
    """Return `cell` as a built-in type, with None for NaN, NA and NaT."""
    if isinstance(cell, float | np.floating | Fraction):
        return None if math.isnan(cell) else float(cell)
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    return cell.item() if isinstance(cell, np.generic) else cell


def _convert_objects(cells: list[Any], name: str) -> pl.Series:
    types = {type(cell) for cell in cells} - {type(None)}
    if types == {int, float} and all(
        abs(cell) < MAX_EXACT_INTEGER for cell in cells if isinstance(cell, int)
    ):
        return pl.Series(name, cells, pl.Float64)
    # Polars would convert each cell to UTC, and lose its local time.
    has_offsets = any(isinstance(cell, datetime) and cell.tzinfo for cell in cells)
    if (
        len(types) == 1
        and not has_offsets
        and issubclass(types.pop(), int | float | str | bytes | date | timedelta)
    ):
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            return pl.Series(name, cells)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def open_arrays(arrays: Mapping[Any, Any], options: ReadOptions) -> InMemoryTable:
    """Return a table with one column for each item of `arrays`."""
    columns = [convert_to_series(values, str(name)) for name, values in arrays.items()]
    require_equal_lengths({column.name: len(column) for column in columns})
    require_aligned(arrays)
    indexes = (cells.index for cells in arrays.values() if is_pandas(cells, "Series", "DataFrame"))
    row_count = len(columns[0]) if columns else 0
    return InMemoryTable(list(arrays), columns.__getitem__, row_count, options, next(indexes, None))


def _convert_nested_to_text(values: Any) -> Any:
    """Convert a column of sequences to text, so that it does not fail the shape check."""
    if isinstance(values, np.ndarray):
        is_nested = values.ndim > 1 and values.shape[1:] != (1,)
    else:
        is_nested = isinstance(values, list | tuple) and any(
            isinstance(cell, list | tuple | np.ndarray) and len(cell) != 1 for cell in values
        )
    return [None if cell is None else str(cell) for cell in values] if is_nested else values


def _open_pandas_frame(data: Any, options: ReadOptions) -> InMemoryTable:
    """Open a pandas DataFrame. The named levels of its index are its first columns."""
    names = data.index.names
    levels = [
        level for level, name in enumerate(names) if name is not None and name not in data.columns
    ]

    def get_column(position: int) -> Any:
        if position < len(levels):
            return data.index.get_level_values(levels[position])
        return data.iloc[:, position - len(levels)]

    columns = [*(names[level] for level in levels), *data.columns]
    return InMemoryTable(columns, get_column, len(data), options, data.index)


def open_object(data: Any, options: ReadOptions) -> Table:
    """Open a data frame, a mapping of columns, or an object with the Arrow C stream interface."""
    if isinstance(data, pl.DataFrame):
        return InMemoryTable(data.columns, data.to_series, data.height, options)
    if is_pandas(data, "DataFrame"):
        return _open_pandas_frame(data, options)
    if isinstance(data, Mapping):
        arrays = {name: _convert_nested_to_text(values) for name, values in data.items()}
        return open_arrays(arrays, options)
    with translate_read_errors(IN_MEMORY_TITLE):
        if isinstance(data, pl.LazyFrame):
            return QueryTable(data, IN_MEMORY_TITLE, options)
        if (query := scan_arrow_stream(data)) is not None:
            if hasattr(data, "num_rows"):  # already in memory
                return open_object(query.collect(), options)
            table = QueryTable(query, IN_MEMORY_TITLE, options)
            table.spool_rows()  # a stream can be consumed only once
            return table
    raise InputError(
        f"data is a {type(data).__name__}. Pass a path, a glob, or a Polars, pandas, Arrow or "
        "Spark table."
    )
