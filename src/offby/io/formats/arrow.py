"""Parquet and Arrow data, including the Arrow types that Polars cannot represent.

Such columns are converted to text by pyarrow, which is imported only if needed.
"""

import base64
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from offby.errors import InputError
from offby.io.formats.polars_scan import LazyTable, QueryTable, compute_batch_size
from offby.io.options import ReadOptions

# These patterns match the name of a type, so that they also find it inside a nested one.
_FRACTIONAL_OFFSET = r"[+-]\d\d:(?!00)\d\d"  # a time zone such as +05:30
_WIDE_DECIMAL = r"Decimal\(precision=(39|[4-9]\d)"
_UNSUPPORTED_TYPE = re.compile(
    rf"{_FRACTIONAL_OFFSET}|decimal256|(month|nano|time)_interval|_union<|run_end_encoded<"
)


def is_supported_type(dtype: object) -> bool:
    """Return whether Polars can represent an Arrow or pandas type."""
    return not _UNSUPPORTED_TYPE.search(str(dtype))


def open_parquet(path: Path, title: str, options: ReadOptions) -> LazyTable:
    """Open a Parquet file."""
    query = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    # Polars panics as soon as it parses a schema with such an offset.
    arrow_schema = base64.b64decode(pl.read_parquet_metadata(path).get("ARROW:schema", ""))
    if not (
        re.search(_FRACTIONAL_OFFSET.encode(), arrow_schema)
        or re.search(_WIDE_DECIMAL, str(query.collect_schema()))
    ):
        return LazyTable(query, title, options)
    if not find_spec("pyarrow"):
        raise InputError(
            f"{title} has a decimal of over 38 digits or a time zone such as +05:30, which only "
            "pyarrow can read. Run: pip install pyarrow"
        )
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        batches = file.iter_batches(compute_batch_size(len(file.schema_arrow)))
        return _spool_batches(file.schema_arrow, batches, title, options)


def open_ipc(path: Path, title: str, options: ReadOptions, *, is_stream: bool) -> LazyTable:
    """Open a file in the Arrow IPC file format or stream format."""
    if find_spec("pyarrow"):
        from pyarrow import ipc

        with path.open("rb") as file, suppress(ValueError):  # Polars reports a corrupt file
            reader = ipc.open_stream(file) if is_stream else ipc.open_file(file)
            if not all(map(is_supported_type, reader.schema.types)):
                if is_stream:
                    return _spool_batches(reader.schema, reader, title, options)
                batches = map(reader.get_batch, range(reader.num_record_batches))
                return _spool_batches(reader.schema, batches, title, options)
    if is_stream:
        return LazyTable(pl.read_ipc_stream(path).lazy(), title, options)
    return LazyTable(pl.scan_ipc(path, glob=False, hive_partitioning=False), title, options)


def scan_arrow_stream(data: Any) -> pl.LazyFrame | None:
    """Return a single-use query of `data`, if it is a table with the Arrow C stream interface."""
    if not hasattr(data, "__arrow_c_stream__"):
        return None
    with suppress(ValueError):  # a single column has the same interface as a table
        if pa := sys.modules.get("pyarrow"):
            data = pa.RecordBatchReader.from_stream(data)
            if not all(map(is_supported_type, data.schema.types)):
                data = _convert_batches(data.schema, data)
        return pl.scan_arrow_c_stream(data)
    return None


def convert_columns(batch: Any) -> Any:
    """Return a pyarrow RecordBatch or Table with each unsupported column as text."""
    import pyarrow as pa

    def convert_column(cells: Any) -> Any:
        if is_supported_type(cells.type):
            return cells
        if pa.types.is_timestamp(cells.type) or pa.types.is_decimal(cells.type):
            return cells.cast(pa.string())
        texts = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        return pa.array(texts, pa.string())

    return type(batch).from_arrays(
        list(map(convert_column, batch.columns)), schema=_convert_schema(batch.schema)
    )


def _convert_schema(schema: Any) -> Any:
    import pyarrow as pa

    return pa.schema(
        field if is_supported_type(field.type) else pa.field(field.name, pa.string())
        for field in schema
    )


def _convert_batches(schema: Any, batches: Iterable[Any]) -> Any:
    import pyarrow as pa

    converted = map(convert_columns, batches)
    return pa.RecordBatchReader.from_batches(_convert_schema(schema), converted)


def _spool_batches(
    schema: Any, batches: Iterable[Any], title: str, options: ReadOptions
) -> LazyTable:
    table = QueryTable(pl.scan_arrow_c_stream(_convert_batches(schema, batches)), title, options)
    table.spool_rows()
    return table
