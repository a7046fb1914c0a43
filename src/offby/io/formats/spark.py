"""A Spark DataFrame as a table, and the conversion of its rows to Polars on the workers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import Window, functions

from offby.batch import ROW_INDEX, ROW_LOCATOR
from offby.errors import InputError
from offby.formatting import quote_text
from offby.io.column_names import make_unique_names
from offby.io.formats.arrow import convert_columns
from offby.io.formats.polars_scan import compute_batch_size
from offby.io.options import ReadOptions
from offby.io.parsing.decimal_separator import infer_decimal_separator
from offby.io.parsing.labels import convert_to_text
from offby.io.parsing.number_columns import parse_number_columns
from offby.io.parsing.numbers import DecimalSeparator
from offby.io.table import Capabilities, Table

_ROW_BITS = 33  # monotonically_increasing_id holds the partition index above these bits
_HEAD_ROW_COUNT = 1000
_UNHASHABLE_TYPE = r"map<|variant|geometry|geography"
_TITLE = "The Spark table"


class SparkTable(Table):
    """A table on a cluster. Its rows are never collected to the driver."""

    capabilities = Capabilities(has_row_order=False, is_distributed=True)

    def __init__(self, data: Any, options: ReadOptions) -> None:
        if getattr(data, "isStreaming", True) is not False:
            raise InputError("data must be a Spark SQL DataFrame that is not streaming.")
        super().__init__(_TITLE, make_unique_names(data.columns, _TITLE), options)
        # Spark interprets dots and backticks in a column name as syntax.
        self._aliases = {name: f"c{index}" for index, name in enumerate(self.columns)}
        self._data = data.toDF(*self._aliases.values())
        for alias, dtype in self._data.dtypes:
            if dtype.startswith("interval"):  # Polars has no dtype for month intervals
                self._data = self._data.withColumn(alias, functions.col(alias).cast("string"))
        self._indexed_data: Any = None

    def format_row_locator(self, row_locator: int) -> str:
        """Return the partition of a row and its position in the partition."""
        partition, index = divmod(row_locator, 1 << _ROW_BITS)
        return f"partition {partition}, row {index + 1:,}"

    def iter_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Raise, because the rows stay on the cluster."""
        raise InputError(
            "predict cannot be used with a Spark table, which is never collected. "
            "Write the table as Parquet, and predict from the files."
        )

    def read_head(self, columns: Sequence[str]) -> pl.DataFrame:
        """Return `columns` of a few rows, from which to infer their types."""
        rows = self._data.select(*map(self._aliases.get, columns)).limit(_HEAD_ROW_COUNT).toArrow()
        return pl.DataFrame(convert_columns(rows.rename_columns(list(columns))))

    def select_columns(self, columns: Sequence[str], id_columns: Sequence[str]) -> Any:
        """Return a Spark DataFrame of `columns`, locator and index, for `PartitionReader`."""
        if self._indexed_data is None:
            self._indexed_data = self._index_rows(id_columns)
        return self._indexed_data.select(*map(self._aliases.get, columns), ROW_LOCATOR, ROW_INDEX)

    def _index_rows(self, id_columns: Sequence[str]) -> Any:
        """Give each row a unique index that survives a shuffle: a hash of its id or its content."""
        rows = self._data.withColumn(ROW_LOCATOR, functions.monotonically_increasing_id())
        if self.is_single_pass:
            return rows.withColumn(ROW_INDEX, functions.col(ROW_LOCATOR))
        for columns in filter(None, (id_columns, self.columns)):
            key = self._hash_columns(columns)
            if self._data.groupBy(key).count().where("count > 1").isEmpty():
                break
        else:
            # Duplicates are interchangeable, so any numbering of them gives the same result.
            duplicates = Window.partitionBy(key).orderBy(self._hash_columns(columns, is_exact=True))
            key = functions.xxhash64(key, functions.row_number().over(duplicates))
        return rows.withColumn(ROW_INDEX, functions.shiftrightunsigned(key, 1))

    def _hash_columns(self, columns: Sequence[str], *, is_exact: bool = False) -> Any:
        dtypes, values = dict(self._data.dtypes), []
        for alias in map(self._aliases.__getitem__, columns):
            cells = functions.col(alias)
            if re.search(_UNHASHABLE_TYPE, dtypes[alias]):
                cells = cells.cast("string")
            elif dtypes[alias] == "double" and not is_exact:
                cells = cells.cast("float")  # a sum's last digits depend on the order of its terms
            values += [cells, cells.isNull()]  # the hash skips nulls
        return functions.xxhash64(*values)


@dataclass(frozen=True)
class PartitionReader:
    """Converts the Arrow batches of `SparkTable.select_columns` on a worker."""

    columns: Sequence[str]
    numeric_columns: Sequence[str]
    decimal: DecimalSeparator | None

    def iter_frames(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
        """Yield frames like those of `Table.iter_indexed_frames`."""
        for cells in _iter_coalesced(batches, [*self.columns, ROW_LOCATOR, ROW_INDEX]):
            get_separator = partial(self._get_decimal_separator, cells)
            yield parse_number_columns(cells, self.numeric_columns, get_separator)

    def _get_decimal_separator(self, cells: pl.DataFrame, column: str) -> DecimalSeparator:
        """Never infer a comma: no worker sees the whole column, so workers could disagree."""
        if self.decimal:
            return self.decimal
        inference = infer_decimal_separator([convert_to_text(cells[column])])
        if inference.separator == "," or inference.ambiguity:
            raise InputError(
                f"{_TITLE}: column {quote_text(column)} holds numbers as text, with commas.\n"
                'Specify the decimal separator: decimal="." or decimal=",".'
            )
        return "."


def _iter_coalesced(batches: Iterable[pa.RecordBatch], names: list[str]) -> Iterator[pl.DataFrame]:
    """Concatenate Spark's small record batches into frames of the usual batch size."""
    pending: list[pl.DataFrame] = []
    row_count = 0
    for batch in batches:
        pending.append(pl.DataFrame(convert_columns(batch.rename_columns(names))))
        row_count += len(batch)
        if row_count >= compute_batch_size(len(names)):
            yield pl.concat(pending, rechunk=True)
            pending, row_count = [], 0
    if row_count:
        yield pl.concat(pending, rechunk=True)
