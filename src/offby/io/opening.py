"""Open any supported value of `data` as a table."""

import os
from typing import Any

from offby.errors import InputError, format_option
from offby.io.column_names import RequiredColumns, is_name_list
from offby.io.files import open_files
from offby.io.formats.frames import open_object
from offby.io.joins import JoinedTable
from offby.io.options import ReadOptions, validate_read_options
from offby.io.table import Table


def open_table(
    data: Any,
    required_columns: RequiredColumns,
    id: Any,
    options: ReadOptions,
    *,
    drop_missing: bool,
) -> Table:
    """Open `data`, joined on `id` to `options["join"]` if that is set."""
    validate_read_options(options)
    if (join := options.get("join")) is None:
        table = _open_single_table(data, required_columns, options)
        if drop_missing:  # they are then counted, like the null rows of any other format
            table.keep_empty_rows()
        return table
    id_columns = [id] if isinstance(id, str) else id
    if not is_name_list(id_columns):
        raise InputError(
            f"{format_option('join')} matches rows on a column that both tables have. "
            f"Name it with {format_option('id')}."
        )
    left, right = (_open_single_table(side, [id_columns], options) for side in (data, join))
    require_local(format_option("join"), left, right)
    return JoinedTable(left, right, id_columns, drop_missing=drop_missing)


def require_local(feature: str, *tables: Table) -> None:
    """Raise if any of `tables` is distributed, which `feature` does not support."""
    if any(table.capabilities.is_distributed for table in tables):
        raise InputError(f"{feature} cannot be used with a Spark table. Add the columns in Spark.")


def _open_single_table(data: Any, required_columns: RequiredColumns, options: ReadOptions) -> Table:
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return open_files(paths, required_columns, options)
    if type(data).__module__.startswith("pyspark."):
        from offby.io.formats.spark import SparkTable

        return SparkTable(data, options)
    return open_object(data, options)
