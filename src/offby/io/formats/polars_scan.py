"""Tables that Polars scans natively: Parquet, Arrow IPC and lazy frames."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import polars as pl

from offby.batch import ROW_LOCATOR
from offby.errors import InputError
from offby.io.column_names import make_unique_names
from offby.io.options import ReadOptions
from offby.io.output import SpoolFile
from offby.io.parsing.labels import convert_to_text
from offby.io.prefetch import prefetch_map
from offby.io.table import StoredTable, add_row_counter

_BATCH_CELLS = 1 << 22
_MIN_BATCH_ROWS, _MAX_BATCH_ROWS = 1 << 10, 1 << 17
_MAX_WINDOW_ROWS, _MAX_WINDOW_BYTES = 1 << 19, 48 << 20
# Each window inside a row group reads the whole group and decompresses whole pages.
_MIN_PARTIAL_WINDOW_ROWS = 1 << 16
_PROBE_ROWS = 1000


def compute_batch_size(column_count: int) -> int:
    """Return the row count of a batch of a few million cells."""
    return min(_MAX_BATCH_ROWS, max(_MIN_BATCH_ROWS, _BATCH_CELLS // max(column_count, 1)))


@contextmanager
def translate_read_errors(title: str) -> Iterator[None]:
    """Convert Polars and operating system errors to `InputError`."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"{title} cannot be read: {cause}\nIf it is corrupt or truncated, write it again."
        ) from None


class LazyTable(StoredTable):
    """A Polars scan that is cheap to slice, and gives every pass the same rows."""

    def __init__(self, query: pl.LazyFrame, title: str, options: ReadOptions) -> None:
        with translate_read_errors(title):
            schema = query.collect_schema()
        super().__init__(title, make_unique_names(schema.names(), title), options)
        self.stored_names = dict(zip(self.columns, schema.names(), strict=True))
        self._dtypes = dict(zip(self.columns, schema.dtypes(), strict=True))
        self._column_indices = {name: index for index, name in enumerate(self.columns)}
        self._query = query

    def iter_raw_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Stream the query."""
        names = columns or self.columns[:1]  # a frame without columns has no rows
        selection = [pl.nth(self._column_indices[name]).alias(name) for name in names]
        batch_size, start = compute_batch_size(len(names)), 0
        with translate_read_errors(self.title):
            windows = self._iter_windows(selection)
            for frame in chain.from_iterable(window.iter_slices(batch_size) for window in windows):
                yield add_row_counter(frame, ROW_LOCATOR, start)[[*columns, ROW_LOCATOR]]
                start += frame.height

    def get_dtype(self, column: str) -> pl.DataType:
        """Return the column's stored dtype."""
        return self._dtypes[column]

    def format_row_locator(self, row_locator: int) -> str:
        """Count a file's rows from 1, and those of a Python object from 0."""
        return f"row {row_locator + 1:,}" if self.paths else f"index {row_locator}"

    def _iter_windows(self, selection: Sequence[pl.Expr]) -> Iterator[pl.DataFrame]:
        """Collect bounded slices, because a streaming scan decodes far more than is consumed."""
        query = self._query.select(selection)
        row_count = self._query.select(pl.len()).collect().item()
        size = _compute_window_size(query, row_count)
        for start, frame in prefetch_map(
            lambda offset: query.slice(offset, size).collect(), range(0, row_count, size), 1
        ):
            self.fraction_read = start / row_count
            yield frame


class QueryTable(LazyTable):
    """An arbitrary query. Its rows may differ between executions, so several passes read a copy."""

    _copy: SpoolFile | None = None

    def spool_rows(self) -> None:
        """Execute the query into a temporary file, unless that has been done."""
        if self._copy is None:
            self._copy = SpoolFile()
            objects_as_text = pl.col(pl.Object).map_batches(convert_to_text, pl.String)
            self._query.with_columns(objects_as_text).sink_ipc(self._copy.path, compression="lz4")
            self._query = pl.scan_ipc(self._copy.path, glob=False)

    def _iter_windows(self, selection: Sequence[pl.Expr]) -> Iterator[pl.DataFrame]:
        if self.is_single_pass and self._copy is None:
            batch_size = compute_batch_size(len(selection))
            return self._query.select(selection).collect_batches(chunk_size=batch_size)
        self.spool_rows()
        return super()._iter_windows(selection)


def _compute_window_size(query: pl.LazyFrame, row_count: int) -> int:
    """Return a row count that covers whole row groups, or an equal part of one."""
    is_numeric = [dtype.is_numeric() for dtype in query.collect_schema().dtypes()]
    row_bytes = 16.0 * len(is_numeric)
    if row_count > _PROBE_ROWS and not all(is_numeric):
        probe = query.select(~pl.selectors.numeric()).head(_PROBE_ROWS).collect()
        row_bytes += probe.estimated_size() / probe.height
    max_rows = min(_MAX_WINDOW_ROWS, math.ceil(_MAX_WINDOW_BYTES / row_bytes))
    if row_count <= max_rows:
        return max_rows
    # A collected column has one chunk per row group. A numeric column is the cheapest to read.
    column = query.select(pl.nth(is_numeric.index(any(is_numeric)))).head(2 * _MAX_WINDOW_ROWS)
    group_rows = max(column.collect().to_series().chunk_lengths())
    if group_rows <= max_rows:
        return max_rows // group_rows * group_rows
    part_count = min(math.ceil(group_rows / max_rows), group_rows // _MIN_PARTIAL_WINDOW_ROWS or 1)
    return math.ceil(group_rows / part_count)
